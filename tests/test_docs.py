"""Every fenced example in the README and the docs runs."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from tagtopics import cli
from tagtopics.cli import demo
from tagtopics.validation.scenes import write_scenes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "N_TRAIN", 40)
    demo._write_tables(tmp_path, write_scenes(tmp_path, 50))
    names = {}
    for language, code in re.findall(r"```(\w*)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                monkeypatch.setattr(sys, "argv", shlex.split(line))
                assert cli.app(standalone_mode=False) is None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
