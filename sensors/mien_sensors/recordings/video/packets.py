"""A video stream's packets, with the signs that FFmpeg has passed over damage. It does so without a word."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from mien_sensors.frame import MAX_PIXELS
from mien_sensors.video_decoder import ffmpeg_cause

DAMAGED = "the file is damaged here"
_STATE_THEIR_LENGTH = ("mov", "matroska", "flv")
_LENGTH_SLACK_S = 0.5
# These search for the next sound place after damage, and only log that. Opening reads this far ahead.
_RESYNCHRONISE = ("matroska", "flv")
_PROBED_S = 5.0
_TS_SYNC = 0x47
_TS_LAYOUTS = ((188, 0), (192, 0), (192, 4), (204, 0))  # bytes in a transport packet, and before its sync
_TS_CHECKED_BYTES = 8 << 20
_AVI_CHUNK_HEADER_BYTES = 8
_FLV_HEADER_BYTES, _FLV_TRAILER_BYTES = 11, 4
_FLV_AUDIO, _FLV_VIDEO, _FLV_SCRIPT = 8, 9, 18
_FLV_MOST_SETTINGS_BYTES = 256
_logging_turn = threading.Lock()


@dataclass(slots=True)
class VideoPacket:
    """One frame's coded data, as the container gives it."""

    data: "av.Packet[Any] | None"  # None where only the file's index still knows of the frame
    time_s: float | None
    fault: str | None = None
    after_hole: bool = False  # damaged bytes were passed over to reach it
    near_gap: bool = False  # frames of which nothing is known may be missing before it, in time


class PacketReader:
    """Opens a file, and reads the packets of its first video stream in the order of decoding."""

    def __init__(self, path: Path) -> None:
        # A playlist in disguise may not reach out to a network.
        options = {"protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS)}
        with _logged_errors() as errors:
            self.container: InputContainer = av.open(
                str(path.absolute()), "r", options=options, metadata_errors="replace"
            )
        self._path = path
        self._format = self.container.format.name
        # Opening reads ahead, and doesn't say where it met damage.
        self.damaged_near_start = self._format.startswith(_RESYNCHRONISE) and self._any_ours(errors)
        self.ending: str | None = None  # once all is read: why the end is missing, if it is

    def __iter__(self) -> Iterator[VideoPacket]:
        packets = self._demuxed()
        if self._format == "avi":
            packets = self._placed_by_index(packets)
        elif self._format == "mpegts":
            packets = self._checked_for_sync(packets)
        elif self._format == "flv":
            packets = self._checked_for_tags(packets)
        # A hole nearly always begins within the packet before it.
        held = None
        for packet in packets:
            if held:
                if packet.after_hole:
                    held.fault, held.near_gap = DAMAGED, packet.near_gap
                yield held
            held = packet
        if held:
            yield held

    def _any_ours(self, errors: list[tuple[int, str, str]]) -> bool:
        return any(name == self._format for _, name, _ in errors)

    def _demuxed(self) -> Iterator[VideoPacket]:
        container, video = self.container, self.container.streams.video[0]
        timed = [stream for stream in container.streams if stream.type in ("video", "audio", "subtitle")]
        packets, reached_s, skipped = container.demux(timed), 0.0, False
        probed_until_s = (container.start_time or 0) / av.time_base + _PROBED_S
        in_doubt = self.damaged_near_start
        while True:
            try:
                with _logged_errors() as errors:
                    packet = next(packets, None)
            except av.FFmpegError as error:
                self.ending = f"the rest can't be read ({ffmpeg_cause(error)})"
                return
            skipped |= self._any_ours(errors)
            if packet is None:
                break
            stamp = packet.dts if packet.pts is None else packet.pts
            time_s = None if stamp is None or not packet.time_base else float(stamp * packet.time_base)
            if time_s is not None:
                reached_s = max(reached_s, time_s + float((packet.duration or 0) * packet.time_base))
            if packet.stream is video and packet.size:
                yield VideoPacket(packet, time_s, after_hole=skipped, near_gap=skipped or in_doubt)
                skipped, in_doubt = False, in_doubt and (time_s or 0) < probed_until_s
        # To FFmpeg, a file that is cut short simply ends.
        stated_s = (container.duration or 0) / av.time_base
        if self._format.startswith(_STATE_THEIR_LENGTH) and reached_s < stated_s - _LENGTH_SLACK_S:
            self.ending = f"it is cut short, at {reached_s:.1f} of {stated_s:.1f} s"
        elif skipped:
            self.ending = "it is damaged or cut short, and its last frames may be missing"

    def _placed_by_index(self, packets: Iterator[VideoPacket]) -> Iterator[VideoPacket]:
        """FFmpeg times an AVI's frames by counting them, so after a hole only the index is right."""
        video = self.container.streams.video[0]
        tick_s = float(video.time_base or 0)
        listed = deque((entry.pos, entry.timestamp * tick_s) for entry in video.index_entries if entry.size)
        shift_s = last_s = 0.0
        slack_s, passed_some = _LENGTH_SLACK_S, False
        for packet in packets:
            assert packet.data is not None
            start = (packet.data.pos or 0) - _AVI_CHUNK_HEADER_BYTES
            while listed and listed[0][0] < start:
                yield VideoPacket(None, listed.popleft()[1], DAMAGED, after_hole=True)
                passed_some = True
            counted_s = (packet.data.dts or 0) * tick_s
            if listed and listed[0][0] == start:
                listed_s = listed.popleft()[1]
                shift_s, passed_some = listed_s - counted_s if passed_some else shift_s, False
            else:
                slack_s = tick_s / 2  # without a whole index, the count alone can show a loss
            packet.time_s = last_s = counted_s + shift_s
            yield packet
        for _, last_s in listed:
            yield VideoPacket(None, last_s, DAMAGED, after_hole=True)
        stated_s = (video.frames - 1) * tick_s
        if last_s < stated_s - slack_s and not self.ending:
            self.ending = (
                f"it is cut short or has lost frames: they end at {last_s:.1f} of {stated_s:.1f} s, "
                "and no index says which are missing"
            )

    def _checked_for_sync(self, packets: Iterator[VideoPacket]) -> Iterator[VideoPacket]:
        """A transport stream shows overwritten bytes by its sync bytes, and dropped ones by its counters."""
        # FFmpeg flags the packet before the one whose counter is wrong.
        flagged, position = deque([False, False], maxlen=2), None
        with self._path.open("rb") as file:

            def in_step(start: int, stop: int) -> bool:
                file.seek(start)
                data = file.read(min(max(stop - start, 0), _TS_CHECKED_BYTES))
                return any(set(data[first::step]) <= {_TS_SYNC} for step, first in _TS_LAYOUTS)

            for packet in packets:
                assert packet.data is not None
                if packet.data.pos is not None:
                    if position is not None and not in_step(position, packet.data.pos):
                        packet.after_hole = packet.near_gap = True
                    position = packet.data.pos
                # Counters also jump where two sound files were joined, and there a key frame follows.
                packet.after_hole |= flagged[0] and not packet.data.is_keyframe
                packet.near_gap |= any(flagged)
                flagged.append(packet.data.is_corrupt)
                yield packet
            if position is not None and not in_step(position, self.container.size or 0):
                self.ending = self.ending or "it is damaged, and its last frames may be missing"

    def _checked_for_tags(self, packets: Iterator[VideoPacket]) -> Iterator[VideoPacket]:
        """FFmpeg passes over an FLV tag of an unknown kind or codec in silence."""
        position = None
        with self._path.open("rb") as file:
            for packet in packets:
                assert packet.data is not None
                if packet.data.pos is not None:
                    if position is not None and _hides_a_frame(file, position, packet.data.pos):
                        packet.after_hole = packet.near_gap = True
                    position = packet.data.pos
                yield packet
            if position is not None and _hides_a_frame(file, position, self.container.size or 0):
                self.ending = self.ending or "it is damaged, and its last frames may be missing"


def _hides_a_frame(file: BinaryIO, start: int, stop: int) -> bool:
    """Whether any FLV tag after the one at `start` is of no known kind, or a picture that wasn't given."""
    position = start
    while position + _FLV_HEADER_BYTES <= stop:
        file.seek(position)
        header = file.read(_FLV_HEADER_BYTES + 2).ljust(_FLV_HEADER_BYTES + 2, b"\0")
        kind, size, (form, role) = header[0], int.from_bytes(header[1:4]), header[_FLV_HEADER_BYTES:]
        # Video tags also carry a codec's settings, which are short, and marked in one of two ways.
        settings = size <= _FLV_MOST_SETTINGS_BYTES or (form, role) == (0x17, 0) or form == 0x90
        known = kind in (_FLV_AUDIO, _FLV_SCRIPT) or (kind == _FLV_VIDEO and settings)
        if position > start and not known:
            return True
        position += _FLV_HEADER_BYTES + size + _FLV_TRAILER_BYTES
    return False


@contextmanager
def _logged_errors() -> Iterator[list[tuple[int, str, str]]]:
    """Collect the errors that FFmpeg logs in this thread. Its settings are the process's, so they go back."""
    with _logging_turn, av.logging.Capture() as errors:
        level, skip_repeated = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        try:
            yield errors
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skip_repeated)
