"""Changes to tags, read from a table of changes and written back to a table of photos."""

import csv
import shutil
from pathlib import Path

import pandas as pd
import pytest
from libraries import (
    ODD,
    changes,
    corpus_of,
    files,
    put,
    tags,
    to_xmp,
)

import tagtopics as tt
from tagtopics.cli.output import write_csv

pytestmark = pytest.mark.usefixtures("in_a_library")


# Tables


def test_a_table_keeps_its_other_columns_and_rows():
    header = ["Photo", "latitude", "Keywords", "note", "labels"]
    rows = [header, ["a.jpg", "-33.9", "cow, sea", "=A1 ", "farm"], ["b.jpg", "", "sea", "two\nlines", "-"]]
    with open("lib/t.csv", "w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    before = Path("lib/t.csv").read_bytes()
    tt.apply(corpus_of("lib/t.csv"), changes("a.jpg -cow", "a.jpg +=x", "b.jpg ?sea"), table="new.csv")
    rows[1][0], rows[1][2], rows[2][0] = "lib/a.jpg", "sea;=x", "lib/b.jpg"
    assert list(csv.reader(Path("new.csv").read_text().splitlines(keepends=True))) == rows
    assert Path("lib/t.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "image,tag,by\na.jpg,cow,me\na.jpg,sea,you\n./a.jpg,cow,me\nb.jpg,cow,me\n"),
        ("t.csv", "image,tag 1,tag 2,by\na.jpg,sea,cow,me\nb.jpg,,cow,me\n"),
        ("t.csv", "image,tag_cow,tag_sea,by\na.jpg,1,1,me\nb.jpg,1,0,me\n"),
        ("t.jsonl", '{"image": "a.jpg", "tags": ["cow", "sea"], "by": 1}\n{"image": "b.jpg", "tags": ["cow"]}'),
    ],
)
@pytest.mark.parametrize("new", ["lib/new.csv", "new.tsv"])
def test_every_form_of_table_reads_back(name, text, new):
    put({name: text.encode()})
    tt.apply(corpus_of(f"lib/{name}"), changes("a.jpg -cow", *(f"a.jpg +{tag}" for tag in ODD)), table=new)
    assert tags(new) == {"a.jpg": {"sea", *ODD}, "b.jpg": {"cow"}}
    assert "by" in pd.read_csv(new, sep="\t" if new.endswith(".tsv") else ",")


def test_a_table_gets_the_photos_that_were_added_to_the_model():
    put({"a.jpg": None, "b.jpg": None, "t.csv": b"image,tags,labels,by\na.jpg,cow,farm,me"})
    old = corpus_of("lib/t.csv")
    fields = {"tags": [["cow"], ["sea"]], "labels": [["farm"], ["coast"]], "names": ["a.jpg", "b.jpg"]}
    grown = tt.Corpus([[1], [1]], **fields, folders=old.folders * 2, source=old.source)
    tt.apply(grown, changes("b.jpg +sky"), table="lib/new.csv")
    assert Path("lib/new.csv").read_text().splitlines()[1:] == ["a.jpg,cow,farm,me", "b.jpg,sea;sky,coast,"]


def test_the_source_is_forgotten_once_it_no_longer_has_the_tags():
    put({"a.jpg": None, "t.csv": b"image,tags\na.jpg,cow"})
    corpus = corpus_of("lib/t.csv")
    corpus[:1].save("lib/c.npz")
    assert tt.load(Path(shutil.move("lib", "moved"), "c.npz")).source == Path("moved/t.csv").resolve()
    assert corpus.replace(tags=[["sea"]]).source is None


def test_changes_can_be_applied_on_top_of_earlier_ones():
    put({"a.jpg": None, "t.csv": b"image,tags\na.jpg,cow"})
    tt.apply(corpus := corpus_of("lib/t.csv"), changes("a.jpg +sky"), table="first.csv")
    tt.apply(corpus, changes("a.jpg -cow"), table="second.csv", source="first.csv")
    assert tags("second.csv") == {"a.jpg": {"sky"}}


def test_a_table_replaces_nothing():
    put({"a.jpg": None, "t.csv": b"image,tags\na.jpg,cow"})
    corpus = corpus_of("lib/t.csv")
    assert [len(tt.apply(corpus, changes("a.jpg +sky"), table="new.csv")) for _ in range(2)] == [1, 0]
    before = files()
    for table, message in ("new.csv", "exists"), ("lib/t.csv", "exists"), ("lib/a.jpg", "must be a .csv"):
        with pytest.raises(tt.InputError, match=message):
            tt.apply(corpus, changes("a.jpg +sea"), table=table)
    assert files() == before


# The table of changes


def test_tags_survive_our_csv_and_a_spreadsheets():
    put({"=a.jpg": None, "b.jpg": None})
    with open("ours.csv", "wb") as file:
        write_csv({"image": ["=a.jpg"] * len(ODD), "tag": ODD, "score": [1] * len(ODD)}, file)
    with open("theirs.csv", "w", encoding="utf-16", newline="") as file:
        rows = [["B.JPG", tag.replace("'", "''"), " Add"] for tag in ODD]
        csv.writer(file, delimiter=";").writerows([["My changes"], ["Image", "Tag", "Action", ""], *rows, [""] * 4])
    for table in "ours.csv", "theirs.csv":
        tt.apply(corpus_of(), table, xmp=True)
    assert tags() == {"=a.jpg": set(ODD), "b.jpg": set(ODD)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,tag,action\na.jpg,sky,add\na.jpg,sea,delete", "row 3: the action must be add, remove or doubt"),
        ("image,tag,action\na.jpg,sky,", "row 2: the action must be"),
        ("image,tag,action\na.jpg,sky,add\n./a.jpg,SKY,remove", "row 3: .* both added .* see also c.csv, row 2"),
        ("image,tag,action\na.jpg,sky,add\nb.jpg,sky,add", "row 3: 'b.jpg' is not a photo of the model"),
        ("image,tag,action\n../c.csv,sky,add", "is not a photo"),
        ("image,tag,action\na.jpg,,add", "row 2: the tag must be printable"),
        ("image,tag,action\na.jpg,a\x07,add", "row 2: the tag must be printable"),
        ("image,tag,action\na.jpg,#NAME?,add", "a spreadsheet has put its error"),
        ("image,tag,action\na.jpg,sky;sea,add", "looks like several tags"),
        ("image,tag,action\na.jpg,darktable|x,add", "cannot be made to add"),
        ("image,tag,acton\na.jpg,sky,remove", "'acton' seems to hold decisions"),
        ("image,tags,labels\na.jpg,sky,", "Expected the columns image,tag,action"),
        ("tag,action\nsky,add", "no column named 'image'"),
    ],
)
def test_faulty_changes(text, message):
    put({"a.jpg": None})
    Path("c.csv").write_text(text)
    before = files()
    with pytest.raises(tt.InputError, match=message):
        tt.apply(corpus_of(), "c.csv", xmp=True)
    assert files() == before


def test_a_known_tag_that_xml_cannot_hold_goes_to_tables_only():
    put({"a.jpg": None, "b.jpg": None, "a.txt": b"bell\x07;sea"})
    with pytest.raises(tt.InputError, match="cannot hold the control character"):
        to_xmp("b.jpg +bell\x07")
    tt.apply(corpus_of(), changes("a.jpg -bell\x07"), table="new.csv")
    assert tags("new.csv")["a.jpg"] == {"sea"}


def test_changes_are_not_taken_for_a_table_of_tags():
    Path("c.csv").write_text("image,tag,action\na.jpg,sky,remove")
    with pytest.raises(tt.InputError, match="lists changes"):
        tt.read("c.csv")


def test_annotations_of_photos_that_the_model_lacks():
    put({"a.jpg": None, "../new/a.jpg": None, "../new/a.xmp": ["cow"], "../new/b.jpg": None})
    corpus = corpus_of()
    for name, image in ("near.csv", "new/b.jpg"), ("new/same.csv", "a.jpg"), ("far.csv", "b.jpg"):
        Path(name).write_text(f"image,tag,score,probability\n{image},sky,1,1")
    for name, message in ("new/same.csv", "could be .* or .*--source"), ("far.csv", "not a photo .*--source"):
        with pytest.raises(tt.InputError, match=message):
            tt.apply(corpus, name, xmp=True)
    tt.apply(corpus, "new/same.csv", table="t.csv", source="new")
    assert tags("t.csv") == {"a.jpg": {"cow", "sky"}, "b.jpg": set()}
    tt.apply(corpus, "near.csv", xmp=True)
    tt.apply(corpus, "new/same.csv", xmp=True, source="new")
    assert (tags(), tags("new")) == ({"a.jpg": set()}, {"a.jpg": {"cow", "sky"}, "b.jpg": {"sky"}})
