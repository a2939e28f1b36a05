"""Keep a participant's group out of the messages of a study that has `hide_groups`.

That setting blinds the experimenter: whoever runs a session is not to know which group it is in.
"""

from rig.errors import InputError
from rig.study.file import Study

HIDDEN_GROUP_MESSAGE = "Something is amiss with this participant's group, which this study hides."


def reveals_group(study: Study, message: object) -> bool:
    """Whether the study hides the groups and this message gives one away, as 'dose=high' would."""
    names_level = any(f"{name}=" in str(message) for name in study.paradigm.factors)
    return study.hide_groups and names_level


def without_group(study: Study, error: InputError) -> InputError:
    """Return the error, or one in its place if it would give the group away."""
    if not reveals_group(study, error):
        return error
    hint = "Ask whoever is in charge of the study, who can see more without 'hide_groups'."
    return InputError(HIDDEN_GROUP_MESSAGE, hint)
