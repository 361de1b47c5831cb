"""The manual keeps up with the code."""

import re
import shlex

import nbclient
import nbformat
import pytest

import main
from agent.runs import rules
from agent.runs.command import Command
from agent.sweep.grid import parse_axes
from settings import SPECS
from tests.helpers import ROOT, resolve
from utils.cli import flag_help

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_command_has_valid_flags_that_its_mode_uses():
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", "")
    commands = re.findall(r"^(?:python main.py|docker .* qarcade|srun qarcade) (.*)", text, re.M)
    assert len(commands) > 20
    for words in (shlex.split(command, comments=True) for command in commands):
        if words != ["--help"]:
            command = Command.parse(main.parse_flags(words))
            assert not command.unused_options(), words
            assert not command.options.sweep or parse_axes(command.options.sweep)
            # The tests of those pages supply their modules and datasets.
            if not re.search(r"=[a-z]+:[A-Z]|--dataset|--nooffline", " ".join(words)):
                resolve(command.flags)


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")([^)"]+)', page.read_text()):
        if link.startswith("https://"):
            continue
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


@each_page
def test_source_files_are_where_the_page_says(page):
    sources = [
        f"/{path.relative_to(ROOT)}"
        for top in ("*.py", "[abtu]*/**/*.py")
        for path in ROOT.glob(top)
    ]
    for name in re.findall(r"`([\w/]+\.py)`", page.read_text()):
        assert any(source.endswith(f"/{name}") for source in sources), name


def test_the_docs_table_is_current():
    assert (ROOT / "docs/flags.md").read_text() == flag_help.markdown(rules.catalogue()), (
        "run `make docs`"
    )
    assert all(f"--{name} " in flag_help.help_text(rules.catalogue()) for name in SPECS)


def test_the_tables_limits_are_exact():
    page = flag_help.markdown(rules.catalogue())
    for name, low, high in re.findall(r"^\| `--(\w+)` .*\| (\S+) to (\S+) \|", page, re.M):
        assert tuple(float(x.replace(",", "")) for x in (low, high)) == SPECS[name].within
    assert "0 to 4,294,967,295" in page


@pytest.mark.slow
def test_the_notebook_goes_from_a_random_agent_to_a_trained_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(before['score'], result['mean'])"))
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert sum("data:video/mp4" in data.get("text/html", "") for data in shown) == 2
    assert sum("image/png" in data for data in shown) == 1
    before, after = map(float, notebook.cells[-1].outputs[0].text.split())
    assert before < 100 < 300 < after
