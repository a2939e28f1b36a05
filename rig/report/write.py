"""Write the report of some sessions. The `report` command and the launcher both call this.

It finds the sessions, has `one_session` or `whole_study` make the page, adds what was damaged or
left out, and saves the result.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

from rig.errors import InputError, Place
from rig.files.saving import replace_text
from rig.report.one_session import session_page
from rig.report.page import Page, add_left_out_section
from rig.store.folder import ANOTHER_FOLDER, Folder, check_outside_sessions, folders_below
from rig.store.pool import Pool
from rig.study.changes import paradigm_changes
from rig.study.file import data_folder

PAGE = "report.html"


def write_report(
    sessions: Iterable[str | PathLike[str]],
    out: str | PathLike[str],
    *,
    by: Collection[str] = (),
    include: Collection[str] = (),
    simulated: bool | None = None,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> Page:
    """Write report.html into the folder `out`, and return the page with its warnings.

    `sessions` are session folders, folders above them, or study files. One session gives a
    session's page, and several give a study's.

    `by` names the factors that form a study's groups. `include` names kinds of session that are
    otherwise left out, such as 'pilot'. `simulated` chooses simulated or real sessions; by default,
    real ones are taken if there are any. `on_progress` is called with the number of a study's
    sessions that have been read, and their total.
    """
    out = Path(out)
    check_outside_sessions(out)
    paths = [data_folder(Path(path)) for path in sessions]
    pool = Pool(paths, simulated, include)
    if len(pool.folders) == 1:
        page = session_page(next(iter(pool)))
    else:
        from rig.report.whole_study import study_page  # brings SciPy, which takes a moment

        page = study_page(pool, by, on_progress)
        page.warnings += paradigm_changes(pool.folders)  # edits that were made mid-study
    on_page = {folder.path for folder in pool.folders}
    for path, problem in pool.damaged.items():
        fate = "is shown as far as it can be read" if path in on_page else "is left out"
        page.warnings.append(
            f"The damaged session {path.parent.name}/{path.name} {fate}. {problem}"
        )
    add_left_out_section(page, _left_out(pool.folders, paths))
    try:
        out.mkdir(parents=True, exist_ok=True)
        replace_text(out / PAGE, page.html())
    except OSError as error:
        problem = f"The report cannot be written: {error.strerror}."
        raise InputError(problem, ANOTHER_FOLDER, Place(out)) from None
    return page


def _left_out(on_page: Sequence[Folder], paths: Sequence[Path]) -> list[Folder]:
    """The pilot and voided sessions that a reader would expect to be told of on this page.

    Those are the ones below the `paths` that the user named. If the page holds all the sessions
    that count in a study, though they were named one by one, then that study's are added.
    """
    paths_on_page = {folder.path.resolve() for folder in on_page}
    simulated = on_page[0].record.simulated
    paradigms = {folder.record.paradigm for folder in on_page}
    found = [folder for path in paths for folder in _not_on_page(path, paths_on_page, simulated)]
    # A session normally lies in DATA/PARTICIPANT/SESSION.
    data_folders = {
        folder.path.resolve().parent.parent
        for folder in on_page
        if folder.path.resolve().parent.name == folder.record.participant
    }
    for data in data_folders:
        others = _not_on_page(data, paths_on_page, simulated)
        rest = [folder for folder in others if folder.record.paradigm in paradigms]
        if all(folder.exclusions for folder in rest):  # each is a pilot or voided
            found += rest
    distinct = {folder.path.resolve(): folder for folder in found if folder.exclusions}
    return [distinct[path] for path in sorted(distinct)]


def _not_on_page(path: Path, on_page: set[Path], simulated: bool) -> list[Folder]:
    """The simulated, or else the real, sessions below a path that are not on the page."""
    others = []
    for folder in folders_below(path):
        with suppress(InputError):  # a damaged session has a warning of its own
            if folder.path.resolve() not in on_page and folder.record.simulated == simulated:
                others.append(folder)
    return others
