"""`markovkit drift`: check the paper's potential, find a better one, or recheck a certificate."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from markovkit import drift as analysis
from markovkit.cli import options
from markovkit.cli.output import print_facts, print_json, print_table, print_text
from markovkit.errors import InputError
from markovkit.numbers.rationals import fraction_text

NAMES = "beta", "gamma", "delta"


def _weight(name: str, meaning: str) -> Any:
    return Option(f"--{name}", metavar="P/Q", help=f"The weight of {meaning}.")


def drift(
    beta: Annotated[str | None, _weight("beta", "a run; the paper's is 27/14")] = None,
    gamma: Annotated[str | None, _weight("gamma", "a singleton; the paper's is 4/7")] = None,
    delta: Annotated[str | None, _weight("delta", "a pair; the paper's is -4/7")] = None,
    window: Annotated[
        int | None,
        Option("--window", metavar="K", help="Find the best potential on windows of K sites."),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="With --window: write the certificate."),
    ] = None,
    check: Annotated[
        Path | None, Option("--check", metavar="FILE", help="Recheck a certificate exactly.")
    ] = None,
    rule: Annotated[
        str | None,
        Option(
            "--rule",
            metavar="RULE",
            help="A rule's name or JSON file. By default hcr, or with --check the certificate's.",
        ),
    ] = None,
    latex: Annotated[bool, Option("--latex", help="Print the case analysis as LaTeX.")] = False,
    as_json: options.Json = False,
    plot: options.Plot = None,
) -> None:
    """Prove a drift bound on every cycle, or show a ring that breaks it.

    By default, analyse Dyer et al.'s potential: minuses + beta runs + gamma singletons + delta
    pairs.
    """
    given = {name: x for name, x in zip(NAMES, (beta, gamma, delta)) if x is not None}
    if (bool(given) or latex) + (window is not None) + (check is not None) > 1:
        raise InputError("choose one job: weights (with --latex if wanted), --window or --check")
    if output is not None and window is None:
        raise InputError("-o writes the certificate that --window finds; give --window K too")
    if output is not None and (output.is_dir() or not output.parent.is_dir()):
        raise InputError(f"cannot write {output}: it is a folder, or its folder does not exist")
    if latex and as_json:
        raise InputError("choose one of --latex and --json")
    if plot is not None:
        from markovkit.plots import check_path

        check_path(plot)

    chosen = "hcr" if rule is None else rule
    if check is not None:
        stored = analysis.Certificate.load(check)
        holds = _certificate(stored if rule is None else replace(stored, rule=rule), as_json, plot)
    elif window is not None:
        holds = _search(window, chosen, output, as_json, plot)
    else:
        holds = _weights(analysis.check_weights(**given, rule=chosen), latex, as_json, plot)
    if not holds:
        raise typer.Exit(1)


def _search(window: int, rule: str, output: Path | None, as_json: bool, plot: Path | None) -> bool:
    try:
        found = analysis.find_certificate(window, rule)
    except analysis.NoCertificateError as error:
        _report({"holds": False, "rate": None, "window": window, "reason": str(error)}, as_json)
        return False
    if output is not None:
        found.save(output)
    return _certificate(found, as_json, plot)


def _certificate(certificate: Any, as_json: bool, plot: Path | None) -> bool:
    verdict = certificate.check()
    # A file can give its rule any name, so the table that was checked is shown too.
    table = certificate.rule.to_json()["table"]
    facts = {"rule": certificate.rule.name, "table": table if as_json else _one_line(table)}
    facts |= {"window": certificate.window, "rate": certificate.rate}
    _report(facts | _outcome(verdict, as_json), as_json)
    _draw("run_weight", certificate, plot)
    return verdict.holds


def _one_line(table: dict[str, dict[str, str]]) -> str:
    return "; ".join(
        f"{pair} to " + ", ".join(new if p == "1" else f"{new} ({p})" for new, p in row.items())
        for pair, row in table.items()
    )


def _weights(check: Any, latex: bool, as_json: bool, plot: Path | None) -> bool:
    rule = check.formulas.rule
    if latex:
        print_text("\n\n".join(table.latex() for table in analysis.weight_tables(check)))
        print_text()
    elif not as_json:
        for table in analysis.weight_tables(check):
            print_table(table.header, table.text_rows(), table.title)
            print_text()
    lowest, (fastest, best_rate) = (
        analysis.minimise_M(rule),
        analysis.maximise_rate(rule) or (None, None),
    )
    if as_json:
        details = {
            "M_length": check.M_length,
            "merges_help": check.merges_help,
            "inequalities": {name: str(x) for name, x in check.formulas.inequalities.items()},
            "minimise_M": _summary(lowest),
            "maximise_rate": _summary(fastest),
            "best_rate": best_rate,
        }
        print_json({"rule": rule.name, **_summary(check), **_outcome(check, True), **details})
    else:
        length = check.M_length
        facts = {
            "rule": rule.name,
            "weights": _listed(check),
            "M": check.M,
            "M is": f"attained by a run of length {length}" if length else "a limit of long runs",
            "merges help": check.merges_help,
            "rate": "no rate holds on every cycle" if check.rate is None else check.rate,
            "attained by": None if check.rate is None else check.state,
            **_outcome(check, False),
            "least M": _listed(lowest, "M", "rate") if lowest is not None else "unbounded",
            "best rate": best_rate or "no weights give a positive rate",
            "nearly reached by": _listed(fastest, "rate") if fastest is not None else None,
            "next": None if check.holds else "--window K searches far more potentials; try 5",
        }
        # Under --latex these lines become comments, so that the output is still a LaTeX file.
        _report({"% " * latex + name: value for name, value in facts.items()}, False)
    _draw("run_drift", check, plot)
    return check.holds


def _summary(check: Any) -> dict[str, Any]:
    if check is None:
        return {}
    numbers = dict(zip(NAMES, check.weights)) | {"M": check.M, "rate": check.rate}
    texts = {name: None if x is None else fraction_text(x) for name, x in numbers.items()}
    return texts | {"state": None if check.rate is None else check.state}


def _listed(check: Any, *results: str) -> str:
    summary = _summary(check)
    return ", ".join(f"{name} = {summary[name] or 'none'}" for name in (*NAMES, *results))


def _outcome(result: Any, as_json: bool) -> dict[str, Any]:
    theorem, broken = result.theorem, result.counterexample
    facts = {"holds": result.holds, "theorem": theorem and str(theorem)}
    if as_json:
        facts["shortest_cycle"] = theorem and theorem.shortest
        facts["constant"] = theorem and fraction_text(theorem.constant)
        return facts | {"ring": broken and broken.ring, "reason": broken and str(broken)}
    return facts | {"broken by": broken}


def _report(facts: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(
            {k: fraction_text(x) if isinstance(x, Fraction) else x for k, x in facts.items()}
        )
    else:
        print_facts({name: value for name, value in facts.items() if value is not None})


def _draw(picture: str, subject: Any, plot: Path | None) -> None:
    if plot is not None:
        from markovkit.plots import drift as pictures
        from markovkit.plots import save

        save(getattr(pictures, picture)(subject), plot)
