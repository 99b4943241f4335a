"""Process against brute force."""

import math
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import permutations

import networkx as nx
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from markovkit import Process, Rule
from markovkit.formats import read_chain, write_chain
from markovkit.process import laws, lumped, orbits

RULES = {
    "hcr": oracle.hcr,
    "noisy-hcr:1/10": oracle.noisy_hcr(Fraction(1, 10)),
    "rational-pavlov:2/3": oracle.rational_pavlov(Fraction(2, 3)),
}
PAIRS = ["CC", "CD", "DC", "DD"]


@cache
def small_graphs():
    graphs = [g for g in nx.graph_atlas_g()[2:209] if nx.is_connected(g)]
    return [(graph, oracle.orbits(graph)) for graph in graphs]


def assert_means(process, means, exact=True):
    found = process.absorption_times(exact=True) if exact else means
    bounds = process.absorption_times()
    for word, mean in means.items():
        assert (
            found[word] == mean and mean in (enclosure := bounds[word]) and enclosure.within(1e-9)
        )


def assert_lumps(process, rows):
    """Every state's row, summed over the blocks, is the row of its own block."""
    chain = process.chain()
    label = {word: chain.states[chain.index(word)] for word in rows}
    found = {state: chain.row(state) for state in chain.states}
    for word, row in rows.items():
        lumped = {}
        for after, chance in row.items():
            block = label[after]
            lumped[block] = lumped[block] + chance if block in lumped else chance
        assert found[label[word]] == lumped
    return label


@pytest.mark.parametrize("rule", RULES)
def test_every_connected_graph_up_to_five_vertices_or_six_under_hcr(rule):
    assert len(small_graphs()) == 1 + 2 + 6 + 21 + 112
    for graph, true_orbits in small_graphs()[: None if rule == "hcr" else 30]:
        process, rows = Process(graph, rule), oracle.transitions(graph, RULES[rule])
        full = process.chain(lump=False)
        assert list(full.states) == sorted(rows)
        assert {word: full.row(word) for word in rows} == rows
        label = assert_lumps(process, rows)
        assert process.state_count == len(true_orbits) == len(set(label.values()))
        assert all(len({label[word] for word in orbit}) == 1 for orbit in true_orbits)
        means = oracle.mean_times(rows)
        assert_means(process, means)
        minus = "D" * len(graph)
        assert process.absorption_time(exact=True) == means[minus]
        assert full.hitting_time("absorbed", minus, exact=True) == means[minus]


@st.composite
def graphs(draw, fewest=2, most=7):
    """Connected or not, with labels in no useful order."""
    labels = draw(st.permutations(range(draw(st.integers(fewest, most)))))
    pairs = [(u, v) for u in labels for v in labels if u < v]
    graph = nx.empty_graph(labels)
    graph.add_edges_from(draw(st.sets(st.sampled_from(pairs), min_size=1)))
    return nx.complement(graph) if draw(st.booleans()) and len(graph.edges) < len(pairs) else graph


@st.composite
def tables(draw, largest=3):
    table = {}
    for pair in PAIRS:
        weights = draw(st.dictionaries(st.sampled_from(PAIRS), st.integers(1, largest), min_size=1))
        table[pair] = {after: Fraction(w, sum(weights.values())) for after, w in weights.items()}
    return table


@given(graphs(fewest=4), tables())
def test_random_graphs_and_rules(graph, table):
    process, rows = Process(graph, table), oracle.transitions(graph, table.get)
    assert_lumps(process, rows)
    means = oracle.mean_times(rows)
    assert_means(process, means)
    expected = {
        "minus": means["D" * len(graph)],
        "worst": max(means.values()),
        "random": sum(means.values()) / len(means),
    }
    for start, mean in expected.items():
        assert process.absorption_time(start, exact=True) == mean
        assert mean in process.absorption_time(start)


@given(graphs(most=5), st.sampled_from([10**5, 10**12, 10**40]).flatmap(tables))
def test_rules_with_long_probabilities(graph, table):
    process, rows = Process(graph, table), oracle.transitions(graph, table.get)
    assert_lumps(process, rows)
    assert_means(process, oracle.mean_times(rows))


@pytest.mark.parametrize("bits", range(47, 51))
def test_outcomes_that_keep_the_orbit_add_up_without_rounding(bits):
    """On a clique, a swap changes as little as staying. Each weight here fills its lowest digit."""
    stay, swap = (Fraction(2**bits - k, 2**70 + 1) for k in (1, 3))
    table = {
        "CC": {"CC": 1},
        "CD": {"CD": stay, "DC": swap, "DD": 1 - stay - swap},
        "DC": {"DC": stay, "CD": swap, "DD": 1 - stay - swap},
        "DD": {"CC": 1},
    }
    graph = nx.complete_graph(6)
    assert_lumps(Process(graph, table), oracle.transitions(graph, table.get))


@pytest.mark.parametrize("noise", ["1e-9", "0.30000000000000004", "1e-60"])
def test_long_weights_stay_exact_in_every_use(noise, tmp_path):
    graph, rule = nx.star_graph(3), Rule.noisy_hcr(noise)
    process, rows = (
        Process(graph, rule),
        oracle.transitions(graph, oracle.noisy_hcr(Fraction(noise))),
    )
    write_chain(process.chain(lump=False), tmp_path / "chain.csv")
    written = read_chain(tmp_path / "chain.csv")
    assert {word: written.row(word) for word in rows} == rows
    tail = written.hitting_distribution("CCCC", "DDDD").tail(9, exact=True)
    assert process.tail(9, exact=True) == tail and tail in process.tail(9)
    share = (
        written.average_reward([word.count("C") for word in written.states], "DDDD", exact=True) / 4
    )
    assert process.cooperation(exact=True) == share and share in process.cooperation()


@pytest.mark.parametrize("order", [6, 11, 16])
@pytest.mark.parametrize("noise", ["0.987654321", "0.123456789", "0.3333333333333333"])
def test_long_weights_stay_exact_when_edges_count_from_both_ends(order, noise):
    """These cliques have just under a power of two edges, so a digit has the least room."""
    chain = Process(f"complete:{order}", f"noisy-hcr:{noise}").chain()
    rule = oracle.noisy_hcr(Fraction(noise))
    for pluses in range(order + 1):
        row = Counter()
        pairs = list(map("".join, permutations("C" * pluses + "D" * (order - pluses), 2)))
        for pair in pairs:
            for after, chance in rule(pair).items():
                row[pluses + after.count("C") - pair.count("C")] += chance / len(pairs)
        assert chain.row(pluses) == row


def test_bounds_on_factorials():
    bounds = laws._factorials(1000)
    assert all(math.factorial(k) in bounds[k] for k in range(1001))
    assert bounds.width() < 1e-15


def test_every_pattern_of_possible_outcomes_decides_infinity_rightly():
    graph = nx.path_graph(4)
    subsets = [[pair for k, pair in enumerate(PAIRS) if mask >> k & 1] for mask in range(1, 16)]
    for mixed in subsets:
        for defecting in subsets:
            support = {"CC": ["CC"], "CD": mixed, "DC": ["DC"], "DD": defecting}
            table = {p: dict.fromkeys(row, Fraction(1, len(row))) for p, row in support.items()}
            means = oracle.mean_times(oracle.transitions(graph, table.get))
            process = Process(graph, table)
            for word in ("DDDD", "CDCC", "DCCD"):
                assert means[word] in process.absorption_time(word)


@given(graphs(fewest=8, most=8), tables())
@settings(max_examples=15)
def test_the_stencil(graph, table):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lumped, "_STENCIL_ORDERS", range(30))
        patch.setattr(lumped, "_STENCIL_GAIN", math.inf)
        process = Process(graph, table)
        assert_means(process, oracle.mean_times(oracle.transitions(graph, table.get)), exact=False)


@pytest.mark.parametrize(
    "graph",
    [
        nx.cycle_graph(8),
        nx.cubical_graph(),
        nx.windmill_graph(3, 3),
        nx.complete_multipartite_graph(2, 2, 2, 2),
        nx.Graph([(0, 1), (1, 2), (0, 3), (3, 4), (0, 5), (5, 6)]),
    ],
)
def test_a_group_too_large_to_list(graph, monkeypatch):
    monkeypatch.setattr(orbits, "LISTED_ELEMENTS", 2)
    process = Process(graph, "rational-pavlov:2/3")
    means = oracle.mean_times(oracle.transitions(graph, RULES["rational-pavlov:2/3"]))
    assert_means(process, means)
    chain, true_orbits = process.chain(), oracle.orbits(graph)
    sizes = {chain.index(word): len(orbit) for orbit in true_orbits for word in orbit}
    assert len(chain) == len(true_orbits) and dict(enumerate(chain.orbit_sizes)) == sizes
    assert process.absorption_time("random", exact=True) == sum(means.values()) / len(means)
