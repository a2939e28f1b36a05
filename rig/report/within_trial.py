"""Tables and charts of the events within trials, and of the answers to questions.

They are for the page of one session. Throughout, `rows` are its counted trials, and `events` is
everything that its journal logged, from which the names of the paradigm's events and questions
come. A named event has its time in the column `NAME_s`. A question has its answer in `NAME`, and
the time that this took in `NAME_time_s`.
"""

from collections import Counter
from collections.abc import Sequence
from statistics import mean, median
from typing import Any

from rig.engine.records import Event, Row
from rig.palette import BLUE
from rig.report.figure import Chart, padded_limits
from rig.report.learning import SHORT_CHART, chart_over_rows
from rig.report.page import Cell
from rig.report.trials import column, filled_cells, fired_by_type

MAX_CHARTS = 6
MAX_ANSWERS_LISTED = 6  # with more different numbers among the answers, only their range is given


def event_table(rows: Sequence[Row], events: Sequence[Event]) -> list[list[Cell]]:
    """For each named event: on how many counted trials it fired, and how long after the go cue.

    Trial types are kept apart, because each may set the event off in another way.
    """
    table: list[list[Cell]] = []
    for name in dict.fromkeys(event.value for event in events if event.name == "trial_event"):
        for trial_type, fired in fired_by_type(rows, name).items():
            delays_ms = [1000 * (row[f"{name}_s"] - row["go_s"]) for row in fired if row["go_s"]]
            times = [
                f"{pick(delays_ms):,.0f} ms" if delays_ms else "" for pick in (median, min, max)
            ]
            label = f"{name}, in {trial_type} trials" if trial_type else name
            table.append([label, len(fired), *times])
    return [["Event", "Trials", "Median", "Earliest", "Latest"], *table] if table else []


def _answers_by_question(rows: Sequence[Row], events: Sequence[Event]) -> dict[str, list[Any]]:
    """The answers to each question that was answered on these trials."""
    names = dict.fromkeys(event.value["name"] for event in events if event.name == "answer")
    return {name: answers for name in names if (answers := filled_cells(rows, name))}


def answer_table(rows: Sequence[Row], events: Sequence[Event]) -> list[list[Cell]]:
    """For each question: how often it was answered, with what, and how quickly."""
    table: list[list[Cell]] = []
    for name, answers in _answers_by_question(rows, events).items():
        counts = Counter(answers)
        if len(counts) > MAX_ANSWERS_LISTED and not any(isinstance(one, str) for one in answers):
            answers_text = f"{min(answers):g} to {max(answers):g}, mean {mean(answers):.3g}"
        else:
            answers_text = "; ".join(f"{answer} ({n}×)" for answer, n in counts.most_common())
        median_s = median(filled_cells(rows, f"{name}_time_s"))
        table.append([name, len(answers), answers_text, f"{median_s:.2f} s"])
    return [["Question", "Answers", "Given", "Median time"], *table] if table else []


def answer_charts(rows: Sequence[Row], events: Sequence[Event]) -> list[Chart]:
    """Chart answers that are numbers over the trials, for up to `MAX_CHARTS` questions."""
    charts = []
    for name, answers in _answers_by_question(rows, events).items():
        if len(answers) > 1 and not any(isinstance(one, str) for one in answers):
            y = column(rows, name)
            chart = chart_over_rows(rows, (name, padded_limits(y)), SHORT_CHART)
            charts.append(chart)
            chart.dots(column(rows, "trial"), y, BLUE, "", size=5.0)
    return charts[:MAX_CHARTS]
