"""Imports run one way, and the quick commands load nothing heavy."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A package may import only from the lines above its own.
LAYERS = [
    "errors",
    "units angles palette fonts",
    "files forces",
    "paradigm",
    "engine",
    "ipc analysis models",
    "display store simulation",
    "hardware export",
    "running",
    "study",
    "fit",
    "summaries",
    "console report",
    "api",
    "gui",
    "cli",
]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_a_package_imports_only_from_the_layers_above_it():
    layer = {name: number for number, names in enumerate(LAYERS) for name in names.split()}
    for path in (ROOT / "rig").rglob("*.py"):
        own = path.relative_to(ROOT / "rig").parts[0].removesuffix(".py")
        for top, other, *_ in (f"{name}.".split(".") for name in imported(path)):
            assert top not in ("drivers", "rig_drivers"), path
            assert top != "psychopy" or own == "display", path
            if top == "rig" and other != own and not own.startswith("__"):
                assert layer[other] < layer[own], f"{path} imports {other}"


def test_the_architecture_page_names_every_package_and_each_module_of_the_engine():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    for folder in ("rig", "rig/engine"):
        for path in (ROOT / folder).glob("[a-z]*"):
            if path.suffix == ".py" or (path / "__init__.py").exists():
                assert f"`{path.stem}`" in page or f"`{path.stem}/`" in page, path


HEAVY = {"psychopy", "pandas", "scipy", "matplotlib", "numpy"}


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], {*HEAVY, "yaml", "rig.engine"}),
        (["list"], {*HEAVY, "rig.engine"}),
        (["check", "demo"], {*HEAVY, "PIL"}),
        (["dry-run", "demo"], {"psychopy", "pandas", "scipy", "jinja2", "matplotlib.pyplot"}),
    ],
)
def test_a_command_does_not_load_what_it_does_not_use(arguments, unused, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "rig", *arguments]
    trace = subprocess.run(
        command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True
    ).stderr
    loaded = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
    assert "typer" in loaded
    assert not loaded & unused


def test_loading_data_does_not_load_the_engine():
    code = "import sys, rig.store.load; print('rig.engine.engine' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"
