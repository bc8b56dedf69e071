"""Keeping libraries from oversubscribing the cores."""

import cv2
from threadpoolctl import threadpool_limits


def use_one_core() -> None:
    """Limit this process to one thread: a frame's work is too small to split, and idle pools spin."""
    threadpool_limits(1)
    cv2.setNumThreads(1)
