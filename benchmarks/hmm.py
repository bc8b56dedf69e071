"""What the HMMs cost: a frame of the online filter, and a whole sequence beside hmmlearn.

Run: python -m benchmarks.hmm
"""

import time
import timeit
from collections.abc import Callable

import numpy as np
from hmmlearn.hmm import GMMHMM

from benchmarks.machine import hardware
from mien_models.maths.hmm.baum_welch import Hmm
from mien_models.maths.hmm.forward_filter import ForwardFilter
from mien_models.maths.hmm.loop import Loop
from mien_models.maths.hmm.mixtures import Mixtures
from mien_models.threads import use_one_core

RANDOM = np.random.default_rng(0)


def random_mixtures(*shape: int) -> Mixtures:
    weights = RANDOM.dirichlet(np.ones(shape[1]), shape[0])
    return Mixtures(weights, RANDOM.normal(size=shape), RANDOM.uniform(0.5, 2, shape))


def report(name: str, job: Callable[[], object], calls: int) -> None:
    seconds = min(timeit.repeat(job, timer=time.process_time, number=calls, repeat=3))
    print(f"{name:58} {1e6 * seconds / calls:8.1f} µs")


def main() -> None:
    use_one_core()
    print(f"{hardware()}; one core used")
    loop = Loop.typical(7)
    online, emissions, frame = (
        ForwardFilter(loop),
        random_mixtures(loop.states, 4, 16),
        RANDOM.normal(size=16),
    )
    inputs = [(emissions.log_likelihoods(frame), 0.8)] * 2
    report(
        "Emissions: 19 states, 4 components, 16 dimensions", lambda: emissions.log_likelihoods(frame), 20_000
    )
    report("Filter step: 7 classes, 2 inputs", lambda: online.step(1 / 30, inputs), 20_000)

    hmm = Hmm(np.full(5, 0.2), RANDOM.dirichlet(np.ones(5), 5), random_mixtures(5, 16, 10))
    peer, sequence = GMMHMM(5, 16), RANDOM.normal(size=(100, 10))
    peer.startprob_, peer.transmat_, peer.weights_ = hmm.start, hmm.transitions, hmm.emissions.weights
    peer.means_, peer.covars_ = hmm.emissions.means, hmm.emissions.variances
    report("Smoothing 100 frames: 5 states, 16 components", lambda: hmm.smooth(sequence), 200)
    report("The same in hmmlearn", lambda: peer.score_samples(sequence), 50)
    print(f"The log-likelihoods differ by {abs(hmm.score(sequence) - peer.score(sequence)):.1e}")


if __name__ == "__main__":
    main()
