"""From scanned numbers to exact weights: each row is scaled to whole numbers, and checked."""

import math
from typing import Any

import numpy as np

from markovkit.chains.float_rows import printing_error
from markovkit.formats.scanning import MAX_PLACES, Numbers
from markovkit.kernels import kernel
from markovkit.matrix.weights import Weights

_TENTHS = np.array([float(f"1e{-power}") for power in range(MAX_PLACES + 1)])
_TENS = np.array([10**power for power in range(20)], np.uint64)


def whole_weights(
    sources: np.ndarray, targets: np.ndarray, numbers: Numbers, size: int, normalize: bool
) -> Weights | tuple[int, float]:
    """The rows, if each is a distribution or `normalize` is set. `numbers` is overwritten.

    Otherwise the first row in doubt, with its sum if that is plainly wrong, and else with 1.
    """
    if not numbers.heads.all():
        kept = np.flatnonzero(numbers.heads)
        sources, targets, numbers = sources[kept], targets[kept], numbers.at(kept)
    if (sources[1:] < sources[:-1]).any():
        order = np.argsort(sources, kind="stable")
        sources, targets, numbers = sources[order], targets[order], numbers.at(order)
    heads, tails, bottoms, spills, places = numbers
    indptr = np.zeros(size + 1, np.int64)
    row, total = _clear_denominators(sources, heads, bottoms, spills, places, normalize, indptr)
    if row >= 0:
        return row, total
    values = heads
    if places.any() or spills.any() or heads.max() >= 2**53:
        # Cancelling is slow, and pays only if all weights become small: try a few rows first.
        few = indptr[: indptr.searchsorted(1000) + 1]
        if _cancelled(_integers(numbers.at(slice(few[-1]))), few).max() < 2**53:
            values = _cancelled(_integers(numbers), indptr)
        elif spills.any() or places.max() > 18:
            values = _integers(numbers)
        else:
            columns, parts = np.empty(2 * len(heads), np.int32), np.empty(2 * len(heads))
            used = _in_two_parts(indptr, targets, heads, places, columns, parts)
            return Weights(indptr, columns[:used], parts[:used])
    is_small = values.max() < 2**53
    return Weights(indptr, targets.copy(), values.astype(np.float64 if is_small else object))


def _integers(numbers: Numbers) -> np.ndarray:
    heads, tails, _, spills, places = numbers
    if not len(long := np.flatnonzero(places | spills)):
        return heads
    tens = np.array([10**power for power in range(MAX_PLACES + 1)], object)
    values, spilt = heads.astype(object), np.flatnonzero(spills)
    values[spilt] = values[spilt] * tens[spills[spilt]] + tails[spilt].astype(object)
    values[long] *= tens[places[long]]
    return values


@kernel
def _in_two_parts(
    indptr: Any, targets: Any, heads: Any, places: Any, columns: Any, parts: Any
) -> int:
    """Write each head × 10**places exactly, as one or two floats, and update `indptr`.

    With at most 18 places, head × 5**places has 64 + 42 bits, which two floats hold.
    """
    used = begin = 0
    for row in range(1, len(indptr)):
        for k in range(begin, indptr[row]):
            five = np.int64(_TENS[places[k]]) >> places[k]
            a, b = np.int64(heads[k] >> np.uint64(32)), np.int64(heads[k] & np.uint64(2**32 - 1))
            c, d = five >> 21, five & (2**21 - 1)
            # (a·2**32 + b)(c·2**21 + d) = high·2**53 + low
            low = ((a * d & (2**21 - 1)) << 32) + ((b * c & (2**32 - 1)) << 21) + b * d
            high = a * c + (a * d >> 21) + (b * c >> 32) + (low >> 53)
            for part in (high * 2.0**53, np.float64(low & (2**53 - 1))):
                columns[used], parts[used] = targets[k], part * (1 << places[k])
                used += int(part > 0)
        begin, indptr[row] = indptr[row], used
    return used


def _cancelled(values: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    return values // np.repeat(np.gcd.reduceat(values, indptr[:-1]), np.diff(indptr))


@kernel
def _clear_denominators(
    sources: Any, heads: Any, bottoms: Any, spills: Any, places: Any, normalize: bool, indptr: Any
) -> tuple[int, float]:
    """Scale each row to whole numbers, and fill `indptr`.

    Return the first row in doubt, or -1, with its sum if that is plainly wrong, and otherwise 1.
    Where a weight does not fit in `heads`, `places` is left with the power of ten that it lacks.
    """
    sizes = np.empty(len(heads))
    end = 0
    for row in range(len(indptr) - 1):
        begin, most, scale, total, has_ratios = end, 0, 1, 0.0, False
        while end < len(sources) and sources[end] == row:
            size = heads[end] * _TENTHS[places[end] - spills[end]]
            bottom = bottoms[end]
            if bottom:
                has_ratios, size = True, size / bottom
                if scale % bottom:
                    scale //= math.gcd(scale, bottom)
                    if float(scale) * bottom > 1e18:
                        return row, 1.0
                    scale *= bottom
            sizes[end - begin] = size
            most, total = max(most, places[end]), total + size
            end += 1
        indptr[row + 1] = end
        miss = 0.0 if normalize else abs(total - 1)
        allowed = printing_error(sizes[: end - begin], most) if miss > 1e-7 else 1.0
        if end == begin or miss > 1.01 * allowed + 5e-7:
            return row, total
        if has_ratios:  # the sum must be exactly 1
            if most > 18 or max(total, 1.0) * scale > 1e18 * _TENTHS[most]:
                return row, 1.0
            left = scale * np.int64(_TENS[most])
            for k in range(begin, end):
                share = np.uint64(scale // bottoms[k] if bottoms[k] else scale)
                heads[k] *= share * _TENS[most - places[k]]
                left, places[k] = left - np.int64(heads[k]), 0
            if left and not normalize:
                return row, 1.0
            continue
        if miss > min(0.5, allowed * (1 - 5e-7)):  # too near the limit to say in floats
            return row, 1.0
        for k in range(begin, end):
            places[k] = most - places[k]
            if places[k] < 20 and not spills[k] and heads[k] < 1.8e19 * _TENTHS[places[k]]:
                heads[k] *= _TENS[places[k]]
                places[k] = 0
    return -1, 1.0
