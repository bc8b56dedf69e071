"""Throwaway models, trained on one half of RAF-AU and scored on the other."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy.coded import SCORED, analysed, au_figures, au_rows
from benchmarks.accuracy.posed import aus_of_neutrals
from benchmarks.accuracy.rows import ScoreRow
from benchmarks.accuracy.runs import DATA, Runner, photo, photos_in
from benchmarks.actions import without_links, without_shapes
from mien_models.measure.actions.model import ActionModel
from mien_models.model import Model, model_from_bytes, model_to_bytes
from mien_models.training.data.cache import FeatureCache
from mien_models.training.data.corpus import load_corpus
from mien_models.training.data.datasets.layouts import read_dataset
from mien_models.training.data.extraction import Wanted
from mien_models.training.data.readings import replay
from mien_models.training.data.take import Take
from mien_models.training.data.workers import Workers
from mien_models.training.evaluate.metrics import action_figures
from mien_models.training.evaluate.scoring import score_faces
from mien_models.training.fit.actions.calibration import calibrate
from mien_models.training.fit.actions.frames import action_frames
from mien_models.training.fit.actions.model import fit_action_model, measurable_aus
from mien_models.training.fit.descent import import_torch
from mien_models.training.fit.measuring import networks_of
from mien_models.training.fit.user_models import train_live


def tuned(runner: Runner) -> Iterator[ScoreRow]:
    """`mien train --fine-tune` on every other photo of RAF-AU, scored on the rest. Then Tong's comparison."""
    if "color" not in runner.uses:
        return
    import_torch().set_num_threads(1)
    dataset = read_dataset(DATA / "raf-au")
    dataset = replace(dataset, takes=list(runner.some(dataset.takes)))
    with tempfile.TemporaryDirectory() as folder:
        corpus = load_corpus(dataset, Wanted(live=True), FeatureCache(Path(folder)), Workers())
    taught, tested = corpus.of_subjects([take.subject for take in dataset.takes[::2]]), dataset.takes[1::2]
    model = train_live(taught, runner.model, seed=0, fine_tunes=True)
    after = replace(runner, model=model_from_bytes(model_to_bytes(model), "the fine-tuned model"))
    yield from au_rows(tested, analysed(after, tested), least_auc=0.86, least_f1=None)
    yield aus_of_neutrals(after.stills(map(photo, runner.some(photos_in("ck-posed/neutral"))), "color"))

    others = corpus.of_subjects([take.subject for take in tested]).takes
    for name, actions in _boosted_models(taught.with_faces().takes, runner.model).items():
        yield _rates(name, replace(runner.model, live=replace(runner.model.live, actions=actions)), others)


def _boosted_models(takes: Sequence[Take], base: Model) -> dict[str, ActionModel]:
    """Both have the same stumps, and neither the network's measurement nor the shapes."""
    boosted = [take for at, take in enumerate(takes) if at % 3]
    frames = action_frames(boosted, takes[::3], networks_of(base.live))
    frames.inputs["color"].population.logits[:] *= 0
    linked = fit_action_model(frames, [], without_shapes(base.live.actions))
    alone = calibrate(without_links(linked), frames, measurable_aus(frames))
    return {"AdaBoost alone": alone, "AdaBoost with learned links": linked}


def _rates(name: str, model: Model, takes: Sequence[Take]) -> ScoreRow:
    faces = [next(replay(take.readings, model, stills=True)) for take in takes]
    area, f1, *_ = np.mean(list(au_figures(takes, faces).values()), axis=0)
    aus = action_figures(
        [score_faces(take, [face], SCORED) for take, face in zip(takes, faces, strict=True)]
    ).aus
    rates = np.array(
        [(aus[au].false_negative_rate, aus[au].false_positive_rate) for au in SCORED if au in aus], float
    )
    missed, false = np.nanmean(rates, axis=0)
    result, note = f"{missed:.1%}, {false:.1%}", f"AUC {area:.3f}, F1 {f1:.3f}"
    return ScoreRow(f"{name}: false negatives, false positives", "color", "none", f1, result, note=note)
