"""The paper's protocol and its studies on the simulated look-alike of BU-4DFE, without writing its meshes.

Run: python benchmarks/le2011.py OUTPUT_FOLDER [SUBJECTS]
It needs the face model in MIEN_DATA. Features are cached in the output folder, beside the report.
"""

import os
import sys
import time
from functools import partial
from pathlib import Path

from mien.cli.evaluate import print_report
from mien.cli.training_job import TrainingJob
from mien_models.model import load_model
from mien_models.simulation.assets import load_assets
from mien_models.simulation.bu4dfe import look_alike, subject_name
from mien_models.threads import use_one_core
from mien_models.training.data.cache import FeatureCache
from mien_models.training.data.corpus import Corpus
from mien_models.training.data.extraction import Wanted, extract
from mien_models.training.data.readings import Readings
from mien_models.training.data.take import Take
from mien_models.training.evaluate.evaluation import split_subjects
from mien_models.training.evaluate.report import EvaluationMethod, EvaluationReport
from mien_models.training.evaluate.report_page import to_html
from mien_models.training.le2011 import experiment as le2011

DATA = Path(os.environ.get("MIEN_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def simulated_take(cache: FeatureCache, job: tuple[int, str]) -> Take:
    index, label = job
    name = f"{subject_name(index)}/{label}"
    wanted = le2011.wanted_of_three(True, "depth") if label in le2011.THREE else Wanted.of("paper", None)

    def simulate() -> Readings:
        use_one_core()
        noise_seed = index * len(le2011.SIX) + le2011.SIX.index(label)
        return extract(look_alike(load_assets(DATA), index, label), wanted, noise_seed)

    return Take(cache.get(name, wanted, simulate)[0], subject_name(index), label, name=name)


def main(folder: Path, subjects: int) -> None:
    use_one_core()
    started_s, job = time.monotonic(), TrainingJob(None, folder / "features")
    jobs = [(index, label) for index in range(subjects) for label in le2011.SIX]
    takes = job.workers.map(partial(simulated_take, job.cache), jobs, "Simulating", "processes")
    corpus = Corpus(Path("look-alike"), "BU-4DFE", takes, [])
    folds = split_subjects(corpus.subjects, min(le2011.FOLDS, subjects), seed=0)
    scores = le2011.run_experiment(corpus, folds, 0, job.workers)
    studies = le2011.run_studies(corpus, folds, load_model(), 0, job.workers)
    method = EvaluationMethod(
        "The protocol of Le, Tang and Huang", "paper", 0, folds, le2011.departures(corpus, folds)
    )
    report = EvaluationReport.of(corpus, method, scores, studies)
    (folder / "le2011.json").write_text(report.to_json(), encoding="utf-8")
    (folder / "le2011.html").write_text(to_html(report), encoding="utf-8")
    print_report(report)
    print(f"\n{time.monotonic() - started_s:.0f} s with {job.workers.count} worker(s)")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else le2011.SUBJECTS)
