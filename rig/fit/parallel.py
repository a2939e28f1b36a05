"""Run many jobs, such as the fits of all participants, on several cores.

The library joblib does the work. By default it uses its back end Loky, which starts worker
processes on this computer, but a caller may have chosen another, such as one for a cluster.
"""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend

Result = TypeVar("Result")
OnProgress = Callable[[int, int], object]  # is told how many jobs are done, and of how many
WORKERS_START_S = 2.0  # a worker must import NumPy, SciPy and pandas first


def run_all(
    job: Callable[..., Result],
    arguments: Sequence[Sequence[Any]],
    jobs: int | None = None,
    progress: OnProgress = lambda done, total: None,
) -> list[Result]:
    """Call the job with each set of arguments, and return the results in order.

    `jobs` is the most workers to use, and None means one for each core. The first calls are made in
    this process. Workers take over once they would save more time than they need to start.
    """
    results: list[Result] = []
    began = perf_counter()
    cores = effective_n_jobs(jobs or -1)  # to joblib, -1 means all
    backend, _ = get_active_backend()
    local = isinstance(backend, LokyBackend)
    while local and len(results) < len(arguments):
        left = len(arguments) - len(results)
        each_s = (perf_counter() - began) / max(len(results), 1)
        saved_s = each_s * left * (1 - 1 / cores)
        if cores > 1 and left > 1 and saved_s > WORKERS_START_S:
            break
        results.append(job(*arguments[len(results)]))
        progress(len(results), len(arguments))
    rest = arguments[len(results) :]
    if rest:
        workers = min(cores, len(rest)) if local else jobs or -1
        for result in Parallel(workers, return_as="generator")(delayed(job)(*one) for one in rest):
            results.append(result)
            progress(len(results), len(arguments))
    return results
