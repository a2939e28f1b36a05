"""The columns of the trials table that every task has, and the faults that any task may use.

A task declares further ones with `Column` and `Fault`. In the table, `LEADING_COLUMNS` come first,
and `RESULT_COLUMNS` follow the task's columns.

In the descriptions, a report is a direction that the participant is asked to give, such as their
aim. The clock of `due_s` is that of paced trials, and a run is a scanner run.
"""

from typing import NamedTuple


class Column(NamedTuple):
    """A column of the trials table. `doc` describes it, and `type` is float, int, text or any.

    `main` marks a task's main measure, which learning curves show.
    """

    name: str
    doc: str
    type: str = "float"
    main: bool = False


class Fault(NamedTuple):
    """A way in which an attempt can go wrong. It is an outcome, and a column of 0 or 1.

    `message` is shown to the participant, and `doc` describes the column. With `repeats`, the
    trial is tried again unless the paradigm writes a `repeat_on` of its own.
    """

    name: str
    message: str
    doc: str
    repeats: bool = False

    @property
    def column(self) -> Column:
        """The column that is 1 on an attempt with this fault."""
        return Column(self.name, self.doc, "int")


# The faults that any task may use. If an attempt has several, the first here is its outcome.
COMMON_FAULTS = (
    Fault("interrupted", "", "1 if the device was lost, or ticks or frames stalled."),
    Fault(
        "off_screen",
        "",
        "1 if the target lay off the screen, a tracking cursor ran away, or the screen's edge "
        "stopped a mouse's pointer.",
    ),
    Fault(
        "too_early", "Too early", "1 if the hand left before the go cue or the least reaction time."
    ),
    Fault("too_late", "Start sooner", "1 if the hand had not left by the longest reaction time."),
    Fault("timeout", "Too late", "1 if the movement had not ended in time."),
    Fault("too_fast", "Too fast", "1 if the movement time was below its limit."),
    Fault("too_slow", "Too slow", "1 if the movement time was above its limit."),
)
FAULTS = tuple(fault.name for fault in COMMON_FAULTS)


LEADING_COLUMNS = (
    Column("participant", "The participant's id.", "text"),
    Column("session", "The name of the session's folder.", "text"),
    Column("day", "The day of the paradigm, from 1.", "int"),
    Column("trial", "The trial, from 1. A repeat keeps its number.", "int"),
    Column("attempt", "The attempt at this trial, from 1.", "int"),
    Column("counted", "1 on the attempt that used the trial up.", "int"),
    Column("block", "The innermost block's name.", "text"),
    Column("block_path", "The names of all enclosing blocks, joined by '/'.", "text"),
    Column("block_trial", "The trial within its block, from 1 on each entry.", "int"),
    Column("type", "The trial type.", "text"),
    Column("task", "The task.", "text"),
    Column("outcome", "'ok', or the first of the trial's faults.", "text"),
)
RESULT_COLUMNS = (
    Column("feedback_seen", "The cursor that the screen showed: online, endpoint or none.", "text"),
    Column("rewarded", "1 if the trial was rewarded.", "int"),
    Column("score", "The trial's points."),
    Column("total_score", "The session's points, this trial's included."),
    Column("block_score", "The block's points, this trial's included."),
    Column("payment", "What had been earned by the end of this trial."),
    Column("start_s", "When the attempt began."),
    Column("onset_s", "The flip that showed the trial's target."),
    Column("go_s", "The flip that showed the go cue or, with `go_cue: sound`, its sound's onset."),
    Column("feedback_s", "The flip that showed the feedback."),
    Column("end_s", "When the attempt's feedback, or its report, ended."),
    Column("due_s", "When the clock wanted the onset."),
    Column("lateness_s", "onset_s less due_s."),
    Column("trigger_s", "The scanner pulse that began this run."),
    Column("missed", "1 if the attempt has no finished movement.", "int"),
    *(fault.column for fault in COMMON_FAULTS),
    Column("max_tick_gap_s", "The longest gap between ticks, from go cue to movement's end."),
    Column("max_frame_gap_s", "The longest gap between flips, from go cue to movement's end."),
)
