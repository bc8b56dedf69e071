import random
from fractions import Fraction

import av
import numpy as np
import pytest

from mien_sensors.errors import SourceError
from mien_sensors.frame import BadFrame, Frame
from tests import needs
from tests.sensors.samples import mangle, read_all, red_corner, video

THREE_SECONDS_MS = range(0, 3000, 100)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_variable_frame_rate_keeps_its_presentation_times(tmp_path, suffix):
    times_ms = [0, 33, 66, 400, 420, 1900]
    path = video(tmp_path / f"clip{suffix}", times_ms)
    assert [frame.time_s * 1000 for frame in read_all(path)] == pytest.approx(times_ms, abs=0.1)
    assert [(frame.index, round(frame.time_s, 3)) for frame in read_all(f"{path}@3:5")] == [
        (3, 0.4),
        (4, 0.42),
    ]
    with pytest.raises(SourceError, match="frames 0 to 5"):
        read_all(f"{path}@6:")


@pytest.mark.parametrize(
    ("anticlockwise_deg", "size", "corner"),
    [
        (0, (64, 48), "top left"),
        (90, (48, 64), "bottom left"),
        (-90, (48, 64), "top right"),
        (180, (64, 48), "bottom right"),
    ],
)
def test_phone_video_arrives_upright(tmp_path, anticlockwise_deg, size, corner):
    for frame in read_all(video(tmp_path / "phone.mp4", [0, 33], rotation=anticlockwise_deg)):
        assert (frame.size, red_corner(frame.color.pixels)) == (size, corner)
        assert frame.color.pixels.flags.c_contiguous


@pytest.mark.parametrize(
    ("anticlockwise_deg", "corner"),
    [(0, "top right"), (90, "bottom right"), (-90, "top left"), (180, "bottom left")],
)
def test_a_display_matrix_that_mirrors(tmp_path, anticlockwise_deg, corner):
    (frame,) = read_all(video(tmp_path / "selfie.mp4", [0], rotation=anticlockwise_deg, mirrored=True))
    assert red_corner(frame.color.pixels) == corner


def test_a_pixel_aspect_that_changes(tmp_path):
    parts = [
        video(tmp_path / "part.ts", [0, 33, 66], pixel_aspect=aspect).read_bytes()
        for aspect in (Fraction(3, 2), None)
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    assert [frame.size for frame in read_all(tmp_path / "joined.ts")] == [(96, 48)] * 3 + [(64, 48)] * 3


def test_pixels_are_made_square(tmp_path):
    assert read_all(video(tmp_path / "wide.mp4", [0], pixel_aspect=Fraction(3, 2)))[0].size == (96, 48)


@pytest.mark.parametrize(("name", "options"), [("clip.mp4", {"movflags": "faststart"}), ("clip.mkv", None)])
def test_a_file_that_is_cut_short_says_so_after_its_last_frame(tmp_path, name, options):
    path = video(tmp_path / name, THREE_SECONDS_MS, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    *frames, last = read_all(path)
    assert sum(isinstance(frame, Frame) for frame in frames) > 8
    assert "cut short" in last.error


def test_sound_that_outlasts_the_pictures_is_no_error(tmp_path):
    assert [type(frame) for frame in read_all(video(tmp_path / "clip.mkv", [0, 33], audio_s=3))] == [
        Frame
    ] * 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.mp4", b""),
        ("noise.mp4", bytes(range(256)) * 9),
        ("notes.txt", b"some notes\n" * 500),
        ("sound.wav", b"RIFF$\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0@\x1f\0\0@\x1f\0\0\1\0\x08\0data\0\0\0\0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_video_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SourceError, match=name):
        read_all(tmp_path / name)


def test_mangled_video_keeps_rising_times_or_is_cleanly_refused(tmp_path):
    path, rng, outcomes = video(tmp_path / "clip.mp4", THREE_SECONDS_MS[:6]), random.Random(1), set()
    clean = path.read_bytes()
    for _ in range(80):
        path.write_bytes(mangle(clean, rng))
        try:
            frames = read_all(path)
        except SourceError:
            outcomes.add(SourceError)
            continue
        assert np.all(np.diff([frame.time_s for frame in frames]) > 0)
        outcomes.update(map(type, frames))
    assert outcomes >= {Frame, SourceError}


def test_a_frame_that_cannot_be_decoded_keeps_its_place(tmp_path):
    path = video(tmp_path / "clip.mp4", THREE_SECONDS_MS)
    with av.open(str(path)) as container:
        packet = list(container.demux())[15]
        start, size = packet.pos, packet.size
    clean = path.read_bytes()
    path.write_bytes(clean[:start] + b"\xff" * size + clean[start + size :])
    frames = read_all(path)
    assert [frame.index for frame in frames if isinstance(frame, BadFrame)] == [
        15,
        16,
        17,
        18,
        19,
    ]  # 20 is a key frame
    assert (frames[-1].index, frames[-1].time_s) == (29, pytest.approx(2.9))


@pytest.mark.parametrize(
    ("name", "count"),
    [("grid-talking/sbwe5n.mpg", 75), ("cremad/1001_DFA_HAP_XX.flv", 56), ("intel-videos/sorry.mkv", 73)],
)
def test_real_files_give_every_frame(name, count):
    assert [type(frame) for frame in read_all(needs.data(name))] == [Frame] * count
