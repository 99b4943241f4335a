"""Graphs from files. The suffix picks GraphML, GML or graph6; anything else is an edge list."""

import os
import re
from pathlib import Path
from typing import Any

from markovkit.errors import InputError
from markovkit.files import PathLike, read_text
from markovkit.formats.edge_lists import read_edge_list
from markovkit.formats.graphml import read_graphml
from markovkit.formats.links import (
    WEIGHT_NAMES,
    Links,
    Reading,
    graph_of,
    links_of_graph,
    links_of_networkx,
)
from markovkit.graphs import families
from markovkit.graphs.graph import Graph

GRAPH6_SUFFIXES = (".g6", ".graph6", ".s6", ".sparse6")
# Read as an edge list, some of these would lose their directions or isolated vertices unseen.
_OTHER_FORMATS = (".net", ".gexf", ".dot", ".gv", ".json", ".adjlist", ".mtx", ".xlsx", ".gz")
_WEIGHT_WITHOUT_POINT = re.compile(
    rf"(\b(?:{'|'.join(WEIGHT_NAMES)})\s+[+-]?[0-9]+)(?=e[+-]?[0-9])", re.IGNORECASE
)


def names_a_file(text: str) -> bool:
    return os.path.isfile(text) or (":" not in text and ("." in text or os.sep in text))


def read_graph(
    source: object,
    *,
    weight: str | None = "weight",
    weighted: bool | None = None,
    directed: bool | None = None,
    drop_loops: bool = False,
) -> Graph:
    """A Graph from a family such as "cycle:12", a file, a networkx graph or a Graph.

    Args:
        weight: the attribute or column that holds the weights. None ignores it.
        weighted: True takes a list's further column as weights, and adds up its repeats.
            False gives every joined pair the weight 1.
        directed: True reads each row of a list as an arc. False makes each arc an edge.
        drop_loops: leave out the arcs from a vertex to itself.

    >>> import networkx as nx
    >>> read_graph(nx.karate_club_graph()).description
    '34 vertices, 78 edges, weighted'
    """
    reading = Reading(weight, weighted, directed, drop_loops)
    if isinstance(source, Graph):
        if source.is_family or reading == Reading():
            return source
        return graph_of(source.name, links_of_graph(source), reading)
    if isinstance(source, str) and not names_a_file(source):
        if families.family_of(source) != "graph6":
            return families.build(source)
        code = source.partition(":")[2]
        return graph_of(f"graph6:{code}", _graph6_links(code, source), reading)
    if isinstance(source, str | os.PathLike):
        return graph_of(os.fspath(source), _file_links(os.fspath(source), reading), reading)
    if hasattr(source, "is_multigraph"):
        name = str(getattr(source, "name", "")) or "the graph"
        return graph_of(name, links_of_networkx(source, weight), reading)
    raise InputError(
        f"a graph is a family such as cycle:12, a file or a networkx graph, "
        f"not {type(source).__name__}"
    )


def _file_links(name: str, reading: Reading) -> Links:
    suffix = Path(name).suffix.lower()
    if suffix in GRAPH6_SUFFIXES:
        codes = graph6_codes(name)
        if len(codes) > 1:
            raise InputError(
                f"{name} holds {len(codes):,} graphs; `markovkit sweep` takes them all"
            )
        return _graph6_links(codes[0], name)
    if suffix in (".graphml", ".xml"):
        return _parsed(lambda path: read_graphml(path, reading.weight), name, name, "GraphML")
    if suffix == ".gml":
        return links_of_networkx(_parsed(_parse_gml, read_text(name), name, "GML"), reading.weight)
    if suffix in _OTHER_FORMATS:
        raise InputError(
            f"cannot read {name}: a graph file is GraphML, GML, graph6 or a plain edge list, not "
            f"{suffix}. Convert it, or load it with networkx and pass the graph to Process"
        )
    return read_edge_list(read_text(name), name, reading)


def graph6_codes(path: PathLike) -> list[str]:
    """The graphs of a graph6 or sparse6 file, still encoded."""
    if not (codes := re.sub(">>(graph|sparse)6<<", "", read_text(path)).split()):
        raise InputError(f"{path} holds no graph")
    return codes


def _graph6_links(code: str, name: str) -> Links:
    return links_of_networkx(_parsed(_parse_graph6, code, name, "graph6"), None)


def to_graph6(graph: Graph) -> str:
    import networkx as nx

    return nx.to_graph6_bytes(graph.to_networkx(), header=False).decode().strip()


def _parsed(parse: Any, source: Any, name: str, kind: str) -> Any:
    try:
        return parse(source)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
    except Exception as error:  # the parsers raise many kinds on malformed input
        raise InputError(f"cannot read {name:.80} as {kind}: {str(error):.200}") from error


def _parse_gml(text: str) -> Any:
    import networkx as nx

    # networkx would read 1e-05 as the number 1, followed by an attribute e.
    graph = nx.parse_gml(_WEIGHT_WITHOUT_POINT.sub(r"\1.0", text), label=None)
    graph.graph.clear()  # no attribute of a GML graph bears on its edges
    labels = nx.get_node_attributes(graph, "label")
    return nx.relabel_nodes(graph, labels) if len(set(labels.values())) == len(graph) else graph


def _parse_graph6(code: str) -> Any:
    import networkx as nx

    if not re.fullmatch(":?[?-~]+", code):
        raise ValueError("only the characters from ? to ~ may appear")
    if code.startswith(":~~"):  # a few characters could ask for billions of vertices
        raise ValueError("sparse6 is read up to 258,047 vertices")
    return (nx.from_sparse6_bytes if code[0] == ":" else nx.from_graph6_bytes)(code.encode())
