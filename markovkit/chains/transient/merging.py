"""A part of a chain, with the rest of it merged into a few extra states."""

from collections.abc import Sequence

import numpy as np

from markovkit.matrix.weights import Weights
from markovkit.matrix.whole_rows import select_rows


def merged(
    weights: Weights, kept: np.ndarray, renumber: np.ndarray, extras: Sequence[int] = ()
) -> Weights:
    """The rows listed in `kept`, with column j renamed renumber[j], and then the extra states.

    Extra state i moves to state extras[i] of the result with certainty.
    """
    indptr, places = select_rows(weights, kept)
    columns = renumber.astype(np.int32)[weights.indices[places]]
    return Weights(
        np.append(indptr, indptr[-1] + 1 + np.arange(len(extras))),
        np.append(columns, np.array(extras, np.int32)),
        np.append(weights.values[places], np.ones(len(extras), weights.values.dtype)),
    )
