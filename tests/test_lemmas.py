"""The lemmas of docs/bounds.md and the code that cites them agree."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "markovkit"
PAGE = (ROOT / "docs" / "bounds.md").read_text(encoding="utf-8")
NUMBERS = [int(number) for number in re.findall(r"^\*\*Lemma (\d+) \(", PAGE, re.MULTILINE)]


def cited(text):
    lists = re.findall(r"Lemmas?\s+(\d+(?:(?:,|\s+and|\s+to)\s+\d+)*)", text)
    return {int(number) for numbers in lists for number in re.findall(r"\d+", numbers)}


def test_the_lemmas_are_numbered_in_order():
    assert sorted(set(NUMBERS)) == NUMBERS


def test_each_lemma_that_is_cited_exists():
    """The numbers in drift/ are those of a paper."""
    files = [path for path in PACKAGE.rglob("*.py") if "drift" not in path.parts[-2:]]
    in_code = set().union(*(cited(path.read_text(encoding="utf-8")) for path in files))
    assert set(range(1, 11)) <= in_code <= set(NUMBERS)
    assert cited(PAGE) == set(NUMBERS)


def test_each_file_that_the_page_names_exists():
    paths = [path.as_posix() for path in [*PACKAGE.rglob("*.py"), *(ROOT / "tests").rglob("*.py")]]
    names = re.findall(r"`([\w/]+\.py)`", PAGE)
    assert [name for name in names if not any(path.endswith(f"/{name}") for path in paths)] == []
