"""How soon `mien record realsense` has exited after Ctrl-C or a stall, with the SDK's software camera.

python -m benchmarks.camera_exits
"""

import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.machine import hardware
from tests.sensors.cameras.software_camera import environment_with_camera

TARGET_S = 2.0
FRAMES = 150


def seconds_to_exit(folder: Path, stalls: bool, interrupted: bool) -> float:
    take = folder / "take"
    command = [sys.executable, "-m", "mien", "record", "realsense", "-o", str(take), "--seconds", "30"]
    environment = environment_with_camera(folder, FRAMES if stalls else None)
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        # Until frames stop coming, or plenty have come.
        saved = before = 0
        while process.poll() is None and (saved == 0 or before < saved < FRAMES):
            time.sleep(0.2)
            before, saved = saved, len(list(take.glob("depth/*.png")))
        interrupted_at = time.time()
        if interrupted:
            process.send_signal(signal.SIGINT)
        process.wait()
    ended_at = time.time()
    last_frame_at = float((take / "timestamps.csv").read_text().rsplit(",", 1)[1])
    return ended_at - (interrupted_at if interrupted else last_frame_at)


def main() -> None:
    print(f"{hardware()}; target {TARGET_S:g} s")
    cases = {"Ctrl-C": (False, True), "stall": (True, False), "Ctrl-C in a stall": (True, True)}
    for name, (stalls, interrupted) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            print(f"{name:18} {seconds_to_exit(Path(folder), stalls, interrupted):.2f} s")


if __name__ == "__main__":
    main()
