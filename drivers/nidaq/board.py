"""What the drivers for National Instruments (NI) boards share: tasks, and errors in plain words.

A board is used through NI's library, NI-DAQmx, in which a task is a group of channels that are set
up and used together. Each driver derives from `NiDevice` and makes its tasks in `set_up`. Any call
of NI-DAQmx may wait for the board, and for seconds when a cable is pulled, so these drivers set
`blocks`, which has their calls made on a thread.

NI MAX, which the messages mention, is NI's program for naming and testing boards. A counter is the
part of a board that counts an encoder's steps.
"""

from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

from rig.errors import Command, InputError
from rig.files.models import Model
from rig.hardware.driver import Device, Discovered, Settings, library, refuse

TIMEOUT_S = 0.5  # the longest that one read or write may wait
# NI-DAQmx's error codes.
NO_SUCH_BOARD, NO_SUCH_CHANNEL = -200220, -200170
IN_USE = (-50103, -200022, -89137)
_INSTALL_HINT = (
    "Install NI-DAQmx from ni.com, or with 'python -m nidaqmx installdriver', and restart."
)


class BoardOptions(Model):
    """The settings that all NI drivers take."""

    # 'host:port' of NI's gRPC Device Server, a program that offers a board over the network. If it
    # is empty, this computer's own NI-DAQmx is used.
    server: str = ""


def _nidaqmx() -> ModuleType:
    return library("nidaqmx", "Run 'pip install nidaqmx'.")


def board_of(channel: str) -> str:
    """The board's name in a channel's, such as Dev1 in Dev1/ctr0."""
    return channel.strip("/").partition("/")[0]


class NiDevice(Device[Settings]):
    """The base class of the NI drivers. It loads NI-DAQmx, keeps the tasks and explains errors.

    While it is open, `constants` and `readers` are nidaqmx's modules of named values and of classes
    that read a task. `Settings` stands for a driver's own subclass of `BoardOptions`.
    """

    blocks = True

    _tasks: tuple[Any, ...] = ()
    _connection: Any = None  # the network connection to a `server`, if there is one
    _remote: Any = None  # what tells nidaqmx to use that connection
    # The setting whose line in the rig file an error will name, if NI refuses the next call.
    setting_to_blame = "driver"

    def set_up(self) -> None:
        """Make and start the tasks."""
        raise NotImplementedError

    def open(self) -> None:
        """Load NI-DAQmx, or connect to its server, and set the tasks up."""
        self._ni = ni = _nidaqmx()
        self.constants = import_module("nidaqmx.constants")
        self.readers = import_module("nidaqmx.stream_readers")
        assert isinstance(self.options, BoardOptions)
        if server := self.options.server:
            grpc = library("grpc", "Run 'pip install nidaqmx[grpc]'.")
            self._connection = grpc.insecure_channel(server, [("grpc.enable_http_proxy", 0)])
            self._remote = ni.GrpcSessionOptions(self._connection, "")
        try:
            self.set_up()
        except ni.errors.Error as error:
            raise self._explain(error) from None

    def task(self) -> Any:
        """Make a new task, which `close` will release."""
        self._tasks += (self._ni.Task(grpc_options=self._remote),)
        return self._tasks[-1]

    def board(self, channel: str) -> Any:
        """NI-DAQmx's description of the board that has this channel."""
        system = import_module("nidaqmx.system")
        return system.Device(board_of(channel), grpc_options=self._remote)

    def close(self) -> None:
        """Release the tasks, and disconnect from any server."""
        tasks, self._tasks = self._tasks, ()
        for task in tasks:
            with suppress(self._ni.errors.Error):
                task.close()
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _explain(self, error: Exception) -> InputError:
        """Turn an error of NI-DAQmx into one that tells the user what to do."""
        errors = self._ni.errors
        if isinstance(error, errors.DaqNotFoundError):
            return refuse("driver", "NI-DAQmx is not installed.", _INSTALL_HINT)
        if isinstance(error, errors.DaqNotSupportedError):
            return refuse(
                "driver", "NI-DAQmx does not run on this system.", "Use Windows or Linux."
            )
        if isinstance(error, errors.RpcError):
            return refuse("server", "The NI server does not answer.", "Check its address.")
        code = getattr(error, "error_code", None)
        if code in (NO_SUCH_BOARD, NO_SUCH_CHANNEL):
            hint = f"Plug it in, and copy its name from {Command('doctor')} or NI MAX."
            what = "board" if code == NO_SUCH_BOARD else "channel"
            return refuse(self.setting_to_blame, f"NI-DAQmx knows no such {what}.", hint)
        if code in IN_USE:
            hint = "Close what holds it, such as a test panel of NI MAX or another session."
            return refuse(self.setting_to_blame, "This part of the board is in use.", hint)
        reason = str(error).strip().partition("\n")[0]
        return refuse(
            self.setting_to_blame, f"NI-DAQmx refuses this ({code}): {reason}", "See NI MAX."
        )

    @classmethod
    def discover(cls) -> Iterable[Discovered]:
        """Each board. One with two counters can measure a hand."""
        ni = _nidaqmx()
        try:
            for board in import_module("nidaqmx.system").System.local().devices:
                counters = list(board.ci_physical_chans.channel_names)  # 'ci' is counter input
                title = f"{board.name}: {board.product_type}"
                line = f"{title}  (counters: {', '.join(counters) or 'none'})"
                settings = {"counters": counters[:2]} if len(counters) >= 2 else None
                yield Discovered(line, f"NI board {title}", settings)
        except ni.errors.Error:
            raise InputError("NI-DAQmx is not installed.") from None
