"""Small recordings for tests."""

import json
from fractions import Fraction

import av
import cv2
import numpy as np

from mien_sensors.spec import parse_source

WIDTH, HEIGHT = 32, 24
INTRINSIC_JSON = {
    "width": WIDTH,
    "height": HEIGHT,
    "intrinsic_matrix": [40.0, 0, 0, 0, 41.0, 0, 15.5, 11.0, 1],
}


def read_all(source):
    with parse_source(str(source)).open() as opened:
        return list(opened)


def rgbd_folder(folder, stems=("0", "1", "2"), color=True, **fields):
    """Image n reads 600 + n, and its colour is grey n."""
    (folder / "depth").mkdir(parents=True)
    (folder / "intrinsic.json").write_text(json.dumps(INTRINSIC_JSON | fields))
    for n, stem in enumerate(stems):
        cv2.imwrite(str(folder / "depth" / f"{stem}.png"), np.full((HEIGHT, WIDTH), 600 + n, np.uint16))
        if color:
            (folder / "color").mkdir(exist_ok=True)
            cv2.imwrite(str(folder / "color" / f"{stem}.png"), np.full((HEIGHT, WIDTH, 3), n, np.uint8))
    return folder


def video(path, times_ms, rotation=0, mirrored=False, pixel_aspect=None, options=None, audio_s=0):
    """64×48 noise, with a red square in the top left corner."""
    rng = np.random.default_rng(0)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("h264", 30, {"preset": "ultrafast", "g": "10"})
        stream.width, stream.height, stream.pix_fmt = 64, 48, "yuv420p"
        stream.codec_context.time_base = Fraction(1, 1000)
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        if audio_s:
            sound = container.add_stream("aac", 8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * audio_s), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(sound.encode(silence) + sound.encode())
        for time_ms in times_ms:
            pixels = rng.integers(0, 80, (48, 64, 3), np.uint8)
            pixels[:16, :16] = (0, 0, 255)
            picture = av.VideoFrame.from_ndarray(pixels, "bgr24")
            picture.pts, picture.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def scene(seed, shift_px=0, size=(64, 48)):
    """A smooth random picture, moved to the right."""
    coarse = np.random.default_rng(seed).integers(0, 256, (12, 16, 3), np.uint8)
    return np.roll(cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC), shift_px, axis=1)


def red_corner(pixels):
    corners = {"top left": (4, 4), "top right": (4, -4), "bottom left": (-4, 4), "bottom right": (-4, -4)}
    (name,) = (name for name, at in corners.items() if pixels[at][2] > 200 and pixels[at][0] < 60)
    return name


def mangle(data, rng):
    """Cut, overwrite, delete or repeat a stretch."""
    start = rng.randrange(len(data))
    stop = start + rng.choice([1, 1, 3, 40])
    piece = rng.choice(
        [rng.randbytes(stop - start), b"", data[start:stop] * 3, *(bytes([c]) for c in b'[]{}#"-e9.,')]
    )
    return data[:start] if rng.random() < 0.1 else data[:start] + piece + data[stop:]


def write_attribute(path, text):
    """One of the files in which Linux describes a device."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n")
