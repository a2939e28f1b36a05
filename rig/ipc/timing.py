"""Precise waits, and the priority that makes them dependable.

A program that sleeps wakes a little late. So `wait_until` sleeps until just before its deadline,
and then *spins*: it reads the clock over and over until the time has come. Other programs could
still hold it up, so `raise_priority` asks the operating system to put this thread first. The best
that it can get is *real-time* priority, which always runs ahead of ordinary programs. Each system
has its own way to ask. `ctypes` is how Python calls a system's functions directly.

`SleepDetector` and `AwakeClock` deal with another kind of sleep: that of the whole computer, as
when a laptop's lid is closed.
"""

import ctypes
import os
import platform
import struct
import sys
import time
from collections.abc import Callable
from math import inf
from time import perf_counter, sleep

# How long before a deadline to stop sleeping. Windows' high-resolution timer wakes later.
SPIN_S = 0.0007 if sys.platform == "win32" else 0.0003
# A process that has not run for this long was asleep with its computer, or frozen.
ASLEEP_AFTER_S = 2.0
_FAST_TICK_S = 0.001  # with ticks this close, a short spin was measured to gain nothing
# The number of Linux's function sched_setattr on each kind of processor. Python has no name for it.
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}


def wait_until(
    deadline: float, spin_s: float = SPIN_S, get_ready: Callable[[], object] | None = None
) -> float:
    """Sleep, then spin, until `deadline` on perf_counter. Returns the time of waking.

    Spinning all the time is no better: if a real-time process never sleeps, Linux stops it for
    50 ms at a time.
    `get_ready` is called after the sleep, if there is still time.
    """
    sleep_s = deadline - perf_counter() - spin_s
    if sleep_s > 0:
        sleep(sleep_s)
        if get_ready and perf_counter() < deadline:
            get_ready()
    while (now := perf_counter()) < deadline:
        if sys.platform == "win32":
            # Python runs one thread at a time. This gives a turn to the thread that sends markers,
            # which would otherwise wait 5 ms for one.
            sleep(0)
    return now


def spin_before_tick_s(tick_s: float, priority: str) -> float:
    """How long before each deadline a loop stops sleeping. `priority` is from `raise_priority`."""
    if sys.platform == "linux" and priority == "normal" and tick_s > _FAST_TICK_S:
        # At normal priority, programs take turns on a processor's core. A longer spin uses up this
        # thread's turn, and a busy program then has the core when the deadline comes.
        return SPIN_S / 2
    return max(SPIN_S, tick_s / 6)  # the longer the sleep, the later the waking


def clock_through_sleep() -> float:
    """Seconds on a steady clock that runs on while the computer sleeps.

    On Linux and macOS, `perf_counter` stands still then.
    """
    if sys.platform == "win32":
        return perf_counter()
    elif sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC)
    else:
        return time.clock_gettime(time.CLOCK_BOOTTIME)


class SleepDetector:
    """Notices that the computer has slept. A loop calls `slept_s` on each of its turns."""

    def __init__(self) -> None:
        self._asked_s = inf

    def slept_s(self) -> float:
        """The time since the last call if that is over `ASLEEP_AFTER_S`, and otherwise 0."""
        before = self._asked_s
        self._asked_s = clock_through_sleep()
        gap_s = self._asked_s - before
        return gap_s if gap_s > ASLEEP_AFTER_S else 0.0


class AwakeClock:
    """A clock for time-outs, which stands still while the computer sleeps.

    When it wakes, no other process has answered for a long time, and none is at fault. Read it
    often: a gap between two readings counts for `ASLEEP_AFTER_S` at most.
    """

    def __init__(self) -> None:
        self._read_s, self._awake_s = perf_counter(), 0.0

    def __call__(self) -> float:
        """The seconds for which this process has been awake since the clock was made."""
        before = self._read_s
        self._read_s = perf_counter()
        self._awake_s += min(self._read_s - before, ASLEEP_AFTER_S)
        return self._awake_s


def ask_for_short_turns(turn_s: float) -> None:
    """Tell Linux that the calling thread needs a core for only this long at a time.

    It then wakes ahead of programs that take longer turns, which matters where real-time priority
    is not granted. It needs no privilege. Linux ignores it before version 6.12.
    """
    if sys.platform == "linux" and (call := _SCHED_SETATTR.get(platform.machine())):
        policy, nice = os.sched_getscheduler(0), os.nice(0)
        # Linux's sched_attr: size, policy, flags, nice, priority, runtime, deadline and period. The
        # policy and the niceness stay as they are. The runtime is the turn's length, in ns.
        attributes = struct.pack("IIQiIQQQ", 48, policy, 0, nice, 0, round(turn_s * 1e9), 0, 0)
        ctypes.CDLL(None).syscall(call, 0, attributes, 0)


def raise_priority(period_s: float, *, first: bool = False, second: bool = False) -> str:
    """Give the calling thread the best priority that the system grants.

    The thread is to work for a short time in every `period_s`. `first` and `second` rank it among
    the session's threads. A `second` one, such as the display's, gives way to the others. On Linux,
    the others give way to a `first` one, such as the force loop's.

    Returns 'real-time', 'high' or 'normal'.
    """
    if sys.platform == "win32":
        return _raise_on_windows(period_s, second)
    elif sys.platform == "darwin":
        return _raise_on_macos(period_s, second)
    else:
        try:
            if first:
                level = 60  # of 1 to 99, where a higher level runs first
            elif second:
                level = 40
            else:
                level = 50
            # 0 means this thread, and SCHED_FIFO is Linux's real-time priority.
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(level))
        except OSError:
            return "normal"
        return "real-time"


if sys.platform == "win32":

    def _raise_on_windows(period_s: float, second: bool) -> str:
        """`raise_priority` for Windows. The bare numbers are Windows' own constants."""
        kernel = ctypes.WinDLL("kernel32")
        process, thread = ctypes.c_void_p(-1), ctypes.c_void_p(-2)  # the current ones
        ctypes.WinDLL("winmm").timeBeginPeriod(1)  # ask for timers that are good to 1 ms
        # Windows 11 slows a process that has no window in front, and ignores its timer request.
        # These two 'throttles' are switched off. The state holds a version number, the throttles
        # to decide on, and those of them to leave on.
        power_throttling, speed, timer = 4, 0x1, 0x4
        for throttles in (speed, speed | timer):  # Windows 10 refuses the second
            state = (ctypes.c_ulong * 3)(1, throttles, 0)
            kernel.SetProcessInformation(process, power_throttling, state, ctypes.sizeof(state))
        # The real-time class needs an administrator, and would starve the mouse and the disk.
        high_class, highest, time_critical = 0x80, 2, 15
        raised = kernel.SetPriorityClass(process, high_class)
        kernel.SetThreadPriority(thread, highest if second else time_critical)
        # Windows' scheduler for audio programs lifts a thread into the real-time range for any
        # user. But it drops the thread below all others if it takes most of a core, as spinning at
        # 1000 Hz may.
        if not second and period_s > 2 * SPIN_S:
            register = ctypes.WinDLL("avrt").AvSetMmThreadCharacteristicsW
            register.restype = ctypes.c_void_p
            if register("Pro Audio", ctypes.byref(ctypes.c_ulong(0))):
                return "real-time"
        return "high" if raised else "normal"


if sys.platform == "darwin":

    def _raise_on_macos(period_s: float, second: bool) -> str:
        """`raise_priority` for macOS, whose functions return 0 when they succeed."""
        system = ctypes.CDLL("/usr/lib/libSystem.B.dylib")
        if second:
            # PsychoPy spins while it waits for a flip, and macOS demotes a real-time thread that
            # spins. So ask only for the best ordinary class.
            user_interactive = 0x21
            return "normal" if system.pthread_set_qos_class_self_np(user_interactive, 0) else "high"
        # macOS counts time in ticks of its own. One lasts timebase[0] / timebase[1] nanoseconds.
        timebase = (ctypes.c_uint32 * 2)()
        system.mach_timebase_info(timebase)
        ticks_per_s = 1e9 * timebase[1] / timebase[0]
        work_s = min(period_s / 2, 0.001)  # macOS accepts 50 us to 50 ms
        # The policy holds how often the thread works, for how long, within what time that work must
        # be done, and 1 to say that it may be interrupted.
        times = (round(seconds * ticks_per_s) for seconds in (period_s, work_s, 2 * work_s))
        policy = (ctypes.c_uint32 * 4)(*times, 1)
        time_constraint = 2  # macOS's number for this kind of policy
        thread = system.mach_thread_self()
        failed = system.thread_policy_set(thread, time_constraint, policy, len(policy))
        return "normal" if failed else "real-time"
