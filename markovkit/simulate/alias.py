"""Drawing from a row of weights in constant time, by Walker's alias method.

A row with d entries becomes d equally likely cells, each split between two of its columns. One
64-bit draw picks the cell and the side. Cells hold the row's columns only, so no rounding can lead
anywhere else.
"""

import numpy as np
from numpy import uint64

from markovkit.inlining import helper
from markovkit.kernels import kernel
from markovkit.machine import in_parallel, require_memory

AliasTable = tuple[np.ndarray, np.ndarray, uint64]
"""Each row's first cell, the cells, and the number of cells in every row, or 0 if that varies."""


def alias_table(indptr: np.ndarray, indices: np.ndarray, values: np.ndarray) -> AliasTable:
    """The table of compressed rows, none of them empty, with columns below 2**32."""
    # Rows of nearly one length get the same number of cells, which saves a look-up each step.
    rows, longest = len(indptr) - 1, int(np.diff(indptr).max())
    width = longest if longest * rows <= 1.5 * len(indices) else 0
    starts = np.arange(rows + 1) * width if width else indptr
    count = int(starts[-1])
    require_memory(16 * count, f"simulating {count:,} transitions", "Use a smaller chain.")
    cells = np.empty((count, 2), uint64)
    job = indptr, indices, values, starts, cells, longest
    cuts = np.unique(np.searchsorted(starts, [*range(0, count, 2**18), count])).tolist()
    in_parallel(lambda span: _fill_cells(*job, *span), zip(cuts, cuts[1:]))
    return starts.view(uint64), cells, uint64(width)


@kernel
def _fill_cells(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    longest: int,
    first: int,
    last: int,
) -> None:
    """Vose's construction. A cell is (threshold out of 2**64, own column | other << 32)."""
    shares, stack = np.empty(longest), np.empty(longest, np.int64)
    for row in range(first, last):
        entry, degree = indptr[row], indptr[row + 1] - indptr[row]
        start, width = starts[row], starts[row + 1] - starts[row]
        total, largest = 0.0, 0.0
        for k in range(degree):
            largest = max(largest, values[entry + k])
        for k in range(width):
            shares[k] = values[entry + k] / largest if k < degree else 0.0
            total += shares[k]
        small, large, scale = 0, width, width / total  # two stacks, from the two ends
        for k in range(width):
            shares[k] *= scale
            stack[small], stack[large - 1] = k, k
            small, large = small + (shares[k] < 1), large - (shares[k] >= 1)
            cells[start + k, 0] = 0
            cells[start + k, 1] = uint64(indices[entry + min(k, degree - 1)]) * uint64(2**32 + 1)
        while small > 0 and large < width:
            light, heavy = stack[small - 1], stack[large]
            own, other = uint64(np.uint32(cells[start + light, 1])), uint64(indices[entry + heavy])
            cells[start + light, 0] = uint64(np.int64(shares[light] * 2.0**63)) << uint64(1)
            cells[start + light, 1] = own | other << uint64(32)
            shares[heavy] = (shares[heavy] + shares[light]) - 1
            stack[small - 1], is_light = heavy, shares[heavy] < 1
            small, large = small - 1 + is_light, large + is_light


@helper
def scaled_draw(bits: uint64, count: uint64) -> tuple[uint64, uint64]:
    """A uniform number below `count` < 2**32 and a uniform word: the two halves of bits × count."""
    half = uint64(32)
    return (
        (bits >> half) * count + (uint64(np.uint32(bits)) * count >> half)
    ) >> half, bits * count


@helper
def draw_column(table: AliasTable, row: uint64, bits: uint64) -> uint64:
    starts, cells, width = table
    start = row * width
    if width == 0:
        start, width = starts[row], starts[row + uint64(1)] - starts[row]
    place, rest = scaled_draw(bits, width)
    shift = uint64(32) * uint64(rest >= cells[start + place, 0])
    return uint64(np.uint32(cells[start + place, 1] >> shift))
