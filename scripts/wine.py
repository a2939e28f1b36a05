"""Run the tests on a Windows build of Python, under Wine. Further arguments go to pytest.

    python scripts/wine.py                      the suite, but for tests/wine/left_out.txt
    python scripts/wine.py tests/fit            the tests that are named, none left out
    python scripts/wine.py run reachrig doctor  any program of the Windows environment

It needs Debian or Ubuntu on x86-64, and micromamba, which fetches the Windows Python. Everything
is kept in `.wine_cache` (about 2.5 GB), or in the folder that REACHRIG_WINE_FOLDER names. The first
set-up takes a few minutes.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import environment
import system

HOME = Path(os.environ.get("REACHRIG_WINE_FOLDER", environment.ROOT / ".wine_cache"))
PREFIX, PYTHON, VENV = HOME / "prefix", HOME / "python", HOME / "venv"
# Later releases of Qt call parts of Windows that Wine 8 lacks.
QT_FOR_WINE = "pyqt6==6.4.*\npyqt6-qt6==6.4.*\n"


def main() -> int:
    """Set up what is missing, then run the tests or the program that is named."""
    if sys.platform != "linux" or not shutil.which("micromamba"):
        sys.exit("This needs Linux and micromamba. On Windows, run scripts/test.py.")
    system.install([*system.TESTS, *system.WINE])
    environment.set_up(dev=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that Wine is ended then too
    arguments = sys.argv[1:]
    if arguments[:1] == ["run"]:
        commands = [arguments[1:]]
    elif arguments:
        commands = environment.test_runs(arguments)
    else:
        commands = [[*command, *options_that_leave_out()] for command in environment.test_runs([])]
    set_up()
    with linux_host() as settings:
        statuses = [
            wine(VENV / "Scripts" / f"{program}.exe", *rest, **settings)
            for program, *rest in commands
        ]
    return next(filter(None, statuses), 0)


def left_out() -> list[str]:
    """The folders, files and tests to which Windows makes no difference."""
    lines = (environment.ROOT / "tests/wine/left_out.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def options_that_leave_out() -> list[str]:
    """The options for pytest. An ignored file is not even imported, which saves more time."""
    return [f"--deselect={name}" if "::" in name else f"--ignore={name}" for name in left_out()]


def set_up() -> None:
    """Install Windows Python and reachrig, unless nothing has changed since the last time."""
    sources = (environment.ROOT / "pyproject.toml").read_bytes() + QT_FOR_WINE.encode()
    digest = hashlib.sha256(sources + os.fsencode(environment.ROOT)).hexdigest()
    stamp = HOME / "stamp.txt"
    if stamp.exists() and stamp.read_text(encoding="utf-8") == digest:
        return
    print(f"Setting up Windows Python in {HOME}.", flush=True)
    (HOME / "alsa").mkdir(parents=True, exist_ok=True)
    (HOME / "alsa" / "asoundrc").write_text("pcm.!default { type null }\n", encoding="utf-8")
    if not (PYTHON / "python.exe").exists():
        _fetch_python()
    if not (PREFIX / "drive_c").exists():
        _require(wine("winecfg", "-v", "win10"))
    _add_random_number_library()
    _install_packages()
    stamp.write_text(digest, encoding="utf-8")


def wine(*command: str | Path, **settings: str) -> int:
    """Run a Windows program in the checkout, and return its exit status. Then end Wine."""
    PREFIX.mkdir(exist_ok=True)
    # Started apart, since it prints all that it knows whenever a fake serial port is unplugged.
    quiet = subprocess.DEVNULL
    subprocess.call(["wineserver", "--persistent"], env=_wine_settings(), stderr=quiet)
    # Windows Python cannot start with a Linux file as a standard stream, so it gets a pipe.
    with subprocess.Popen(
        ["wine", *map(str, command)],
        cwd=environment.ROOT,
        env={**_wine_settings(), **settings},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as program:
        copier = subprocess.Popen(["cat"], stdin=program.stdout)
        try:
            return program.wait()
        finally:
            end_wine()  # its own services hold the pipe open
            copier.wait()


def end_wine() -> None:
    """End whatever still runs in this Windows."""
    for option in ("--kill", "--wait"):
        subprocess.call(["wineserver", option], env=_wine_settings())


@contextmanager
def linux_host() -> Iterator[dict[str, str]]:
    """Start the Linux side of the tests: a desktop, a person's hands and the serial cables.

    Yields the environment variables by which Wine and the tests find them.
    """
    command = [str(environment.PYTHON), "-m", "tests.wine.host"]
    pipe, settings = subprocess.PIPE, {**os.environ, "WINEPREFIX": str(PREFIX)}
    with subprocess.Popen(
        command, cwd=environment.ROOT, env=settings, stdin=pipe, stdout=pipe, text=True
    ) as host:
        assert host.stdout
        display, address = host.stdout.readline().split()
        yield {"DISPLAY": display, "REACHRIG_TEST_HOST": address}


def _wine_settings() -> dict[str, str]:
    linux_only = ("DISPLAY", "PYTHONDONTWRITEBYTECODE", "PIP_FIND_LINKS")
    return {
        **{name: value for name, value in os.environ.items() if name not in linux_only},
        "WINEPREFIX": str(PREFIX),
        "WINEPATH": _windows_path(VENV / "Scripts"),
        "WINEDEBUG": os.environ.get("WINEDEBUG", "-all"),
        # Wine opens no dialogs, and NumPy gets Microsoft's C runtime, which came with Python.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=;ucrtbase=n,b",
        "XDG_CONFIG_HOME": str(HOME),  # where ALSA finds the silent sound card
        "LC_ALL": "C.UTF-8",
        "PYTHONPYCACHEPREFIX": _windows_path(HOME / "bytecode"),  # Linux's has other paths in it
    }


def _windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def _require(status: int) -> None:
    if status:
        sys.exit(f"Setting up Wine failed. Delete {HOME}, and run this again.")


def _fetch_python() -> None:
    downloads = HOME / "downloads"
    command = ["micromamba", "create", "--yes", "--quiet", "--platform", "win-64"]
    command += ["--root-prefix", str(downloads), "--prefix", str(PYTHON)]
    command += ["--override-channels", "--channel", "conda-forge", "python=3.11"]
    settings = {**os.environ, "CONDA_ADD_PIP_AS_PYTHON_DEPENDENCY": "false"}
    _require(subprocess.call(command, env=settings))
    # micromamba also makes Linux's folders, and Windows would take `lib` for its `Lib`.
    for folder in (downloads, PYTHON / "lib", PYTHON / "bin"):
        shutil.rmtree(folder, ignore_errors=True)


def _add_random_number_library() -> None:
    """Supply the function of bcryptprimitives.dll that Rust programs call. Wine 8 lacks it."""
    library = PREFIX / "drive_c/windows/system32/bcryptprimitives.dll"
    if library.exists():
        return
    exports, nothing = HOME / "forward.def", HOME / "nothing.o"
    exports.write_text("EXPORTS ProcessPrng = advapi32.SystemFunction036\n", encoding="utf-8")
    _require(subprocess.call(["x86_64-w64-mingw32-as", os.devnull, "-o", nothing]))
    linker = ["x86_64-w64-mingw32-ld", "--shared", "--entry", "0"]
    _require(subprocess.call([*linker, exports, nothing, "-o", library]))


def _install_packages() -> None:
    python, uv = VENV / "Scripts/python.exe", VENV / "Scripts/uv.exe"
    if not uv.exists():
        _require(wine(PYTHON / "python.exe", "-m", "venv", _windows_path(VENV)))
        _require(wine(python, "-m", "pip", "install", "-q", "--disable-pip-version-check", "uv"))
    overrides = HOME / "overrides.txt"
    usual = (environment.ROOT / "scripts/overrides.txt").read_text(encoding="utf-8")
    overrides.write_text(usual + QT_FOR_WINE, encoding="utf-8")
    install = ["pip", "install", "--quiet", "--no-cache", "--python", _windows_path(python)]
    install += ["--override", _windows_path(overrides), "--editable", ".[dev]"]
    _require(wine(uv, *install, UV_SYSTEM_CERTS="1"))
    # pyserial binds this function on import and Wine 8 lacks it. It only words a USB error.
    ports = VENV / "Lib/site-packages/serial/tools/list_ports_windows.py"
    source = ports.read_text(encoding="utf-8")
    stand_in = "lambda code, default: default"
    ports.write_text(source.replace("cfgmgr32.CM_MapCrToWin32Err", stand_in), encoding="utf-8")


if __name__ == "__main__":
    sys.exit(main())
