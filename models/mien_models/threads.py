"""Keeping libraries from oversubscribing the cores."""

import cv2
from threadpoolctl import threadpool_limits


def use_one_core() -> None:
    """For a process that analyses frames: its work is too small to split, and pools spin while they wait."""
    threadpool_limits(1)
    cv2.setNumThreads(1)
