"""`read_graph`: a Graph from a family's name, a file, or an object of another library.

A file's suffix picks GraphML, GML, GEXF or graph6. Matrix Market, Pajek and KONECT files say in
their opening what they are. Any other file is a table: an adjacency matrix or an edge list.
"""

import os
import re
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from markovkit.errors import InputError
from markovkit.files import PathLike, plain_suffix, read_text
from markovkit.formats import adjacency, konect, networkx_graphs, pajek
from markovkit.formats.adjacency_tables import read_adjacency_table
from markovkit.formats.edge_lists import read_edge_list, table_cells
from markovkit.formats.graphml import read_graphml
from markovkit.formats.links import Links, Reading, graph_of, links_of_graph
from markovkit.graphs import families
from markovkit.graphs.graph import Graph
from markovkit.libraries import is_from

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from scipy import sparse

GraphSource: TypeAlias = (
    "Graph | PathLike | nx.Graph | np.ndarray | sparse.sparray | sparse.spmatrix | pd.DataFrame"
)

GRAPH6_SUFFIXES = (".g6", ".graph6", ".s6", ".sparse6")
# Read as an edge list, some of these would lose their directions or isolated vertices unseen.
_OTHER_FORMATS = (".dot", ".gv", ".json", ".adjlist", ".dl", ".lgl", ".sif", ".tgf")
_ARCHIVES = (".xlsx", ".zip", ".bz2")
UNNAMED = ("the graph", "the matrix", "the table")
"""What messages call the sources that have no name."""
_OPENING_LENGTH = 2**16
_OPENINGS = {".mtx": "%%MatrixMarket", ".net": "*Vertices", ".paj": "*Vertices"}


def read_graph(
    source: GraphSource,
    *,
    weight: str | None = "weight",
    weighted: bool | None = None,
    directed: bool | None = None,
    drop_loops: bool = False,
) -> Graph:
    """The graph that `source` describes. It is refused if it could describe two.

    Args:
        source: a family such as "cycle:12"; a file; a networkx graph; or an adjacency matrix of
            NumPy, SciPy or pandas, whose entry (u, v) is the weight of the arc from u to v.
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
    if isinstance(source, str) and not names_a_file(source):
        if families.family_of(source) != "graph6":
            if directed:
                raise InputError(f"{source:.60} is undirected; for arcs, list them in a file")
            return families.build(source)
        code = source.partition(":")[2]
        return graph_of(f"graph6:{code}", networkx_graphs.read_graph6(code, source), reading)
    if isinstance(source, str | os.PathLike):
        return graph_of(os.fspath(source), _file_links(os.fspath(source), reading), reading)
    if isinstance(source, Graph):
        if source.is_family or not (reading.ignores_weights or directed is False or drop_loops):
            return source
        return graph_of(source.name, links_of_graph(source), reading)
    if is_from(source, "networkx", "Graph"):
        links = networkx_graphs.links_of_networkx(source, weight)
        return graph_of(str(getattr(source, "name", "")) or "the graph", links, reading)
    if is_from(source, "pandas", "DataFrame"):
        return graph_of("the table", _frame_links(source, reading), reading)
    if isinstance(source, np.ndarray) or hasattr(source, "tocoo"):
        return graph_of("the matrix", adjacency.links_of_matrix(source, "the matrix"), reading)
    raise InputError(
        "a graph is a family such as cycle:12, a file, a networkx graph, or an adjacency matrix "
        f"of NumPy, SciPy or pandas, not {type(source).__name__}"
    )


def names_a_file(text: str) -> bool:
    return os.path.isfile(text) or (":" not in text and ("." in text or os.sep in text))


def graph6_codes(path: PathLike) -> list[str]:
    """The graphs of a graph6 or sparse6 file, still encoded."""
    if not (codes := re.sub(">>(graph|sparse)6<<", "", read_text(path)).split()):
        raise InputError(f"{path} holds no graph")
    return codes


def _file_links(path: str, reading: Reading) -> Links:
    suffix = plain_suffix(path)
    if suffix in GRAPH6_SUFFIXES:
        if len(codes := graph6_codes(path)) > 1:
            raise InputError(
                f"{path} holds {len(codes):,} graphs; `markovkit sweep` takes them all"
            )
        return networkx_graphs.read_graph6(codes[0], path)
    if suffix in (".graphml", ".xml"):
        return read_graphml(path, reading.weight)
    if suffix == ".gml":
        return networkx_graphs.read_gml(path, reading.weight)
    if suffix == ".gexf":
        return networkx_graphs.read_gexf(path, reading.weight)
    if suffix in _OTHER_FORMATS + _ARCHIVES:
        raise InputError(
            f"cannot read {path}: a graph file is a text table, GraphML, GML, GEXF, Pajek, Matrix "
            f"Market or graph6, not {suffix}. Convert it, or load it with networkx"
        )
    text = read_text(path)
    if adjacency.BANNER.match(text):
        return adjacency.read_matrix_market(text, path)
    if pajek.OPENING.search(text, 0, _OPENING_LENGTH):
        return pajek.read_pajek(text, path)
    if suffix in _OPENINGS:
        raise InputError(
            f"{path} lacks the line {_OPENINGS[suffix]} that opens a {suffix} file. If it is a "
            "plain edge list, give it the suffix .txt"
        )
    if opening := konect.OPENING.search(text, 0, _OPENING_LENGTH):
        return konect.read_konect(opening, text, path)
    return _table_links(text, path, reading)


def _table_links(text: str, name: str, reading: Reading) -> Links:
    cells = table_cells(text, name, reading.weight)
    return read_adjacency_table(cells, name) or read_edge_list(cells, text, name, reading)


def _frame_links(frame: "pd.DataFrame", reading: Reading) -> Links:
    """With one set of labels on both sides it is a matrix. Any other is read as its file is."""
    labels = frame.index.tolist()
    if len(set(labels)) == len(labels) == frame.shape[1] and set(labels) == set(frame.columns):
        matrix = frame.reindex(columns=frame.index).to_numpy()
        return adjacency.links_of_matrix(matrix, "the table", labels)
    is_counted = labels == list(range(len(labels))) and frame.index.name is None
    has_header = frame.columns.tolist() != list(range(frame.shape[1]))
    text = frame.to_csv(index=not is_counted, header=has_header, lineterminator="\n")
    return _table_links(text, "the table", reading)
