"""`mien simulate`: labelled takes of simulated people."""

import itertools
import math
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import joblib
import typer
from rich.console import Console
from rich.progress import track

from mien.cli.interruption import stop_request
from mien_models.vocabulary import EXPRESSIONS, Use
from mien_sensors.errors import InputError
from mien_sensors.recordings.rgbd.writer import require_unused

_DEFAULT_SETTING = "D435 at 0.6 m"
_DEFAULT_FPS = 30.0
# A worker takes seconds to start, which fewer frames than this don't repay.
_FRAMES_PER_WORKER = 1500
_REAL_SIZE_COST = 10


def simulate(
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="A new or empty folder.")],
    data: Annotated[
        Path | None,
        typer.Option(envvar="MIEN_DATA", metavar="DIR", help="Holds ICT-FaceKit and the London Set."),
    ] = None,
    layout: Annotated[
        Literal["rgbd", "bu4dfe"],
        typer.Option(case_sensitive=False, help="RGB-D folders as subject/label/take, or BU-4DFE's meshes."),
    ] = "rgbd",
    subjects: Annotated[int, typer.Option(min=1, help="How many people.")] = 3,
    label: Annotated[
        list[str] | None, typer.Option(help="An expression. Repeat it for several.", show_default="all")
    ] = None,
    frames: Annotated[int, typer.Option(min=5, max=100_000, help="How many in each take.")] = 100,
    seed: Annotated[int, typer.Option(min=0, max=100_000, help="Another seed gives other people.")] = 0,
    split: Annotated[
        Literal["train", "test"], typer.Option(help="The default model has never seen the test people.")
    ] = "test",
    takes: Annotated[int, typer.Option(min=1, max=99, help="rgbd: how many of each label.")] = 1,
    setting: Annotated[
        str | None,
        typer.Option(help="rgbd: a named camera and light, or 'varied'.", show_default=_DEFAULT_SETTING),
    ] = None,
    use: Annotated[Use, typer.Option(help="rgbd: which images to write.")] = "both",
    fps: Annotated[float | None, typer.Option(min=1, max=240, help="rgbd.", show_default="30")] = None,
    speaking: Annotated[bool, typer.Option("--speaking", help="rgbd: talk through each take.")] = False,
    real_size: Annotated[
        bool, typer.Option("--real-size", help="bu4dfe: about 35,000 vertices and 5 MB a frame.")
    ] = False,
) -> None:
    """Write labelled sequences of simulated people, ready for `mien train` and `mien evaluate`."""
    # These load SciPy and Numba, which `mien --help` shouldn't wait for.
    from mien_models.simulation import bu4dfe, layouts
    from mien_models.simulation.assets import DEFAULT_DATA, load_assets
    from mien_models.simulation.conditions import SETTINGS

    require_unused(output)
    cast = layouts.Cast(data or DEFAULT_DATA, split, seed)
    most = bu4dfe.SUBJECT_COUNT if layout == "bu4dfe" else layouts.MOST_SUBJECTS
    if subjects > most:
        raise InputError(f"--subjects is {subjects}, and the {layout} layout holds at most {most}")
    known_labels = list(bu4dfe.FOLDERS if layout == "bu4dfe" else EXPRESSIONS)
    labels = list(dict.fromkeys(_choose("--label", name, known_labels) for name in label or known_labels))

    if layout == "bu4dfe":
        if takes > 1 or setting or use != "both" or fps or speaking:
            raise InputError("--takes, --setting, --use, --fps and --speaking apply only to --layout rgbd")
        scans = layouts.Bu4dfeLayout(output, cast, frames, real_size)
        jobs = [partial(scans.write, *job) for job in itertools.product(range(subjects), labels)]
    else:
        if real_size:
            raise InputError("--real-size applies only to --layout bu4dfe")
        setting = _choose("--setting", setting or _DEFAULT_SETTING, [*SETTINGS, layouts.VARIED])
        if use == "depth" and setting in SETTINGS and not SETTINGS[setting].sensor:
            raise InputError(f"the setting '{setting}' has no depth. Leave out --use, or choose another")
        rgbd = layouts.RgbdLayout(output, cast, frames, fps or _DEFAULT_FPS, setting, use, speaking)
        jobs = [partial(rgbd.write, *job) for job in itertools.product(range(subjects), labels, range(takes))]

    load_assets(cast.data)
    _run(jobs, len(jobs) * frames * (_REAL_SIZE_COST if real_size else 1))
    print(f"Wrote {len(jobs)} simulated takes of {frames} frames in {output}", file=sys.stderr)


def _choose(option: str, name: str, known: list[str]) -> str:
    for candidate in known:
        if candidate.casefold() == name.strip().casefold():
            return candidate
    raise InputError(f"{option} {name!r} is not one of: {', '.join(known)}")


def _run(jobs: Sequence[Callable[[], None]], cost_frames: int) -> None:
    workers = min(joblib.cpu_count(), len(jobs), math.ceil(cost_frames / _FRAMES_PER_WORKER))
    console = Console(stderr=True)
    with stop_request(graceful=False):
        done = joblib.Parallel(workers, return_as="generator_unordered")(
            joblib.delayed(job)() for job in jobs
        )
        for _ in track(done, "Simulating", len(jobs), console=console, disable=not console.is_terminal):
            pass
