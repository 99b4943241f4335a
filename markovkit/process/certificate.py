"""Certificates for a rule on a graph. The checker's own code lists the states and their rows."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import chain, product

import numpy as np

from markovkit import check, progress
from markovkit.errors import InputError, TooLargeError
from markovkit.files import PathLike
from markovkit.graphs.graph import Graph
from markovkit.graphs.twins import Twins
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.rationals import fraction_text
from markovkit.process.coding import splits
from markovkit.process.ends import End
from markovkit.process.model import Model
from markovkit.process.rules import Rule
from markovkit.process.start import Start
from markovkit.solve.certificate import Equations, finish

_BYTES_FOR_ENTRIES = 60  # at each state, beside its word


def certify(
    path: PathLike,
    model: Model,
    start: Start,
    target: End,
    avoid: End | None,
    *,
    quantity: str,
    rtol: float,
) -> Bounds:
    """Write a certificate for the "mean" or the "probability", and return its claim.

    A start of the kind "count" stands for its first state: the caller has shown that any will do.
    """
    graph, ends = model.graph, [target] if avoid is None else [target, avoid]
    if quantity == "probability" and (start.kind == "worst" or any(e.is_closed for e in ends)):
        raise InputError("a certificate for a probability cannot use 'worst' or 'closed'")
    rule = _rule(model.rule)
    if graph.order > check.MAX_VERTICES or graph.edge_count > check.MAX_EDGES:
        raise _too_large(graph, f"{check.MAX_VERTICES:,} vertices and {check.MAX_EDGES:,} edges")
    marks = [model.fixed, *(end.vertices for end in ends)]
    colours = {v: tuple(mark.get(v) for mark in marks) for v in chain(*marks)}
    twins = Twins.find(graph, check.MAX_CLASSES, colours)
    classes = [] if twins is None else _members(twins)
    free = [len(members) for members in classes if members[0] not in model.fixed]
    others = len(model.letters) - 1
    arrangements = math.prod(math.comb(size + others, others) for size in free)
    if twins is None or arrangements > check.MAX_ARRANGEMENTS:
        raise _too_large(graph, f"{check.MAX_ARRANGEMENTS:,} states with twins counted")
    group = twins.group()
    file: dict[str, object] = {
        "quantity": quantity,
        "rule": rule,
        "start": _start(start, model),
        "target": _end(target, model),
        "avoid": [] if avoid is None else _end(avoid, model),
        "fixed": _pattern(model.fixed, model),
        "vertices": list(map(str, graph.labels)),
        "directed": graph.is_directed,
        "edges": _edges(graph),
        "twins": classes,
        "symmetries": [generator.tolist() for generator in group.generators],
    }
    try:
        listed = check.Process(file)
    except ValueError as error:
        raise TooLargeError(f"there is no certificate for {graph.name}: {error}") from None
    most = min(listed.most_states, check.MAX_BYTES // (graph.order + _BYTES_FOR_ENTRIES))
    if arrangements // group.order > most:
        raise _too_large(graph, f"{most:,} states after lumping, for this graph and rule")
    equations = _explore(listed, _roots(start, model, listed), arrangements // group.order)
    if len(listed.states) > most:
        raise _too_large(graph, f"{most:,} states after lumping, for this graph and rule")
    return finish(file | {"states": listed.states}, equations, listed.law(), path, rtol)


def _too_large(graph: Graph, limit: str) -> TooLargeError:
    return TooLargeError(f"{graph.name} is too large for a certificate, whose limit is {limit}")


def _members(twins: Twins) -> list[list[int]]:
    return [np.flatnonzero(twins.vertex_classes == c).tolist() for c in range(len(twins.sizes))]


def _edges(graph: Graph) -> list[list[int | str]]:
    arcs = graph.arcs
    kept = (arcs.tails <= arcs.heads) | graph.is_directed
    edges = np.column_stack((arcs.tails, arcs.heads))[kept].tolist()
    if graph.is_weighted or graph.unit != 1:
        for edge, weight in zip(edges, arcs.weights[kept].tolist()):
            edge.append(fraction_text(weight * graph.unit))
    return edges


def _rule(rule: Rule) -> dict[str, object]:
    """The checker knows one kind of rule: a table, and a way to draw the arc that it updates."""
    letters, one = rule.letters, Fraction(1)
    fitness = list(rule.fitness or [one] * len(letters))
    table = {
        letters.spell(pair): {letters.spell(new): p for new, p in row.items()}
        for pair, row in rule.pairs.items()
        if row.keys() - {pair}
    }
    draw = "clocks" if rule.is_continuous else "tail" if rule.fitness else "arc"
    family, _, parameter = rule.name.partition(":")
    if not rule.updates_pair:
        if family not in ("node-voter", "moran-db", "sis", "sir") or not rule.is_built_in:
            raise InputError(
                "certificates cover tables, and the built-in rules other than ising; "
                f"{rule.name} is neither"
            )
        if rule.is_continuous:
            table = {"IS": {"II": Fraction(parameter)}, "I": {"S" if family == "sis" else "R": one}}
        else:
            a, b = letters[0], letters[1]
            draw, table = "head", {a + b: {a + a: one}, b + a: {b + b: one}}
            fitness[0] = Fraction(parameter or 1)
    numbers = [*fitness, *(p for row in table.values() for p in row.values())]
    if not all(isinstance(number, Fraction) for number in numbers):
        raise InputError(f"a certificate needs rational numbers, and {rule.name} has others")
    return {
        "letters": str(letters),
        "draw": draw,
        "fitness": dict(zip(letters, map(fraction_text, fitness))),
        "table": {
            old: {new: fraction_text(p) for new, p in row.items()} for old, row in table.items()
        },
    }


def _pattern(vertices: Mapping[int, int], model: Model) -> str:
    letters = model.letters
    return "".join(letters[vertices[v]] if v in vertices else "." for v in range(model.graph.order))


def _end(end: End, model: Model) -> str | list[dict[str, tuple[int, int]]] | None:
    """Where the mean time until nothing can change is finite, those are the closed classes."""
    if end.test:
        raise InputError("a certificate cannot hold a function; write the end as text, like C>=18")
    if end.is_closed:
        return None
    if end.vertices:
        return _pattern(end.vertices, model)
    return [dict(zip(model.letters, box)) for box in end.boxes]


def _start(start: Start, model: Model) -> dict[str, object]:
    if start.kind in ("random", "worst"):
        return dict(check.UNIFORM if start.kind == "random" else check.WORST)
    if start.kind == "one":
        return {"counts": dict(zip(model.letters, start.counts))}
    return {"word": model.letters.spell(start.state(model).tolist())}


def _roots(start: Start, model: Model, listed: check.Process) -> Iterator[int]:
    """The codes of the states that the start can take."""
    if start.kind in ("state", "count"):
        yield listed.code(listed.counts(model.letters.spell(start.state(model).tolist())))
        return
    invader, resident = model.letters.invader, model.letters.resident
    if start.kind == "one" and invader is not None and resident is not None:
        residents = listed.fixed.replace(".", model.letters[resident])
        for v in (members[0] for members in listed.classes if members[0] not in model.fixed):
            yield listed.code(
                listed.counts(residents[:v] + model.letters[invader] + residents[v + 1 :])
            )
        return
    choices = []
    for c, members in enumerate(listed.classes):
        units = listed.units[c * listed.k : (c + 1) * listed.k]
        if members[0] in model.fixed:
            units = [units[model.fixed[members[0]]]]
        choices.append(splits(len(members), len(units)).astype(object) @ np.array(units, object))
    yield from map(sum, product(*choices))


def _explore(listed: check.Process, roots: Iterator[int], expected: int) -> Equations:
    """List the states that the roots reach before the end, one for each orbit."""

    def meet(code: int) -> int:
        if code not in listed.index:
            listed.add(_spell(code, listed))
        return listed.index[code]

    equations = Equations()
    with progress.task("Listing the certificate's states", expected) as advance:
        for root in roots:
            meet(root)
        for state, word in enumerate(listed.states):
            is_target = listed.is_in("target", state)
            is_settled = is_target or listed.is_in("avoid", state)
            clock, moves = (1, []) if is_settled else listed.successors(word)
            equations.add(is_target, clock, ((meet(code), rate) for code, rate in moves))
            advance(1)
    return equations


def _spell(code: int, listed: check.Process) -> str:
    word = [""] * len(listed.fixed)
    for members in listed.classes:
        letters = ""
        for letter in listed.letters:
            code, count = divmod(code, len(members) + 1)
            letters += letter * count
        for vertex, letter in zip(members, letters):
            word[vertex] = letter
    return "".join(word)
