"""The guessers for M-matrix systems, and the plan that chooses among them. Knows no chains."""

from markovkit.solve.exact import require_exact_size
from markovkit.solve.stationary import stationary_visits
from markovkit.solve.system import MIN_RTOL, System

__all__ = ["MIN_RTOL", "System", "require_exact_size", "stationary_visits"]
