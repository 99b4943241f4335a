"""Playing a process on the graph itself. Only the model is shared with the exact solver.

`events.py` can play any rule, one change at a time. While changes are frequent it is faster to
play every step, as `arcs.py` and `vertices.py` do. A run passes between the two ways as it goes;
each has the law of the process, and the choice depends only on the run's past (Lemma 31).
"""

from markovkit.process.simulator.playing import default_runs, simulate
from markovkit.process.simulator.snapshots import Trajectory, trajectory

__all__ = ["Trajectory", "default_runs", "simulate", "trajectory"]
