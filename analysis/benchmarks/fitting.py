"""Fitting a chain to one long sequence, beside deeptime and QuantEcon."""

from functools import cache, partial

import numpy as np

from analysis.benchmarks.timing import Job
from markovkit.formats.sequences import fit

OBSERVATIONS = 10**7


@cache
def _sequence(states: int, length: int) -> np.ndarray:
    """A walk round a circle, by up to three places either way."""
    return np.random.default_rng(1).integers(-3, 4, length).cumsum() % states


def _ours(states: int, length: int) -> np.ndarray:
    return fit(_sequence(states, length)).chain.to_numpy()


def _deeptime(states: int, length: int) -> np.ndarray:
    from deeptime.markov import TransitionCountEstimator
    from deeptime.markov.msm import MaximumLikelihoodMSM

    counts = TransitionCountEstimator(1, "sliding").fit_fetch(_sequence(states, length))
    return MaximumLikelihoodMSM(reversible=False).fit_fetch(counts).transition_matrix


def _quantecon(states: int, length: int) -> np.ndarray:
    from quantecon.markov import estimate_mc

    return estimate_mc(_sequence(states, length)).P


def jobs(length: int = OBSERVATIONS) -> list[Job]:
    return [
        Job(
            f"fit {length:,} observations of {states:,} states",
            partial(_ours, states, length),
            {
                "deeptime": partial(_deeptime, states, length),
                "QuantEcon": partial(_quantecon, states, length),
            },
            prepare=partial(_ours, states, length),
        )
        for states in (10, 300)
    ]
