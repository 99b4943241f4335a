"""The simulator against the plain one-thread Numba loops that a researcher would write, and EoN.

Each job gives one number for each run: its time, or where runs need not end, the final share.
"""

import math
from collections.abc import Callable
from functools import cache

import networkx as nx
import numba
import numpy as np

import markovkit as mk
from analysis.benchmarks.timing import Job
from markovkit.formats.graph_files import read_graph
from markovkit.graphs.graph import Graph

Estimate = tuple[float, float]  # a mean and its standard error
Lists = tuple[np.ndarray, np.ndarray, np.ndarray]  # compressed rows: starts, neighbours, weights


@numba.njit
def plain_pavlov(edges: np.ndarray, order: int, forgiveness: float, runs: int) -> np.ndarray:
    """Absorption times under rational Pavlov, which is HCR when `forgiveness` is 1."""
    np.random.seed(1)
    times = np.zeros(runs)
    for run in range(runs):
        state = np.full(order, -1, np.int8)
        total, steps = -order, 0
        while total < order:
            edge = np.random.randint(len(edges))
            u, v = edges[edge, 0], edges[edge, 1]
            a, b = state[u], state[v]
            c = d = a * b
            if forgiveness < 1 and a + b == -2:
                c = 1 if np.random.random() < forgiveness else -1
                d = 1 if np.random.random() < forgiveness else -1
            state[u], state[v] = c, d
            total += c + d - a - b
            steps += 1
        times[run] = steps
    return times


@numba.njit
def plain_voter(lists: Lists, by_link: bool, runs: int) -> np.ndarray:
    """Consensus times from a random start."""
    starts, neighbours, _ = lists
    order, times = len(starts) - 1, np.zeros(runs)
    tails = np.repeat(np.arange(order), np.diff(starts))
    for run in range(runs):
        state = (np.random.random(order) < 0.5).astype(np.int8)
        count, steps = state.sum(), 0
        while 0 < count < order:
            if by_link:
                arc = np.random.randint(len(tails))
                v = tails[arc]
            else:
                v = np.random.randint(order)
                arc = np.random.randint(starts[v], starts[v + 1])
            count += state[neighbours[arc]] - state[v]
            state[v] = state[neighbours[arc]]
            steps += 1
        times[run] = steps
    return times


@numba.njit
def plain_moran(lists: Lists, birth_first: bool, fitness: float, runs: int) -> np.ndarray:
    """Times to consensus from one mutant. Birth-death takes no weights."""
    starts, neighbours, weights = lists
    order, times = len(starts) - 1, np.zeros(runs)
    for run in range(runs):
        state = np.zeros(order, np.int8)
        state[np.random.randint(order)] = count = 1
        steps = 0
        while 0 < count < order:
            v = np.random.randint(order)
            if birth_first:
                while not state[v] and np.random.random() * fitness > 1:
                    v = np.random.randint(order)
                new, v = state[v], neighbours[np.random.randint(starts[v], starts[v + 1])]
            else:
                mutants = residents = 0.0
                for arc in range(starts[v], starts[v + 1]):
                    mutants += fitness * weights[arc] * state[neighbours[arc]]
                    residents += weights[arc] * (1 - state[neighbours[arc]])
                new = np.random.random() * (mutants + residents) < mutants
            count += new - state[v]
            state[v] = new
            steps += 1
        times[run] = steps
    return times


@numba.njit
def plain_ising(lists: Lists, beta: float, steps: int, runs: int) -> np.ndarray:
    """The share of pluses after so many steps from all minus."""
    starts, neighbours, weights = lists
    order, shares = len(starts) - 1, np.zeros(runs)
    for run in range(runs):
        state = np.full(order, -1, np.int8)
        for _ in range(steps):
            v, field = np.random.randint(order), 0.0
            for arc in range(starts[v], starts[v + 1]):
                field += weights[arc] * state[neighbours[arc]]
            state[v] = 1 if np.random.random() < 1 / (1 + math.exp(-2 * beta * field)) else -1
        shares[run] = (state > 0).mean()
    return shares


@numba.njit
def plain_epidemic(lists: Lists, tau: float, is_sir: bool, until: float, runs: int) -> np.ndarray:
    """Gillespie's method on a list of the infected, with rejection of idle contacts.

    SIR gives the time to extinction from one case; SIS the infected share at `until`, from all.
    """
    starts, neighbours, _ = lists
    order, results, most = len(starts) - 1, np.zeros(runs), np.diff(starts).max()
    for run in range(runs):
        state, infected, count = np.ones(order, np.int8), np.arange(order), order
        if is_sir:
            state[:], infected[0], count = 0, np.random.randint(order), 1
            state[infected[0]] = 1
        time = 0.0
        while count:
            time += np.random.exponential(1 / (count * (1 + tau * most)))
            if time > until:
                break
            place = np.random.randint(count)
            u = infected[place]
            if np.random.random() * (1 + tau * most) < 1:
                count -= 1
                state[u], infected[place] = 2 if is_sir else 0, infected[count]
                continue
            arc = starts[u] + np.random.randint(most)
            if arc < starts[u + 1] and state[neighbours[arc]] == 0:
                state[neighbours[arc]], infected[count] = 1, neighbours[arc]
                count += 1
        results[run] = time if is_sir else count / order
    return results


def eon_epidemic(spec: str, tau: float, is_sir: bool, until: float, runs: int) -> np.ndarray:
    import EoN

    graph = networkx_graph(spec)
    if is_sir:
        return np.array([EoN.fast_SIR(graph, tau, 1)[0][-1] for _ in range(runs)])
    finals = [EoN.fast_SIS(graph, tau, 1, list(graph), tmax=until)[2][-1] for _ in range(runs)]
    return np.array(finals) / len(graph)


@cache
def networkx_graph(spec: str) -> nx.Graph:
    """A family, or "hubs:N", or "weighted-hubs:N" with real weights."""
    family, _, order = spec.partition(":")
    if not family.endswith("hubs"):
        return read_graph(spec).to_networkx()
    graph, random = nx.barabasi_albert_graph(int(order), 3, seed=1), np.random.default_rng(1)
    if family == "weighted-hubs":
        nx.set_edge_attributes(graph, {edge: random.random() for edge in graph.edges}, "weight")
    return graph


@cache
def graph_of(spec: str) -> Graph:
    return read_graph(networkx_graph(spec) if "hubs" in spec else spec)


@cache
def lists_of(spec: str) -> Lists:
    graph = graph_of(spec)
    starts = np.searchsorted(graph.arcs.tails, np.arange(graph.order + 1))
    weights = graph.arcs.weights.astype(float) * float(graph.unit)
    return starts, graph.arcs.heads.astype(np.int32), weights


def estimate(values: np.ndarray) -> Estimate:
    return float(values.mean()), float(values.std(ddof=1)) / math.sqrt(len(values))


def means_agree(ours: Estimate, theirs: Estimate) -> bool:
    """Within five standard errors, or a fiftieth, as a few runs estimate those badly."""
    return abs(ours[0] - theirs[0]) < max(5 * math.hypot(ours[1], theirs[1]), ours[0] / 50)


def job(
    spec: str,
    rule: str,
    runs: int,
    peer: Callable[[int], np.ndarray],
    *,
    share: tuple[str, int] | None = None,
    peer_name: str = "plain Numba loop",
) -> Job:
    def ours(runs: int = runs) -> Estimate:
        simulated = mk.Process(graph_of(spec), rule).simulated(runs=runs, seed=1)
        found = simulated.share(*share) if share else simulated.absorption_time()
        return found.mean, found.stderr

    def prepare() -> None:
        ours(1)
        peer(0)

    peers = {peer_name: lambda: estimate(peer(runs))}
    name = f"Simulation, {spec}, {rule}, {runs:,} runs"
    return Job(name, ours, dict(peers), agree=means_agree, prepare=prepare)


def pavlov(spec: str, runs: int, forgiveness: float = 1.0) -> Job:
    rule = "hcr" if forgiveness == 1 else f"rational-pavlov:{forgiveness}"
    edges = cache(lambda: graph_of(spec).edges.astype(np.int32))

    def peer(runs: int) -> np.ndarray:
        return plain_pavlov(edges(), graph_of(spec).order, forgiveness, runs)

    return job(spec, rule, runs, peer)


def voter(spec: str, rule: str, runs: int) -> Job:
    return job(spec, rule, runs, lambda runs: plain_voter(lists_of(spec), rule == "voter", runs))


def moran(spec: str, kind: str, runs: int) -> Job:
    def peer(runs: int) -> np.ndarray:
        return plain_moran(lists_of(spec), kind == "bd", 1.5, runs)

    return job(spec, f"moran-{kind}:1.5", runs, peer)


def ising(spec: str, beta: float, steps: int, runs: int) -> Job:
    def peer(runs: int) -> np.ndarray:
        return plain_ising(lists_of(spec), beta, steps, runs)

    return job(spec, f"ising:{beta}", runs, peer, share=("+", steps))


def epidemic(spec: str, kind: str, tau: float, runs: int, against_eon: bool = False) -> Job:
    is_sir, rule = kind == "sir", f"{kind}:{tau}"
    until, share = (math.inf, None) if is_sir else (20.0, ("I", 20))

    def peer(runs: int) -> np.ndarray:
        if against_eon:
            return eon_epidemic(spec, tau, is_sir, until, runs)
        return plain_epidemic(lists_of(spec), tau, is_sir, until, runs)

    if against_eon:
        return job(spec, rule, runs, peer, share=share, peer_name="EoN")
    return job(spec, rule, runs, peer, share=share)


def jobs() -> list[Job]:
    regular, hubs, weighted = "random-regular:1000,4", "hubs:1000", "weighted-hubs:1000"
    return [
        pavlov("cycle:1000", 10_000),
        pavlov("cycle:1000000", 4),
        pavlov("cycle:1000", 5_000, forgiveness=0.9),
        pavlov("grid:5x5", 100_000),
        pavlov("complete:20", 4_000),
        voter(regular, "voter", 100),
        voter(hubs, "node-voter", 200),
        moran(regular, "bd", 4_000),
        moran("cycle:1000", "bd", 100),
        moran(regular, "db", 4_000),
        moran(weighted, "db", 4_000),
        ising("torus:32x32", 0.3, 10**6, 40),
        ising(weighted, 0.2, 10**6, 40),
        ising("torus:1000x1000", 0.3, 10**7, 4),
        epidemic(regular, "sis", 0.6, 400),
        epidemic(hubs, "sis", 0.3, 100),
        epidemic(regular, "sir", 1.5, 4_000),
        epidemic("torus:1000x1000", "sis", 0.6, 2),
        epidemic("hubs:10000", "sis", 0.3, 4, against_eon=True),
        epidemic("hubs:10000", "sir", 1.0, 100, against_eon=True),
    ]
