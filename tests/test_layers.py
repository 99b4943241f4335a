import ast
import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import markovkit

PACKAGE = Path(markovkit.__file__).parent

# What each part may import, besides itself and the base modules at the top of the package.
BELOW_CHAINS = {"numbers", "matrix", "certify", "solve", "simulate"}
CORE = BELOW_CHAINS | {"chains", "graphs", "learning", "formats", "process", "drift"}
ALLOWED = {
    "numbers": set(),
    "matrix": {"numbers"},
    "certify": {"numbers", "matrix"},
    "solve": {"numbers", "matrix", "certify"},
    "simulate": {"numbers", "matrix"},
    "chains": BELOW_CHAINS,
    "graphs": {"numbers"},
    "learning": BELOW_CHAINS | {"chains"},
    "formats": BELOW_CHAINS | {"chains", "graphs", "learning"},
    "process": BELOW_CHAINS | {"chains", "graphs", "formats"},
    "drift": CORE,
    "sweep": CORE,
    "plots": CORE | {"sweep"},
    "cli": CORE | {"plots", "sweep"},
}


def imported_modules(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECK")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imported_parts(path):
    names = [name.split(".") for name in imported_modules(path) if name.startswith("markovkit.")]
    facades = {"Chain": "chains", "Process": "process", "Rule": "process"}
    return {facades.get(name[1], name[1]) for name in names} & ALLOWED.keys()


def test_imports_run_one_way():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0]
        if part not in ("__init__.py", "__main__.py"):
            assert imported_parts(path) <= ALLOWED.get(part, {"numbers"}) | {part}, path


def test_every_part_has_its_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == ALLOWED.keys()


def test_the_checker_stands_alone():
    names = {name.split(".")[0] for name in imported_modules(PACKAGE / "check.py")}
    assert names <= sys.stdlib_module_names


def test_no_imports_run_in_a_circle():
    """A package's `__init__` only gathers its names, and imports for type checkers do not run."""
    paths = [path for path in PACKAGE.rglob("*.py") if path.name != "__init__.py"]
    modules = {".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts): p for p in paths}
    graph = {}
    for module, path in modules.items():
        names = set(imported_modules(path))
        graph[module] = (names | {name.rpartition(".")[0] for name in names}) & modules.keys()
    TopologicalSorter(graph).prepare()


def test_only_numbers_know_their_exponents():
    for path in PACKAGE.rglob("*.py"):
        if path.parent.name != "numbers":
            assert not re.search(r"(?<!as_tuple\(\))\.exponent\b", path.read_text("utf-8")), path
