"""Peak memory of `mien train` on real-size meshes and on ten times as many, beside their features.

Run: python benchmarks/training_memory.py [SUBJECTS [FRAMES [OPTIONS OF mien train]]]
It needs the face model in MIEN_DATA. One simulated subject is written, and the others are hard links to it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

DATA = Path(os.environ.get("MIEN_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
MIEN = (sys.executable, "-m", "mien")
LABELS = ("happiness", "surprise")


def peak_mb(*command: str | Path) -> float:
    process, peak = psutil.Popen(command), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        sys.exit(process.returncode)
    return peak / 2**20


def size_mb(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


def main(subjects: str = "1", frames: str = "100", *options: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        one = Path(name, "one")
        layout = ("--layout", "bu4dfe", "--real-size", "--subjects", "1", "--frames", frames)
        labels = (f"--label={label}" for label in LABELS)
        subprocess.run([*MIEN, "simulate", "-o", one, "--data", DATA, *layout, *labels], check=True)
        for count in (int(subjects), 10 * int(subjects)):
            root, cache = Path(name, f"set{count}"), Path(name, f"cache{count}")
            for number in range(count):
                subject = shutil.copytree(one / "F001", root / f"F{number:03}", copy_function=os.link)
                for sequence in subject.iterdir():  # other content, or the cache would know it
                    (sequence / "number.txt").write_text(str(number))
            peak = peak_mb(*MIEN, "train", root, "-o", f"{root}.mien", "--cache", cache, "-j1", *options)
            meshes = count * len(LABELS) * int(frames)
            print(
                f"{meshes} meshes of {size_mb(root):.0f} MB: features {size_mb(cache):.0f}, peak {peak:.0f}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
