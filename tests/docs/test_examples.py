"""Runs the manual's code blocks and the examples, each in a temporary directory."""

import functools
import re
import runpy
import shlex
import shutil
import sys
from collections import Counter
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OUTPUT_BLOCK = re.compile(r"^```text\n(.*?)^```", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"\d+(?:\.\d+)?")
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)")


def list_steps(page):
    """Returns the page's Python blocks and `qkan-cirq` commands, as (language, code)."""
    steps = []
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        lines = code.replace("\\\n", " ").splitlines()
        commands = [line for line in lines if line.startswith("qkan-cirq")]
        steps += [(language, step) for step in ([code] if language == "python" else commands)]
    return steps


# The blocks of api.md are signatures.
EXECUTABLE_PAGES = [page for page in PAGES if page.name != "api.md" and list_steps(page)]


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """Examples run in this process, so that Cirq is imported and each template compiled once."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    return tmp_path


@functools.cache
def list_anchors(page):
    """Follows GitHub's rules, which number repeated headings."""
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {*slugs, *(f"{slug}-{n}" for slug, count in slugs.items() for n in range(1, count))}


def normalize_output(text):
    """Removes line wrapping, table rules and thousands separators."""
    return " ".join(re.sub(r"--+(?![\w-])|\\\n|(?<=\d),(?=\d)", "", text).split())


def assert_output_is_shown(page, output):
    """Each paragraph of a `text` block must occur in `output`, with its numbers within 20%."""
    paragraphs = "\n".join(OUTPUT_BLOCK.findall(page.read_text(encoding="utf-8"))).split("\n\n")
    assert len(paragraphs) > 1
    for paragraph in map(normalize_output, paragraphs):
        pattern = f"({NUMBER.pattern})".join(map(re.escape, NUMBER.split(paragraph)))
        match = re.search(pattern, normalize_output(output))
        assert match, f"{page.name} is outdated: {paragraph}\n\n{output}"
        expected = [float(number) for number in NUMBER.findall(paragraph)]
        assert list(map(float, match.groups())) == pytest.approx(expected, rel=0.2), paragraph


@pytest.mark.slow
@pytest.mark.parametrize("page", EXECUTABLE_PAGES, ids=lambda page: page.name)
def test_code_blocks_run(page, command, working_directory, capsys):
    namespace, outputs = {}, []
    for index, (language, code) in enumerate(list_steps(page)):
        if language == "python":
            script = working_directory / f"block_{index}.py"
            script.write_text(code, encoding="utf-8")
            namespace = runpy.run_path(script, namespace, "__main__")
        else:
            arguments, _, target = code.partition(" > ")
            capsys.readouterr()  # Discards the output of Python blocks.
            status, out, err = command(*shlex.split(arguments, comments=True)[1:])
            assert not status, (code, err)
            Path(target or "output.txt").write_text(out, encoding="utf-8")
            outputs.append(out)
    if page.name == "README.md":
        assert_output_is_shown(page, "\n".join(outputs))


def test_example_table_matches_its_script(working_directory):
    runpy.run_path("examples/make_table.py")
    assert Path("motors.csv").read_text() == Path("examples/motors.csv").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(path.name for path in ROOT.glob("examples/*.py")))
def test_example_runs(script, working_directory, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script])
    runpy.run_path(f"examples/{script}", run_name="__main__")
    assert capsys.readouterr().out or list(working_directory.glob("*.csv"))


@pytest.mark.slow
def test_notebook_runs(working_directory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(working_directory))
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=working_directory / "examples")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert "OPENQASM 2.0" in outputs[-1]["text"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    broken_links = []
    for path, anchor in LINK.findall(page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken_links.append((path, anchor))
    assert broken_links == []
