"""Play the session's sounds, and report when each really began.

All sounds are loaded ahead, and the audio output stays open and plays silence between them, so that
a sound can start on time. PortAudio is the library that plays them. Every few milliseconds it calls
`Speaker._mix` for the next buffer, which is a short run of audio samples.

In PortAudio's words, which this module keeps, the open output is a stream, a frame is one sample of
each channel (left and right), and an underflow is a gap that is heard because samples came too
late. `rate` is in frames a second.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.engine.records import Signal
from rig.errors import InputError

Samples = NDArray[np.float32]  # a row for each frame, and a column for each channel
_LONGEST_S = 600  # of a sound's file
_LOUDNESS = 0.4  # of the built-in sounds, where 1 is the most that the output can give
_FADE_IN_S, _FADE_OUT_S = 0.003, 0.02  # of each note, so that it does not click
# Each built-in sound is a run of notes: pitch in Hz (0 is silence), and length in seconds.
_NOTES = {
    "beep": [(880, 0.1)],
    "high": [(2000, 0.1)],
    "low": [(1000, 0.1)],
    "go": [(1320, 0.06)],
    "reward": [(784, 0.07), (988, 0.07), (1319, 0.16)],
    "miss": [(294, 0.1), (220, 0.18)],
    "warning": [(660, 0.1), (0, 0.05), (660, 0.1)],
}
_OR_SILENT = "To run without sounds, set `sound: false` under `display` in the rig file."


def synthesize(name: str, rate: int) -> Samples:
    """The samples of a built-in sound."""
    notes = []
    for pitch, length in _NOTES[name]:
        t = np.arange(round(length * rate)) / rate
        envelope = np.clip(np.minimum(t / _FADE_IN_S, (length - t) / _FADE_OUT_S), 0, 1)
        notes.append(_LOUDNESS * envelope * np.sin(2 * np.pi * pitch * t))
    return np.concatenate(notes).astype(np.float32)[:, None]


def load(name: str, path: str, rate: int) -> Samples:
    """The samples of the file at `path`, or with no path, of the built-in sound of this name.

    They have at most two channels, and are resampled to `rate`.
    """
    if not path:
        return synthesize(name, rate)
    import soundfile

    try:
        with soundfile.SoundFile(path) as file:
            if not 0 < file.frames <= _LONGEST_S * file.samplerate:
                raise InputError(
                    f"The sound '{name}' lasts {file.frames / file.samplerate:.0f} s.",
                    f"Use one that is not empty, and at most {_LONGEST_S} s long.",
                )
            samples, file_rate = file.read(dtype="float32", always_2d=True)[:, :2], file.samplerate
    except soundfile.SoundFileError:
        raise InputError(
            f"The sound '{name}' cannot be loaded from {path}.",
            "Save it there as WAV, FLAC, OGG or MP3.",
        ) from None
    if file_rate != rate:
        from scipy.signal import resample_poly

        samples = resample_poly(samples, rate, file_rate)
    return np.asarray(samples, np.float32)


@dataclass
class _Playback:
    """One playing of a sound."""

    name: str
    scene: int  # the number of the scene that it belongs to
    start_s: float  # when it should begin, on perf_counter
    remaining: Samples  # what is still to be played


class Speaker:
    """The system's default audio output. With no sounds, or when muted, it opens no device.

    `sounds` gives each sound's path by its name. `send` passes a `Signal`, such as a sound's onset,
    to the control process.

    PortAudio calls `_mix` on a thread of its own. That thread shares only two queues with the rest:
    it takes from `_waiting`, and adds to `_signals`, which `report` then sends.
    """

    def __init__(self, sounds: dict[str, str], send: Callable[[Signal], None], muted: bool) -> None:
        self._send = send
        self._stream = _open_stream(self._mix) if sounds and not muted else None
        self._rate = round(self._stream.samplerate) if self._stream else 48000
        self.latency_s: float | None = self._stream.latency if self._stream else None
        self._sounds = {name: load(name, path, self._rate) for name, path in sounds.items()}
        self._waiting: deque[_Playback] = deque()
        self._playing: dict[str, _Playback] = {}
        self._signals: deque[Signal] = deque()
        # Recent measurements of perf_counter minus PortAudio's clock.
        self._clock_offsets: deque[float] = deque(maxlen=32)
        if self._stream:
            self._stream.start()

    def play(self, name: str, scene: int, start_s: float) -> None:
        """Play a scene's sound so that it is heard at `start_s`, or as soon after as it can be.

        If the same sound is still playing then, it begins again.
        """
        if self._stream is None:
            return
        if self._stream.active:
            samples = self._sounds[name][:, : self._stream.channels]
            self._waiting.append(_Playback(name, scene, start_s, samples))
        else:
            self._send(Signal("note", f"The audio device was lost: '{name}' was not played."))

    def report(self) -> None:
        """Send the onsets and the underflows that there have been since the last call."""
        while self._signals:
            self._send(self._signals.popleft())

    def close(self) -> None:
        """Close the output."""
        if self._stream:
            self._stream.close()

    def _mix(self, out: Samples, frames: int, times: Any, status: Any) -> None:
        """Fill PortAudio's next buffer, `out`, with the sum of the sounds that are playing.

        The buffer is `frames` long. `times` says when it will be heard, and `status` whether there
        has been an underflow.
        """
        out.fill(0)
        output_s = self._output_time(times)
        if status.output_underflow and self._playing:  # a gap in silence harms nothing
            self._signals.append(Signal("sound_underflow", sorted(self._playing), output_s))
        starting: dict[str, tuple[int, _Playback]] = {}  # each with its first frame in this buffer
        for _ in range(len(self._waiting)):
            playback = self._waiting.popleft()
            first_frame = max(round((playback.start_s - output_s) * self._rate), 0)
            if first_frame >= frames:
                self._waiting.append(playback)
                continue
            starting[playback.name] = first_frame, playback
            onset = {"sound": playback.name, "scene": playback.scene}
            self._signals.append(Signal("sound_onset", onset, output_s + first_frame / self._rate))
        for playback in list(self._playing.values()):
            end = frames
            if playback.name in starting:  # it plays until it begins again
                end, _ = starting[playback.name]
            self._add(playback, out[:end])
        for first_frame, playback in starting.values():
            self._playing[playback.name] = playback
            self._add(playback, out[first_frame:])

    def _add(self, playback: _Playback, out: Samples) -> None:
        """Add a sound's next samples to the buffer, and forget the sound if it has ended."""
        part, playback.remaining = playback.remaining[: len(out)], playback.remaining[len(out) :]
        out[: len(part)] += part
        if not len(playback.remaining):
            del self._playing[playback.name]

    def _output_time(self, times: Any) -> float:
        """When this buffer's first sample will leave the output, on perf_counter."""
        now_s = perf_counter()
        # The DAC is the digital-to-analogue converter, where the samples become sound.
        delay_s: float = times.outputBufferDacTime - times.currentTime
        if not 0 < delay_s < 2:  # some audio systems give no times
            return now_s + (self.latency_s or 0.0)
        if not times.currentTime:  # the audio system gives a delay, but has no running clock
            return now_s + delay_s
        # Python runs one thread at a time, so this call may have had to wait, which makes the
        # offset between the two clocks look larger. The smallest recent one is the most accurate.
        self._clock_offsets.append(now_s - times.currentTime)
        return float(min(self._clock_offsets) + times.outputBufferDacTime)


def _open_stream(callback: Any) -> Any:
    """Open the default output, which will call `callback` for each buffer once it is started."""
    no_device = InputError(
        "This paradigm plays sounds, but there is no audio device that can be opened.",
        f"Plug in speakers or headphones, and make them the default output. {_OR_SILENT}",
    )
    try:
        import sounddevice
    except OSError:
        raise InputError(
            "This paradigm plays sounds, but the PortAudio library is not installed.",
            f"Install it (on Debian or Ubuntu: `sudo apt install libportaudio2`). {_OR_SILENT}",
        ) from None
    except Exception:  # PortAudio did not start. Its error's class is in the module that failed.
        raise no_device from None
    try:
        device = extra_settings = None
        # Windows has several audio systems. Its default one, MME, adds tens of milliseconds, so
        # WASAPI is chosen. Other operating systems have no WASAPI, and keep their default.
        for api in sounddevice.query_hostapis():
            if "WASAPI" in api["name"]:
                device = api["default_output_device"]
                # Without this, an output with more than two channels refuses two.
                extra_settings = sounddevice.WasapiSettings(auto_convert=True)
        return sounddevice.OutputStream(
            device=device,
            channels=min(2, sounddevice.query_devices(device, "output")["max_output_channels"]),
            dtype="float32",
            latency="low",
            callback=callback,
            extra_settings=extra_settings,
        )
    except (sounddevice.PortAudioError, ValueError):
        raise no_device from None
