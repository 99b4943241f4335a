"""From the entries as given to the rates of a continuous-time chain.

A matrix with a negative entry on its diagonal is a generator: each row sums to 0, as `row_sums`
allows, and the diagonal is dropped. In any other matrix every entry is a rate, and one on the
diagonal is a state's rate to itself. A state with no rate is absorbing.
"""

import numpy as np

from markovkit.chains.row_sums import first_wrong_row
from markovkit.chains.rows import (
    Entries,
    RowSumError,
    negative_entry,
    nonzero_numbers,
    scaled_rows,
)
from markovkit.chains.symbolic import SymbolicRates, has_symbols, to_symbolic_rates
from markovkit.errors import InputError
from markovkit.matrix.rates import Rates


def read_rates(entries: Entries) -> Rates | SymbolicRates:
    """Float64 values are overwritten."""
    if has_symbols(entries.values):
        return to_symbolic_rates(entries)
    entries, is_negative = nonzero_numbers(entries)
    if is_negative.any():
        is_diagonal = entries.sources() == entries.indices
        if (is_misplaced := is_negative & ~is_diagonal).any():
            raise InputError(negative_entry(entries, int(is_misplaced.argmax())))
        _require_zero_sums(entries)
        entries = entries.keep(~is_diagonal)
    weights, units = scaled_rows(entries.with_loops())
    units.signs[np.diff(entries.indptr) == 0] = 0
    return Rates(weights, units.vector())


def _require_zero_sums(entries: Entries) -> None:
    rows = np.flatnonzero(np.diff(entries.indptr))
    indptr = np.append(entries.indptr[rows], entries.indptr[-1])
    if (wrong := first_wrong_row(indptr, entries.values, 0)) is None:
        return
    row = int(rows[wrong])
    fact = f"{entries.place(row)} of the generator sums to {entries.sum_text(row)}, not 0"
    usual = "If the other entries are right, give them as rates with no diagonal"
    raise RowSumError(fact, entries.advice_to_transpose(0) or usual)
