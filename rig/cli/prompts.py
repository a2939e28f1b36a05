"""Before a session: ask the experimenter, in the terminal, what only they know.

The command `run` first has the study make a `Preview` of what would happen. That may hold three
things to ask about:

- An unfinished session, which could be resumed.
- Questions, which ask the experimenter to agree to something: that an id is 'new', that a day is
  run 'again', or that it is early, for example. To agree is to overrule the question. A strict one
  stops the session unless it is overruled, even where nobody can be asked.
- Fields, which are what the study asks about each participant, such as their age.

The answers go into the `Visit`, which holds all that the experimenter has entered.
"""

import sys
from dataclasses import replace

import typer

from rig.cli.printing import print_warnings
from rig.errors import Command, InputError
from rig.store.folder import Folder
from rig.study import Field, Preview, Question, Visit


def can_ask(yes: bool) -> bool:
    """Whether a person is at the terminal, and has not said --yes."""
    if yes or not (sys.stdin and sys.stdin.isatty()):
        return False
    if sys.platform == "win32":
        # Windows' empty input, NUL, passes the test above. But only a real terminal has a console
        # mode, so Windows is asked for that.
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno()))
        return bool(ctypes.WinDLL("kernel32").GetConsoleMode(handle, (ctypes.c_ulong * 1)()))
    return True


def wants_resume(folder: Folder, yes: bool) -> bool:
    """Whether to go on with this unfinished session, in place of starting a new one."""
    with folder.locked():  # this refuses if the session is in fact still running
        print(f"{folder.record.participant} has an unfinished session: {folder.path}")
    if can_ask(yes):
        return typer.confirm("Go on with it?", default=True)
    print(f"To go on with it instead, use {Command('resume', folder.path)}.")
    return False


def confirm(visit: Visit, foreseen: Preview, yes: bool) -> Visit:
    """Show the warnings, ask the study's questions and fields, and return the answered visit."""
    print_warnings(foreseen.warnings)
    if foreseen.refusal:
        raise foreseen.refusal
    questions = [
        question for question in foreseen.questions if question.kind not in visit.overruled
    ]
    if not can_ask(yes):
        for question in questions:
            if question.kind == "new":
                print(f"{visit.participant} is a new participant.")
            # A strict question gets no warning here, since starting the session then refuses it.
            elif question.kind != "again" and not question.strict:
                print_warnings([question.text])
        return visit
    for question in questions:
        if not typer.confirm(_as_asked(question, visit), default=None):
            print("Nothing was started. Check the id.")
            raise typer.Exit(1)
    answers = {} if visit.pilot else {field.name: ask_field(field) for field in foreseen.ask}
    agreed = [*visit.overruled, *(question.kind for question in questions)]
    return replace(visit, answers={**visit.answers, **answers}, overruled=agreed)


def _as_asked(question: Question, visit: Visit) -> str:
    """Word a question so that it can be answered with yes or no."""
    if question.kind == "new":
        return f"{visit.participant} has no session yet. Is this a new participant?"
    if question.kind == "again":
        return f"Run it again for {visit.participant}?"
    return f"{question.text} Start anyway?"


def ask_field(field: Field) -> str:
    """Ask for one field until the answer can be used, and return it as it was typed."""
    while True:
        question = f"{field.name} ({field.hint}; Enter if declined)"
        text: str = typer.prompt(question, default="", show_default=False)
        try:
            field.read(text)
        except InputError as error:
            print(error)
        else:
            return text
