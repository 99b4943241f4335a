"""Fixation and extinction on graphs, from the graph to the answer, against each best peer."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import networkx as nx
import numpy as np

from analysis.benchmarks.process import storm_at_its_best, storm_query
from analysis.benchmarks.timing import Job
from markovkit import Bounds, Process

FITNESS, INFECTION = 2, 1

Graph: TypeAlias = nx.Graph | str


def ours(graph: Graph, rule: str, start: str | None) -> Bounds:
    if rule == "sis":
        return Process(graph, f"sis:{INFECTION}").absorption_time(start)
    return Process(graph, f"{rule}:{FITNESS}").fixation_probability(start)


def neighbours(graph: Graph) -> list[list[int]]:
    read = Process(graph).graph
    tails, heads = read.arcs.tails, read.arcs.heads
    return [heads[tails == v].tolist() for v in range(read.order)]


def flip_rates(around: list[list[int]], rule: str, states: np.ndarray, v: int) -> np.ndarray:
    """In proportion to the chance that vertex v changes. A set bit is a mutant, or infected."""
    own = states >> v & 1
    pulls = [1 / len(around[u]) if rule == "moran-bd" else 1.0 for u in around[v]]
    set_bits = sum((states >> u & 1) * pull for u, pull in zip(around[v], pulls))
    if rule == "sis":
        return np.where(own, 1.0, INFECTION * set_bits)
    up, down = FITNESS * set_bits, sum(pulls) - set_bits
    return np.where(own, down, up) / (1 if rule == "moran-bd" else up + down)


def scipy_bicgstab(graph: Graph, rule: str, start: None) -> float:
    """Unproven, on the jump chain, which one vectorised pass for each vertex writes."""
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import bicgstab

    around = neighbours(graph)
    order = len(around)
    states = np.arange(2**order, dtype=np.int32)
    columns = np.stack([*(states ^ 1 << v for v in range(order)), states])
    values = np.ones(columns.shape)
    for v in range(order):
        values[v] = flip_rates(around, rule, states, v)
    ends = [0] if rule == "sis" else [0, -1]
    totals = values[:-1].sum(axis=0)
    totals[ends] = np.inf
    values[:-1] /= -totals
    starts = np.arange(0, columns.size + 1, len(columns), dtype=np.int32)
    matrix = csr_array((values.T.ravel(), columns.T.ravel(), starts))
    matrix.eliminate_zeros()
    if rule == "sis":
        return float(bicgstab(matrix, 1 / totals, rtol=1e-9)[0][-1])
    all_set = 1.0 * (states == states[-1])
    # The right-hand side has few entries, on which BiCGSTAB breaks down from a guess of zeros.
    guess = np.random.default_rng(0).random(len(states))
    return float(bicgstab(matrix, all_set, guess, rtol=1e-9)[0][1 << np.arange(order)].mean())


def prism_model(graph: Graph, rule: str, draws: bool) -> tuple[str, str]:
    """A module in continuous time with the same jump chain, and the goal. All bits start set.

    If it `draws`, it first gives each vertex a random bit, with `k` counting the vertices.
    """
    around = neighbours(graph)
    order, lines = len(around), []
    playing = f"k={order} & " if draws else ""
    for v, others in enumerate(around):
        pulls = [f"1/{len(around[u])}" if rule == "moran-bd" else "1" for u in others]
        set_bits = "+".join(f"x{u}*{pull}" for u, pull in zip(others, pulls))
        clear_bits = "+".join(f"(1-x{u})*{pull}" for u, pull in zip(others, pulls))
        up, down = f"{FITNESS}*({set_bits})", f"({clear_bits})"
        if rule == "moran-db":
            up, down = f"{up}/({up}+{down})", f"{down}/({up}+{down})"
        elif rule == "sis":
            up, down = f"{INFECTION}*({set_bits})", "1"
        lines.append(f"<> {playing}x{v}=0 & {set_bits}>0 -> {up} : (x{v}'=1);")
        lines.append(f"<> {playing}x{v}=1 & {down}>0 -> {down} : (x{v}'=0);")
        if draws:
            lines.append(f"<> k={v} -> 1 : (k'=k+1) & (x{v}'=0) + 1 : (k'=k+1);")
    variables = [f"k : [0..{order}] init 0;"] if draws else []
    variables += [f"x{v} : [0..1] init 1;" for v in range(order)]
    total = "+".join(f"x{v}" for v in range(order))
    return "\n".join(variables + lines), f"{playing}{total}={0 if rule == 'sis' else order}"


def storm_sound(graph: Graph, rule: str, start: str | None) -> float:
    """Bisimulation forgets how many initial states it merged, so the model draws its own start."""
    module, goal = prism_model(graph, rule, draws=start == "random")
    program, query = storm_query(module, goal, "ctmc", "R" if rule == "sis" else "P")
    return storm_at_its_best(program, query, Process(graph).graph.order)


def storm_unlumped(graph: Graph, rule: str, start: str | None) -> float:
    """Without bisimulation, which costs time where there is no symmetry or the solve is easy."""
    import stormpy

    module, goal = prism_model(graph, rule, draws=False)
    if start == "random":
        module = module.replace(" init 1", "")
    initial = "init true endinit" if start == "random" else ""
    program, query = storm_query(module, goal, "ctmc", "R" if rule == "sis" else "P", initial)
    model = stormpy.build_model(program, query)
    result = stormpy.model_checking(model, query[0], environment=stormpy.environments.sound())
    return float(np.mean([result.get_value(state) for state in model.initial_states]))


def compile_kernels() -> None:
    for graph in ("cycle:16", "torus:4x4", "random-regular:16,3,seed=1"):
        for rule in ("moran-bd", "moran-db", "sis"):
            ours(graph, rule, "random")


def jobs() -> list[Job]:
    scipy = {"SciPy BiCGSTAB, unproven": scipy_bicgstab}
    storm = {"Storm, sound": storm_sound, "Storm, sound, no bisimulation": storm_unlumped}

    def job(
        name: str,
        question: tuple[Graph, str, str | None],
        peers: dict[str, Callable[..., float]],
    ) -> Job:
        calls = {label: partial(peer, *question) for label, peer in peers.items()}
        return Job(name, partial(ours, *question), {**calls}, prepare=compile_kernels)

    large, small = (nx.connected_watts_strogatz_graph(n, 4, 0.3, seed=1) for n in (22, 20))
    listed = [
        job(f"Fixation, {rule}, small world, 22 vertices", (large, rule, None), {**scipy})
        for rule in ("moran-bd", "moran-db")
    ]
    listed.append(
        job("Extinction, sis, small world, 20 vertices", (small, "sis", None), {**scipy, **storm})
    )
    for graph in ("cycle:22", "torus:4x5"):
        name = f"Fixation, moran-bd from a random start, {graph}"
        listed.append(job(name, (graph, "moran-bd", "random"), {**storm}))
        listed.append(job(f"Extinction, sis, {graph}", (graph, "sis", None), {**storm}))
    return listed
