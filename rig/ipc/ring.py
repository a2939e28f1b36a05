"""A ring of messages in shared memory, with one writer and any number of readers.

A *ring* is a fixed stretch of memory that several processes can see. The writer adds each message
after the last, and at the end goes round to the beginning, over the oldest messages. Each `Reader`
keeps its own place.

Nobody ever waits for a turn at the memory (there is no lock), so a process that is killed or frozen
cannot hold up another. Instead, each message has a checksum, a number that is computed from its
bytes and its position. By that a reader can tell a complete message from a half-written or an
overwritten one, in whatever order the processor makes writes visible.

A *position* counts all the bytes that were ever written, and so only grows. The memory begins with
two positions, the *marks*: where the next message goes, and where the newest begins.
"""

import struct
from multiprocessing.sharedctypes import RawArray
from typing import Any
from zlib import crc32

KIB, MIB = 2**10, 2**20  # bytes
# What comes before each message: its length and its checksum, as two 4-byte whole numbers.
_HEADER = struct.Struct("<II")
_END, _NEWEST = 0, 1  # the indices of the two marks
_MARKS_BYTES = 16


class Overrun(Exception):
    """The writer has overwritten messages before they were read. Reading goes on at the newest."""


class Ring:
    """A ring of messages in shared memory. A child gets it as an argument of its process."""

    def __init__(self, capacity: int) -> None:
        # The memory is made of 8-byte numbers ("Q"), so that each mark is written in one step.
        self.__setstate__(RawArray("Q", (_MARKS_BYTES + capacity) // 8))

    # Python calls these two to send a ring to a child. Only the shared memory itself is sent.

    def __getstate__(self) -> Any:
        return self._memory

    def __setstate__(self, memory: Any) -> None:
        self._memory = memory
        view = memoryview(memory).cast("B")  # the same memory as bytes, and not a copy
        self._marks = view[:_MARKS_BYTES].cast("Q")
        self._data = view[_MARKS_BYTES:]
        self.capacity = len(self._data)
        self._last_complete: bytes | None = None  # what `newest` last gave in this process

    def write(self, payload: bytes) -> None:
        """Add a message. Never waits: the oldest messages are overwritten."""
        position = self._marks[_END]
        # crc32 computes the checksum. Its second argument, the value from which it starts, is the
        # position with its bits flipped.
        message = _HEADER.pack(len(payload), crc32(payload, ~position)) + payload
        if len(message) > self.capacity:
            raise ValueError(f"a message of {len(message)} bytes does not fit in the ring")
        start = position % self.capacity
        room = self.capacity - start
        if len(message) <= room:
            self._data[start : start + len(message)] = message
        else:
            self._data[start:] = message[:room]
            self._data[: len(message) - room] = message[room:]
        self._marks[_END] = position + len(message)
        self._marks[_NEWEST] = position

    def newest(self) -> bytes | None:
        """The newest complete message, or None if there has not been one.

        On an ARM processor, such as a recent Mac's, the marks can be seen to move before the
        message's bytes have arrived. The message that was last returned is then returned again.
        """
        if self._marks[_END] and (message := self._message(self._marks[_NEWEST])) is not None:
            self._last_complete = message
        return self._last_complete

    def reader(self, *, from_newest: bool = False) -> "Reader":
        """A reader of every message from the first, or from the newest one on."""
        return Reader(self, self._marks[_NEWEST] if from_newest else 0)

    def _bytes(self, position: int, count: int) -> bytes:
        """Copy out `count` bytes from a position, going round the end of the memory if need be."""
        start = position % self.capacity
        data = self._data[start : start + count].tobytes()
        return data if len(data) == count else data + self._data[: count - len(data)].tobytes()

    def _message(self, position: int) -> bytes | None:
        """The message at this position, or None if it is half-written or overwritten."""
        length, checksum = _HEADER.unpack(self._bytes(position, _HEADER.size))
        if length > self.capacity:
            return None
        payload = self._bytes(position + _HEADER.size, length)
        return payload if crc32(payload, ~position) == checksum else None


class Reader:
    """One process's place in a ring."""

    def __init__(self, ring: Ring, position: int) -> None:
        self._ring, self._position = ring, position

    def read(self) -> list[bytes]:
        """The messages written since the last call."""
        ring = self._ring
        messages = []
        end = ring._marks[_END]
        if end - self._position > ring.capacity:
            self._position = ring._marks[_NEWEST]
            raise Overrun
        while self._position < end and (payload := ring._message(self._position)) is not None:
            messages.append(payload)
            self._position += _HEADER.size + len(payload)
        return messages
