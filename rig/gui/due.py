"""The launcher's tab 'Who is due', which lists who has a session still to come, and when.

Each line shows a `Due`: a participant's next day, with the first and last moment for its start.
"""

from datetime import datetime

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from rig.console.look import Label, column
from rig.study import Due

COLUMNS = ("Participant", "Day", "State", "From", "Until")
# Plainer words for two of the states of `Due`. The others are shown as they are.
STATES = {"waiting": "too early", "due": "due now"}


class DueList(QWidget):
    """Lists everyone who has not finished the study. A click on one gives their id."""

    chosen = pyqtSignal(str)  # with the id of the participant who was clicked

    def __init__(self) -> None:
        super().__init__()
        self.table = QTreeWidget()
        self.hint = Label(role="muted", wrap=True)
        self.table.setHeaderLabels(COLUMNS)
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        for signal in (self.table.itemClicked, self.table.itemActivated):
            signal.connect(lambda item: self.chosen.emit(item.text(0)))
        self.setLayout(column((self.table, 1), self.hint))  # 1: the table takes the spare height

    def show_due(self, entries: list[Due]) -> None:
        """List these people, in their order."""
        self.table.clear()
        for entry in entries:
            state = STATES.get(entry.state, entry.state)
            cells = [entry.participant, str(entry.day), state]
            cells += [_local_time(entry.earliest), _local_time(entry.latest)]
            QTreeWidgetItem(self.table, cells)  # adds itself to the table
        for number in range(len(COLUMNS)):
            self.table.resizeColumnToContents(number)
        self.hint.say("Click on someone to enter their id." if entries else "Nobody is due.")


def _local_time(moment: datetime | None) -> str:
    return f"{moment.astimezone():%a %d %b, %H:%M}" if moment else ""
