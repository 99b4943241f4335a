"""What Beggs (2002) prints: the settings of its simulations, and the values to compare with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from markovkit.learning import ErevRoth, Game

RUNS, PERIODS = 100, 10_000  # of each printed mean and coefficient of variation

PENNIES, STEEP = Game.named("matching-pennies"), Game.named("steep-pennies")

Levels = Sequence[Fraction | float | str]


@dataclass(frozen=True)
class Setting:
    game: Game
    initial: tuple[Levels, Levels]
    periods: int
    forgetting: Fraction = Fraction(0)

    def learners(self) -> list[ErevRoth]:
        return [ErevRoth(levels, forgetting=self.forgetting) for levels in self.initial]

    def normalised(self) -> "Setting":
        """The same, with the initial values read as a(0) = ψA(0)."""
        first, second = ([Fraction(x) / self.forgetting for x in own] for own in self.initial)
        return replace(self, initial=(first, second))


@dataclass(frozen=True)
class Printed:
    """Formulas are SymPy text. A figure is (mean, coefficient of variation), with its digits."""

    # urns.py
    equation_4: str = "alpha1*x/(alpha1*x + alpha2*(1 - x))"
    unstable_side: int = -1  # Result A(b): the sign of (f(p) - p)(p - x) near an unstable x
    decay: str = "-1/gamma"
    power_fixed_points: str = "{0, 1/2, 1}"
    unplayed_share: str = "(alpha*x + epsilon*(1 - x))/(alpha + epsilon)"

    # equations.py
    equation_5: str = "(gain - a1)/(n + 1)"
    equation_5_prime: str = "p1*pi1/(n + 1)"
    equation_5_second: str = "psi*p1*pi1"
    equation_6: str = "-a1 + p1*pi1"
    equation_8: str = "(pi_sigma - a)/a"
    equation_11a: str = "p*(pi_i - Pi)/a"
    equation_11b: str = "-a + Pi"
    equation_a16: str = "(-a + 1 + p1)/((n + 1)*a)"
    equation_a17: str = "p1*(1 - p1)/((n + 1)*a)"
    equation_a18: str = "-a + 1 + p1"
    equation_a19: str = "p1*(1 - p1)/a"

    # stability.py
    equation_a26: str = "s1*earned1/a + s2*earned2/b - K/r"
    equation_a27: str = "s1**2*K/a + s2**2*K/b - K/r"
    eigenvalues: str = "[-1, -1, I, -I]"
    nearby_payoffs: str = "[37/25, 38/25, 8/5]"

    # theorems.py
    value: str = "3/2"
    periodic_payoff: str = "5/3"

    # simulations.py
    mild_urn: tuple[str, str] = "0.15", "1.4"
    steep_urn: tuple[str, str] = "0.05", "2.75"
    fictitious_play: tuple[str, str] = "1.48", "0.04"
    best_response: tuple[str, str] = "1.49", "0.01"
    minmax: tuple[str, str] = "1.5", "0.003"
    payoff: tuple[str, str] = "1.52", "0.05"
    first_share: tuple[str, str] = "0.65", "0.23"
    second_share: tuple[str, str] = "0.62", "0.29"
    figure_3: Setting = Setting(PENNIES, ([200, 800], [800, 200]), 10**7)
    figure_4: Setting = Setting(STEEP, ([7, 3], [3, 7]), 10**7)
    figure_5: Setting = Setting(PENNIES, (["0.1", "1.8"], ["1.1", "0.5"]), 10**5, Fraction(1, 2000))
