import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tagtopics as tt
from tagtopics import cli, validation
from tagtopics.cli.output import print_table, write_csv

SMALL = "--topics", 8, "--sweeps", 40, "--words", 90


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command in this process, and returns its CSV rows, or its message if it is meant to fail."""
    monkeypatch.setattr(cli, "_cache_compilations", lambda: None)
    monkeypatch.setattr(cli.logging.getLogger("tagtopics"), "handlers", [])

    def command(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["tagtopics", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return err if status == 2 else list(csv.DictReader(io.StringIO(out)))

    return command


@pytest.fixture
def home(scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(scenes, tmp_path / "home"))


def test_tagging(run, home, monkeypatch):
    run("extract", "photos.csv", "-o", "c.npz", "--words", 90)
    run("train", "c.npz", "-o", "m.npz", "--topics", "1,8", "--sweeps", 40)
    assert (tt.load("m.npz").name, tt.load("m.npz").n_topics) == ("tied", 8)
    annotated = run("annotate", "m.npz", "photos.csv", "--top", 2)
    assert (list(annotated[0]), len(annotated), annotated[0]["image"]) == (
        ["image", "tag", "score", "probability"],
        80,
        "photos/000.jpg",
    )
    assert run("search", "m.npz", "--image", "photos/005.jpg")[0]["image"] == "photos/005.jpg"
    assert len(run("search", "m.npz", "--tags", "Sky, water", "--image", "photos/005.jpg", "--top", 3)) == 3
    assert run("search", "m.npz", "--tags", "sky", "--within", "photos")[0]["image"][3:] == ".jpg"
    sure = run("annotate", "m.npz", "c.npz", "--top", 2, "--threshold", 0.9)
    assert sure == [row for row in annotated if float(row["probability"]) >= 0.9] != annotated
    assert "learned from all 40" in run("evaluate", "m.npz", "c.npz", status=2)

    given = tt.load("c.npz")
    for table, flags in ("../kept.csv", []), ("../removed.csv", ["--remove-doubted"]):
        changes = run("refine", "m.npz", "--doubt", 0.02, "--table", table, *flags)
        assert {row["action"] for row in changes} == {"add", "doubt"}
        expected = {f"home/{name}": set(tags) for name, tags in zip(given.names, given.tags, strict=True)}
        for row in changes if flags else (row for row in changes if row["action"] == "add"):
            expected["home/" + row["image"]] ^= {row["tag"]}
        refined = tt.read(table, like=given)
        assert dict(zip(refined.names, map(set, refined.tags), strict=True)) == expected
        assert refined.labels == given.labels

    Path("changes.csv").write_text("".join(",".join(row) + "\n" for row in [changes[0], *map(dict.values, changes)]))
    made = run("apply", "m.npz", "changes.csv", "--table", "../applied.csv")
    assert len(made) == sum(row["action"] == "add" for row in changes)
    assert Path("../applied.csv").read_text() == Path("../kept.csv").read_text()
    assert len(run("apply", "m.npz", "changes.csv", "--xmp", "--dry-run")) == len(made)
    assert not list(Path().rglob("*.xmp"))
    assert "either --xmp" in run("apply", "m.npz", "changes.csv", status=2)

    Path("other/photos").mkdir(parents=True)
    shutil.copy("photos/005.jpg", "other/photos/000.jpg")
    with monkeypatch.context() as patch:
        patch.setattr(cli.querying, "say", lambda text, *parts: said.append(text % parts))
        said = []
        run("annotate", "m.npz", "other")
    assert said[0].endswith("give --source other")

    shutil.copy("photos/005.jpg", "=new.jpg")
    for _ in range(2):
        run("add", "m.npz", "=new.jpg")
    assert len(tt.load("m.npz").corpus) == 41
    assert "'=new.jpg" in [row["image"] for row in run("search", "m.npz", "--image", "=new.jpg", "--top", 5)]


def test_recognition(run, home):
    run("train", "photos.csv", "-o", "m.npz", "--model", "ssrtm", "--omega", 10, *SMALL)
    rows = run("recognize", "m.npz")
    assert (list(rows[0]), len(rows)) == (["image", "category", "probability"], 10 * 4)
    assert run("recognize", "m.npz", "photos/000.jpg")[0]["category"] == "town"
    assert "did not learn from is labelled" in run("evaluate", "m.npz", "photos.csv", status=2)
    Path("truth.csv").write_text(Path("photos.csv").read_text().replace(",\n", ",town\n"))
    metrics = run("evaluate", "m.npz", "truth.csv")
    assert (metrics[0]["metric"], metrics[-1]) == ("mean_ap", {"metric": "photos", "value": "10"})
    assert "needs one of: tied, ctmb, corrlda" in run("annotate", "m.npz", "photos", status=2)


def test_bad_input_exits_with_2_and_overwrites_nothing(run, home):
    run("extract", "photos.csv", "-o", "c.npz", "--words", 9)
    for arguments, message in [
        ("train none.csv -o m.npz", "none.csv: no such file"),
        ("train c.npz -o c.npz", "is an input"),
        ("train photos.csv -o photos/001.jpg", "exists and is not a tagtopics model"),
        ("train photos.csv -o c.npz", "exists and is not a tagtopics model"),
        ("train c.npz -o nowhere/m.npz", "cannot write here"),
        ("train c.npz -o m.npz --topics many", "--topics takes"),
        ("train c.npz -o m.npz --topics 0", "n_topics must be"),
        ("train c.npz -o m.npz --omega 3", "tied does not have"),
        ("train c.npz -o m.npz --features sift", "already has 9 visual words"),
        ("train photos -o m.npz --features surf", "features must be one of"),
        ("train photos -o m.npz --model ssrtm", "no photo has a category"),
        ("train c.npz -o m.npz --share 3/2 --coordinator 127.0.0.1:1", "such as 1/2"),
        ("train c.npz -o m.npz --model rtm --driver sharded", "driver must be one of"),
        ("annotate c.npz photos", "is a corpus, not a model"),
        ("search none.npz --tags a", "none.npz: No such file"),
    ]:
        assert message in run(*arguments.split(), status=2)


def test_validate_writes_its_results_and_exits_with_1_on_a_failure(run, tmp_path, monkeypatch):
    monkeypatch.setattr("tagtopics.validation.suite.CHECKS", {"conditionals": validation.CHECKS["conditionals"]})
    assert run("validate", "--model", "rtm", "--out", tmp_path)[0]["verdict"] == "pass"
    assert json.loads((tmp_path / "results.json").read_text())[0]["check"] == "conditionals"
    assert (tmp_path / "rtm-conditionals.png").stat().st_size
    monkeypatch.setattr("tagtopics.validation.suite.Builtin", lambda: validation.FAULTS["omega ignored"].sampler)
    assert run("validate", "--model", "rtm", status=1)[0]["verdict"] == "FAIL"


def test_experiment(run, home):
    rows = run("experiment", "ctmb", "photos.csv", "--out", "e", "--only", "Refinement", "--seeds", 1, *SMALL)
    assert [row["method"] for row in rows] == ["TiedLDA", "TiedLDA", "CTMB", "CTMB", "no topics"] * 2
    assert all(0 < float(row["add_recall"]) <= 1 for row in rows[5:] if row["readout"] == "default")
    assert "holds other files" in run("experiment", "rtm", "photos.csv", "--out", "photos", status=2)
    assert "must be one of table" in run("experiment", "rtm", "photos.csv", "--out", "f", "--only", "a", status=2)


def test_users_text_stays_text(capsys):
    columns = {"tag": ["=1+1", "@x", "[bold]b\x1b[2J"], "score": [-1.0, 2.0, 3.0]}
    write_csv(columns, file := io.BytesIO())
    assert file.getvalue().splitlines()[1:3] == [b"'=1+1,-1", b"'@x,2"]
    print_table(columns)
    assert "[bold]b\\x1b[2J" in capsys.readouterr().out


@pytest.mark.long
def test_demo_as_a_process(tmp_path):
    done = subprocess.run([sys.executable, "-m", "tagtopics", "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    model = tt.load(tmp_path / "tagtopics-demo/model.npz")
    metrics = tt.evaluate(model, tt.read(tmp_path / "tagtopics-demo/test.csv", like=model)).set_index("metric").value
    assert metrics.keyword_map > 0.9
