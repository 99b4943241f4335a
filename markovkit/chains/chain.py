"""`Chain`: a finite Markov chain with named states. The algorithms are in the modules beside it."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from markovkit.chains import hitting, long_run
from markovkit.chains.answers import Starts, evaluate
from markovkit.chains.base import ChainBase
from markovkit.chains.kemeny import kemeny
from markovkit.chains.results import Numbers, StateValues
from markovkit.chains.rewards import Rewards
from markovkit.errors import InputError
from markovkit.machine import require_memory
from markovkit.numbers.bounds import RTOL, Bounds

if TYPE_CHECKING:
    from markovkit.chains.transient.hitting_law import HittingDistribution
    from markovkit.simulate.sample import Sample
    from markovkit.simulate.walks import Sampler


class Chain(ChainBase):
    """Entry (i, j) of `matrix` is the probability of a step from state i to state j.

    `matrix` is a list of rows, a NumPy, scipy.sparse or SymPy matrix, a pandas frame, a networkx
    graph, a mapping {state: {successor: probability}}, or a function that returns such a row.
    `states` names the rows; a function is explored from them. `labels` names sets of states.
    `normalize` divides each row by its sum, whatever that is.

    A `target` is a state, a label, a collection of these, or a test on states. A `start` is a state
    or a distribution; without one, the answer is a mapping with a number for each state. Numbers
    are Bounds within `rtol`, Fractions if `exact`, and SymPy expressions if the chain has symbols.

    >>> Chain([["1/2", "1/2"], [0, 1]]).hitting_time(target=1, start=0, exact=True)
    Fraction(2, 1)
    """

    def _by_start(
        self,
        formula: Callable[..., Numbers],
        start: Any,
        exact: bool,
        rtol: float,
        solves: int = 1,
        given: np.ndarray | None = None,
    ) -> Any:
        """One number, or a mapping over the states; over those that can reach `given`, if any."""
        if start is not None:
            return evaluate(self._matrix, formula, self._starts(start), exact, rtol, solves)[0]
        at = np.arange(len(self))
        at = at if given is None else at[self.structure.can_reach(given)]
        numbers = evaluate(self._matrix, formula, Starts(at), exact, rtol, solves)
        return StateValues(self.names, numbers, at)

    def _starts(self, start: Any) -> Starts:
        if isinstance(start, int | str | tuple) and (index := self.names.find(start)) is not None:
            return Starts(np.array([index]))
        return Starts.of(self.start_law(start))

    # Hitting

    def hitting_probability(
        self, target: Any, start: Any = None, *, exact: bool = False, rtol: float = RTOL
    ) -> Any:
        """P(T < ∞), where T is the first time t ≥ 0 at which the chain is in the target."""
        formula = partial(hitting.probability, target=self.mask(target))
        return self._by_start(formula, start, exact, rtol)

    def hitting_time(
        self,
        target: Any,
        start: Any = None,
        *,
        conditional: bool = False,
        exact: bool = False,
        rtol: float = RTOL,
    ) -> Any:
        """E[T], which is infinite if the target can be missed; or E[T | T < ∞] if `conditional`."""
        return self.hitting_time_moment(
            target, start, order=1, conditional=conditional, exact=exact, rtol=rtol
        )

    def hitting_time_moment(
        self,
        target: Any,
        start: Any = None,
        *,
        order: int,
        conditional: bool = False,
        exact: bool = False,
        rtol: float = RTOL,
    ) -> Any:
        """E[T^order], or the same given T < ∞."""
        if not (isinstance(order, Integral) and 1 <= order <= hitting.MAX_ORDER):
            raise InputError(f"order must be a whole number from 1 to {hitting.MAX_ORDER}")
        mask = self.mask(target)
        formula = partial(hitting.moment, target=mask, order=order, conditional=conditional)
        given = mask if conditional else None
        return self._by_start(formula, start, exact, rtol, order + 2 * conditional, given)

    def hitting_time_variance(
        self,
        target: Any,
        start: Any = None,
        *,
        conditional: bool = False,
        exact: bool = False,
        rtol: float = RTOL,
    ) -> Any:
        """E[T²] − E[T]², or the same given T < ∞. It is infinite where the mean is."""
        mask = self.mask(target)
        formula = partial(hitting.variance, target=mask, conditional=conditional)
        return self._by_start(formula, start, exact, rtol, 50, mask if conditional else None)

    def absorption_time(self, start: Any = None, *, exact: bool = False, rtol: float = RTOL) -> Any:
        """The mean time until the chain is in a recurrent class."""
        return self.hitting_time(self.structure.recurrent, start, exact=exact, rtol=rtol)

    def absorption_probabilities(
        self, start: Any = None, *, exact: bool = False, rtol: float = RTOL
    ) -> list[Any]:
        """For each of the `recurrent_classes`, the probability of ending in it."""
        classes = self.structure.classes(closed_only=True)
        if start is None:
            job = f"A table of {len(self):,} states by {classes.count:,} classes"
            require_memory(32 * len(self) * classes.count, job, "Give a start.")
            ends = (classes.block == block for block in range(classes.count))
            return [self.hitting_probability(end, exact=exact, rtol=rtol) for end in ends]
        formula = partial(long_run.absorption, classes=classes)
        chances = evaluate(self._matrix, formula, self._starts(start), exact, rtol)
        return [chances[block] for block in range(classes.count)]

    def expected_visits(
        self, start: Any, *, target: Any = frozenset(), exact: bool = False, rtol: float = RTOL
    ) -> StateValues:
        """The mean number of times t ≥ 0 spent in each state, before the target if one is given."""
        formula = partial(hitting.visits, target=self.mask(target))
        return StateValues(
            self.names, evaluate(self._matrix, formula, self._starts(start), exact, rtol)
        )

    def expected_reward(
        self,
        rewards: Any,
        target: Any,
        start: Any = None,
        *,
        exact: bool = False,
        rtol: float = RTOL,
    ) -> Any:
        """The mean of r(X_0) + ... + r(X_(T−1)). `rewards` is a mapping, a list or a function."""
        read = Rewards(self.names, rewards)
        formula = partial(hitting.reward, target=self.mask(target), rewards=read)
        return self._by_start(formula, start, exact, rtol, read.margin)

    def return_time(self, state: Any = None, *, exact: bool = False, rtol: float = RTOL) -> Any:
        """The mean time to come back to a state; infinite if it is transient."""
        formula = partial(long_run.return_times, structure=self.structure)
        return self._by_start(formula, state if state is None else self._one(state), exact, rtol, 2)

    def return_probability(self, state: Any, *, exact: bool = False, rtol: float = RTOL) -> Any:
        """The probability of ever coming back to a state."""
        return self._by_start(hitting.return_probability, self._one(state), exact, rtol)

    def _one(self, state: Any) -> dict[Any, int]:
        return {self.states[self.index(state)]: 1}

    # The long run

    def stationary_distributions(
        self, *, exact: bool = False, rtol: float = RTOL
    ) -> list[StateValues]:
        """One law for each of the `recurrent_classes`. Every stationary law is a mix of these."""
        classes = self.structure.classes(closed_only=True)
        formula = partial(long_run.stationary_laws, classes=classes)
        numbers = evaluate(self._matrix, formula, None, exact, rtol, 2)
        return [
            StateValues(self.names, numbers, members, offset, padded=True)
            for members, offset in zip(classes.split(classes.members), classes.starts.tolist())
        ]

    def stationary_distribution(self, *, exact: bool = False, rtol: float = RTOL) -> StateValues:
        """The stationary law, if there is only one."""
        if (count := self.structure.closed.sum()) > 1:
            raise InputError(
                f"the chain has {count:,} closed classes, each with its own stationary law; "
                "use stationary_distributions() or limiting_distribution(start)"
            )
        return self.stationary_distributions(exact=exact, rtol=rtol)[0]

    def limiting_distribution(
        self, start: Any, *, exact: bool = False, rtol: float = RTOL
    ) -> StateValues:
        """The long-run share of time in each state: the limit of the law after t steps, averaged
        over a period if the chain is periodic.
        """
        numbers = evaluate(self._matrix, long_run.limit, self._starts(start), exact, rtol, 3)
        return StateValues(self.names, numbers)

    def average_reward(
        self, rewards: Any, start: Any = None, *, exact: bool = False, rtol: float = RTOL
    ) -> Any:
        """The mean reward per step in the long run."""
        read = Rewards(self.names, rewards)
        formula = partial(long_run.average_reward, rewards=read)
        return self._by_start(formula, start, exact, rtol, 3 * read.margin)

    def kemeny_constant(self, *, exact: bool = False, rtol: float = RTOL) -> Any:
        """The mean time to hit a state drawn from the stationary law, the same from every start."""
        if not self.is_irreducible:
            raise InputError(
                "Kemeny's constant needs an irreducible chain, but this one has "
                f"{self.structure.count:,} communicating classes"
            )
        formula = partial(kemeny, classes=self.structure.classes(), rtol=rtol)
        return evaluate(self._matrix, formula, None, exact, rtol, 10 * len(self))[0]

    # Distributions

    def distribution(
        self, steps: Any, start: Any, *, exact: bool = False, rtol: float = RTOL
    ) -> StateValues:
        """The law of the state after so many steps."""
        from markovkit.chains.transient.evolution import Evolution

        evolution = Evolution(self.weights, self.start_law(start).row(0))
        law = Numbers(evolution.after(steps, exact, rtol), public=Fraction if exact else Bounds.of)
        return StateValues(self.names, law, evolution.rows, padded=True)

    def hitting_distribution(self, target: Any, start: Any = None) -> "HittingDistribution":
        """The law of the hitting time. Without a start, each answer is for the worst one."""
        from markovkit.chains.transient.hitting_law import HittingDistribution

        law = None if start is None else self.start_law(start).row(0)
        return HittingDistribution(self.weights, self.mask(target), law)

    def mixing_time(
        self, epsilon: Any = "1/4", start: Any = None, *, exact: bool = False, rtol: float = RTOL
    ) -> Any:
        """The first time that the law from `start`, or from every state, is within `epsilon` of
        the stationary law in total variation.
        """
        from markovkit.chains.transient.mixing import mixing_time

        law = None if start is None else self.start_law(start).row(0)
        return mixing_time(self.weights, epsilon, law, exact, rtol)

    def decay_rate(self, target: Any = None, *, exact: bool = False, rtol: float = RTOL) -> Any:
        """The g with P(T > t) ≈ c·(1 − g)ᵗ. The target is by default all recurrent states."""
        from markovkit.chains.transient.quasi_stationary import decay_rate

        return decay_rate(self.weights, self._surviving(target, exact), rtol)

    def quasi_stationary_distribution(
        self, target: Any = None, *, exact: bool = False, rtol: float = RTOL
    ) -> StateValues:
        """The law of the state after a long time, given that the target has not been reached."""
        from markovkit.chains.transient.quasi_stationary import quasi_stationary

        law = quasi_stationary(self.weights, self._surviving(target, exact), rtol)
        return StateValues(self.names, law)

    def _surviving(self, target: Any, exact: bool) -> np.ndarray:
        if exact:
            raise InputError("this answer is an eigenvalue or eigenvector, in general irrational")
        return ~(self.structure.recurrent if target is None else self.mask(target))

    # Simulation

    @cached_property
    def _sampler(self) -> "Sampler":
        from markovkit.simulate.walks import Sampler

        return Sampler(self.weights)

    def simulate(
        self,
        target: Any,
        start: Any,
        *,
        runs: int = 10_000,
        seed: int | None = None,
        max_steps: int | None = None,
    ) -> "Sample":
        """Simulated hitting times, with their mean and its standard error."""
        law, mask = self.start_law(start), self.mask(target)
        return self._sampler.hitting_times(law, mask, runs, seed, max_steps)

    def sample_path(self, steps: int, start: Any, *, seed: int | None = None) -> np.ndarray:
        """The steps + 1 states of one simulated run."""
        path = self._sampler.path(self.start_law(start), steps, seed)
        if self.states == range(len(self)):
            return path
        names, visited = np.empty(len(self), object), np.flatnonzero(np.bincount(path))
        names[visited] = np.fromiter(self.names.at(visited), object, len(visited))
        return names[path]
