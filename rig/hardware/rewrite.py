"""Write what `calibrate` and `doctor` measured into a rig file, keeping its comments and layout."""

import shutil
from pathlib import Path
from typing import Any

from rig.errors import InputError, JobError
from rig.files.editing import KeyPath, plain, value_at, with_value
from rig.files.nodes import MAX_BYTES, to_yaml
from rig.files.saving import replace_text
from rig.files.shipped import shipped
from rig.files.text import read_text


def update_rig_file(path: Path, sections: dict[str, dict[str, Any]]) -> Path:
    """Change some settings of a rig file, and keep the old file as `.bak`.

    `sections` is like {'geometry': {'origin': [12, 40]}}, and a section within others is named like
    'hands.left.geometry'. A file that comes with reachrig is not changed, but saved as a copy in
    the current folder. Returns the path that was written.
    """
    text = read_text(path, MAX_BYTES)
    try:
        for section, settings in sections.items():
            for key, value in settings.items():
                text = _with_setting(text, (*section.split("."), key), value)
    except InputError:
        # A YAML anchor (`&name`) lets other places reuse a value, and they would change with it.
        problem = f"{path} shares these settings through a YAML anchor, so it was not changed."
        raise JobError(f"{problem} Put them in yourself:\n\n{to_yaml(sections)}") from None
    if path.resolve() in [file.resolve() for file in shipped("rig").values()]:
        path = Path(f"my_{path.name}")
    try:
        if path.exists():
            shutil.copyfile(path, path.with_name(f"{path.name}.bak"))
        replace_text(path.resolve(), text)
    except OSError as error:
        problem = f"{path} cannot be written: {error.strerror}."
        raise JobError(f"{problem} Save this in its place:\n\n{text}") from None
    return path


def _with_setting(text: str, keys: KeyPath, value: Any) -> str:
    """Return the file's text with one setting changed. `keys` is like ('geometry', 'origin').

    A list that is there already is changed item by item, so that its comments stay beside their
    items.
    """
    old = value_at(plain(text), keys)
    if isinstance(value, list) and isinstance(old, list) and len(old) == len(value):
        for index, item in enumerate(value):
            text = _with_setting(text, (*keys, index), item)
        return text
    return with_value(text, keys, _rounded(value))


def _rounded(value: Any) -> Any:
    """Write each float in a value with at most nine significant digits, and no exponent."""
    if isinstance(value, float):
        nine_digits = float(f"{value:.9g}")
        return f"{nine_digits:z.9f}".rstrip("0").rstrip(".")  # 'z' writes -0 as 0
    return list(map(_rounded, value)) if isinstance(value, list) else value
