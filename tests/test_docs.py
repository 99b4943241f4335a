"""Run the examples of the README and of every docs page, in order, in an empty directory.

A `python` block runs in the page's namespace, as a doctest if it has `>>>`. In a `console` block
each command must exit 0 and print what is shown, if anything is; `...` stands for any text. A
`text file=NAME` block is written to NAME.
"""

import doctest
import importlib
import io
import re
import shlex
import subprocess
import sys
import textwrap
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from markovkit.cli.main import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "markovkit").rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
FENCED = re.compile(r"^( *)```([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def run_python(code, namespace, page, line):
    if ">>>" not in code:
        exec(compile("\n" * line + code, str(page), "exec"), namespace)
        return
    examples = doctest.DocTestParser().get_doctest(code, namespace, page.name, str(page), line)
    runner = doctest.DocTestRunner(optionflags=LOOSELY)
    report = []
    assert not runner.run(examples, out=report.append, clear_globs=False).failed, "".join(report)
    namespace.update(examples.globs)


def output_of(command):
    match shlex.split(command, comments=True):
        case ["markovkit", *arguments] | ["python", "-m", "markovkit", *arguments]:
            with redirect_stdout(io.StringIO()) as printed:
                assert run(arguments) == 0, command
            return printed.getvalue()
        case ["python", *arguments]:
            return subprocess.check_output([sys.executable, *arguments], text=True)
        case words:
            return subprocess.check_output(words, text=True)


def run_console(session):
    for example in re.split(r"^\$ ", session.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, _, shown = example.partition("\n")
        printed = output_of(command)
        is_same = doctest.OutputChecker().check_output(shown, printed, LOOSELY)
        assert is_same or not shown.strip(), f"$ {command}\n{printed}"


def run_page(page):
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    blocks = [
        (block[2].split(), textwrap.dedent(block[3]), text.count("\n", 0, block.start(3)))
        for block in FENCED.finditer(text)
    ]
    for kind, body, line in blocks:
        match kind:
            case ["python", *_]:
                run_python(body, namespace, page, line)
            case ["console", *_]:
                run_console(body)
            case [_, name] if name.startswith("file="):
                Path(name.removeprefix("file=")).write_text(body, encoding="utf-8")


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page):
    run_page(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text(encoding="utf-8")))
    links = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "block",
    [
        "python\nassert 1 == 2",
        "python\n>>> 1 + 1\n3",
        "console\n$ markovkit no-such-command",
        "console\n$ markovkit time cycle:4 --exact\n... mean 11",
    ],
)
def test_a_wrong_example_fails(block):
    page = Path("page.md")
    page.write_text(f"# Title\n\n```{block}\n```\n")
    with pytest.raises(AssertionError):
        run_page(page)


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples_run(module):
    assert not doctest.testmod(importlib.import_module(module), optionflags=LOOSELY).failed
