"""`mien train`: from labelled takes to a model file."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.training_job import (
    Base,
    Cache,
    Data,
    Force,
    Inputs,
    Jobs,
    Profile,
    Seed,
    model_path,
    protect,
    running,
    say,
)
from mien.outputs.staging import staged
from mien_models.model import Model, load_model, model_from_bytes, model_to_bytes
from mien_models.training.data.corpus import Corpus, counted
from mien_models.training.data.datasets.dataset import Dataset
from mien_models.training.data.datasets.labels import in_order
from mien_models.training.data.datasets.layouts import read_dataset
from mien_models.training.data.extraction import Wanted
from mien_models.training.fit.recipe import live_part
from mien_models.training.fit.user_models import adapt_to_person, lacking_labels, train_live, train_paper
from mien_sensors.errors import InputError


def train(
    data: Data,
    output: Annotated[Path, typer.Option("-o", "--output", help="The model file, such as mine.mien.")],
    profile: Profile = None,
    base: Base = None,
    adapt: Annotated[
        bool, typer.Option("--adapt", help="Adapt the base to a few takes of one person.")
    ] = False,
    use: Inputs = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    cache: Cache = None,
    force: Force = False,
) -> None:
    """Train the parts of a model that the data has labels for, and keep the rest from a base.

    Exits with 2 for bad input, and with 3 if some takes or frames were skipped.
    """
    whole = read_dataset(data)
    protect([output], whole, base)
    dataset = whole.part(for_tests=False)
    if left_out := len(whole.takes) - len(dataset.takes):
        say(f"Leaving out the set's own test part, {counted(left_out, 'take')}, for `mien evaluate`")
    start = None
    if profile == "paper" and not adapt:
        if base:
            raise InputError("the paper profile keeps nothing from a base. Leave out --base, or add --adapt")
        learn = partial(train_paper, seed=seed)
    else:
        start = load_model(model_path(base))
        if adapt:
            _require_adaptable(dataset, start, profile)
        else:
            live_part(start)
        learn = partial(adapt_to_person, base=start) if adapt else partial(train_live, base=start, seed=seed)
    wanted = Wanted.of(start.profile if start else "paper", use)
    with running(jobs, cache) as job:
        with staged(output, force) as file:
            corpus = job.load(dataset, wanted, only_faces=True)
            (model,) = job.workers.map(learn, [corpus], "Training")
            stored = model_to_bytes(model)
            model_from_bytes(stored, str(output))  # the checks that an upload must pass
            file.write_bytes(stored)
        _summarise(corpus, model, start)
        say(f"Wrote {output}")


def _require_adaptable(dataset: Dataset, model: Model, profile: str | None) -> None:
    subjects = sorted({take.subject for take in dataset.takes})
    labels = [take.label for take in dataset.takes]
    if profile not in (None, model.profile):
        raise InputError(f"--adapt keeps the base's profile, which is {model.profile}. Leave out --profile")
    if len(subjects) > 1 and not dataset.anonymous:
        raise InputError(
            f"--adapt takes one person, and {dataset.path} has {len(subjects)}. Name one subject's folder"
        )
    if not any(labels):
        raise InputError(f"--adapt needs takes labelled with a class, and {dataset.path} has none")
    if lacking := lacking_labels(model, labels):
        raise InputError(
            f"the base has no class {', '.join(lacking)} to adapt. Train without --adapt to add it"
        )


def _summarise(corpus: Corpus, model: Model, base: Model | None) -> None:
    takes = Counter(take.label for take in corpus.takes)
    if labels := in_order(takes):
        say(
            f"Takes of {counted(len(corpus.subjects), 'subject')}: "
            + ", ".join(f"{name} {takes[name]}" for name in labels)
        )
    say(f"Classes: {', '.join(model.classes)}")
    if model.live and base and base.live:
        kept = [
            f"expressions from {name}"
            for name, (_, part) in model.live.inputs.items()
            if part.population.expression.projection
            is base.live.inputs[name][1].population.expression.projection
        ]
        kept += ["action units"] * (model.live.actions is base.live.actions)
        say(f"Kept from the base: {', '.join(['the measuring networks', *kept])}")
