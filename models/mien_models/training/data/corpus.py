"""A data set with its features, taken from the cache where they are there."""

import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mien_models.threads import use_one_core
from mien_models.training.data.cache import CacheError, FeatureCache, content_digest
from mien_models.training.data.datasets.coding import Coding
from mien_models.training.data.datasets.examples import Dataset, Example, Skipped
from mien_models.training.data.datasets.layouts import no_usable_data
from mien_models.training.data.extraction import Extracted, Wanted, extract
from mien_models.training.data.workers import Workers
from mien_sensors.errors import InputError
from mien_sensors.spec import SourceSpec


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    subject: str
    label: str | None
    features: Extracted
    coding: Coding | None = None  # a row for each row of the live take


@dataclass(frozen=True)
class Corpus:
    path: Path
    layout: str
    samples: list[Sample]
    skipped_takes: list[Skipped]
    cached_takes: int = 0

    @property
    def skipped_frames(self) -> list[Skipped]:
        return [
            Skipped(f"{sample.name}, {bad.file or f'frame {bad.index}'}", bad.error)
            for sample in self.samples
            for bad in sample.features.bad_frames
        ]

    @property
    def subjects(self) -> list[str]:
        return sorted({sample.subject for sample in self.samples})

    @property
    def simulated(self) -> bool:
        return any(sample.features.simulated for sample in self.samples)

    def of_subjects(self, subjects: Collection[str]) -> "Corpus":
        return replace(self, samples=[sample for sample in self.samples if sample.subject in subjects])

    def with_faces(self) -> "Corpus":
        """For training. In evaluation a missed face stays, as a wrong answer."""
        missed = [Skipped(one.name, "no face was found") for one in self.samples if not one.features.has_face]
        kept = [sample for sample in self.samples if sample.features.has_face]
        if not kept:
            raise no_usable_data(self.path, missed + self.skipped_takes)
        return replace(self, samples=kept, skipped_takes=self.skipped_takes + missed)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def load_corpus(dataset: Dataset, wanted: Wanted, cache: FeatureCache, workers: Workers) -> Corpus:
    # A manifest may cut one long recording into many takes.
    recordings = {example.source.target: example.source for example in dataset.examples}
    digests = dict(zip(recordings, workers.map(_digest, list(recordings.values()), "Checking"), strict=True))
    jobs = [(example.source, digests[example.source.target]) for example in dataset.examples]
    results = workers.map(partial(_features, wanted, cache), jobs, "Extracting features", "processes")
    samples, skipped, cached = [], list(dataset.skipped), 0
    for example, result in zip(dataset.examples, results, strict=True):
        if isinstance(result, InputError):
            skipped.append(Skipped(example.name, str(result)))
        elif _codes_other_frames(example, result[0]):
            skipped.append(Skipped(example.name, "its AU file codes none of its frames, which count from 0"))
        else:
            samples.append(_sample(example, result[0]))
            cached += result[1]
    corpus = Corpus(dataset.path, dataset.layout, samples, skipped, cached)
    corpus.with_faces()  # raises if there are none at all
    return corpus


def _digest(source: SourceSpec) -> str | InputError:
    try:
        return content_digest(source)
    except InputError as error:
        return error


def _features(
    wanted: Wanted, cache: FeatureCache, job: tuple[SourceSpec, str | InputError]
) -> tuple[Extracted, bool] | InputError:
    source, digest = job
    if isinstance(digest, InputError):
        return digest
    try:
        return cache.get(f"{digest} {source.frames}", wanted, partial(_extract, source, wanted, digest))
    except CacheError:
        raise
    except InputError as error:
        return InputError(str(error))  # without its traceback, which holds the frames


def _extract(source: SourceSpec, wanted: Wanted, digest: str) -> Extracted:
    use_one_core()
    with source.open() as opened:
        if not opened.info.has_depth and (wanted.paper_noises_mm or wanted.use == "depth"):
            raise InputError("it has no depth, which the paper profile and --use depth need")
        if not opened.info.has_color and wanted.use == "color":
            raise InputError("it has no colour, which --use color needs")
        extracted = extract(opened, wanted, noise_seed=zlib.crc32(digest.encode()))
    # The entry outlives the folder's name.
    bad = (replace(one, error=one.error.replace(source.target, ".")) for one in extracted.bad_frames)
    return replace(extracted, bad_frames=tuple(bad))


def _codes_other_frames(example: Example, features: Extracted) -> bool:
    coding, take = example.coding, features.take
    return bool(coding and take and not np.isin(coding.frames, take.index).any())


def _sample(example: Example, features: Extracted) -> Sample:
    coding = example.coding.at(features.take.index) if example.coding and features.take else None
    return Sample(example.name, example.subject, example.label, features, coding)
