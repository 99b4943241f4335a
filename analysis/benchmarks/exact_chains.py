"""Exact and symbolic answers on general chains, beside Storm and SymPy.

Storm's model is built beforehand, untimed.
"""

import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from analysis.benchmarks.chains import SOLVED, counts, storm_values
from analysis.benchmarks.timing import Call, Job
from markovkit import Chain, Process, Rule

if TYPE_CHECKING:
    from stormpy.models import SparseDtmc
    from sympy import Expr

EXACT_SIZES = {"dense": 80, "banded": 1_000, "sparse": 200}
POINT = Fraction(3, 7)  # at which rational functions are compared


def storm(question: str, build: Callable[[], "SparseDtmc"], solver: str) -> list[Fraction]:
    import stormpy

    model = build()
    values = storm_values(question, model, solver, stormpy.environments.exact())
    if model.supports_parameters:
        (symbol,) = model.collect_probability_parameters()
        point = {symbol: stormpy.RationalFunctionCoefficient(str(POINT))}
        values = [value.evaluate(point) for value in values]
    return [Fraction(str(value)) for value in values]


def storm_exact_model(rows: list[dict[int, "Fraction | Expr"]], symbolic: bool) -> "SparseDtmc":
    """Every state is initial, so that Storm keeps their order."""
    import stormpy

    stormpy.developer.set_log_level(stormpy.developer.LogLevel.ERR)
    commands = "".join(
        f"[] s={i} -> " + " + ".join(f"({p}):(s'={j})" for j, p in row.items()) + ";\n"
        for i, row in enumerate(rows)
    )
    source = (
        f"dtmc\n{'const double p;' * symbolic}\nmodule m\ns:[0..{len(rows) - 1}];\n{commands}"
        'endmodule\ninit true endinit\nrewards true:1; endrewards\nlabel "goal" = s=0;\n'
    )
    with tempfile.NamedTemporaryFile("w", suffix=".pm") as file:
        file.write(re.sub(r"p\*\*(\d+)", lambda power: "*".join("p" * int(power[1])), source))
        file.flush()
        program = stormpy.parse_prism_program(file.name)
    return stormpy.build_model[stormpy.RationalFunction if symbolic else stormpy.Rational](program)


def sympy_solve(question: str, rows: list[dict[int, "Fraction | Expr"]]) -> list["Fraction | Expr"]:
    """With DomainMatrix, which is much faster than Matrix.solve."""
    from sympy import SparseMatrix, eye, ones
    from sympy.polys.matrices import DomainMatrix

    size = len(rows)
    matrix = SparseMatrix(size, size, {(i, j): p for i in range(size) for j, p in rows[i].items()})
    system, is_hitting = (eye(size) - matrix)[1:, 1:], question == "hitting times"
    given = system.row_join(ones(size - 1, 1)) if is_hitting else system.col_join(matrix[0, 1:]).T
    reduced, _ = DomainMatrix.from_Matrix(given).to_field().rref()
    solution = list(reduced[:, -1].to_Matrix())
    if is_hitting:
        return [0, *solution]
    total = 1 + sum(solution)
    return [value / total for value in [1, *solution]]


def same_values(ours: list["Fraction | Expr"], theirs: list["Fraction | Expr"]) -> bool:
    def value(number: "Fraction | Expr") -> "Fraction | Expr":
        if isinstance(number, Fraction | int):
            return number
        return number.subs(dict.fromkeys(number.free_symbols, POINT))

    return list(map(value, ours)) == list(map(value, theirs))


def exact_job(name: str, question: str, build: Callable[[], Chain], symbolic: bool) -> Job:
    @lru_cache(1)
    def rows() -> list[dict[int, "Fraction | Expr"]]:
        chain = build()
        return [chain.row_at(state) for state in range(len(chain))]

    def ours() -> list["Fraction | Expr"]:
        chain = Chain.from_rows(rows())
        if question == "hitting times":
            return list(chain.hitting_time(0, exact=True).values())
        return list(chain.stationary_distribution(exact=True).values())

    model = lru_cache(1)(lambda: storm_exact_model(rows(), symbolic))

    def prepare() -> None:
        ours()
        with suppress(ImportError):
            model()

    peers: dict[str, Call] = {
        "Storm LU": partial(storm, question, model, "EIGEN"),
        "SymPy": lambda: sympy_solve(question, rows()),
    }
    if symbolic:  # on numbers, this solver is slower than Storm's LU
        peers["Storm elimination"] = partial(storm, question, model, "ELIMINATION")
    return Job(name, ours, peers, agree=same_values, prepare=prepare)


def rational(kind: str, size: int) -> Chain:
    return Chain(counts(kind, size), normalize=True)


def pavlov(size: int) -> Chain:
    """The lumped process on a cycle, with its absorbing state first."""
    from sympy import Symbol

    chain = Process(f"cycle:{size}", Rule.rational_pavlov(Symbol("p"))).chain()
    rows = {state: chain.row(state) for state in chain.states}
    return Chain(rows, chain.canonical_form().states[::-1])


def jobs() -> list[Job]:
    listed = [
        exact_job(
            f"exact {question}, {kind} {size:,}", question, partial(rational, kind, size), False
        )
        for kind, size in EXACT_SIZES.items()
        for question in SOLVED
    ]
    name = "symbolic hitting times, rational-pavlov on cycle:8"
    return [*listed, exact_job(name, SOLVED[0], partial(pavlov, 8), True)]
