"""Chains that are made from a part of another chain, or from bounds on rates."""

import numpy as np

from markovkit.matrix.weights import Weights
from markovkit.matrix.whole_rows import select_rows
from markovkit.numbers.bounds_array import BoundsArray


def restricted(weights: Weights, kept: np.ndarray, ends: np.ndarray | None = None) -> Weights:
    """The chain on the mask `kept`, followed by absorbing states that stand for the rest.

    A move to a state j that is not kept goes to the absorbing state number ends[j]. Without `ends`
    there are none, and no move may leave.
    """
    if ends is None and kept.all():
        return weights
    rows = np.flatnonzero(kept)
    renumber = np.zeros(weights.size, np.int32) if ends is None else len(rows) + ends
    renumber[rows] = np.arange(len(rows))
    extras = np.arange(0 if ends is None else ends.max() + 1)
    indptr, places = select_rows(weights, rows)
    return Weights(
        np.append(indptr, indptr[-1] + 1 + extras),
        np.append(renumber.astype(np.int32)[weights.indices[places]], np.int32(len(rows) + extras)),
        np.append(weights.values[places], np.ones(len(extras), weights.values.dtype)),
    )


def jump_chain(sources: np.ndarray, targets: np.ndarray, rates: BoundsArray) -> Weights:
    """Rows exactly proportional to the upper ends of the rates. No row may be empty."""
    order = np.argsort(sources, kind="stable")
    indptr = np.append(0, np.cumsum(np.bincount(sources)))
    return Weights(indptr, targets[order].astype(np.int32), rates.proportions(sources)[order])
