"""Rebuilds the face template and the default model: `python -m mien_models.training.default`."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from joblib import Parallel, delayed

from mien_models.card import DEFAULT_MODEL_PATH, ModelCard
from mien_models.maths.dbn.cases import TimedLabels
from mien_models.measure.features import DepthFeatures
from mien_models.model import LiveModel, Model, model_to_bytes
from mien_models.observe.depth.template import TEMPLATE_FORMAT, TEMPLATE_PATH
from mien_models.simulation import scripts
from mien_models.simulation.assets import Assets, load_assets
from mien_models.simulation.people.ict import read_face_kit
from mien_models.simulation.person import make_person
from mien_models.training.data.datasets.examples import subject_hash
from mien_models.training.default.assembly import assemble, fit_actions, fit_expressions
from mien_models.training.default.data import Filmed, film_expression, film_shuffle
from mien_models.training.default.networks import choose_responses, fit_measuring_network
from mien_models.training.default.photos import photograph
from mien_models.training.default.template import build_template
from mien_models.training.fit.actions.frames import Networks
from mien_models.training.fit.recipe import unseen_aus
from mien_models.vocabulary import AUS, EXPRESSIONS
from mien_sensors.errors import InputError

# Each group is other people, by their seeds. The networks see only the first two.
DEPTH_PEOPLE = range(2600)
COLOR_PEOPLE = range(300_000, 302_000)
TAKE_PEOPLE = range(100_000, 100_350)
CALIBRATION_PEOPLE = range(200_000, 200_400)
BEHAVIOUR_PEOPLE = range(400_000, 400_200)
_PEOPLE_PER_SEED = 1_000_000


def behaviour(assets: Assets, seeds: Iterable[int]) -> list[TimedLabels]:
    """A minute of each person's AUs. The DBN needs no pictures."""
    minutes = [scripts.mixed(make_person(assets, seed), seed) for seed in seeds]
    return [(script.time_s, script.present.astype(np.int8)) for script in minutes]


def with_card(live: LiveModel, people: Iterable[Filmed], seed: int) -> Model:
    card = ModelCard(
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
        subject_hashes=tuple(sorted({subject_hash(filmed.subject) for filmed in people})),
        unseen_aus=unseen_aus(live),
    )
    return Model("live", EXPRESSIONS, AUS, card, live)


def build(data: Path, seed: int) -> Model:
    assets = load_assets(data)
    started_s = time.monotonic()

    def in_parallel(what: str, job: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> list[Any]:
        print(f"{(time.monotonic() - started_s) / 60:4.1f} min  {what}", file=sys.stderr)
        return list(Parallel(n_jobs=-1, max_nbytes=None)(delayed(job)(*each) for each in arguments))

    def seeds(people: range) -> list[int]:
        return [seed * _PEOPLE_PER_SEED + person for person in people]

    depth = in_parallel(
        "filming in depth", film_shuffle, ((data, one, "depth") for one in seeds(DEPTH_PEOPLE))
    )
    color = in_parallel(
        "filming in colour", film_shuffle, ((data, one, "color") for one in seeds(COLOR_PEOPLE))
    )
    sitters = [(sitter, seed) for sitter in assets.sitters if sitter.split == "train"]
    color += [take for takes in in_parallel("reading photographs", photograph, sitters) for take in takes]
    takes = in_parallel("filming takes", film_expression, ((data, one, "both") for one in seeds(TAKE_PEOPLE)))
    calibration = in_parallel(
        "filming for calibration", film_shuffle, ((data, one, "both") for one in seeds(CALIBRATION_PEOPLE))
    )

    depth_features, color_features = DepthFeatures(), choose_responses(color)
    inputs = (depth, "depth", depth_features), (color, "color", color_features)
    jobs = [(*one, personal, seed) for one in inputs for personal in (False, True)]
    trained = in_parallel("training the networks", fit_measuring_network, jobs)
    networks: Networks = {
        "depth": (depth_features, trained[0], trained[1]),
        "color": (color_features, trained[2], trained[3]),
    }

    minutes = behaviour(assets, seeds(BEHAVIOUR_PEOPLE))
    parts = [(fit_expressions, takes, calibration), (fit_actions, color, calibration, minutes)]
    fitted = in_parallel("fitting the HMM and the DBN", _call, ((*part, networks, seed) for part in parts))
    return with_card(assemble(networks, *fitted), [*depth, *color, *takes, *calibration], seed)


def _call(job: Callable[..., Any], *arguments: Any) -> Any:
    return job(*arguments)


def main(
    data: Annotated[
        Path, typer.Option(envvar="MIEN_DATA", help="Holds ICT-FaceKit and the London Set.")
    ] = Path(os.pardir, "shared", "data"),
    output: Annotated[Path, typer.Option("--output", "-o")] = DEFAULT_MODEL_PATH,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    template: Annotated[bool, typer.Option(help="Rebuild the depth tracker's face template first.")] = False,
) -> None:
    """Rebuild the default model."""
    try:
        if template:
            built = build_template(read_face_kit(load_assets(data).kit_path))
            TEMPLATE_PATH.write_bytes(TEMPLATE_FORMAT.to_bytes(built))
        output.write_bytes(model_to_bytes(build(data, seed)))
    except InputError as error:
        raise typer.BadParameter(str(error)) from error


if __name__ == "__main__":
    typer.run(main)
