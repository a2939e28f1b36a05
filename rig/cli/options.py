"""Arguments and options that several commands take.

The library Typer makes a command's options from its function's parameters. Each name here is a type
for such a parameter, with the flag and the help text that go with it. For example, `pilot: Pilot =
False` gives a command the option --pilot. `metavar` is what the help shows in place of the value.
Where no flag is written, Typer makes one from the parameter's name.
"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rig.errors import InputError

SESSIONS = Path("sessions")  # the default data folder

ParadigmName = Annotated[
    str, Argument(metavar="PARADIGM", help="A paradigm file, or a name from 'list'.")
]
SessionPath = Annotated[
    Path, Argument(metavar="SESSION", help="A session's folder, or one above it.")
]
SessionPaths = Annotated[
    list[Path],
    Argument(metavar="SESSION...", help="Session folders, folders above them, or a study file."),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A factor's level, the day, or a named value."),
]
ParadigmOrStudy = Annotated[
    str | None,
    Argument(metavar="[PARADIGM]", help="A paradigm file, or a name from 'list'. Or use --study."),
]
StudyFile = Annotated[
    Path | None, Option("--study", metavar="FILE", help="A study: it assigns groups and days.")
]
DataFolder = Annotated[
    Path | None,
    Option(metavar="DIR", help="The data folder. By default the study's, or 'sessions'."),
]
Pilot = Annotated[bool, Option("--pilot", help="Keep this session out of the study.")]
Regroup = Annotated[bool, Option("--regroup", help="Let --set change this participant's group.")]
Include = Annotated[
    list[str] | None,
    Option(metavar="pilot|voided|damaged", help="Take these sessions too. May be repeated."),
]
Seed = Annotated[
    int | None,
    Option(min=0, max=2**53, metavar="N", help="Decides every draw. By default fresh, and logged."),
]
LearnerSpec = Annotated[
    str | None,
    Option("--learner", metavar="NAME[:KEY=VALUE,...]", help="The simulated participant."),
]
HandFile = Annotated[
    Path | None, Option("--hand", metavar="FILE", help="Recorded movements: trial,t_s,x_m,y_m.")
]
AllowCode = Annotated[
    bool, Option("--allow-code", help="Let a paradigm's or a model's own Python file run.")
]
Simulated = Annotated[
    bool, Option("--simulated", help="Take the simulated sessions instead of the real ones.")
]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use. By default all.")]
TrialSources = Annotated[
    list[Path], Argument(metavar="INPUT...", help="Sessions, a study file, or tables of trials.")
]
ResultsFolder = Annotated[Path, Option(metavar="DIR", help="Where the results go.")]
Columns = Annotated[
    list[str] | None,
    Option(metavar="OURS=THEIRS", help="A table's own name or number for one of our columns."),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook to read.")]


def read_columns(texts: list[str]) -> dict[str, str]:
    """Read each --column OURS=THEIRS into a dict from reachrig's column name to the table's."""
    columns = {}
    for text in texts:
        ours, equals, theirs = (part.strip() for part in text.partition("="))
        if not equals:
            hint = "Write OURS=THEIRS, as in --column participant=subject."
            raise InputError(f"'--column {text}' names only one column.", hint)
        if ours in columns:
            raise InputError(f"--column gives {ours} twice.", "Keep one of them.")
        columns[ours] = theirs
    return columns
