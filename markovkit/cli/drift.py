"""`markovkit drift`: check the paper's potential, find a better one, or recheck a certificate."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer
from typer import Option
from typer.models import OptionInfo

from markovkit import drift as analysis
from markovkit.cli import options
from markovkit.cli.output import print_facts, print_json, print_table, print_text
from markovkit.errors import InputError
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.rationals import fraction_text, whole_number

if TYPE_CHECKING:
    from markovkit.drift.certificate import Certificate
    from markovkit.drift.growth import GrowthCertificate
    from markovkit.drift.lemmas import WeightCheck
    from markovkit.drift.theorem import GrowthTheorem, LowerTheorem, Theorem

Facts = dict[str, object]

NAMES = "beta", "gamma", "delta"
GRAPHS = "cycle", "path", "complete"
TERMS = {
    "rate": "the greatest r with E[ψ'] ≤ (1 - r/n) ψ on every cycle; (11) has 2/49",
    "M": "the greatest mean change in ψ per edge of a run; Lemma 2 has -1/14",
    "merges help": "runs that one plus separates do no worse than runs apart, as Lemma 3 needs",
    "least M": "the weights that make M least, of all β, γ and δ; the paper varies one number, η",
}


def _weight(name: str, meaning: str) -> OptionInfo:
    return Option(f"--{name}", metavar="P/Q", help=f"The weight of {meaning}.")


def drift(
    beta: Annotated[str | None, _weight("beta", "a run; the paper's is 27/14")] = None,
    gamma: Annotated[str | None, _weight("gamma", "a singleton; the paper's is 4/7")] = None,
    delta: Annotated[str | None, _weight("delta", "a pair; the paper's is -4/7")] = None,
    window: Annotated[
        int | None,
        Option("--window", metavar="K", help="Find the best potential on windows of K sites."),
    ] = None,
    graph: Annotated[
        str | None,
        Option("--graph", metavar="FAMILY", help="cycle (the default), path or complete."),
    ] = None,
    lower: Annotated[
        bool, Option("--lower", help="With --window: bound the time from below.")
    ] = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write the certificate that is found."),
    ] = None,
    check: Annotated[
        Path | None, Option("--check", metavar="FILE", help="Recheck a certificate exactly.")
    ] = None,
    size: Annotated[
        str | None,
        Option("--size", metavar="N", help="Also bound the mean from all minus on N vertices."),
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
    """Prove a bound on the time for every cycle, path or complete graph.

    By default, analyse Dyer et al.'s potential: minuses + beta runs + gamma singletons + delta
    pairs.
    """
    given = {name: x for name, x in zip(NAMES, (beta, gamma, delta)) if x is not None}
    if graph not in (None, *GRAPHS):
        raise InputError(f"--graph takes one of {', '.join(GRAPHS)}, with no size; see --size")
    searches = window is not None or graph == "complete"
    if [bool(given) or latex, searches, check is not None].count(True) > 1:
        raise InputError("choose one job: weights (with --latex if wanted), a search or --check")
    if check is not None and (graph or lower):
        raise InputError("a certificate names its own graph and direction; give --check alone")
    if graph == "complete" and (window is not None or lower):
        raise InputError("--graph complete gives both bounds, and takes no --window or --lower")
    if not searches and (output is not None or lower or graph == "path"):
        raise InputError("-o, --lower and --graph path belong to a search; give --window K too")
    if output is not None and (output.is_dir() or not output.parent.is_dir()):
        raise InputError(f"cannot write {output}: it is a folder, or its folder does not exist")
    if latex and as_json:
        raise InputError("choose one of --latex and --json")
    if plot is not None:
        from markovkit.plots import check_path

        check_path(plot)

    from markovkit.process.rules import as_rule

    n = None if size is None else whole_number(size, 1, "the size")
    chosen = "hcr" if rule is None else rule
    if check is not None:
        stored = analysis.load_certificate(check)
        if rule is not None:
            stored = replace(stored, rule=as_rule(rule))
        holds = _certificate(stored, n, as_json, plot)
    elif searches:
        try:
            found: Certificate | GrowthCertificate
            if window is None:
                found = analysis.find_growth_certificate(chosen)
            else:
                found = analysis.find_certificate(
                    window, chosen, graph=graph or "cycle", lower=lower
                )
        except analysis.NoCertificateError as error:
            nothing = {"growth": None} if window is None else {"rate": None, "window": window}
            _report({"holds": False, **nothing, "reason": str(error)}, as_json)
            raise typer.Exit(1) from None
        holds = _certificate(found, n, as_json, plot, output)
    else:
        holds = _weights(analysis.check_weights(**given, rule=chosen), n, latex, as_json, plot)
    if not holds:
        raise typer.Exit(1)


def _certificate(
    certificate: "Certificate | GrowthCertificate",
    n: int | None,
    as_json: bool,
    plot: Path | None,
    output: Path | None = None,
) -> bool:
    if plot is not None and isinstance(certificate, analysis.GrowthCertificate):
        raise InputError("--plot draws potentials on cycles and paths, not on complete graphs")
    if output is not None:
        certificate.save(output)
    verdict = certificate.check()
    facts = _outcome(verdict.theorem, verdict.counterexample, n, as_json)
    # A file can give its rule any name, so the table that was checked is shown too.
    table = cast(dict[str, dict[str, str]], certificate.rule.to_json()["table"])
    facts |= {"rule": certificate.rule.name, "table": table if as_json else _one_line(table)}
    if isinstance(certificate, analysis.Certificate):
        facts |= {"graph": certificate.graph, "bound": "lower" if certificate.lower else "upper"}
        facts |= {"window": certificate.window, "rate": certificate.rate}
    elif as_json:
        growth = Bounds(certificate.lower, certificate.upper) if verdict else None
        facts |= {"graph": "complete", "growth": growth}
    _report(facts, as_json)
    _draw("run_weight", certificate, plot)
    return verdict.holds


def _one_line(table: dict[str, dict[str, str]]) -> str:
    return "; ".join(
        f"{pair} to " + ", ".join(new if p == "1" else f"{new} ({p})" for new, p in row.items())
        for pair, row in table.items()
    )


def _weights(
    check: "WeightCheck", n: int | None, latex: bool, as_json: bool, plot: Path | None
) -> bool:
    rule, length = check.formulas.rule, check.M_length
    facts = _outcome(check.theorem, check.counterexample, n, as_json) | {"rule": rule.name}
    lowest = analysis.minimise_M(rule)
    fastest, best_rate = analysis.maximise_rate(rule) or (None, None)
    if as_json:
        details = {
            "M_length": length,
            "merges_help": check.merges_help,
            "inequalities": {name: str(x) for name, x in check.formulas.inequalities.items()},
            "minimise_M": _summary(lowest),
            "maximise_rate": _summary(fastest),
            "best_rate": best_rate,
        }
        print_json({**facts, **_summary(check), **details})
    else:
        facts |= {
            "weights": _listed(check),
            "M": check.M,
            "M is": f"attained by a run of length {length}" if length else "a limit of long runs",
            "merges help": check.merges_help,
            "rate": "no rate holds on every cycle" if check.rate is None else check.rate,
            "attained by": None if check.rate is None else check.state,
            "least M": _listed(lowest, "M", "rate") if lowest is not None else "unbounded",
            "best rate": best_rate or "no weights give a positive rate",
            "nearly reached by": _listed(fastest, "rate") if fastest is not None else None,
            "next": None if check.holds else "--window K searches far more potentials; try 5",
        }
        _case_analysis(check, facts, latex)
    _draw("run_drift", check, plot)
    return check.holds


def _case_analysis(check: "WeightCheck", facts: Facts, latex: bool) -> None:
    """The verdict, then what its words mean, then the tables behind it."""
    mark = "% " if latex else ""  # as comments, so that the output is still a LaTeX file
    _report({mark + name: value for name, value in facts.items()}, False)
    print_text(
        f"\n{mark}Terms, with the numbers of Dyer et al. (2000), whose Theorem 1 this follows"
    )
    print_facts({mark + term: meaning for term, meaning in TERMS.items()})
    for table in analysis.weight_tables(check):
        print_text()
        if latex:
            print_text(table.latex())
        else:
            print_table(table.header, table.text_rows(), table.title)


def _summary(check: "WeightCheck | None") -> dict[str, str | None]:
    if check is None:
        return {}
    numbers = dict(zip(NAMES, check.weights)) | {"M": check.M, "rate": check.rate}
    texts = {name: None if x is None else fraction_text(x) for name, x in numbers.items()}
    return texts | {"state": None if check.rate is None else check.state}


def _listed(check: "WeightCheck", *results: str) -> str:
    summary = _summary(check)
    return ", ".join(f"{name} = {summary[name] or 'none'}" for name in (*NAMES, *results))


def _outcome(
    theorem: "Theorem | LowerTheorem | GrowthTheorem | None",
    broken: object,
    n: int | None,
    as_json: bool,
) -> Facts:
    facts: Facts = {"holds": theorem is not None, "theorem": theorem and str(theorem)}
    if theorem and not as_json:  # whatever end the rule has by default
        facts["T"] = "the number of steps to all plus"
    if isinstance(theorem, analysis.GrowthTheorem):
        facts["early_absorption" if as_json else "early absorption"] = theorem.early
    elif as_json:
        facts["shortest_cycle"] = theorem and theorem.shortest
        facts["constant"] = theorem and fraction_text(theorem.constant)
    if n is not None:
        ends = theorem.mean_bounds(n) if theorem and n >= theorem.shortest else (None, None)
        low, high = (None if end is None else f"{end:g}" for end in ends)
        if as_json:
            facts |= {"size": n, "mean_lower": low, "mean_upper": high}
        elif theorem:
            sides = {"at least": low, "at most": high}
            said = " and ".join(f"{side} {end}" for side, end in sides.items() if end)
            facts[f"E[T] at n = {n}"] = said or f"not covered below n = {theorem.shortest}"
    if not as_json:
        return facts | {"broken by": broken}
    ring = broken.ring if isinstance(broken, analysis.Counterexample) else None
    return facts | {"ring": ring, "reason": broken and str(broken)}


def _report(facts: Facts, as_json: bool) -> None:
    if as_json:
        print_json(
            {k: fraction_text(x) if isinstance(x, Fraction) else x for k, x in facts.items()}
        )
    else:
        print_facts({name: value for name, value in facts.items() if value is not None})


def _draw(picture: str, subject: object, plot: Path | None) -> None:
    if plot is not None:
        from markovkit.plots import drift as pictures
        from markovkit.plots import save

        save(getattr(pictures, picture)(subject), plot)
