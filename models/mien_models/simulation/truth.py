"""A script's labels as a CSV file, one row per frame."""

import csv
from pathlib import Path

import numpy as np

from mien_models.maths.pose import Pose
from mien_models.simulation.acting.script import Script
from mien_models.simulation.conditions import Conditions
from mien_models.vocabulary import AUS

TRUTH_NAME = "truth.csv"
_COLUMNS = ("frame", "time", "expression", "phase", "strength", "speaking", "yaw", "pitch", "roll")


def write_truth(folder: Path, script: Script, conditions: Conditions) -> None:
    """Write a take's labels, pose and AUs to `truth.csv` in its folder."""
    # Rounded down, so that rounding never makes an absent AU present.
    intensities = np.floor(script.aus.astype(float) * 100) / 100
    with (folder / TRUTH_NAME).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*_COLUMNS, "x_mm", "y_mm", "z_mm", *AUS])
        for frame, nose_mm in enumerate(conditions.place_mm + script.position_mm):
            pose = Pose.of(script.rotation[frame])
            writer.writerow(
                [
                    frame,
                    f"{script.time_s[frame]:.4f}",
                    script.labels[frame],
                    script.phases[frame],
                    f"{script.strength[frame]:.2f}",
                    int(script.speaking[frame]),
                    *(f"{value:z.1f}" for value in (pose.yaw, pose.pitch, pose.roll, *nose_mm)),
                    *(f"{value:g}" for value in intensities[frame]),
                ]
            )
