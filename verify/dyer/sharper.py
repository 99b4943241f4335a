"""Both theorems from both sides, and on paths: each certificate is found afresh and checked.

Each row also sets its theorem beside solved means, which the proofs do not use.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction

from markovkit import Process, Rule, drift
from verify.rows import Row, judged

LONGEST = 14
CLIQUES = (*range(4, 21), 100, 1000)


def encloses(
    theorem: drift.Theorem | drift.LowerTheorem | drift.GrowthTheorem,
    rule: Rule,
    graph: str,
    sizes: Iterable[int],
) -> bool:
    for n in sizes:
        mean = Process(f"{graph}:{n}", rule).absorption_time("minus", until="plus")
        lower, upper = theorem.mean_bounds(n)
        if (lower and lower > mean.lower) or (upper and upper < mean.upper):
            return False
    return True


def rows(rule: Rule) -> Iterator[Row]:
    upper, lower = "(49/2) n log(7n/4ε) steps suffice on cycles", "T = Ω(n log n), with no constant"
    for claim, printed, window, graph, is_lower, goal in (
        ("Theorem 1, with a smaller constant", upper, 8, "cycle", False, Fraction(5, 24)),
        ("Theorem 1, from below", lower, 8, "cycle", True, Fraction(1, 4)),
        ("Theorem 1, on paths", "nothing", 7, "path", False, Fraction(1, 5)),
    ):
        theorem = drift.find_certificate(window, rule, graph=graph, lower=is_lower).check().theorem
        yield judged(
            claim,
            "proved",
            holds=theorem
            and (theorem.rate <= goal if is_lower else theorem.rate >= goal)
            and encloses(theorem, rule, graph, range(theorem.shortest, LONGEST + 1)),
            printed=printed,
            found=f"by windows of {window} sites: {theorem}",
        )
    growth = drift.find_growth_certificate(rule).check().theorem
    assert growth is not None  # the search returns only what it has checked
    holds = Fraction("1.52") < growth.c < growth.C <= Fraction("1.524")
    holds = holds and encloses(growth, rule, "complete", CLIQUES)
    yield judged(
        "Theorem 2, from both sides",
        "proved",
        holds=holds,
        printed="no bound from above",
        found=growth,
    )
    yield judged(
        "Theorem 2, with c = 1.52",
        "proved",
        holds=holds,
        printed="from at most 0.61 n pluses, T ≥ c^n with probability 1 - o(1), for some c > 1",
        found=growth.early,
    )
