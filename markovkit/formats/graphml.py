"""GraphML, read for its vertices, edges and weights alone.

networkx's reader is not used, because it changes some graphs without a word: it skips nested
graphs, adds undeclared vertices, merges parallel edges with one id, and misses some defaults.
"""

from xml.etree import ElementTree

import numpy as np

from markovkit.files import read_bytes
from markovkit.formats.links import Links, parsing, weight_in


def read_graphml(path: str, weight: str | None) -> Links:
    with parsing(path, "GraphML"):
        return _links(ElementTree.fromstring(read_bytes(path).lstrip()), weight)


def _links(root: ElementTree.Element, weight: str | None) -> Links:
    space = root.tag[: root.tag.find("}") + 1]  # some programs omit the namespace
    graphs = list(root.iter(space + "graph"))
    if len(graphs) != 1:
        raise ValueError(f"it holds {len(graphs)} graphs, nested or side by side, and not one")
    graph = graphs[0]
    if graph.find(space + "hyperedge") is not None:
        raise ValueError("it has a hyperedge, and a step needs two vertices")

    position: dict[str | None, int] = {}
    for node in graph.findall(space + "node"):
        if (label := node.get("id")) is None or label in position:
            raise ValueError(f"each node needs an id of its own, and one has {label!r}")
        position[label] = len(position)

    names, defaults = {}, {}
    for key in root.findall(space + "key"):
        name = names[key.get("id")] = key.get("attr.name", key.get("id", ""))
        if key.get("for", "all") in ("edge", "all") and (text := key.findtext(space + "default")):
            defaults[name] = text
    ends, weights = [], []
    for edge in (edges := graph.findall(space + "edge")):
        for label in edge.get("source"), edge.get("target"):
            if label not in position:
                raise ValueError(f"an edge ends at {label!r}, which is not the id of a node")
            ends.append(position[label])
        given = {names.get(data.get("key"), data.get("key", "")): data.text or "" for data in edge}
        weights.append(weight_in(defaults | given, None, weight))

    usual = "true" if graph.get("edgedefault") == "directed" else "false"
    is_arc = np.array([edge.get("directed", usual) in ("true", "1") for edge in edges], bool)
    links = Links(list(position), np.array(ends, np.int64).reshape(-1, 2), weights)
    return links.with_directions(is_arc)
