"""Time to read and render one BU-4DFE frame of real size: 35,000 vertices and a 1040×1329 texture.

python benchmarks/meshes.py [FOLDER]

Without a folder it writes a head-shaped stand-in, with landmarks, to a temporary one.
"""

import argparse
import os
import platform
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from mien_sensors.frame import Frame
from mien_sensors.recordings.bu4dfe.layout import find_sequences
from mien_sensors.recordings.bu4dfe.vrml import read_mesh
from mien_sensors.recordings.image_decoder import read_color_halved
from mien_sensors.spec import parse_source

TARGET_MS = 20.0
COLUMNS, ROWS = 175, 200
FRAMES = 100


def write_stand_in(folder: Path, count: int = 10) -> None:
    rng = np.random.default_rng(0)
    across, up = (grid.ravel() for grid in np.meshgrid(np.linspace(-1, 1, COLUMNS), np.linspace(-1, 1, ROWS)))
    x, y = 95 * np.sin(1.4 * across), 130 * up
    z = 90 * np.cos(1.4 * across) * np.cos(0.8 * up) + 25 * np.exp(-(x**2 + y**2) / 400) - 190
    corner = (np.arange(ROWS - 1)[:, None] * COLUMNS + np.arange(COLUMNS - 1)).reshape(-1, 1, 1)
    triangles = (corner + np.array([[0, 1, COLUMNS], [1, COLUMNS + 1, COLUMNS]])).reshape(-1, 3)
    # A scanner's numbering is irregular, so neither the branch predictor nor the cache gets it easy.
    order = rng.permutation(len(x))
    polygons = "".join(f"    {a}, {b}, {c}, -1,\n" for a, b, c in np.argsort(order)[triangles])
    texture_points = "".join(f"    {u:.6f} {v:.6f},\n" for u, v in (np.c_[across, up][order] + 1) / 2)
    places = [(-32, 35)] * 8 + [(32, 35)] * 8 + [(0, 50)] * 20 + [(0, 0)] * 12 + [(0, -40)] * 35
    marked = [int(np.argmin(np.hypot(x - at_x, y - at_y))) for at_x, at_y in places]
    folder.mkdir(parents=True)
    for number in range(count):
        vertices = np.c_[x, y, z] + rng.normal(0, 0.1, (len(x), 3))
        points = "".join(f"    {a:.6f} {b:.6f} {c:.6f},\n" for a, b, c in vertices[order])
        (folder / f"{number:03d}.wrl").write_text(
            f"#VRML V2.0 utf8\nShape {{ geometry IndexedFaceSet {{\n"
            f"coord Coordinate {{ point [\n{points}] }}\n"
            f"texCoord TextureCoordinate {{ point [\n{texture_points}] }}\n"
            f"coordIndex [\n{polygons}]\ntexCoordIndex [\n{polygons}]\n}} }}\n"
        )
        np.savetxt(folder / f"{number:03d}.bnd", np.c_[marked, vertices[marked]], "%d %.4f %.4f %.4f")
        shading = cv2.resize(rng.uniform(40, 220, (60, 48, 3)), (1040, 1329), interpolation=cv2.INTER_CUBIC)
        texture = np.clip(shading + rng.normal(0, 3, (1329, 1040, 1)), 0, 255).astype(np.uint8)
        cv2.imwrite(str(folder / f"{number:03d}.jpg"), texture, [cv2.IMWRITE_JPEG_QUALITY, 90])


def median_ms(work: Callable[[], object]) -> float:
    times_s = []
    for _ in range(20):
        start = time.process_time()
        work()
        times_s.append(time.process_time() - start)
    return 1000 * statistics.median(times_s)


def measure(folder: Path) -> None:
    cpu_ms: list[float] = []
    wall_ms: list[float] = []
    while len(cpu_ms) < FRAMES:
        with parse_source(f"{folder}@:{FRAMES}").open() as source:
            cpu, wall = time.process_time(), time.perf_counter()
            for frame in source:
                assert isinstance(frame, Frame), frame
                cpu_ms.append(1000 * (time.process_time() - cpu))
                wall_ms.append(1000 * (time.perf_counter() - wall))
                cpu, wall = time.process_time(), time.perf_counter()
    path = next(found.meshes[0] for found in find_sequences(folder) if found.meshes)
    jpeg = path.with_suffix(".jpg")
    print(f"{platform.platform()}, {os.cpu_count()} cores")
    print(f"{len(read_mesh(path).vertices)} vertices in {path.stat().st_size / 1e6:.1f} MB")
    print(f"read the mesh     {median_ms(lambda: read_mesh(path)):5.1f} ms CPU")
    print(f"read the texture  {median_ms(lambda: read_color_halved(jpeg)):5.1f} ms CPU")
    print(
        f"whole frame       {statistics.median(cpu_ms):5.1f} ms CPU (target {TARGET_MS:g}), "
        f"{statistics.median(wall_ms):.1f} ms wall (p95 {np.percentile(wall_ms, 95):.1f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="a BU-4DFE sequence, subject or root")
    folder = parser.parse_args().folder
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        if folder is None:
            folder = Path(scratch) / "F001" / "Happy"
            write_stand_in(folder)
        measure(folder)


if __name__ == "__main__":
    main()
