"""Reports: one HTML page about a session, or about a whole study.

    write_report(["study.yaml"], "report")      # writes report/report.html

`write` is the place to start reading. `results` reads what a page needs of each session,
`one_session` or `whole_study` chooses the page's sections, and `page` turns them into HTML. Most
other modules supply either charts, drawn with `figure`, or sentences for `methods`, the draft of a
paper's Methods. Two pictures are also made here: a dry run's learning curve (`learning`) and the
course of a single trial (`timeline`).
"""

from typing import TYPE_CHECKING, Any

__all__ = ["write_report"]

if TYPE_CHECKING:
    from rig.report.write import write_report
else:

    def __getattr__(name: str) -> Any:
        """Import the page's code on first use, since a dry run wants only its picture."""
        if name != "write_report":
            raise AttributeError(f"module 'rig.report' has no attribute '{name}'")
        from rig.report.write import write_report

        return write_report
