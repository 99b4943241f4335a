import ast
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
    "graphs": {"numbers", "formats"},
    "learning": BELOW_CHAINS | {"chains"},
    "formats": BELOW_CHAINS | {"chains", "graphs", "learning"},
    "process": BELOW_CHAINS | {"chains", "graphs", "formats"},
    "drift": CORE,
    "sweep": CORE,
    "plots": CORE | {"sweep"},
    "cli": CORE | {"plots", "sweep"},
}


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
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
