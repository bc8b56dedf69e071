"""People who sit still: videos made from real photos, with a webcam's noise and a slight sway."""

from collections.abc import Iterator

import numpy as np

from benchmarks.accuracy.london import held_out_photos
from benchmarks.accuracy.pictures import filmed, played
from benchmarks.accuracy.rows import ScoreRow, share, top_class
from benchmarks.accuracy.runs import Runner, largest, photo, photos_in

_FPS = 10
_DURATION_S, _SETTLED_S = 10, 8
_SWAY = 0.01


def resting(runner: Runner) -> Iterator[ScoreRow]:
    """Ten-second videos of photos at 10 fps, judged after 8 s. A smile must never be learned as rest."""
    if "color" not in runner.uses:
        return
    random = np.random.default_rng(0)
    for title, paths, right, at_least in (
        ("London neutrals", held_out_photos("neutral"), "neutral", 0.95),
        ("CK+ neutrals", photos_in("ck-posed/neutral"), "neutral", 0.95),
        ("London smiles", held_out_photos("smiling"), "happiness", None),
    ):
        outcomes, wrong = [], []
        for path in runner.some(paths):
            frames = played(filmed(photo(path), random, _FPS, _SWAY), _DURATION_S, _FPS)
            tops = [top_class(face) for face in largest(runner.video(frames, "color"))[_SETTLED_S * _FPS :]]
            outcomes += [top == right for top in tops]
            if others := [top for top in tops if top != right]:
                wrong.append(f"{path.stem.partition('_')[0]} {others[-1]} {len(others)}")
        yield share(f"{title} read {right}", "color", "none", outcomes, at_least, note=", ".join(wrong))
