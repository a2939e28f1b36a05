"""The parent process of a live session: it starts the others, records, and watches over them.

`LiveSession.run` starts control, which reads the device and steps the engine, and the display. Once
both are ready and the rig has passed its preflight, it makes the session's folder and tells control
to begin. From then on, background threads store the data (`Recording`). The main thread checks that
both processes still work, restarts the display if need be, and tells the front end's `Observer` of
progress and of incidents, such as a crash of the display.
"""

import time
from contextlib import ExitStack

import cloudpickle

from rig.display.launch import open_window, require_screen, start_display
from rig.display.settings import Screen
from rig.engine.records import Signal
from rig.engine.stage import Timing
from rig.errors import Command, InputError, JobError, Place
from rig.hardware.config import Rig
from rig.hardware.latency import stale_latency, valid_latency
from rig.hardware.paradigm_check import check_rig, rig_for
from rig.hardware.preflight import Check, changed_screen, quick_checks
from rig.hardware.trial_needs import refuse_unsendable_markers, with_keys_for_answers
from rig.ipc.child import Child
from rig.ipc.links import SessionLinks
from rig.ipc.timing import AwakeClock
from rig.running.control import ControlJob, Start
from rig.running.incidents import IncidentReader
from rig.running.motors import needs_switching_on
from rig.running.observer import Observer
from rig.running.plan import Plan, fingerprint
from rig.running.recording import Recording
from rig.store.recorder import Recorder

# How long the device or the window may take to open. A first import of PsychoPy can take a minute
# under a virus scanner.
OPEN_S = 120.0
POLL_S = 0.02  # how often the other processes are looked at
SILENT_CONTROL_S = 10.0  # with no data from control for this long, the session fails
SILENT_DISPLAY_S = 10.0  # with no flip for this long, the display is restarted
MAX_RESTARTS = 5  # of the display
MOTORS_ARE_OFF = "The motors are off. Press F2 twice to switch them on, and F1 to switch them off."


class LiveSession:
    """One segment of a session in real time. On a simulated rig, the plan's stand-in moves."""

    def __init__(self, plan: Plan, rig: Rig, observer: Observer) -> None:
        self.plan, self.observer = plan, observer
        rig = with_keys_for_answers(rig, plan.paradigm, plan.rehearsal.needs)
        self.rig = rig_for(rig, plan.paradigm)  # with only the hands that the paradigm uses
        self.links = SessionLinks()  # the shared-memory queues (rings) between the processes
        self._incidents = IncidentReader(self.links.journal)
        self._awake_s = AwakeClock()  # so that a laptop's sleep is not taken for a hung process
        self._restarts = 0

    def run(self) -> Recorder:
        """Run the session to its end. Nothing is stored until the device and the window open."""
        plan, rig, observer = self.plan, self.rig, self.observer
        check_rig(rig, plan.paradigm)
        refuse_unsendable_markers(rig, plan.rehearsal.needs)
        if plan.rehearsal.sound_is_cue and not rig.display.sound:
            problem = "This paradigm's go cue is a sound, but the rig file switches sound off."
            raise InputError(problem, "Remove 'sound: false' from 'display'.", Place(rig.path))
        with ExitStack() as stack:  # however this ends, it stops the processes and unlocks
            self.control = Child("control", "rig.running.control:run", self._job(), self.links)
            stack.callback(self.control.stop)
            # PsychoPy loads while the device opens, but no window covers a device's error.
            self._start_display()
            stack.callback(lambda: self.display.stop(grace_s=1.0))
            self.control.wait(OPEN_S, observer.wants_stop)
            self._open_window()
            screen: Screen = self.display.wait(OPEN_S, observer.wants_stop)
            self._first_screen = screen
            checks = self._preflight(screen)
            folder = plan.folder or plan.create_folder(rig.path)
            stack.enter_context(folder.locked())
            timing = Timing(1 / rig.rate, 1 / screen.refresh_hz, rig.max_gap)
            segment = {  # this segment's entry in session.json
                "rig": rig.name,
                "hand": "" if rig.hands else rig.side,
                "paradigm_hash": fingerprint(plan.paradigm),  # a resume may run a corrected copy
                "screen": screen._asdict(),
                "latency": valid_latency(rig, screen),
                "checks": [check._asdict() for check in checks],
            }
            recorder = Recorder(folder, timing, segment)  # writes the session's files
            recording = Recording(recorder, self.links.journal)  # the threads that feed it
            failure = "The session ended without warning."
            try:
                self.control.send(Start(timing, screen, plan.start_s(), recorder.journal.path))
                observer.started(recorder, self.links)
                if needs_switching_on(plan) and not rig.simulated:
                    observer.warned(MOTORS_ARE_OFF)
                failure = self._watch(recording)
            except (InputError, JobError) as error:
                failure = str(error)
            finally:
                self.control.stop(grace_s=1.0)
                recording.close(failure)
        self._tell_incidents()
        return recorder

    def _job(self) -> ControlJob:
        """What the control process needs in order to run this session."""
        plan, paradigm = self.plan, self.plan.paradigm
        return ControlJob(
            paradigm.files,
            paradigm.name,
            paradigm.allow_code,
            plan.conditions,
            plan.events,
            self.rig,
            self._pickled_stand_in() if self.rig.simulated else None,
            plan.motors,
        )

    def _pickled_stand_in(self) -> bytes:
        """The stand-in as bytes, which can be sent to the control process."""
        try:
            # Unlike pickle, this can send a learner whose class is in a script or a notebook.
            pickled: bytes = cloudpickle.dumps(self.plan.stand_in)
        except Exception as error:
            problem = f"The learner cannot be sent to the session's own process: {error}."
            raise InputError(problem, "Keep open files and threads out of it.") from None
        return pickled

    def _start_display(self) -> None:
        """Start the display's process. It loads what it needs, but opens no window yet."""
        self.display = start_display(
            self.rig.display, self.plan.assets(), self.links.display, self.rig.realtime
        )

    def _open_window(self) -> None:
        """Have the display open its window, and set the time by which its first flip must come."""
        require_screen()
        open_window(self.display)
        self._newest_flip = self.links.display.flips.newest()
        self._flip_due_s = self._awake_s() + OPEN_S

    def _preflight(self, screen: Screen) -> list[Check]:
        """Check the rig, and return the results. Raises InputError if a check fails."""
        checks = quick_checks(self.rig, screen, self.plan.out) + stale_latency(self.rig, screen)
        for check in checks:
            if check.status == "failure":
                raise InputError(check.message, check.hint, Place(self.rig.path))
        self.observer.checked(checks)
        return checks

    def _watch(self, recording: Recording) -> str:
        """Watch over the processes until the session ends. Returns why it failed, if it did."""
        recorder = recording.recorder
        stopping = False  # whether control has been told to stop
        last_batch = None  # the newest data from control; new ones show that it is working
        last_heard_s = self._awake_s()
        while True:
            alive = self.control.process.is_alive()
            if self.control.receive() == "done" or recording.failure:
                return recording.failure
            if not alive:
                return f"The control process died (code {self.control.exit_code})."
            if (newest := self.links.journal.newest()) != last_batch:
                last_batch, last_heard_s = newest, self._awake_s()
            elif self._awake_s() - last_heard_s > SILENT_CONTROL_S:
                return f"The control process has not answered for {SILENT_CONTROL_S:g} s."
            if self.observer.wants_stop() and not stopping:
                self.control.send(Signal("command", "stop"))
                stopping = True
            if not stopping:
                self._restart_display_if_needed()
            self._tell_incidents()
            self.observer.progressed(recorder)
            time.sleep(POLL_S)

    def _tell_incidents(self) -> None:
        for incident in self._incidents.read():
            self.observer.warned(incident)

    def _restart_display_if_needed(self) -> None:
        """Start the display again if it has died or hangs. The engine then repeats the trial."""
        now_s = self._awake_s()
        flip = self.links.display.flips.newest()
        if flip != self._newest_flip:
            self._newest_flip = flip
            self._flip_due_s = now_s + SILENT_DISPLAY_S
        error = None
        alive = self.display.process.is_alive()
        try:
            # A restarted display sends its screen's description once its window is open.
            reopened: Screen | None = self.display.receive()
        except (InputError, JobError) as display_error:
            reopened, error, alive = None, display_error, False
        if reopened:
            self._check_reopened(reopened)
        if alive and now_s < self._flip_due_s:
            return
        self.control.send(Signal("display", "lost"))
        self.display.stop(grace_s=0.0)
        self._restarts += 1
        if self._restarts > MAX_RESTARTS:
            died = f"The display died {self._restarts} times. Use {Command('doctor')}."
            raise error or JobError(died)
        self._start_display()
        self._open_window()

    def _check_reopened(self, screen: Screen) -> None:
        """Log a restarted display's screen, and fail if it differs from the first one's."""
        self.control.send(Signal("display_restarted", screen._asdict()))
        if problem := changed_screen(self._first_screen, screen):
            raise JobError(f"{problem} Check the screen, then use {Command('resume')}.")
