import networkx as nx
import numpy as np
import pytest

from markovkit import InputError
from markovkit.formats.graph_files import read_graph
from markovkit.process.starts import parse_start


@pytest.mark.parametrize(
    "start",
    ["CDD", "+--", " c d d", [1, -1, -1], np.array([1, -1, -1]), {"z": -1, "y": "D", "x": 1}],
)
def test_spellings_of_one_start(start):
    parsed = parse_start(start, read_graph(nx.path_graph("xyz")))
    assert (parsed.kind, parsed.pluses, parsed.signs.tolist()) == ("state", 1, [1, -1, -1])
    assert str(parsed) == "CDD"


def test_starts_without_signs():
    graph = read_graph("complete:77777777777")
    starts = [parse_start(start, graph) for start in ("Minus", "worst", "random", "5", 0)]
    assert list(map(str, starts)) == ["minus", "worst", "random", "5", "minus"]


@pytest.mark.parametrize(
    "start", ["CD", "CDX", "", "010", 4, -1, 1.5, True, [1, 0, 1], {0: 1, 1: 1, 5: 1}, {1, -1}]
)
def test_bad_starts(start):
    with pytest.raises(InputError, match="start"):
        parse_start(start, read_graph("path:3"))
