"""The guessers for M-matrix systems, and the plan that chooses among them. Knows no chains."""

from markovkit.solve.system import System

__all__ = ["System"]
