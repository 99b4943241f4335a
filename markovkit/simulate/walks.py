"""Simulating any chain, in constant time for each step, by Walker's alias method.

A row with d entries becomes d equally likely cells, each split between two successors. One 64-bit
draw picks the cell and the side. Cells hold successors only, so no rounding can lead anywhere else.
Run i depends on the seed and on i alone, so the number of threads changes nothing.
"""

from collections.abc import Iterator

import numpy as np
from numpy import uint64

from markovkit import progress
from markovkit.kernels import inlined, kernel
from markovkit.machine import in_parallel, require_memory
from markovkit.matrix.structure import Structure
from markovkit.matrix.weights import Weights
from markovkit.simulate.sample import CUT_OFF, STUCK, Sample, check_count, check_runs
from markovkit.simulate.scheduler import GiveUp, play_runs
from markovkit.simulate.streams import choose_seed, draw_bits, open_stream

DEFAULT_MAX_STEPS = 10**8

_SLICE = 2**20  # steps between returns to Python
_LANES = 8  # runs that one thread interleaves, so that their waits for memory overlap
_STOCK = 32  # 16-bit numbers in a cache line
_PLAYING, _ARRIVED, _STUCK = range(3)

Table = tuple[np.ndarray, np.ndarray, uint64]  # each row's first cell, the cells, a common width


class Sampler:
    """The alias tables of a chain. `law` arguments are single rows of weights."""

    def __init__(self, weights: Weights) -> None:
        rounded = weights.rounded
        degrees = np.diff(rounded.indptr)
        # Rows of nearly one length get the same number of cells, which saves a look-up each step.
        longest = int(degrees.max())
        width = longest if longest * weights.size <= 1.5 * len(rounded.indices) else 0
        starts = np.arange(weights.size + 1) * width if width else rounded.indptr
        count = int(starts[-1])
        require_memory(16 * count, f"simulating {count:,} transitions", "Use a smaller chain.")
        self.weights, cells = weights, np.empty((count, 2), uint64)
        job = rounded.indptr, rounded.indices, rounded.floats, starts, cells, longest
        cuts = np.unique(np.searchsorted(starts, [*range(0, count, 2**18), count])).tolist()
        in_parallel(lambda rows: _fill_cells(*job, *rows), zip(cuts, cuts[1:]))
        self._table = starts.view(uint64), cells, uint64(width)

    def path(self, law: Weights, steps: int, seed: int | None = None) -> np.ndarray:
        """The steps + 1 states of one run."""
        steps, seed = check_count(steps, "the number of steps", least=0), choose_seed(seed)
        require_memory(16 * steps, f"a path of {steps:,} steps", "Ask for fewer steps.")
        path, lane = np.empty(steps + 1, np.int64), np.empty(5, uint64)
        _begin(Sampler(law)._table, seed, 0, lane)
        path[0], size = lane[4], self.weights.size
        is_dense = size <= min(len(self.weights.indices) // _STOCK, 2**16)
        stocks = np.zeros((size if is_dense else 0, _STOCK), np.uint16)
        with progress.task("Simulating", steps) as report:
            for first in range(1, steps + 1, _SLICE):
                _walk(self._table, lane, stocks, path[first : first + _SLICE])
                report(_SLICE)
        return path

    def hitting_times(
        self,
        law: Weights,
        target: np.ndarray,
        runs: int,
        seed: int | None = None,
        max_steps: int | None = None,
    ) -> Sample:
        """With `max_steps`, every run is played up to that limit. Without it, the sample ends at
        the first run to hit the default limit: there is then no mean anyway.
        """
        runs, seed = check_runs(runs), choose_seed(seed)
        limit = DEFAULT_MAX_STEPS if max_steps is None else check_count(max_steps, "max_steps")
        can_finish = Structure(self.weights, target, law.indices).can_reach(target)
        status = np.where(target, _ARRIVED, np.where(can_finish, _PLAYING, _STUCK)).astype(np.uint8)
        times, start = np.zeros(runs, np.int64), Sampler(law)._table
        job = self._table, start, status, seed, limit, times

        def play(share: range) -> Iterator[int]:
            lanes, clocks = np.empty((_LANES, 5), uint64), np.empty((_LANES, 2), np.int64)
            run, playing = share.start, 0
            while run < share.stop or playing:
                finished = run - playing
                run, playing, cut = _play(*job, lanes, clocks, playing, run, share.stop)
                if max_steps is None and cut < runs:  # earlier runs began no later, so are over
                    raise GiveUp(cut)
                yield run - playing - finished

        return Sample.from_runs(times, seed, limit, play_runs(play, runs, "Simulating"))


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
    """Vose's construction. A cell is (threshold out of 2**64, own successor | other << 32)."""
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


@inlined
def _step(table: Table, state: uint64, bits: uint64) -> uint64:
    """bits × width has the cell in its upper 64 bits, and the place within it in the lower."""
    starts, cells, width = table
    start, half = state * width, uint64(32)
    if width == 0:
        start, width = starts[state], starts[state + uint64(1)] - starts[state]
    cell = start + (((bits >> half) * width + (uint64(np.uint32(bits)) * width >> half)) >> half)
    return uint64(np.uint32(cells[cell, 1] >> (half * uint64(bits * width >= cells[cell, 0]))))


@kernel
def _begin(start: Table, seed: int, run: int, lane: np.ndarray) -> None:
    """A lane holds a run's random stream and then its state."""
    (lane[0], lane[1], lane[2], lane[3]), bits = draw_bits(open_stream(seed, run))
    lane[4] = _step(start, uint64(0), bits)


@kernel
def _walk(table: Table, lane: np.ndarray, stocks: np.ndarray, path: np.ndarray) -> None:
    """If there are `stocks`, each state's holds a count and then that many unused successors.

    Drawn in batches, they do not wait for each other to come from memory.
    """
    stream, state = (lane[0], lane[1], lane[2], lane[3]), lane[4]
    for time in range(len(path)):
        if len(stocks) == 0:
            stream, bits = draw_bits(stream)
            path[time] = state = _step(table, state, bits)
            continue
        if stocks[state, 0] == 0:
            stocks[state, 0] = _STOCK - 1
            for place in range(1, _STOCK):
                stream, bits = draw_bits(stream)
                stocks[state, place] = _step(table, state, bits)
        left = stocks[state, 0]
        stocks[state, 0] = left - 1
        path[time] = state = stocks[state, left]
    (lane[0], lane[1], lane[2], lane[3]), lane[4] = stream, state


@kernel
def _play(
    table: Table,
    start: Table,
    status: np.ndarray,
    seed: int,
    limit: int,
    times: np.ndarray,
    lanes: np.ndarray,
    clocks: np.ndarray,
    playing: int,
    run: int,
    last: int,
) -> tuple[int, int, int]:
    """Go on with the runs in the first `playing` lanes, whose `clocks` are (run, steps), and start
    those from `run` to `last`. Returns the new `run` and `playing`, and the first run cut off.
    """
    cut = len(times)
    for _ in range(_SLICE // _LANES):
        while playing < _LANES and run < last:
            _begin(start, seed, run, lanes[playing])
            clocks[playing, 0], clocks[playing, 1] = run, 0
            playing, run = playing + 1, run + 1
        if playing == 0:
            break
        for k in range(playing - 1, -1, -1):
            i = uint64(k)
            ending = status[lanes[i, 4]]
            if ending == _PLAYING and clocks[i, 1] < limit:
                stream, bits = draw_bits((lanes[i, 0], lanes[i, 1], lanes[i, 2], lanes[i, 3]))
                lanes[i, 0], lanes[i, 1], lanes[i, 2], lanes[i, 3] = stream
                lanes[i, 4] = _step(table, lanes[i, 4], bits)
                clocks[i, 1] += 1
                continue
            if ending == _PLAYING:
                times[clocks[i, 0]], cut = CUT_OFF, min(cut, clocks[i, 0])
            else:
                times[clocks[i, 0]] = clocks[i, 1] if ending == _ARRIVED else STUCK
            playing -= 1
            for word in range(5):
                lanes[i, word] = lanes[playing, word]
            clocks[i, 0], clocks[i, 1] = clocks[playing, 0], clocks[playing, 1]
    return run, playing, cut
