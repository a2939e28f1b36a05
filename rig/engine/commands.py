"""The experimenter's commands that have been given, and not yet carried out.

A command can come at any time, but most must wait for the end of the trial. The sequencer, which
decides what comes next in a session, notes them here until then.
"""

from dataclasses import dataclass


@dataclass
class Commands:
    """What the experimenter has asked for. The sequencer acts on it between trials."""

    stop: bool = False
    paused: bool = False
    repeat: bool = False  # do the last finished trial again
    leave_block: str | None = None  # the command 'skip_block' or 'restart_block', if one was given

    def take(self, command: str) -> None:
        """Note a command. One that is not meant for the engine, such as 'home', is ignored."""
        if command == "stop":
            self.stop = True
        elif command == "repeat":
            self.repeat = True
        elif command in ("pause", "continue"):
            self.paused = command == "pause"
        elif command in ("skip_block", "restart_block"):
            self.leave_block = command

    def pending(self, in_scanner_run: bool) -> bool:
        """Whether a stop, repeat, skip or pause is waiting to be carried out.

        An MRI scanner cannot be paused, so during a scanner run a pause waits for the run's end.
        """
        if self.stop or self.repeat or self.leave_block:
            return True
        return self.paused and not in_scanner_run
