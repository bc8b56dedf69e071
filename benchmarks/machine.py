"""The hardware that a benchmark ran on."""

import os
import platform
from pathlib import Path

import psutil


def hardware() -> str:
    """The processor, the system and its load, in one line."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text(encoding="utf-8").splitlines() if cpuinfo.exists() else []
    cpu = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.processor())
    return f"{cpu}, {os.cpu_count()} cores, {platform.system()}, load {psutil.getloadavg()[0]:.1f}"
