"""What can be said of a time on a graph of any size, with no states listed.

It is all about a pair rule with two letters, and the end at which every vertex holds one of them.
"""

import numpy as np

from markovkit.process.ends import End
from markovkit.process.model import Model
from markovkit.process.space import is_searchable
from markovkit.process.start import Start

_DRIFTING = ("cycle", "path")


def has_come(start: Start, end: End) -> bool:
    """Is the start plainly at the end already?"""
    return bool(start.counts and end.is_counted and end.at_counts(np.array([start.counts]))[0])


def obstacle(model: Model, start: Start, end: End) -> str | None:
    """Why the end may never come, if that is plain."""
    rule, graph = model.rule, model.graph
    if len(model.letters) != 2 or not rule.updates_pair or model.fixed or has_come(start, end):
        return None
    everyone = [((model.free,) * 2, (0, 0)), ((0, 0), (model.free,) * 2)]
    if len(end.boxes) != 1 or end.boxes[0] not in everyone:
        return None
    goal = everyone.index(end.boxes[0])
    other = 1 - goal
    one, several = _names(model, other)
    can_spread = (other, other) in rule.pairs[goal, other] | rule.pairs[other, goal]
    if can_spread and rule.pairs[other, other].keys() <= {(other, other)} and not graph.is_directed:
        return f"under this rule {several} can take over, and two {several} never change"
    if not is_searchable(graph) or (start.kind in ("count", "one") and start.counts[goal]):
        return None
    blocks = graph.blocks()
    is_stranded = ~blocks.cliques
    is_stranded[blocks.edges] = False
    if not is_stranded.any():  # before a family's blocks, of any size, are spread out
        return None
    is_stranded = np.repeat(is_stranded, blocks.sizes)
    if start.letters is not None:
        is_stranded &= start.letters == other
    if not is_stranded.any():
        return None
    label = graph.labels[int(is_stranded.argmax())]
    return f"vertex {label!r} is isolated, so as {one} it never changes"


def theorems(model: Model, end: End) -> str:
    """A sentence that points to the drift theorems, where they apply."""
    rule, family = model.rule, model.graph.name.partition(":")[0]
    is_plain = rule.updates_pair and not (rule.is_continuous or rule.fitness or model.fixed)
    if not (is_plain and end.name == "plus" and model.graph.is_family and family in _DRIFTING):
        return ""
    named = "" if rule.name == "hcr" else " --rule RULE"
    return (
        f" For proven bounds at any size: markovkit drift --window 7 --graph {family}{named} "
        "-o FILE (add --lower for a lower bound), then markovkit drift --check FILE --size "
        f"{model.graph.order}."
    )


def _names(model: Model, letter: int) -> tuple[str, str]:
    if letter == model.letters.minus:
        return "a minus", "minuses"
    return model.letters[letter], f"{model.letters[letter]}s"
