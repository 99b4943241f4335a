"""The one rule for how far a row's sum may miss 1, or a generator's row may miss 0.

Let s be the most significant digits that any decimal of the row shows, held between 6 and 15.
Each decimal or float may be off by half a unit in its s-th significant digit. A fraction may not
be off at all. A row with no fraction may have been computed in floats. So it may be off by a
further 2 + log₂(length) roundings, and by 10⁻¹² as long as that is within a millionth of its
smallest entry. Whichever entry the missing mass belongs to, its first six digits then stand.
"""

import numpy as np

from markovkit.chains.exact_array import ExactArray
from markovkit.kernels import kernel
from markovkit.numbers.floats import two_sum

FEWEST_DIGITS, MOST_DIGITS = 6, 15
ARITHMETIC_ERROR = 1e-12
_BLOCK = 6
_NUDGE = 1 + 1e-14  # so that a rounded 10**k is not taken for a number just below it


def first_wrong_row(indptr: np.ndarray, values: np.ndarray | ExactArray, total: int) -> int | None:
    """The first row that misses `total` by too much. No row is empty, and no entry zero."""
    floats = values.floats() if isinstance(values, ExactArray) else values
    misses = _unexplained(indptr, floats, total)
    is_doubtful = ~(misses <= 0)
    if isinstance(values, ExactArray):
        largest = np.maximum.reduceat(abs(floats), indptr[:-1])
        has_fraction = np.minimum.reduceat(values.digits, indptr[:-1]) == 0
        if (is_exact := has_fraction | (largest < 1e-280) | (largest > 1e280)).any():
            own, entries = _rows(indptr, is_exact)
            exact = values[entries].misses(own, total)
            is_doubtful[is_exact], misses[is_exact] = exact.signs != 0, abs(exact.floats())
    if not is_doubtful.any():
        return None
    own, entries = _rows(indptr, is_doubtful)
    allowed = _printing_errors(own[:-1], values[entries], total) * (1 + 1e-6)
    is_doubtful[is_doubtful] = ~(misses[is_doubtful] < allowed)
    return int(is_doubtful.argmax()) if is_doubtful.any() else None


def _rows(indptr: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `indptr` of the wanted rows alone, and a mask of their entries."""
    lengths = np.diff(indptr)
    return np.append(0, lengths[wanted].cumsum()), wanted.repeat(lengths)


def _unexplained(indptr: np.ndarray, values: np.ndarray, total: int) -> np.ndarray:
    """How far each row's sum is from `total`, less what float arithmetic explains."""
    roundoff = float(np.finfo(values.dtype).eps) / 2
    values, starts = values.astype(np.float64, copy=False), indptr[:-1]
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = 1.0 if total else np.add.reduceat(values.clip(min=0), starts)
        misses = _misses(indptr, values, total)
        misses -= 2 * roundoff * sizes
        if not misses.max() <= 0:
            misses -= np.log2(np.diff(indptr)) * roundoff * sizes
        if not misses.max() <= 0:
            smallest = np.minimum.reduceat(abs(values), starts)
            misses -= np.minimum(ARITHMETIC_ERROR * sizes, smallest / 10**FEWEST_DIGITS)
    return misses


@kernel
def _misses(indptr: np.ndarray, values: np.ndarray, total: int) -> np.ndarray:
    """The sums of short blocks are added without error, so a long row is as close as a short."""
    misses = np.empty(len(indptr) - 1)
    for i in range(len(misses)):
        miss, errors = -float(total), 0.0
        for start in range(indptr[i], indptr[i + 1], _BLOCK):
            block = 0.0
            for k in range(start, min(start + _BLOCK, indptr[i + 1])):
                block += values[np.uint64(k)]
            miss, error = two_sum(miss, block)
            errors += error
        misses[i] = abs(miss + errors)
    return misses


def _printing_errors(starts: np.ndarray, values: np.ndarray | ExactArray, total: int) -> np.ndarray:
    if isinstance(values, ExactArray):
        sizes, digits = abs(values.floats()), values.digits
    else:
        sizes, digits = abs(values.astype(np.float64)), _digits_of_floats(values)
    with np.errstate(divide="ignore"):
        sizes = np.where((digits > 0) & (sizes < 1e300), sizes, 0) * _NUDGE
        leading = 10.0 ** np.floor(np.log10(sizes))
    if total == 1:  # a probability that is printed as 1 was rounded up to it
        leading = np.minimum(leading, 0.1)
    shown = np.maximum.reduceat(digits, starts).clip(FEWEST_DIGITS, MOST_DIGITS)
    return np.add.reduceat(leading, starts) * 5 / 10.0 ** shown.astype(np.float64)


def _digits_of_floats(values: np.ndarray) -> np.ndarray:
    """The length of the shortest decimal that each float stands for, within the rule's limits."""
    sizes = abs(values.astype(np.float64)).clip(1e-300, 1e300)
    mantissas = sizes / 10.0 ** np.floor(np.log10(sizes))
    error = float(np.finfo(values.dtype).eps) / 2 + 2.0**-51
    digits = np.full(len(values), MOST_DIGITS)
    longer = np.arange(len(values))
    for count in range(FEWEST_DIGITS, MOST_DIGITS):
        scaled = mantissas[longer] * 10.0 ** (count - 1)
        fits = abs(scaled - np.rint(scaled)) <= error * scaled
        digits[longer[fits]] = count
        longer = longer[~fits]
    return digits
