"""Study 2. On the cycle, what is the constant a in E[T] ≈ a n log n + b n?

The fit is by least squares, weighted by the simulations' standard errors. It is repeated without
the smaller sizes, to show how much the terms that the model leaves out can matter. A second
estimate needs no simulation: the last cluster of minuses dies out at the chain's decay rate g, so
a should be the limit of 1/(ng). The full study needs about 17 GB of memory for cycle:32.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import pandas as pd
from scipy.stats import chi2

import markovkit as mk
from analysis.study import COLOURS, Row, Study, ends, seed_of
from markovkit import drift, plots

PAPER = drift.Theorem(rate=Fraction(2, 49), constant=Fraction(49, 94), shortest=4)
CERTIFIED = drift.Theorem(rate=Fraction(5, 24), constant=Fraction(1, 2), shortest=3)
LARGEST = 32  # with proven bounds
SIZES = [30, 100, 300, 1000, 3000, 10**4, 3 * 10**4, 10**5, 3 * 10**5, 10**6]


def simulations(sizes: list[int], effort: int) -> Iterator[Row]:
    for n in sizes:
        runs, seed = min(max(effort // n, 100), 100_000), seed_of("cycle", n)
        sample = mk.Process(f"cycle:{n}").simulate(runs=runs, seed=seed)
        yield {"n": n, "runs": runs, "seed": seed, "mean": sample.mean, "stderr": sample.stderr}


def decay_constants(sizes: range) -> Iterator[Row]:
    for n in sizes:
        yield {"n": n, **ends(1 / (n * mk.Process(f"cycle:{n}").chain().decay_rate()))}


def extrapolations(table: pd.DataFrame) -> Iterator[Row]:
    """The limit, if the differences went on shrinking by their latest ratio (Aitken's method)."""
    step = table.lower.diff()
    limits = table.lower - step**2 / step.diff()
    for n, limit in zip(table.n[-5:], limits[-5:]):
        yield {"n": n, "limit": round(limit, 5)}


def fit(table: pd.DataFrame) -> Row:
    x, y, error = np.log(table.n), table["mean"] / table.n, table.stderr / table.n
    (a, b), covariance = np.polyfit(x, y, 1, w=1 / error, cov="unscaled")
    a_error, b_error = np.sqrt(np.diag(covariance))
    misfit, freedom = (((y - a * x - b) / error) ** 2).sum(), len(table) - 2
    row = {"smallest": table.n.min(), "a": a, "a_stderr": a_error, "b": b, "b_stderr": b_error}
    return row | {"chi_square": misfit, "freedom": freedom, "p_value": chi2.sf(misfit, freedom)}


def main(arguments: list[str] | None = None) -> None:
    study = Study.from_options(__doc__, arguments)
    found = drift.find_certificate(8).check().theorem
    assert found is not None
    assert found.rate >= CERTIFIED.rate and found.constant <= CERTIFIED.constant
    assert found.shortest <= CERTIFIED.shortest

    sizes, effort, largest = (SIZES[:6], 2 * 10**6, 14) if study.quick else (SIZES, 10**8, LARGEST)
    simulated = study.table("cycles-simulated", simulations(sizes, effort))
    decay = study.table("cycles-decay", decay_constants(range(4, min(largest, 24) + 1)))
    study.report("cycles-limit", extrapolations(decay))
    fits = study.report("cycles-fit", (fit(simulated[simulated.n >= n]) for n in sizes[1:-2]))
    path = study.path("data", "cycles-bounds", ".csv")
    mk.sweep.run(f"cycle:4..{largest}", path, retry=True)
    proven = pd.read_csv(path).query("status == 'ok'")
    print(f"{path} has proven bounds up to n = {proven.vertices.max()}")
    best = fits[fits.smallest == 1000].iloc[0]

    figure, (wide, close, limit) = plots.new_figure(1, 3, (11, 3.8))
    grid = np.geomspace(4, sizes[-1], 60).round().astype(int)
    for theorem, name, colour in (
        (PAPER, "Dyer et al., 49/2", 3),
        (CERTIFIED, "certified, 24/5", 2),
    ):
        bound = [float(theorem.mean_bound(n) / n) for n in grid.tolist()]
        wide.plot(grid, bound, color=COLOURS[colour], label=f"bound: {name}")
    wide.plot(proven.vertices, proven.lower / proven.vertices, "k.", ms=4, label="proven bounds")
    means, errors = simulated["mean"] / simulated.n, 2 * simulated.stderr / simulated.n
    wide.errorbar(simulated.n, means, errors, fmt="o", ms=4, label="simulated, ± 2 s.e.")
    wide.set(xscale="log", yscale="log", xlabel="n", ylabel="E[T] / n", title="Mean time")
    wide.legend(fontsize="small", frameon=False)

    close.axhline(0, color=COLOURS[7], linewidth=1)
    residuals = means - best.a * np.log(simulated.n) - best.b
    close.errorbar(simulated.n, residuals, errors, fmt="o", ms=4)
    close.set(xscale="log", xlabel="n", ylabel="E[T] / n − fit, ± 2 s.e.")
    close.set_title(f"Fit from n = 1000: {best.a:.2f} log n − {-best.b:.2f}")

    limit.axhline(float(1 / CERTIFIED.rate), color=COLOURS[2], label="certified, 24/5")
    band = best.a - 2 * best.a_stderr, best.a + 2 * best.a_stderr
    limit.axhspan(*band, alpha=0.25, linewidth=0, label="fitted a, ± 2 s.e.")
    limit.plot(decay.n, decay.lower, "k.", label="1/(ng), proven bounds")
    limit.set(xlabel="n", xticks=decay.n[::4], title="The constant")
    limit.legend(fontsize="small", frameon=False, loc="lower right")
    study.save("cycles", figure)


if __name__ == "__main__":
    main()
