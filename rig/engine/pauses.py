"""Show a pause until it ends: instructions, a rest, questions, or a wait for a scanner.

The sequencer calls `run_pause` for a pause of the schedule. It also uses `notice` and `read_pages`
for its built-in messages, such as the one that says that the experimenter has paused.

Like a task's phases, the functions that wait are generators that run once a tick. Each `yield`
gives the time at which the pause must run again, and `inf` means that it only waits for input.

Where the clock times the schedule, as in a scanner run, `planned_start_s` is when the pause should
begin. Otherwise it is None. Such a pause must end a little before the next thing is due, to give
that time to reach the screen, and `latest_end_s` says when.

A `Showing` is a scene that has been sent to the screen. Its `at` is None until a flip has shown it.
"""

from collections.abc import Callable, Generator
from math import ceil, inf

from rig.engine import illustrations, looks
from rig.engine.pacing import latest_end_s
from rig.engine.questions import Interview
from rig.engine.records import Row
from rig.engine.scene import Ask, Item
from rig.engine.stage import CONFIRM_KEYS, Showing, Stage
from rig.paradigm.settings import Settings
from rig.paradigm.trial import Pause

COUNTDOWN_FROM_S = 5  # a rest with a text counts down if it is at least this long
PICTURE_M = (0.16, 0.08)  # width and height
MIDDLE_M = 0.02  # the y of the text's middle: above the start, which is often low on the screen

# A generator that runs until a pause is over. It returns the time at which the clock wants the next
# onset (the scanner's pulse, or the planned end of a rest), or None if there is no such time.
Waiting = Generator[float, None, float | None]
Drawing = Callable[[float], list[Item]]  # makes a built-in drawing's items, centred at a given y


def notice(
    stage: Stage, settings: Settings, footer: str, ask: Ask, sounds: tuple[str, ...] = ()
) -> Showing:
    """Show a picture or drawing, a text and a footer in small letters, one below the other.

    All but the footer come from `settings`. `ask` says what the participant is to do.
    """
    line_m = looks.LINE_SPACING * settings["text_height"]
    words, picture = (settings.get("text") or "").strip(), settings.get("picture")
    lines = looks.count_lines(words)
    drawing: Drawing | None = settings.get("drawing")
    picture_height_m = PICTURE_M[1] if picture or drawing else 0
    top = MIDDLE_M + (lines * line_m + picture_height_m) / 2
    items = looks.shapes(settings["scenery"], settings)
    if picture:
        items.append(
            Item("scenery", "picture", 0, top - picture_height_m / 2, *PICTURE_M, text=picture)
        )
    elif drawing:
        items += drawing(top - picture_height_m / 2)
    top -= picture_height_m
    if words:
        items.append(looks.text("message", words, 0, top - lines * line_m / 2, settings))
    if footer:
        items.append(looks.small_text("message", footer, 0, top - (lines + 1.2) * line_m, settings))
    return stage.show(items, ask, settings, sounds)


def run_pause(stage: Stage, pause: Pause, planned_start_s: float | None, answers: Row) -> Waiting:
    """Show a pause of the schedule until it ends. The answers to its questions go into `answers`.

    A pause that waits for a key shows its text first, and then asks. Any other asks first.
    """
    settings = pause.settings
    sounds = (settings["sound"],) if settings.get("sound") else ()
    if not settings.get("ask"):
        return (yield from _show_and_wait(stage, pause, sounds, planned_start_s))
    contents = ("text", "pages", "picture", "introduction", "curve")
    has_content = any(settings.get(name) for name in contents)
    if pause.wait == "key" and has_content:
        yield from _show_and_wait(stage, pause, sounds, planned_start_s)
        sounds = ()
    until_s = inf  # a clock does not wait for an answer
    if planned_start_s is not None and not isinstance(pause.wait, str) and pause.wait:
        until_s = latest_end_s(stage, planned_start_s + pause.wait)
    unplayed = list(sounds)  # they are played with the first scene that is shown

    def show(items: list[Item], ask: Ask) -> Showing:
        scenery = looks.shapes(settings["scenery"], settings)
        showing = stage.show([*scenery, *items], ask, settings, unplayed)
        unplayed.clear()
        return showing

    yield from Interview(stage, pause.scope, settings, answers, show, until_s).ask(settings["ask"])
    if pause.wait == "key":
        return None
    return (yield from _show_and_wait(stage, pause, tuple(unplayed), planned_start_s))


def _show_and_wait(
    stage: Stage, pause: Pause, sounds: tuple[str, ...], planned_start_s: float | None
) -> Waiting:
    """Show a pause, and wait for what its `wait` names: a time, a key, a pulse or a command."""
    settings = {**pause.settings, "drawing": _drawing(stage, pause)}
    if not isinstance(pause.wait, str):
        return _rest(stage, settings, sounds, pause.wait, planned_start_s)
    if pause.wait == "key":
        return read_pages(stage, settings, sounds)
    footer = looks.message(settings, pause.wait)  # the built-in message of that name
    if pause.wait == "trigger":
        notice(stage, settings, footer, Ask("trigger"), sounds)
        return _until_trigger(stage)
    notice(stage, settings, footer, Ask("experimenter"), sounds)
    return _until_cut_short()


def _drawing(stage: Stage, pause: Pause) -> Drawing | None:
    """The built-in drawing that this pause asks for, if it asks for one.

    `introduction` explains the start and the way back to it, and `curve` plots a list of numbers.
    """
    settings = pause.settings
    if settings.get("introduction"):
        return lambda y: illustrations.introduction(pause, y, bool(stage.motors))
    if settings.get("curve"):
        return lambda y: illustrations.curve(settings["curve"], y, settings)
    return None


def read_pages(stage: Stage, settings: Settings, sounds: tuple[str, ...] = ()) -> Waiting:
    """Show a text, or each of its `pages`, until a key is pressed. The left arrow goes back."""
    pages = settings.get("pages") or (settings.get("text"),)
    page_index = 0
    while page_index < len(pages):
        page = {**settings, "text": pages[page_index]}
        footer = looks.message(settings, "key")
        if page_index > 0:
            page.update(picture=None, drawing=None)
            footer = f"{footer} {looks.message(settings, 'back')}".strip()
        if len(pages) > 1:
            footer = f"{page_index + 1} / {len(pages)}    {footer}".strip()
        showing = notice(stage, page, footer, Ask("key"), sounds)
        sounds = ()
        page_index += yield from _wait_for_page_turn(stage, showing, can_go_back=page_index > 0)
    return None


def _wait_for_page_turn(
    stage: Stage, showing: Showing, can_go_back: bool
) -> Generator[float, None, int]:
    """Wait for a key. Returns 1 to go on a page, or -1 to go back."""
    while True:
        yield inf
        # A key that was pressed before the text was up cannot be an answer to it.
        pressed = () if showing.at is None else stage.pressed()
        if CONFIRM_KEYS.intersection(pressed):
            return 1
        if can_go_back and "left" in pressed:
            return -1


def _until_cut_short() -> Waiting:
    """Wait for ever. The experimenter's command ends this from outside, as it can any pause."""
    while True:
        yield inf


def _until_trigger(stage: Stage) -> Waiting:
    """Wait for the scanner's pulse, and return its time."""
    while True:
        yield inf
        for signal in stage.signals:
            if signal.name == "trigger":
                return stage.t if signal.at_s is None else signal.at_s


def _rest(
    stage: Stage,
    settings: Settings,
    sounds: tuple[str, ...],
    seconds: float,
    planned_start_s: float | None,
) -> Waiting:
    """Wait for some seconds: from the planned start, or else from the flip that shows the rest."""
    by_default = bool(settings.get("text")) and seconds >= COUNTDOWN_FROM_S
    counts_down = settings.get("countdown", by_default)
    seconds_left = ceil(seconds)
    footer = _countdown(seconds_left) if counts_down else ""
    showing = notice(stage, settings, footer, Ask("rest"), sounds)
    while True:
        if planned_start_s is None:
            end_s = stage.ends(showing, seconds)
        else:
            end_s = latest_end_s(stage, planned_start_s + seconds)
        if stage.t >= end_s:
            return None if planned_start_s is None else planned_start_s + seconds
        if counts_down and end_s - stage.t <= seconds_left - 1:
            seconds_left = ceil(end_s - stage.t)
            notice(stage, settings, _countdown(seconds_left), Ask("rest"))
        next_count_s = end_s - (seconds_left - 1)  # when the countdown's number must change
        yield next_count_s if counts_down else end_s


def _countdown(seconds: int) -> str:
    """The time that is left, as in '1:05'."""
    return f"{seconds // 60}:{seconds % 60:02}"
