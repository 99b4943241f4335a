"""Pictures of chains, hitting times, runs, graphs and learning, each as a Matplotlib Figure."""

from markovkit.plots.agents import fixation, shares, vertex_values
from markovkit.plots.canvas import check_path, new_figure, plain, save
from markovkit.plots.diagram import state_diagram
from markovkit.plots.learning import paths, plane
from markovkit.plots.matrices import matrix
from markovkit.plots.runs import sample_path, space_time
from markovkit.plots.sweep import sweep
from markovkit.plots.times import distribution, tail

__all__ = [
    "check_path",
    "distribution",
    "fixation",
    "matrix",
    "new_figure",
    "paths",
    "plain",
    "plane",
    "sample_path",
    "save",
    "shares",
    "space_time",
    "state_diagram",
    "sweep",
    "tail",
    "vertex_values",
]
