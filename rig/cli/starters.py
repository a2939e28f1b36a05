"""The `new` command, which writes a paradigm, a rig file, a study or an example to start from."""

from typing import Annotated

from typer import Argument, Option

from rig.errors import InputError


def new(
    name: Annotated[str, Argument(metavar="NAME", help="The new file; '.yaml' is added.")],
    source: Annotated[
        str | None,
        Option("--from", metavar="PARADIGM", help="Start from a copy of one from 'list'."),
    ] = None,
    rig_source: Annotated[
        str | None,
        Option("--rig-from", metavar="RIG", help="Write a rig file: a copy of one from 'list'."),
    ] = None,
    study: Annotated[
        bool, Option("--study", help="Write a study, of the paradigm that --from names.")
    ] = False,
    example: Annotated[
        str | None,
        Option("--example", metavar="EXAMPLE", help="Copy an example from 'list' into NAME."),
    ] = None,
) -> None:
    """Write a paradigm, a rig file, a study or an example to start from."""
    from rig.api import starters

    kinds_asked_for = [option for option in (source or study, rig_source, example) if option]
    if len(kinds_asked_for) > 1:
        raise InputError("These options make different kinds of file.", "Make one at a time.")
    if example:
        written, next_command = starters.new_example(name, example), ""
    elif rig_source:
        written = starters.new_rig(name, rig_source)
        next_command = f'doctor --rig "{written[0]}"'
    else:
        write = starters.new_study if study else starters.new_paradigm
        written = write(name, source)
        next_command = f'check "{written[0]}" --plot'
    files = ", ".join(str(path) for path in written if path.name != starters.SCHEMA)
    if written[-1].name == starters.SCHEMA:  # the file that lets a text editor check a paradigm
        files += f", and {starters.SCHEMA} for your editor"
    print(f"Wrote {files}.")
    if next_command:
        print(f"Next: reachrig {next_command}")
