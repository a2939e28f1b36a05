"""`Page` and `Section`, of which every report is made, and what both kinds of page have in common.

`one_session` and `whole_study` each fill a `Page`. The template page.html, beside this file, turns
it into one HTML document that needs no other file, script or network.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rig.errors import InputError
from rig.paradigm.kinds import level_text
from rig.paradigm.model import ParadigmFile
from rig.report.figure import Chart
from rig.report.flags import pilot_and_correction_flags
from rig.report.methods import methods
from rig.report.results import SessionResults
from rig.running.stored import stored_paradigm
from rig.store.folder import Folder
from rig.store.record import SessionRecord

Cell = str | int | list[str]  # of a table; a list is shown as several lines


@dataclass
class Section:
    """One part of a page. The first row of `table` is its head."""

    title: str
    caption: str = ""
    charts: Sequence[Chart] = ()
    table: Sequence[Sequence[Cell]] = ()
    text: str = ""


@dataclass
class Page:
    """A report, ready to be written. `tiles` are the boxes at its top, each with one number."""

    title: str
    subtitle: str
    description: str
    simulated: bool
    tiles: dict[str, str]
    warnings: list[str]
    sections: list[Section] = field(default_factory=list)
    sessions: int = 1  # how many it is about

    def html(self) -> str:
        """The page as one HTML document."""
        environment = Environment(
            loader=PackageLoader("rig.report", "."), autoescape=True, undefined=StrictUndefined
        )
        # Jinja, which fills the template, escapes all text but that which is wrapped in `Markup`.
        environment.filters["svg"] = lambda chart: Markup(chart.svg())
        return environment.get_template("page.html").render(page=self)


def add_left_out_section(page: Page, folders: Sequence[Folder]) -> None:
    """Add a section that lists pilot and voided sessions, with the reasons that were given."""
    rows: list[list[Cell]] = [
        [
            folder.record.participant,
            folder.record.session,
            pilot_and_correction_flags(folder.record),
        ]
        for folder in folders
    ]
    if rows:
        caption = "These sessions are in no figure or number on this page."
        section = Section("Left out", caption, table=[["Participant", "Session", "Why"], *rows])
        methods_at = [one.title.startswith("Methods") for one in page.sections].index(True)
        page.sections.insert(methods_at, section)


def stored_paradigms(sessions: Sequence[SessionResults]) -> list[ParadigmFile | None]:
    """Read the copy of the paradigm that each session stored.

    A copy is None if it cannot be read, or if reading it would run somebody's Python code.
    """
    found: dict[str, ParadigmFile | None] = {}
    for session in sessions:
        if (version := session.record.paradigm_hash) not in found:
            try:
                found[version] = stored_paradigm(session.folder)
            except (InputError, OSError):
                found[version] = None
    return [found[session.record.paradigm_hash] for session in sessions]


def methods_section(title: str, sessions: Sequence[SessionResults]) -> Section:
    """The section with the methods paragraph of one paradigm's sessions."""
    caption = "From the stored paradigm, trials and timing. Add your apparatus and instructions."
    return Section(title, caption, text=methods(sessions, stored_paradigms(sessions)))


def pairs_text(values: dict[str, Any]) -> str:
    """Write 'name=value' for each value that there is."""
    return ", ".join(f"{name}={value}" for name, value in values.items() if value is not None)


def group_text(record: SessionRecord) -> str:
    """Write a session's level of each factor."""
    return pairs_text({name: level_text(level) for name, level in record.factors.items()})


def time_text(utc: str) -> str:
    """Write a stored time, to the minute."""
    return f"{datetime.fromisoformat(utc):%Y-%m-%d %H:%M} UTC"


def money_text(amount: float, record: SessionRecord) -> str:
    """Write an amount in the session's currency."""
    return f"{amount:,.2f}".removesuffix(".00") + f" {record.currency}"
