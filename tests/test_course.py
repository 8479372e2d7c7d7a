"""Each lesson runs as a script and as a notebook. `make test-course` runs these, and `make test` does not."""

import runpy
from pathlib import Path

import jupytext
import nbclient
import pytest

pytestmark = pytest.mark.course
LESSONS = pytest.mark.parametrize(
    "lesson", sorted((Path(__file__).parents[1] / "examples" / "course").glob("*.py")), ids=lambda path: path.stem
)


@LESSONS
def test_as_a_script(lesson, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(lesson), run_name="__main__")
    assert capsys.readouterr().out


@LESSONS
def test_as_a_notebook(lesson, tmp_path):
    notebook = nbclient.execute(jupytext.read(lesson), cwd=tmp_path, timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert outputs
    assert sum("image/png" in output.get("data", ()) for output in outputs) == len(list(tmp_path.glob("*.png")))
