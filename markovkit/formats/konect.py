"""KONECT's lists: two numbered vertices a row, then perhaps a weight and a time.

The first comment gives the kind of graph and of weight, as in `% bip unweighted`. A second may
give the numbers of edges, of first ends and of second ends. The two sides of a bipartite graph
are numbered separately.
"""

import re
from collections.abc import Hashable

import numpy as np

from markovkit.errors import InputError
from markovkit.formats.edge_lists import table_cells
from markovkit.formats.graph_cells import as_vertices, as_weights
from markovkit.formats.links import Links
from markovkit.machine import require_memory
from markovkit.numbers.rationals import whole_number

_KINDS = "(?:multi)?(?:un|pos)?weighted|positive|(?:multi)?signed|dynamic"
_GAP = r"[^\w\n]"
OPENING = re.compile(
    rf"^{_GAP}*[%#]{_GAP}*(?P<graph>sym|asym|bip)(?:{_GAP}+(?P<weights>{_KINDS})\b.*|{_GAP}*$)"
    rf"(?:\W*[%#]{_GAP}*[0-9]+{_GAP}+(?P<left>[0-9]+){_GAP}+(?P<right>[0-9]+){_GAP}*$)?",
    re.IGNORECASE | re.MULTILINE,
)


def read_konect(opening: re.Match[str], text: str, name: str) -> Links:
    kind, weight_kind = opening["graph"].lower(), (opening["weights"] or "unweighted").lower()
    if weight_kind == "dynamic":
        raise InputError(f"the edges of {name} come and go; list those of one time")
    cells = table_cells(text, name)
    ends = np.column_stack((cells.column(0), cells.column(1)))
    is_numbered = cells.each(str.isdecimal, ends)
    is_broken = ~(is_numbered[:, 0] & is_numbered[:, 1])
    is_broken[cells.rows[cells.columns >= 4]] = True
    if is_broken.any():
        row = int(is_broken.argmax())
        raise InputError(
            f"{name}, line {cells.lines[row]}: a row of a KONECT list is two numbered vertices and "
            f"perhaps a weight and a time, not {cells.row(row)!r:.60}"
        )
    left, right = (whole_number(opening[side] or 0, 0, "a count") for side in ("left", "right"))
    if kind == "bip":
        firsts, tails = _declared(*as_vertices(cells, ends[:, 0], name), left, name)
        seconds, heads = _declared(*as_vertices(cells, ends[:, 1], name), right, name)
        labels: list[Hashable] = [f"left{v}" for v in firsts]
        labels += [f"right{v}" for v in seconds]
        ends = np.column_stack((tails, heads + len(firsts)))
    else:
        labels, ends = _declared(*as_vertices(cells, ends, name), max(left, right), name)
    weights = as_weights([cell or "1" for cell in cells.texts(cells.column(2))], name)
    is_multigraph = weight_kind == "positive" or weight_kind.startswith("multi")
    are_weights = weight_kind in ("positive", "posweighted", "multiposweighted")
    directed: bool | None = kind == "asym"
    if kind == "sym" and not is_multigraph:
        directed = None  # some list each edge both ways
    doubt = "" if are_weights else "numbers in column 3"
    return Links(labels, ends, weights, directed, is_list=not is_multigraph, weight_doubt=doubt)


def _declared(
    labels: list[Hashable], ends: np.ndarray, order: int, name: str
) -> tuple[list[Hashable], np.ndarray]:
    """With the vertices up to `order` that no edge mentions."""
    require_memory(200 * order, f"reading {name}", "Use a smaller file.")
    seen, declared = set(labels), range(1, order + 1)
    if all(label in declared for label in seen):
        labels = labels + [label for label in declared if label not in seen]
    return labels, ends
