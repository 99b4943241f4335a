"""How a file says that its states are orbits, and how large they are."""

from collections.abc import Sequence

from markovkit.chains import Chain
from markovkit.chains.exported_orbits import ExportedOrbits

MAX_SIZE = 10**300  # past this, the sizes would take far more room than the matrix


def written_sizes(chain: Chain) -> list[int]:
    """The size of each orbit; empty if they are unknown or too long, or there are no orbits."""
    sizes = []
    for size in () if chain.orbit_sizes is None else chain.orbit_sizes:
        if size > MAX_SIZE:
            return []
        sizes.append(int(size))
    return sizes


def mark_orbits(chain: Chain, sizes: Sequence[int] = ()) -> None:
    """Make the states of a chain that was just read stand for orbits."""
    states = ExportedOrbits(chain.states)
    states.orbit_sizes = sizes
    chain.names.states = states


def is_old_lumped_export(chain: Chain) -> bool:
    """Version 1 did not mark orbits, but its lumped processes have labels and names like these."""
    states, length = chain.states, len(str(chain.states[0]))
    if chain.orbit_sizes is not None or "absorbed" not in chain.names.labels:
        return False
    return (states[0], states[-1]) == ("C" * length, "D" * length) and len(states) < 2**length
