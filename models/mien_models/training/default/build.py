"""The default model's data, settings and card."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mien_models.model import Model
from mien_models.simulation.assets import load_assets
from mien_models.training.data.datasets.dataset import subject_hash
from mien_models.training.data.take import Take
from mien_models.training.data.workers import Workers
from mien_models.training.default.films import behaviour, film_expression, film_shuffle
from mien_models.training.default.photos import photograph
from mien_models.training.fit.descent import Schedule, import_torch
from mien_models.training.fit.expressions import ExpressionSettings
from mien_models.training.fit.readers import ReaderSettings
from mien_models.training.fit.recipe import Recipe, Roles, fit
from mien_models.vocabulary import EXPRESSIONS, Use

_PEOPLE_PER_SEED = 1_000_000

RECIPE = Recipe(
    schedules={"depth": Schedule(epochs=5), "color": Schedule((256, 192, 96), epochs=30, input_noise=0.2)},
    expressions=ExpressionSettings(
        # Hundreds of people, and just the networks' own classes: no need for caution.
        ReaderSettings(
            embedding_axes=None,
            feature_axes=0,
            shrinkage=0.02,
            components=3,
            variance_floor=0.8,
            least_spread=0.0,
        ),
        # A judgement, not a count.
        class_priors=dict.fromkeys(EXPRESSIONS, 0.07)
        | {"neutral": 0.33, "happiness": 0.27, "surprise": 0.12},
        learns_durations=True,
    ),
)


@dataclass(frozen=True)
class Groups:
    """Who is filmed for what. Each group is other people, by their seeds."""

    depth: range = range(2600)
    color: range = range(300_000, 302_000)
    expressions: range = range(100_000, 100_350)
    calibration: range = range(200_000, 200_400)
    behaviour: range = range(400_000, 400_200)
    sitters: int | None = None  # how many of the London Set's training people, else all


def build(data: Path, seed: int, groups: Groups, workers: Workers) -> Model:
    """Film and photograph the people, and run the recipe on them."""
    import_torch()  # fails before the long part
    assets = load_assets(data)

    def seeds(people: range) -> list[int]:
        return [seed * _PEOPLE_PER_SEED + person for person in people]

    def film(how: Callable[[Path, Use, int], Take], use: Use, people: range, title: str) -> list[Take]:
        return workers.map(partial(how, data, use), seeds(people), title, "processes")

    depth = film(film_shuffle, "depth", groups.depth, "Filming in depth")
    color = film(film_shuffle, "color", groups.color, "Filming in colour")
    sitters = [sitter for sitter in assets.sitters if sitter.split == "train"][: groups.sitters]
    for photographs in workers.map(
        partial(photograph, seed=seed), sitters, "Reading photographs", "processes"
    ):
        color += photographs
    moving = film(film_expression, "both", groups.expressions, "Filming expressions")
    calibration = film(film_shuffle, "both", groups.calibration, "Filming for calibration")

    roles = Roles(
        networks=_subjects([*depth, *color]),
        expressions=_subjects([*moving, *calibration]),
        actions=_subjects(color),
        calibration=_subjects(calibration),
    )
    takes = [*depth, *color, *moving, *calibration]
    recipe = replace(RECIPE, roles=roles, behaviour=behaviour(assets, seeds(groups.behaviour)))
    return _with_card(fit(takes, None, seed, recipe, workers), takes, seed)


def _subjects(takes: Sequence[Take]) -> set[str]:
    return {take.subject for take in takes}


def _with_card(model: Model, takes: Sequence[Take], seed: int) -> Model:
    card = replace(
        model.card,
        description="Neutral, the six basic expressions and 20 action units, from depth, colour or both.",
        training_data=(
            "Simulated people: ICT-FaceKit shapes, textured from the London Set, under simulated cameras. "
            "The only real faces are the London Set's neutral and smiling photographs."
        ),
        limits=(
            "An expression is a movement of the face, not a reading of what someone feels. Anger, disgust, "
            "fear, sadness, surprise and every AU but AU12 were learned from simulation alone. Adults only."
        ),
        credits=(
            "ICT-FaceKit, USC Institute for Creative Technologies (MIT)",
            "Face Research Lab London Set, DeBruine and Jones 2017 (CC BY 4.0)",
            "AU frequencies from Du, Tao and Martinez 2014",
        ),
        seed=seed,
        subject_hashes=tuple(sorted(map(subject_hash, _subjects(takes)))),
    )
    return replace(model, card=card)
