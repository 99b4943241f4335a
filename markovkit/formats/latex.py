"""The transition matrix as a LaTeX array, for use in math mode with the amsmath package."""

import re
from fractions import Fraction
from typing import Any

from markovkit.chains import Chain
from markovkit.errors import TooLargeError
from markovkit.numbers.rationals import fraction_text

MAX_STATES = 200

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho "
    "varsigma sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi "
    "Omega leq geq infty emptyset"
)
_ESCAPES = str.maketrans(
    {
        **{letter: "\\" + letter for letter in "#$%&_{}"},
        # Apart from their neighbours, or they would join into dashes, quotes and the like.
        **{letter: "{" + letter + "}" for letter in "-'"},
        # pdfLaTeX knows accented Latin letters, but not these.
        **{
            letter: f"$\\{name}$"
            for letter, name in zip("αβγδεζηθικλμνξοπρςστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥∞∅", _GREEK.split())
        },
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r'\texttt{"}',
    }
)


def require_fit(states: int) -> None:
    if states > MAX_STATES:
        raise TooLargeError(
            f"LaTeX is limited to {MAX_STATES} states, and this chain has more. "
            "Write .csv, .mtx or .tra instead."
        )


def to_latex(chain: Chain) -> str:
    """Exact entries, with the states above and on the left. The chain may be symbolic."""
    size = len(chain)
    require_fit(size)
    labels = [_text(str(state)) for state in chain.states]
    lines = [
        r"{\renewcommand{\arraystretch}{1.4}",  # or the fractions of two rows would touch
        rf"\begin{{array}}{{r|{'c' * size}}}",
        " & ".join(["", *labels]) + r" \\ \hline",
    ]
    for state, label in enumerate(labels):
        row = chain.row_at(state)
        entries = [_entry(row[column]) if column in row else "0" for column in range(size)]
        lines.append(" & ".join([label, *entries]) + r" \\")
    return "\n".join([*lines, r"\end{array}}", ""])


def _text(name: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in name)
    return rf"\text{{{printable.translate(_ESCAPES)}}}"


def _entry(value: Any) -> str:
    if not isinstance(value, Fraction):
        from sympy import latex

        # SymPy copies a symbol's name as it is, on the view that it may be LaTeX already.
        awkward = [x for x in value.free_symbols if re.search(r"[#$%& ]|[^ -~]", str(x))]
        return latex(value, symbol_names={x: _text(str(x)) for x in awkward})
    top, _, bottom = fraction_text(value).partition("/")
    return rf"\frac{{{top}}}{{{bottom}}}" if bottom else top
