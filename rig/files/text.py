"""Read a user's text file."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from rig.errors import InputError, Place

# The path and the text of a file that is being edited. Each thread sees its own `ContextVar`.
_unsaved: ContextVar[tuple[Path, str] | None] = ContextVar("unsaved", default=None)


@contextmanager
def unsaved(path: Path, text: str) -> Iterator[None]:
    """Within this `with` block, `read_text` gives `text` for the file at `path`, in this thread.

    An editor uses this to check a file that has not been saved yet.
    """
    token = _unsaved.set((path.resolve(), text))
    try:
        yield
    finally:
        _unsaved.reset(token)


def read_text(path: Path, max_bytes: int) -> str:
    """Return a file's text. It must be UTF-8, and may begin with the mark that Excel adds."""
    if draft := _unsaved.get():
        draft_path, draft_text = draft
        if draft_path == path.resolve():
            return draft_text
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(
                f"The file is over the limit of {max_bytes / 1e6:g} MB.",
                "Check that it is the right file, or split it.",
                Place(path),
            )
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        hint = "Save it as UTF-8 (in Excel: 'CSV UTF-8')."
        raise InputError("The file is not UTF-8 text.", hint, Place(path, line)) from None
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: OSError) -> InputError:
    """Make the error for a file that could not be read."""
    hint = "Check its name, and close any program that has it locked."
    return InputError(f"The file cannot be read: {error.strerror}.", hint, Place(path))
