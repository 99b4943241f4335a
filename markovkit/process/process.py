"""`Process`: a rule played on a graph, and the questions that can be asked about it."""

import math
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from markovkit.errors import TooLargeError
from markovkit.graphs.graph import as_graph
from markovkit.numbers.bounds import RTOL, Bounds, check_rtol
from markovkit.process import builder
from markovkit.process.rules import as_rule
from markovkit.process.space import Space, is_searchable
from markovkit.process.starts import Start, parse_start
from markovkit.process.times import Solver, never_absorbs
from markovkit.solve.system import MIN_RTOL

if TYPE_CHECKING:
    from markovkit.chains import Chain
    from markovkit.chains.transient.hitting_law import HittingDistribution
    from markovkit.process.comparison import Comparison
    from markovkit.simulate.sample import Sample


class Process:
    """Each step draws an edge of `graph` uniformly and updates its two ends by `rule`.

    A start is "minus", "worst", "random", a number of pluses where that determines the answer,
    or one letter, C or D, for each vertex. Absorption means first reaching all plus.

    >>> Process("cycle:5").absorption_time(exact=True)
    Fraction(1362, 67)
    """

    def __init__(self, graph: Any, rule: Any = "hcr") -> None:
        self.graph, self.rule = as_graph(graph), as_rule(rule)
        self._matrix = builder.rule_matrix(self.rule)

    def __repr__(self) -> str:
        return f"Process({self.graph.name!r}, rule={self.rule.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Process, (self.graph, self.rule)

    @cached_property
    def _solver(self) -> Solver:
        return Solver(Space(self.graph), self._matrix)

    def _solver_for(self, start: Start) -> Solver:
        """A random start needs the size of each orbit, and so a group that is listed."""
        if start.kind == "random" and not self._solver.space.orbits.coding.closed:
            return Solver(Space(self.graph, listed=True), self._matrix)
        return self._solver

    # The chain

    @property
    def state_count(self) -> int:
        """The number of states after lumping."""
        return len(self._solver.space)

    def memory_estimate(self) -> int:
        """About the most bytes that bounds on a mean will take. Nothing large is built."""
        return self._solver.memory_estimate

    def chain(self, lump: bool = True) -> "Chain":
        """The transition matrix, with the labels "init" on all minus and "absorbed" on all plus.

        States are words in C and D, from all plus to all minus; with `lump`, one for each orbit.
        The lumped states of a complete graph are the numbers of pluses, 0 to n.
        """
        solver = self._solver if lump else Solver(Space(self.graph, lump=False), self._matrix)
        return solver.chain

    def state_of(self, start: Any = "minus", lump: bool = True) -> Any:
        """The state of `chain(lump)` that stands for one start."""
        signs = self._signs(parse_start(start, self.graph))
        if not lump:
            return str(Start.of(signs))
        return self._solver.space[self._solver.space.locate(signs)]

    # Absorption

    def absorption_time(
        self, start: Any = "minus", *, exact: bool = False, rtol: float = RTOL
    ) -> Any:
        """The expected number of steps: Bounds, or with `exact` a Fraction or `math.inf`.

        If the rule has symbols, a SymPy rational function of them.
        """
        start = parse_start(start, self.graph)
        check_rtol(rtol)
        if (mean := self._plain_mean(start)) is not None:
            return mean if exact or self.rule.is_symbolic else Bounds.of(mean)
        if not (exact or self.rule.is_symbolic) and rtol < 2 * MIN_RTOL:  # past floating point
            return Bounds.of(self.absorption_time(start, exact=True))
        return self._solver_for(start).mean(start, exact, rtol)

    def absorption_times(self, *, exact: bool = False, rtol: float = RTOL) -> Mapping[Any, Any]:
        """The mean from each state of the lumped chain. Any word in C and D works as a key."""
        check_rtol(rtol)
        return self._solver.means(exact, rtol)

    def why_infinite(self, start: Any = "minus") -> str | None:
        """The reason, in words, why the mean is infinite, or None if it is finite."""
        start = parse_start(start, self.graph)
        if self._is_absorbed(start):
            return None
        if reason := self._plain_obstacle(start):
            return reason
        if self._solver_for(start).is_infinite(start):
            return "the process can get to a state with no path to all plus"
        return None

    def absorption_distribution(self, start: Any = "minus") -> "HittingDistribution":
        """The law of the absorption time, with its `tail`, `cdf`, `mass` and `quantile`."""
        from markovkit.chains.transient.hitting_law import HittingDistribution, require_room

        start = parse_start(start, self.graph)
        solver = self._solver_for(start)
        require_room(len(solver.space), solver.entries)
        weights = solver.weights  # first, as it refuses an oversized chain
        law = None if start.kind == "worst" else solver.space.law(start)
        return HittingDistribution(weights, solver.target, law)

    def tail(
        self, steps: Any, start: Any = "minus", *, exact: bool = False, rtol: float = RTOL
    ) -> Any:
        """The probability of not yet being absorbed after `steps` steps."""
        return self.absorption_distribution(start).tail(steps, exact=exact, rtol=rtol)

    def cooperation(self, start: Any = "minus", *, exact: bool = False, rtol: float = RTOL) -> Any:
        """The expected long-run share of pluses, when play goes on past all plus."""
        start = parse_start(start, self.graph)
        solver = self._solver_for(start)
        chain, space, order = solver.chain, solver.space, self.graph.order
        law = {space[state]: share for state, share in space.law(start).items()}
        return chain.average_reward(space.pluses(), law, exact=exact, rtol=rtol) / order

    # Simulation

    def simulate(
        self,
        start: Any = "minus",
        *,
        runs: int | None = None,
        seed: int | None = None,
        max_steps: int | None = None,
        first_run: int = 0,
    ) -> "Sample":
        """Play the process on the graph itself. Only the start "worst" needs the solver."""
        from markovkit.process.simulator import simulate

        start = self._playable(parse_start(start, self.graph))
        return simulate(
            self.graph,
            self.rule,
            start,
            runs=runs,
            seed=seed,
            max_steps=max_steps,
            first_run=first_run,
        )

    def compare(
        self,
        start: Any = "minus",
        *,
        exact: bool = False,
        rtol: float = RTOL,
        runs: int | None = None,
        seed: int | None = None,
    ) -> "Comparison":
        """The mean beside a simulation, and whether they agree."""
        from markovkit.process.comparison import compare
        from markovkit.simulate.sample import check_runs
        from markovkit.simulate.streams import choose_seed

        start = parse_start(start, self.graph)
        check_rtol(rtol)
        runs, seed = None if runs is None else check_runs(runs), choose_seed(seed)
        self.rule.require_numbers()
        if (mean := self._plain_mean(start)) is not None:
            mean = longest = mean if exact else Bounds.of(mean)
        else:
            start, mean, longest = self._solver_for(start).for_comparison(start, exact, rtol)
        return compare(self.graph, self.rule, start, mean, longest, runs=runs, seed=seed)

    def _playable(self, start: Start) -> Start:
        """Settle what the simulator cannot: the worst state, and a count that needs symmetry."""
        if start.kind == "worst":
            return Start.of(self._signs(start))
        if start.needs_symmetry(self.graph):
            with suppress(TooLargeError):
                return Start.of(self._signs(start))
        return start

    def _signs(self, start: Start) -> np.ndarray:
        if start.kind == "worst":
            return self._solver.space.signs(self._solver.worst_state())
        if start.kind == "random" or start.needs_symmetry(self.graph):
            return self._solver.space.pin(start)
        return start.state(self.graph.order)

    def _plain_mean(self, start: Start) -> Any:
        """The mean, if the rule and the graph settle it without any states being listed."""
        if self._is_absorbed(start):
            return Fraction(0)
        return math.inf if self._plain_obstacle(start) else None

    def _is_absorbed(self, start: Start) -> bool:
        return start.pluses == self.graph.order

    def _plain_obstacle(self, start: Start) -> str | None:
        if never_absorbs(self._matrix):
            return "under this rule minuses can take over, and two minuses never change"
        if not is_searchable(self.graph) or (start.kind == "count" and start.pluses):
            return None
        blocks = self.graph.blocks()
        is_stranded = ~blocks.cliques
        is_stranded[blocks.edges] = False
        if not is_stranded.any():  # before a family's blocks, of any size, are spread out
            return None
        is_stranded = np.repeat(is_stranded, blocks.sizes)
        if start.signs is not None:
            is_stranded &= start.signs < 0
        if not is_stranded.any():
            return None
        label = self.graph.labels[int(is_stranded.argmax())]
        return f"vertex {label!r} is isolated, so as a minus it never changes"
