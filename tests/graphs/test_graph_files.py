import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from markovkit import InputError
from markovkit.formats.table_arrays import read_cells
from markovkit.formats.tables import split_rows
from markovkit.graphs.graph import as_graph

PAW = [[0, 1], [0, 2], [1, 2], [2, 3]]
GML = (
    "graph [ node [ id 1 ] node [ id 2 ] node [ id 3 ] "
    "edge [ source 1 target 2 weight {} ] edge [ source 2 target 3 weight {} ] ]\n"
)
DEFAULT_WEIGHT = '<key id="w" attr.name="weight" attr.type="int"><default>2</default></key>'
WEIGHED = '<edge source="a" target="c"><data key="w">{}</data></edge>'


def graphml(more, keys=""):
    nodes = '<node id="c"/><node id="a"/><node id="b"/>'
    edges = '<edge id="e" source="a" target="b"/><edge source="b" target="c"/>'
    return f'<graphml version="1">{keys}<graph>{nodes}{edges}{more}</graph></graphml>'


def read(tmp_path, text, name="graph.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return as_graph(str(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("g.edgelist", nx.write_edgelist),
        ("g.graphml", nx.write_graphml),
        ("g.GML", nx.write_gml),
        ("g.g6", nx.write_graph6),
        ("g.s6", nx.write_sparse6),
    ],
)
def test_what_networkx_writes(tmp_path, name, write):
    graph = nx.Graph(PAW)
    nx.set_edge_attributes(graph, "dark, red", "colour")
    write(graph, tmp_path / name)
    assert as_graph(tmp_path / name).edges.tolist() == PAW
    if not name.endswith("6"):
        graph.edges[0, 1]["weight"] = 3
        write(graph, tmp_path / name)
        with pytest.raises(InputError, match="unequal weights"):
            as_graph(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        "7 5\n5 9\n9 7\n9 1",
        "7.00e+00,,5\n5,,9\n9,,7\n9,,1",
        "% note\n# note\n7\t5\n5\t9 # note\n\n9\t7\n9\t1\n",
        "\ufeffSource;Target\r\n7;5\r\n5;9\r\n;\r\n9;7\r\n9;1\r\n",
        "Friends in 2020,\n,\nwho,whom\n7,5\n5.0,9\n9,7\n9,1\n",
        ",source,target,weight\n0,a,b,2\n1,b,c,2\n2,c,a,2.0\n3,c,d,2\n",
        'Survey\nNode 1,Node 2\n"Lee, A",Bo\nBo,Cy\nCy,"Lee, A"\nCy,Di\n',
        "Id,Target,Source,Type\n1,b,a,Undirected\n2,c,b,\n3,a,c,\n4,d,c,\n",
        "node1 node2\nnode2 node3\nnode3 node1\nnode3 node4\n",
        "7 5#note\n5 9 #note\n9 7\n9 1\n",
        "a b {'Weight': 2} #note\nb c {'value': 9, 'weight': 2}\nc a {'value': 2}\nc d 2\n",
        "a b\nb a\nb c\nc b\nc a\na c\nc d\nd c\n",
    ],
)
def test_edge_lists_as_people_save_them(tmp_path, text):
    graph = read(tmp_path, text)
    assert (graph.order, graph.edges.tolist()) == (4, PAW)


@pytest.mark.parametrize("text", ["1 2\n3 4", "u v\nw x", "v1 v2\nv3 v4", "from,to\nAl,Bo\nCy,Di"])
def test_a_separate_first_edge_is_not_a_header(tmp_path, text):
    assert read(tmp_path, text).edges.tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize("delimiter", [" ", ","])
def test_lattices_from_networkx(tmp_path, delimiter):
    nx.write_edgelist(grid := nx.grid_2d_graph(2, 3), tmp_path / "g.txt", delimiter=delimiter)
    assert nx.is_isomorphic(as_graph(tmp_path / "g.txt").to_networkx(), grid)


def test_named_edges_above_numbered_ones_are_not_a_title(tmp_path):
    assert read(tmp_path, "hub 1\nleaf hub\n1 2\n").labels == ["hub", "1", "leaf", "2"]


def test_graphml_keeps_its_order_its_isolated_vertices_and_its_default_weight(tmp_path):
    graph = read(tmp_path, graphml(WEIGHED.format(2) + '<node id="0"/>', DEFAULT_WEIGHT), "g.xml")
    assert (graph.labels, graph.edge_count) == (["c", "a", "b", "0"], 3)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("suffix", ["graphml", "gml"])
def test_files_agree_with_the_readers_of_networkx(tmp_path, kind, suffix):
    graph = kind(nx.relabel_nodes(nx.gnm_random_graph(12, 9, 1), lambda v: f"<é {v * 5 % 12}>"))
    if graph.is_multigraph():
        graph.add_edges_from(list(graph.edges()))
    getattr(nx, f"write_{suffix}")(graph, path := tmp_path / f"g.{suffix}")
    ours, theirs = as_graph(path), nx.Graph(getattr(nx, f"read_{suffix}")(path))
    assert ours.labels == list(theirs)
    assert set(map(frozenset, ours.to_networkx().edges)) == set(map(frozenset, theirs.edges))


def test_the_advice_on_dropping_weights_works_under_any_name():
    graph = nx.Graph([(0, 1, {"value": 1, "Weight": 5}), (1, 2, {"value": 2, "Weight": 6})])
    nx.set_edge_attributes(graph, 1, "weight")
    assert as_graph(graph).edge_count == 2


@pytest.mark.parametrize(("separator", "quote"), [("  ", ""), ("\t", ""), (", ", '"'), (";", "")])
def test_a_long_edge_list(tmp_path, separator, quote):
    edges = [(f"v{u}", f"v{v}") for u, v in nx.gnm_random_graph(9000, 20_000, 1).edges]
    rows = [separator.join(quote + end + quote for end in row) for row in [("from", "to"), *edges]]
    graph, expected = read(tmp_path, "\n".join(["# note", "", *rows])), nx.Graph(edges)
    assert graph.labels == list(expected)
    assert nx.utils.edges_equal(graph.to_networkx().edges, expected.edges)
    with pytest.raises(InputError, match="line 20002:"):
        read(tmp_path, "\n".join([*rows, "v1"]))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(" \t,;|"), st.text('ab1 \t,;|"#\n', max_size=30))
def test_splitting_in_bulk_agrees_with_splitting_by_rows(separator, ending):
    text = f"{'1' * 60}{separator}2\n" * 150 + ending
    try:
        rows = split_rows(text)
    except InputError:
        with pytest.raises(InputError):
            read_cells(text, "the file")
        return
    cells = read_cells(text, "the file")
    used = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})
    assert cells.lines.tolist() == [row.line for row in rows]
    for place, column in enumerate(used):
        expected = ["".join(row.cells[column : column + 1]) for row in rows]
        assert cells.texts(cells.column(place)) == expected


def test_gml_labels_are_optional(tmp_path):
    text = "graph [ node [ id 4 ] node [ id 2 ] node [ id 9 ] edge [ source 4 target 2 ] ]"
    assert read(tmp_path, text, "g.gml").labels == [4, 2, 9]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.txt", "", "no edges"),
        ("g.csv", "source,target\n", "no edges"),
        ("g.txt", "1 2\n3\n", "line 2"),
        ("g.txt", "0 1 1 0\n1 0 1 1\n", "line 1"),
        ("g.txt", "1 2\n2 NaN\n", "missing value"),
        ("g.txt", "Al Bo\nAl Cy\nbo Cy\n", "both 'Bo' and 'bo'"),
        ("g.txt", "1 2 5\n2 3\n", "weight"),
        ("g.txt", "1 2\n2 1\n2 3\n", "both ways"),
        ("g.csv", "who,whom\nAl,Bo\nBo,Cy\n", "header or an edge"),
        ("g.csv", "from,to,calls\nAl,Bo,3\nBo,Cy,4\n", "unequal weights"),
        ("g.csv", "Source,Target,Type\nAl,Bo,Directed\n", "directed"),
        ("g.txt", "4 5\n1 2\n2 3\n3 4\n4 1\n1 3\n", "numbers of vertices and edges"),
        ("g.txt", "a b {'value': 1}\nb c {'value': 8}\n", "unequal weights"),
        ("g.txt", "0 1\n1 01\n", "both '1' and '01'"),
        ("g.csv", '1,2\n2,3\n3,"1,000"\n', "both '1' and '1,000'"),
        ("g.gml", GML.format("1e-05", "1e-06"), "unequal weights"),
        ("g.gml", GML.format("1", '"[]"'), "must be a number"),
        ("g.gml", GML.format(1, 1) * 2, "more than one graph"),
        ("g.xml", graphml('<node id="d"><graph><node id="e"/></graph></node>'), "nested"),
        ("g.xml", graphml('<edge source="a" target="C"/>'), "ends at 'C'"),
        ("g.xml", graphml('<edge source="a"/>'), "ends at None"),
        ("g.xml", graphml('<node id="a"/>'), "id of its own"),
        ("g.xml", graphml('<edge id="e" source="a" target="b"/>'), "parallel"),
        ("g.xml", graphml('<edge source="a" target="c" directed="true"/>'), "mixes"),
        ("g.xml", graphml("<hyperedge/>"), "hyperedge"),
        ("g.xml", graphml(WEIGHED.format(1), DEFAULT_WEIGHT), "unequal weights"),
        ("g.s6", ":AF", "loop"),
        ("g.csv", "1,2\n#REF!,3\n2,3\n", "spreadsheet error #REF!"),
        ("g.net", "*vertices 3\n*arcs\n1 2\n", "not .net"),
        ("g.graphml", "<graphml", "as GraphML"),
        ("g.graphml", "<graphml><graph/><graph/></graphml>", "2 graphs"),
        ("g.gml", "graph [ node 3 ]", "as GML"),
        ("g.g6", "Dhc\nC~\n", "2 graphs"),
        ("g.g6", "1,2", "as graph6"),
    ],
)
def test_bad_files(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, name)
