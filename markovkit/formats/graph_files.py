"""Graphs from files. The suffix picks GraphML, GML or graph6; anything else is an edge list."""

import os
import re
from pathlib import Path
from typing import Any

from markovkit.errors import InputError
from markovkit.files import PathLike, read_text
from markovkit.formats.edge_lists import from_edge_list
from markovkit.formats.graphml import read_graphml
from markovkit.graphs.graph import WEIGHT_NAMES, Graph, from_links, from_networkx

GRAPH6_SUFFIXES = (".g6", ".graph6", ".s6", ".sparse6")
# Read as an edge list, some of these would lose their directions or isolated vertices unseen.
_OTHER_FORMATS = (".net", ".gexf", ".dot", ".gv", ".json", ".adjlist", ".mtx", ".xlsx", ".gz")
_WEIGHT_WITHOUT_POINT = re.compile(
    rf"(\b(?:{'|'.join(WEIGHT_NAMES)})\s+[+-]?[0-9]+)(?=e[+-]?[0-9])", re.IGNORECASE
)


def names_a_file(text: str) -> bool:
    return os.path.isfile(text) or (":" not in text and ("." in text or os.sep in text))


def read_graph(path: PathLike) -> Graph:
    name, suffix = os.fspath(path), Path(path).suffix.lower()
    if suffix in GRAPH6_SUFFIXES:
        codes = graph6_codes(path)
        if len(codes) > 1:
            raise InputError(
                f"{name} holds {len(codes):,} graphs; `markovkit sweep` takes them all"
            )
        return from_graph6(codes[0], name)
    if suffix in (".graphml", ".xml"):
        return from_links(name, *_parsed(read_graphml, path, name, "GraphML"))
    if suffix == ".gml":
        return from_networkx(_parsed(_parse_gml, read_text(path), name, "GML"), name)
    if suffix in _OTHER_FORMATS:
        raise InputError(
            f"cannot read {name}: a graph file is GraphML, GML, graph6 or a plain edge list, not "
            f"{suffix}. Convert it, or load it with networkx and pass the graph to Process"
        )
    return from_edge_list(read_text(path), name)


def graph6_codes(path: PathLike) -> list[str]:
    """The graphs of a graph6 or sparse6 file, still encoded."""
    if not (codes := re.sub(">>(graph|sparse)6<<", "", read_text(path)).split()):
        raise InputError(f"{path} holds no graph")
    return codes


def from_graph6(code: str, name: str | None = None) -> Graph:
    name = name or f"graph6:{code}"
    return from_networkx(_parsed(_parse_graph6, code, name, "graph6"), name)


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
