"""The one rule for how far a row's sum may miss 1, or a generator's row may miss 0.

Let s be the most significant digits that any decimal of the row shows, held between 6 and 15.
Each decimal or float may be off by half a unit in its s-th significant digit. A fraction may not
be off at all. A row that shows 15 digits was computed in floats, so each of its entries but the
largest may be off by a further 10⁻¹² of itself: too little to change the chance of leaving.
"""

import numpy as np

from markovkit.chains.exact_array import ExactArray

FEWEST_DIGITS, MOST_DIGITS = 6, 15
ARITHMETIC_ERROR = 1e-12
_NUDGE = 1 + 1e-14  # so that a rounded 10**k is not taken for a number just below it


def first_wrong_row(
    indptr: np.ndarray, values: np.ndarray | ExactArray, misses: np.ndarray | ExactArray, total: int
) -> int | None:
    """`misses` has each row's sum less the `total` that it should have. No entry is zero."""
    if isinstance(misses, ExactArray):
        rows = np.flatnonzero(misses.signs)
        unexplained = abs(misses[rows].floats())
    else:
        rows = np.flatnonzero(misses)
        unexplained = misses[rows]
    if not len(rows):
        return None
    lengths = np.diff(indptr)
    is_doubtful = np.zeros(len(lengths), bool)
    is_doubtful[rows] = True
    picked = values[is_doubtful.repeat(lengths)]
    indptr = np.append(0, lengths[rows].cumsum())
    if isinstance(picked, ExactArray):
        sizes, digits = abs(picked.floats()), picked.digits
    else:
        sizes, digits = abs(picked.astype(np.float64)), _digits_of_floats(picked)
    allowed = _allowances(indptr, sizes, digits, are_probabilities=total == 1)
    is_wrong = ~(unexplained < allowed * (1 + 1e-6))
    return int(rows[is_wrong.argmax()]) if is_wrong.any() else None


def _allowances(
    indptr: np.ndarray, sizes: np.ndarray, digits: np.ndarray, are_probabilities: bool
) -> np.ndarray:
    starts = indptr[:-1]
    shown = np.maximum.reduceat(digits, starts).clip(FEWEST_DIGITS, MOST_DIGITS)
    rounded = np.where((digits > 0) & (sizes < 1e300), sizes, 0)
    leading = _leading_powers(rounded)
    if are_probabilities:  # one that is printed as 1 was rounded up to it
        leading = np.minimum(leading, 0.1)
    printing = np.add.reduceat(leading, starts) * 5 / 10.0 ** shown.astype(np.float64)
    others = np.add.reduceat(rounded, starts) - np.maximum.reduceat(rounded, starts)
    return printing + np.where(shown == MOST_DIGITS, ARITHMETIC_ERROR * others, 0)


def _leading_powers(sizes: np.ndarray) -> np.ndarray:
    """The largest power of ten that is at most each size."""
    with np.errstate(divide="ignore", over="ignore"):
        return 10.0 ** np.floor(np.log10(sizes * _NUDGE))


def _digits_of_floats(values: np.ndarray) -> np.ndarray:
    """The length of the shortest decimal that each float stands for, within the rule's limits."""
    sizes = abs(values.astype(np.float64)).clip(1e-300, 1e300)
    mantissas = sizes / _leading_powers(sizes)
    error = float(np.finfo(values.dtype).eps) / 2 + 2.0**-51
    digits = np.full(len(values), MOST_DIGITS)
    longer = np.arange(len(values))
    for count in range(FEWEST_DIGITS, MOST_DIGITS):
        scaled = mantissas[longer] * 10.0 ** (count - 1)
        fits = abs(scaled - np.rint(scaled)) <= error * scaled
        digits[longer[fits]] = count
        longer = longer[~fits]
    return digits
