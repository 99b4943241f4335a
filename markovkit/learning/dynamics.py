"""The differential equations of Beggs (2002), each written once, in SymPy.

With p_i a player's probabilities, π_i the actions' expected payoffs and Π = Σ p_i π_i:

    reinforcement  (10)  a_i' = -a_i + p_i π_i,  where p_i = a_i / Σ a_j
    strategy       (11)  p_i' = p_i (π_i - Π) / a  and  a' = -a + Π
    replicator           p_i' = p_i (π_i - Π)
    maynard-smith        p_i' = p_i (π_i - Π) / Π

The first player's variables are a1, a2, ... or p1, p2, ... and a; the second's use b and q, the
third's c and r. A player's last probability is no variable: it is 1 less the others.
"""

import numbers
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sympy import Expr

from markovkit.errors import InputError, PrecisionError
from markovkit.learning.games import Game, Payoffs, Real, Reals, as_numbers, as_strategy
from markovkit.learning.rest_points import resting_strategies
from markovkit.numbers.rationals import to_fraction

KINDS = ("reinforcement", "strategy", "replicator", "maynard-smith")

Values = Sequence[Expr | Real] | np.ndarray

_EXACT = np.frompyfunc(
    lambda x: x if isinstance(x, sympy.Expr) else sympy.Rational(to_fraction(x)), 1, 1
)


@dataclass(frozen=True, eq=False, repr=False)
class NumericalPath:
    """A numerical solution: neither exact nor proven. Each step met the tolerance `rtol`."""

    times: np.ndarray
    states: np.ndarray  # (times, variables)
    strategies: tuple[np.ndarray, ...]  # by player: (times, actions)
    rtol: float

    def __repr__(self) -> str:
        return f"<numerical solution to time {self.times[-1]:g}, step tolerance {self.rtol:g}>"


class Dynamic:
    """One of `KINDS` for a Game, or for a list of payoff arrays that hold SymPy expressions.

    `fixed` maps each player who does not learn to its mixed strategy.

    >>> Dynamic(Game([2, 1]), "replicator").field[0].factor()
    -p1*(p1 - 1)
    """

    def __init__(
        self,
        game: Game | Sequence[Payoffs],
        kind: str = "strategy",
        fixed: Mapping[int, Reals] | None = None,
    ) -> None:
        if kind not in KINDS:
            raise InputError(f"no dynamic is named {kind!r}; choose from {', '.join(KINDS)}")
        self.game, self.kind = game, kind
        tables = game.mean_payoffs if isinstance(game, Game) else game
        self._tables = [_EXACT(np.array(table, dtype=object)) for table in tables]
        shape = self._tables[0].shape
        self._fixed = {
            i: as_strategy(mix, "the fixed probabilities") for i, mix in (fixed or {}).items()
        }
        self.learners = [player for player in range(len(shape)) if player not in self._fixed]
        self._check(shape)
        self.totals: dict[int, Expr] = {}
        self.strategies: list[list[Expr]] = []
        self.variables: list[sympy.Symbol] = []
        self._quantities: list[Expr] = []  # the variables, and each last probability in its place
        for player, size in enumerate(shape):
            self._add_variables(player, size)

    def __repr__(self) -> str:
        return f"<{self.kind} dynamic in {', '.join(map(str, self.variables))}>"

    def _check(self, shape: tuple[int, ...]) -> None:
        for player, mix in self._fixed.items():
            if player not in range(len(shape)) or len(mix) != shape[player]:
                raise InputError(f"fixed[{player!r}] does not fit a game of shape {shape}")
        if not self.learners:
            raise InputError("a dynamic needs a player who is not fixed")
        for player in self.learners:
            if player >= len(self._tables):
                raise InputError(
                    f"player {player + 1} has no payoffs; give its strategy in `fixed`"
                )
            if self.kind != "replicator" and any(
                x.is_nonpositive for x in self._tables[player].flat
            ):
                raise InputError(f"player {player + 1} has a payoff that is not positive")

    def _add_variables(self, player: int, size: int) -> None:
        if player in self._fixed:
            self.strategies.append(list(_EXACT(self._fixed[player])))
            return
        level, share = (
            [("a", "p"), ("b", "q"), ("c", "r")][player]
            if player < 3
            else (f"a{player + 1}_", f"p{player + 1}_")
        )
        if self.kind == "reinforcement":
            own = list(sympy.symbols(f"{level}1:{size + 1}", positive=True, seq=True))
            self.totals[player] = sum(own)
            self.strategies.append([a / sum(own) for a in own])
            self._quantities += own
        else:
            own = [sympy.Symbol(f"{share}{action}", positive=True) for action in range(1, size)]
            self.strategies.append([*own, sympy.S.One - sum(own)])
            self._quantities += self.strategies[-1]
            if self.kind == "strategy":
                self.totals[player] = sympy.Symbol(level, positive=True)
                own.append(self.totals[player])
                self._quantities.append(own[-1])
        self.variables += own

    def payoffs(self, player: int, strategies: Sequence[Values] | None = None) -> list[Expr]:
        """The expected payoff of each of a player's actions: the π_i."""
        strategies, table = strategies or self.strategies, self._tables[player]
        for other in reversed(range(len(strategies))):
            if other != player:
                table = np.tensordot(table, np.array(strategies[other]), (other, 0))
        return list(table)

    @cached_property
    def field(self) -> sympy.Matrix:
        """The time derivatives of `variables`."""
        rates = []
        for player in self.learners:
            own = self._rates(player, self.strategies, self.totals.get(player, 1))
            if self.kind != "reinforcement":
                del own[len(self.strategies[player]) - 1]
            rates += own
        return sympy.Matrix(rates)

    def _rates(self, player: int, strategies: Sequence[Values], total: Expr) -> list[Expr]:
        """The equations, for every action and then for the total if it is a variable."""
        shares, payoffs = strategies[player], self.payoffs(player, strategies)
        if self.kind == "reinforcement":
            return [p * (payoff - total) for p, payoff in zip(shares, payoffs)]
        mean = sympy.Add(*(p * payoff for p, payoff in zip(shares, payoffs)))
        divisor = mean if self.kind == "maynard-smith" else total
        # What all payoffs share cancels here, exactly, so that floats need not cancel it.
        gains = [sympy.expand(payoff - payoffs[-1]) for payoff in payoffs]
        mean_gain = sympy.Add(*(p * gain for p, gain in zip(shares, gains)))
        rates = [p * (gain - mean_gain) / divisor for p, gain in zip(shares, gains)]
        return [*rates, mean - total] if self.kind == "strategy" else rates

    def state(self, strategies: Sequence[Values], totals: Values | None = None) -> tuple[Expr, ...]:
        """The variables' values, from a strategy and a total reinforcement for each player.

        The totals are the expected payoffs by default, as they are at rest.
        """
        mixes = [list(_EXACT(np.array(mix, dtype=object))) for mix in strategies]
        if list(map(len, mixes)) != list(map(len, self.strategies)):
            raise InputError("give a probability for each action of each player")
        values: list[Expr] = []
        for player in self.learners:
            mix = mixes[player]
            total = _EXACT(totals[player]) if totals else np.dot(mix, self.payoffs(player, mixes))
            values += [p * total for p in mix] if self.kind == "reinforcement" else mix[:-1]
            if self.kind == "strategy":
                values.append(total)
        return tuple(values)

    def rest_points(self) -> list[tuple[Expr, ...]]:
        """Every rest point, as values of `variables`. A continuum has free symbols in it."""
        if any(x.free_symbols for table in self._tables for x in table.flat):
            raise InputError("rest points need payoffs that are numbers")
        known = [mix if i in self._fixed else len(mix) for i, mix in enumerate(self.strategies)]
        return [self.state(mixes) for mixes in resting_strategies(known, self.payoffs)]

    def jacobian(self, point: Values | None = None) -> sympy.Matrix:
        """The field's Jacobian, as a function of `variables` or at a point."""
        if point is None:
            return self._jacobian
        if len(point) != len(self.variables):
            raise InputError(f"a point has a value for each of {self.variables}")
        return self._jacobian.xreplace(dict(zip(self.variables, _EXACT(point))))

    @cached_property
    def _jacobian(self) -> sympy.Matrix:
        return self.field.jacobian(self.variables)

    def eigenvalues(self, point: Values) -> list[Expr]:
        """The Jacobian's exact eigenvalues, with repeats: radicals, or roots of a polynomial."""
        matrix = self.jacobian(point).applyfunc(sympy.cancel)
        if matrix.has(sympy.nan, sympy.zoo):
            raise InputError("the field is not defined at this point")
        if not all(entry.is_Rational for entry in matrix):
            return matrix.eigenvals(multiple=True)
        factors = matrix.charpoly().factor_list()[1]
        return [root for factor, times in factors for root in factor.all_roots() * times]

    def rate(self, function: Expr) -> Expr:
        """The time derivative of a function of `variables` along the solutions."""
        return sum(function.diff(x) * change for x, change in zip(self.variables, self.field))

    def fitness(self, strategy: Values, player: int = 0) -> Expr:
        """The paper's (7): Σ σ_i ln a_i for the mixed strategy σ."""
        if player not in self.totals or len(strategy) != len(self.strategies[player]):
            raise InputError("(7) needs a player with reinforcements and a weight for each action")
        levels = [p * self.totals[player] for p in self.strategies[player]]
        return sum(weight * sympy.log(a) for weight, a in zip(_EXACT(strategy), levels))

    def lyapunov(
        self, equilibrium: Sequence[Values] | None = None, values: Values | None = None
    ) -> Expr:
        """The paper's (12). By default it takes the game's minmax strategies and values."""
        if isinstance(self.game, Game):
            equilibrium, values = equilibrium or self.game.minmax(), values or self.game.value()
        elif not equilibrium or not values:
            raise InputError("with symbolic payoffs, (12) needs the equilibrium and the values")
        worths = _EXACT(values)
        parts = sum(worths[i] / sum(worths) * self.fitness(equilibrium[i], i) for i in range(2))
        return parts - sympy.log(sum(self.totals.values()))

    def integrate(self, start: Values, times: ArrayLike, rtol: float = 1e-10) -> NumericalPath:
        """Solve numerically from the values `start` at time 0, and report at the given times.

        The solver follows the logarithm of every probability, the last included. So none turns
        negative, and each keeps its relative accuracy: the way back from near the boundary
        depends on how near.
        """
        from scipy.integrate import solve_ivp

        times = _as_times(times)
        if not (isinstance(rtol, numbers.Real) and 1e-13 <= rtol < 1):
            raise InputError(f"rtol must be between 1e-13 and 1, not {rtol!r}")
        if any(x.free_symbols or abs(x) > 1e300 for table in self._tables for x in table.flat):
            raise InputError("a numerical solution needs payoffs that are numbers up to 1e300")
        origin = self._first_logs(as_numbers(start, "the starting values"))
        growth = self._growth()
        with np.errstate(all="ignore"):  # a trial step may overflow, and is then rejected
            solution = solve_ivp(
                lambda _, logs: growth(*self._unpack(np.exp(origin + logs))),
                (0, times[-1]),
                np.zeros(len(origin)),
                "DOP853",
                times,
                rtol=3e-14,  # about the least that SciPy takes
                atol=rtol,  # an absolute error in a logarithm is a relative one in the value
            )
        if not solution.success:
            raise PrecisionError(f"the numerical solution failed: {solution.message}")
        values = np.exp(origin + solution.y.T)
        mixes = {i: np.tile(np.array(p, float), (len(times), 1)) for i, p in self._fixed.items()}
        mixes |= {i: mix.T for i, mix in zip(self.learners, self._unpack(values.T)[0])}
        kept = [quantity in self.variables for quantity in self._quantities]
        return NumericalPath(times, values[:, kept], tuple(mixes[i] for i in sorted(mixes)), rtol)

    def _first_logs(self, start: Values) -> np.ndarray:
        """Taken from the exact values: a probability too small for a float may yet grow."""
        if len(start) != len(self.variables):
            raise InputError(f"the start needs a value for each of {self.variables}")
        point = dict(zip(self.variables, _EXACT(start)))
        values = [x.xreplace(point) for x in self._quantities]
        totals = [float(total.xreplace(point)) for total in self.totals.values()]
        if min(values) < -1e-15 or not all(1e-301 < total < 1e301 for total in totals):
            raise InputError("the start must give probabilities, and positive totals within 1e±300")
        return np.array([float(sympy.log(x)) if x > 0 else -np.inf for x in values])

    def _unpack(self, values: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The learners' strategies and totals, from the values of `_quantities`."""
        mixes, totals, begin = [], [], 0
        for player in self.learners:
            end = begin + len(self.strategies[player])
            total = values[begin:end].sum(axis=0)
            mixes.append(values[begin:end] / total)
            totals.append(values[end] if self.kind == "strategy" else total)
            begin = end + 1 if self.kind == "strategy" else end
        return mixes, totals

    def _growth(self) -> Callable[[list[np.ndarray], list[np.ndarray]], list[float]]:
        """x'/x for each x of `_quantities`, as a function of what `_unpack` gives."""
        mixes, totals, rates = list(self.strategies), [], []
        for player in self.learners:
            mixes[player] = sympy.symbols(f"p{player}_:{len(mixes[player])}")
        for player in self.learners:
            totals.append(total := sympy.Symbol(f"a{player}"))
            sizes = [p * total if self.kind == "reinforcement" else p for p in mixes[player]]
            rates += [x / y for x, y in zip(self._rates(player, mixes, total), [*sizes, total])]
        return sympy.lambdify([[mixes[i] for i in self.learners], totals], rates, "math", cse=True)


def _as_times(times: ArrayLike) -> np.ndarray:
    with suppress(TypeError, ValueError, OverflowError, IndexError):
        found = np.array(times, dtype=float, ndmin=1)
        is_rising = found.ndim == 1 and found[0] >= 0 and all(np.diff(found) > 0)
        if is_rising and 0 < found[-1] < np.inf:
            return found
    raise InputError("the times must be finite, not negative, and increasing")
