"""Run a study: assign participants to groups and days, and correct and back up their sessions.

Nothing here prints or asks anything. The commands and the launcher do that, with these calls:

    study = load_study("savings.study.yaml")  # or Study(open_paradigm(name), data_folder)
    previewed = preview(study, Visit("P07"))  # what would happen; this changes nothing
    previewed.factors, previewed.day          # the group and the day; see `Preview` for the rest
    previewed.questions                       # what the experimenter should agree to first
    due(study)                                # who has a day to come, and when
    study.sessions()                          # a `Folder` for each stored session
    void(folder, "The cable came loose.")     # also relabel, correct, count_as_done and add_note
    back_up(folder)                           # after a session or a correction

A `Visit` is what the experimenter has entered. Each question has a `kind`, such as 'early' for a
day that comes too soon, and the kinds that are agreed to go in `Visit.overruled`. `admitted` gives
the participant their group, and holds their place in it while the session runs.

Bad input raises InputError. To start the session with no prompt:

    reachrig run --study FILE --participant ID --rig RIG --yes [--pilot] [--field NAME=VALUE]...

Do not pass the previewed factors with --set. Another rig may fill that group first, so `run`
chooses the group again, while other rigs wait. If `previewed.unfinished` holds a session that
stopped early, run `reachrig resume FOLDER --rig RIG`.
"""

from rig.study.backup import back_up, back_up_study
from rig.study.calendar import Due, due
from rig.study.corrections import add_note, correct, count_as_done, relabel, void
from rig.study.fields import Field
from rig.study.file import Study, load_study
from rig.study.slips import ALL_QUESTIONS, Question
from rig.study.visit import Preview, Visit, admitted, preview

__all__ = [
    "ALL_QUESTIONS",
    "Due",
    "Field",
    "Preview",
    "Question",
    "Study",
    "Visit",
    "add_note",
    "admitted",
    "back_up",
    "back_up_study",
    "correct",
    "count_as_done",
    "due",
    "load_study",
    "preview",
    "relabel",
    "void",
]
