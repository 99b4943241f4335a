"""One benchmark job: our call and each peer's, timed side by side on the same input."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Call = Callable[[], Any]


def close(ours: Any, theirs: Any) -> bool:
    """Agreement to six digits, for numbers, Bounds, or equally long sequences of them."""
    mine, other = np.array(ours, dtype=float), np.array(theirs, dtype=float)
    return mine.shape == other.shape and bool(np.allclose(mine, other, rtol=1e-6, atol=0))


@dataclass(frozen=True)
class Job:
    """Each call does the whole job and returns its answer.

    A call imports its peer itself, so a peer that is missing is only reported as missing.
    """

    name: str
    ours: Call
    peers: dict[str, Call]
    target: float = 2
    agree: Callable[[Any, Any], bool] = close
    prepare: Call | None = None  # untimed: build inputs, compile kernels


def best_time(call: Call, budget: float = 3.0) -> tuple[float, Any]:
    """The fastest of up to a hundred calls within the budget in seconds, and the answer."""
    times: list[float] = []
    while len(times) < 100 and sum(times) < budget:
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return min(times), answer
