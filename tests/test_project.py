"""The docs' examples run, and imports go one way."""

import ast
import inspect
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import boxwood as bw

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = [
    "errors",
    "runtime",
    "data",
    "tree",
    "criteria",
    "sorting",
    "binning",
    "splitting",
    "growers",
    "pruning",
    "ensemble",
    "baselines",
    "distributed",
    "estimators",
    "exports",
    "explaining",
    "plots",
    "cli",
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:python|text|sh)")], ids=lambda page: page.name
)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for code in blocks(page, "python"):
        exec(code, {})
    printed = capsys.readouterr().out
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("boxwood "):
            command = [sys.executable, "-m", *shlex.split(line, comments=True)]
            printed += subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    for shown in blocks(page, "text"):
        assert shown in printed


def test_the_reference_has_every_name_and_parameter():
    page = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    for name in bw.__all__:
        assert f"`{name}" in page
        if not name.endswith(("Error", "Warning")):
            assert set(inspect.signature(getattr(bw, name)).parameters) <= set(re.findall(r"\w+", page)), name


def test_links_between_pages_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings], (page, anchor)


def test_each_package_imports_only_from_those_below_it():
    for path in (ROOT / "src" / "boxwood").glob("*/**/*.py"):
        own = path.relative_to(ROOT / "src" / "boxwood").parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("boxwood."):
                assert LAYERS.index(node.module.split(".")[1]) <= LAYERS.index(own), f"{path} imports {node.module}"
