"""Finite Markov chains: structure, hitting, distributions, the long run and lumping."""

from markovkit.chains.chain import Chain
from markovkit.chains.rewards import Reward

__all__ = ["Chain", "Reward"]
