"""From what a source lists to a Graph: the one place that decides what counts.

A link is one listed pair of vertices, with its weight. Depending on the source and on the user's
options, it is an arc, an edge, or a second mention of an edge. Where two readings are likely and
give different graphs, the source is refused with the options that settle it. Where they differ
only by a factor on all weights, it is refused only under the rules that would notice.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeVar

import numpy as np

from markovkit.errors import InputError, MarkovkitError, TooLargeError
from markovkit.graphs.graph import MAX_LISTED_ORDER, Arcs, Graph, counted, require_edges
from markovkit.machine import require_memory
from markovkit.numbers.rationals import to_fraction

Value = TypeVar("Value")
Default = TypeVar("Default")

WEIGHT_NAMES = ("weight", "weights", "value")
_IN_PYTHON = "(in Python, mk.formats.read_graph takes {0}=True or {0}=False)"


@dataclass(frozen=True)
class Reading:
    """The user's options, as `read_graph` describes them."""

    weight: str | None = "weight"
    weighted: bool | None = None
    directed: bool | None = None
    drop_loops: bool = False

    @property
    def ignores_weights(self) -> bool:
        return self.weight is None or self.weighted is False


@dataclass(frozen=True)
class Links:
    """Link i joins the two positions `ends[i]` in `labels`, with `weights[i]` as it was written.

    A weight that was not written is None, and counts as 1. `directed` is None if the format leaves
    it open. In a list, unlike a multigraph, a repeat may be a slip. A doubt says in words why the
    numbers may not be weights, or why the links may be arcs.
    """

    labels: Sequence[Hashable]
    ends: np.ndarray
    weights: Sequence[object] | None = None
    directed: bool | None = None
    is_list: bool = False
    weight_doubt: str = ""
    direction_doubt: str = ""
    unit_doubt: str = ""

    def with_directions(self, is_arc: np.ndarray) -> "Links":
        """For a format that says of each link whether it is an arc or an edge."""
        if not is_arc.any():
            return replace(self, directed=False)
        back = np.flatnonzero(~is_arc & (self.ends[:, 0] != self.ends[:, 1])).tolist()
        ends = np.concatenate((self.ends, self.ends[back, ::-1]))
        weights = self.weights and [*self.weights, *(self.weights[link] for link in back)]
        return replace(self, ends=ends, weights=weights, directed=True)

    def shown(self, tail: int, head: int) -> str:
        return f"{self.labels[tail]!r:.40}-{self.labels[head]!r:.40}"


def weight_in(
    attributes: Mapping[str, Value], default: Default, weight: str | None
) -> Value | Default:
    """The attribute so named, in any case. "weight" stands for the first of `WEIGHT_NAMES`."""
    if not attributes or weight is None:
        return default
    plain = {str(key).lower(): value for key, value in attributes.items()} | dict(attributes)
    names = WEIGHT_NAMES if weight == "weight" else (weight, str(weight).lower())
    return next((plain[name] for name in names if name in plain), default)


@contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """Turn the many kinds of error that a parser raises on a malformed file into one."""
    try:
        yield
    except (MarkovkitError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"cannot read {name:.80} as {kind}: {str(error):.200}") from error


def links_of_graph(graph: Graph) -> Links:
    arcs = graph.arcs
    weights = [weight * arcs.unit for weight in arcs.weights.tolist()]
    ends = np.column_stack((arcs.tails, arcs.heads))
    return Links(graph.labels, ends, weights, directed=True, unit_doubt=graph.unit_doubt)


def graph_of(name: str, links: Links, reading: Reading) -> Graph:
    notes: list[str] = []
    kept = np.arange(len(links.ends))
    if reading.drop_loops:
        kept = kept[links.ends[:, 0] != links.ends[:, 1]]
        if dropped := len(links.ends) - len(kept):
            notes.append(f"{counted(dropped, 'loop')} dropped")
    require_edges(name, len(kept))
    if len(links.labels) > MAX_LISTED_ORDER:
        raise TooLargeError(f"{name} has more than {MAX_LISTED_ORDER:,} vertices")
    weights, unit = _weights(name, links, kept, reading)
    unit_doubt = links.unit_doubt
    if links.weight_doubt and not reading.weighted and (unit != 1 or (weights != 1).any()):
        weights, unit = np.ones_like(kept), Fraction(1)
        notes.append(f"{links.weight_doubt} ignored")
        unit_doubt = f"has equal {links.weight_doubt}"
    tails, heads = links.ends[kept].T
    arcs = Arcs.summed(tails, heads, weights, unit)
    if reading.weighted is False:
        arcs = _unweighted(arcs)
    elif len(arcs) < len(kept) and links.is_list and not reading.weighted:
        arcs = _without_repeats(name, links, arcs, Arcs.summed(tails, heads, np.ones_like(tails)))
        notes.append("repeats dropped")
        unit_doubt = "lists every edge more than once"
    elif len(arcs) < len(kept):
        notes.append("parallel edges added up")
    if links.directed is False:
        if arcs.reverse_weights().all() and (tails != heads).any():
            unit_doubt = "lists every edge both ways"
        arcs = _both_ways(arcs)
    elif not (links.directed if reading.directed is None else reading.directed):
        arcs = _as_edges(name, links, arcs, reading, notes)
    if reading.weighted is False:
        arcs = _unweighted(arcs)
    graph = Graph(name, links.labels, arcs, notes)
    if reading.weighted is None:
        graph.unit_doubt = unit_doubt
    return graph


def _weights(
    name: str, links: Links, kept: np.ndarray, reading: Reading
) -> tuple[np.ndarray, Fraction]:
    """As integers and their unit. Numbers that may not be weights pass only if all are equal."""
    ones = np.ones(len(kept), np.int64), Fraction(1)
    if reading.ignores_weights:
        return ones
    if links.weights is None or all(weight is None for weight in links.weights):
        if reading.weight != "weight":
            raise InputError(f"no edge of {name} has the attribute or column {reading.weight!r}")
        return ones
    values, places = _distinct_numbers(name, links, links.weights, kept)
    if links.weight_doubt and not reading.weighted and any(value != values[0] for value in values):
        raise InputError(
            f"{name} has {links.weight_doubt}, which could be unequal weights or something else, "
            "such as years. If they are vertices, name the two ends source and target in a header. "
            "If not, give --weighted to count them, or --unweighted to ignore them "
            + _IN_PYTHON.format("weighted")
        )
    for place, value in enumerate(values):
        if value.numerator <= 0:
            edge = links.shown(*links.ends[kept[np.argmax(places == place)]])
            raise InputError(f"the edge {edge} of {name} has weight {value}; it must be positive")
    denominator = math.lcm(*{value.denominator for value in values})
    job = f"holding the weights of {name} exactly"
    require_memory(len(kept) * denominator.bit_length() // 2, job, "Round them.")
    integers = [value.numerator * (denominator // value.denominator) for value in values]
    dtype = np.int64 if max(integers) < 2**62 else object
    return np.array(integers, dtype)[places], Fraction(1, denominator)


def _distinct_numbers(
    name: str, links: Links, weights: Sequence[object], kept: np.ndarray
) -> tuple[list[Fraction], np.ndarray]:
    """Each spelling is read once. Also returns the place of each link's weight among them."""
    values, places = list[Fraction](), []
    known: dict[tuple[type, object], int] = {}
    for link in kept.tolist():
        weight = 1 if weights[link] is None else weights[link]
        # Equal numbers of two types may be read differently: a float means its shortest decimal.
        spelling = (type(weight), weight if weight.__hash__ else None)
        if spelling not in known:
            known[spelling] = len(values)
            try:
                values.append(to_fraction(weight, "its weight"))
            except InputError as error:
                edge = links.shown(*links.ends[link])
                raise InputError(f"the edge {edge} of {name}: {error}") from None
        places.append(known[spelling])
    return values, np.array(places)


def _unweighted(arcs: Arcs) -> Arcs:
    return Arcs(arcs.tails, arcs.heads, np.ones_like(arcs.tails))


def _without_repeats(name: str, links: Links, arcs: Arcs, mentions: Arcs) -> Arcs:
    """A list that is merely doubled, or tripled, has each of its equal links once."""
    if (mentions.weights == 1).all() and (arcs.weights == 1).all():
        return Arcs(arcs.tails, arcs.heads, arcs.weights, arcs.unit / mentions.unit)
    most = mentions.weights.argmax()
    raise InputError(
        f"{name} lists {links.shown(arcs.tails[most], arcs.heads[most])} more than once. Give "
        "--weighted to add up parallel edges, or --unweighted to count each once and ignore any "
        f"weights {_IN_PYTHON.format('weighted')}"
    )


def _both_ways(arcs: Arcs, is_doubled: np.ndarray | None = None) -> Arcs:
    """Add the reverse of each arc that is not a loop, or only of the chosen ones."""
    if is_doubled is None:
        is_doubled = arcs.tails != arcs.heads
    return Arcs.summed(
        np.concatenate((arcs.tails, arcs.heads[is_doubled])),
        np.concatenate((arcs.heads, arcs.tails[is_doubled])),
        np.concatenate((arcs.weights, arcs.weights[is_doubled])),
        arcs.unit,
    )


def _as_edges(name: str, links: Links, arcs: Arcs, reading: Reading, notes: list[str]) -> Arcs:
    """The undirected graph of links that may mention an edge from both of its ends."""
    reverse = arcs.reverse_weights()
    if (reverse == arcs.weights).all():
        return arcs
    is_mutual = (reverse > 0) & (arcs.tails != arcs.heads)
    doubt = links.direction_doubt
    if is_mutual.any():
        pair = links.shown(arcs.tails[is_mutual.argmax()], arcs.heads[is_mutual.argmax()])
        doubt = f"lists {pair} both ways, but not every edge both ways with one weight"
    if doubt and reading.directed is None:
        raise InputError(
            f"{name} {doubt}. Give --directed to read each pair as an arc from the first vertex "
            f"to the second, or --undirected {_IN_PYTHON.format('directed')}"
        )
    if links.directed:
        notes.append("directions ignored")
    # With no numbers in the list, `weighted` can only be asking for its repeats to be counted.
    counts_repeats = reading.weighted and links.is_list and links.weights is None
    adds_up = is_mutual if counts_repeats else is_mutual & (reverse != arcs.weights)
    if not adds_up.any():
        return _both_ways(arcs, reverse == 0)
    if not reading.weighted:
        raise InputError(
            f"in {name}, an edge has a different weight each way. Give --weighted to add up the "
            f"two ways, or --unweighted to ignore the weights {_IN_PYTHON.format('weighted')}"
        )
    notes.append("the two ways added up")
    return _both_ways(arcs)
