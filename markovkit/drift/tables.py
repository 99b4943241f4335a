"""The case analysis as tables, in text or LaTeX."""

import re
from dataclasses import dataclass

import sympy

from markovkit.drift.formulas import WEIGHTS
from markovkit.drift.lemmas import WeightCheck

_LETTERS = {"beta": "β", "gamma": "γ", "delta": "δ", "ell": "ℓ", ">=": "≥", "<=": "≤", "*": ""}
_COMMANDS = {"β": r"\beta", "γ": r"\gamma", "δ": r"\delta", "ℓ": r"\ell", "σ": r"\sigma"}
_COMMANDS |= {"ψ": r"\psi", "≥": r"\geq"}


@dataclass(frozen=True)
class Table:
    """Cells are labels written in this package, or numbers and SymPy expressions."""

    title: str
    header: tuple[str, ...]
    rows: list[tuple[object, ...]]

    def text_rows(self) -> list[list[str]]:
        return [[_text(cell) for cell in row] for row in self.rows]

    def latex(self) -> str:
        """A `table` environment that needs no package."""
        lines = [" & ".join(map(_latex, row)) + r" \\" for row in (self.header, *self.rows)]
        return "\n".join(
            [
                r"\begin{table}",
                r"\centering",
                r"\renewcommand{\arraystretch}{1.5}",  # or the fractions of two rows would touch
                rf"\caption{{{self.title}}}",
                r"\smallskip",
                rf"\begin{{tabular}}{{{'l' * len(self.header)}}}",
                lines[0] + r" \hline",
                *lines[1:],
                r"\end{tabular}",
                r"\end{table}",
            ]
        )


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    return re.sub(r"beta|gamma|delta|ell|[<>]=|\*", lambda match: _LETTERS[match[0]], str(cell))


def _latex(cell: object) -> str:
    if not isinstance(cell, str):
        return f"${sympy.latex(sympy.S(cell))}$"
    # In a label, a stretch of words that have no two Latin letters in a row is mathematics.
    word = r"(?:(?![A-Za-z]{2}|a )\S)+(?!\S)"
    marked = re.sub(
        rf"(?<!\S){word}(?: {word})*", lambda match: f"${match[0]}$".replace(", ", r",\ "), cell
    )
    return marked.translate({ord(letter): command + " " for letter, command in _COMMANDS.items()})


def weight_tables(check: WeightCheck) -> list[Table]:
    """Each formula beside its value at the checked weights, with the paper's numbers.

    >>> from markovkit.drift import check_weights
    >>> weight_tables(check_weights())[0].text_rows()[0]
    ['ℓ = 1', 'δ - γ + 1', '-1/7', '(1)']
    """
    formulas, at, least = check.formulas, check.at, check.least_potential

    def verdict(relation: sympy.Rel) -> str:
        return "yes" if relation.subs(zip(WEIGHTS, check.weights)) else "no"

    return [
        Table(
            "Mean change per edge of a run (Lemma 2)",
            ("Run", "σ/(ℓ + 1)", "Value", "Equation"),
            [(case, x, at(x), f"({k})") for k, (case, x) in enumerate(formulas.runs.items(), 1)],
        ),
        Table(
            "Runs that one plus separates (Lemma 3 and equation (8))",
            ("Runs", "Y", "Y'", "Y' - Y"),
            [(case, y, apart, at(apart - y)) for case, (y, apart) in formulas.merges.items()],
        ),
        Table(
            "The range of the potential (Lemma 4 and equation (10))",
            ("Quantity", "Value"),
            [
                ("greatest ψ/L, and so ψ/n", check.greatest_density),
                ("least ψ off all plus", "unbounded" if least is None else least),
            ],
        ),
        Table(
            "All minus (proof of Theorem 1)",
            ("Cycle", "E[ψ' - ψ]", "Value"),
            [(case, x, at(x)) for case, x in formulas.all_minus_cases.items()],
        ),
        Table(
            "Inequalities that the weights must meet (the merges only for Lemma 3)",
            ("From", "Inequality", "Met"),
            [(name, x, verdict(x)) for name, x in formulas.inequalities.items()],
        ),
    ]
