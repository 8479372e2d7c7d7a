"""Changes to tags, written back to sidecars and then read again."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from libraries import (
    DC,
    DIGIKAM,
    FLAT,
    ODD,
    RDF,
    TREE,
    TREE_NAME,
    changes,
    corpus_of,
    files,
    items,
    put,
    tags,
    to_xmp,
    xmp,
)

import tagtopics as tt
from tagtopics.io import applying
from tagtopics.io.keywords import SUBJECT
from tagtopics.io.packets import BLANK, Packet

pytestmark = pytest.mark.usefixtures("in_a_library")


def test_only_the_keywords_of_a_sidecar_change():
    put({"a.jpg": None, "a.xmp": ["sky", "Cow", "sea"], "b.jpg": None, "b.xmp": ["cow"]})
    Path("lib/a.xmp").chmod(0o640)
    expected = files() | {Path("lib/a.xmp"): xmp({FLAT: ["sky", "sea", "R&amp;D"]})}
    made = to_xmp("a.jpg -COW", "a.jpg +R&D", "a.jpg +Sky", "a.jpg ?sea", "b.jpg -sky")
    assert files() == expected
    assert Path("lib/a.xmp").stat().st_mode & 0o777 == 0o640
    assert sorted(zip(made.tag, made.action, strict=True)) == [("Cow", "remove"), ("R&D", "add")]


FORMS = {
    "UTF-16": xmp({FLAT: ["old", "kept"]}).decode().encode("utf-16"),
    "a mark and CRLF": b"\xef\xbb\xbf" + xmp({FLAT: ["old", "kept"]}).replace(b"\n", b"\r\n"),
    "padded": b"\n " + xmp({FLAT: ["old", "kept"]}) + b"\0\0",
    "Latin-1": f'<?xml version="1.0" encoding="ISO-8859-1"?><rdf:RDF {RDF}><rdf:Description {DC} dc:title="é">'
    "<dc:subject><rdf:Seq><rdf:li> old </rdf:li><rdf:li><![CDATA[kept]]></rdf:li></rdf:Seq></dc:subject>"
    "</rdf:Description></rdf:RDF>".encode("latin-1"),
    "an attribute": f'<rdf:RDF {RDF}><rdf:Description {DC} dc:subject="old, kept"/></rdf:RDF>'.encode(),
    "text": f"<rdf:RDF {RDF}><rdf:Description {DC}><dc:subject>old;kept</dc:subject>"
    "</rdf:Description></rdf:RDF>".encode(),
    "other prefixes": xmp({FLAT: ["old", "kept"]}).replace(b"rdf:", b"r:").replace(b"xmlns:rdf", b"xmlns:r"),
    "a hierarchy alone": xmp({TREE: ["x|old", "x|kept"]}),
    "an empty list": xmp({FLAT: []}).replace(b"<rdf:Bag>\n    </rdf:Bag>", b"<rdf:Bag/>"),
    "no keywords": xmp({}),
    "no description": f"<x:xmpmeta xmlns:x='adobe:ns:meta/'><r:RDF {RDF.replace(':rdf', ':r')}/></x:xmpmeta>".encode(),
    "an empty file": b"",
}


def test_every_form_of_sidecar_reads_back_here_and_in_exiftool():
    for number, sidecar in enumerate(FORMS.values()):
        put({f"{number}.jpg": None, f"{number}.xmp": sidecar})
    put({"new.jpg": None})
    expected = {name: own - {"old"} | set(ODD) for name, own in tags().items()}
    assert sum("kept" in own for own in expected.values()) == 8
    to_xmp(*(f"{name} {change}" for name in expected for change in ["-old", *(f"+{tag}" for tag in ODD)]))
    assert tags() == expected
    assert b"\n" not in Path("lib/1.xmp").read_bytes().replace(b"\r\n", b"")

    if not shutil.which("exiftool"):
        pytest.skip("ExifTool is not installed")
    Path("lib/2.xmp").unlink()  # it takes no file that starts with padding
    command = "exiftool -json -ext xmp -XMP-dc:Subject -Warning lib"
    read = json.loads(subprocess.run(command.split(), capture_output=True, check=True).stdout)
    assert len(read) == len(FORMS)
    for own in read:
        assert "BOM" in own.get("Warning", "BOM")  # two of the files had one to begin with
        assert set(map(str, own["Subject"])) == expected[Path(own["SourceFile"]).stem + ".jpg"], own


@given(st.lists(st.text(st.characters(exclude_categories=("Cc", "Cs", "Cn")), min_size=1).map(str.strip).filter(bool)))
def test_any_printable_text_stays_text(values):
    packet = Packet(BLANK, Path("a.xmp"))
    packet.extend(SUBJECT, values)
    assert Packet(bytes(packet), Path("a.xmp")).items(SUBJECT) == values


@pytest.mark.parametrize(
    ("others", "naming", "expected"),
    [
        ({}, None, "a.jpg.xmp"),
        ({}, "photo.xmp", "a.xmp"),
        ({"b.jpg": None, "b.XMP": []}, None, "a.XMP"),
        ({"far/b.jpg": None, "far/b.xmp": []}, None, "a.xmp"),
        ({"far/b.jpg": None, "far/b.xmp": [], "c.jpg": None, "c.jpg.xmp": []}, None, "a.jpg.xmp"),
        ({"b.jpg": None, "b.xmp": [], "a.png": None}, None, "a.jpg.xmp"),
        ({"a.CR2": b"raw", "A.xmp": []}, None, "A.xmp"),
        ({"a.CR2": b"raw", "a.CR2.xmp": []}, None, "a.CR2.xmp"),
        ({"A.jpg": None, "A.jpg.xmp": []}, None, "a.jpg.xmp"),
    ],
)
def test_which_sidecar_is_written(others, naming, expected):
    put({"a.jpg": None} | others)
    before = tags()
    assert [Path(file).name for file in to_xmp("a.jpg +sky", naming=naming).file] == [expected]
    assert tags() == before | {"a.jpg": {"sky"}}


def test_all_of_a_photos_sidecars_change_but_not_one_that_it_shares():
    put({"a.jpg": None, "a.xmp": ["cow"], "a.jpg.xmp": ["cow", "sea"], "b.jpg": None, "b.png": None, "b.xmp": ["cow"]})
    to_xmp("a.jpg -cow", "a.jpg +sky", "b.jpg -cow", "b.jpg +sky")
    assert tags() == {"a.jpg": {"sea", "sky"}, "b.jpg": {"sky"}, "b.png": {"cow"}}
    assert (items("a.xmp", SUBJECT), items("a.jpg.xmp", SUBJECT)) == (["sky"], ["sea", "sky"])


@pytest.mark.parametrize("sidecar", [{}, {"a.jpg.xmp": xmp({})}])
def test_keywords_inside_a_photo_are_neither_hidden_nor_left_to_come_back(sidecar):
    put({"a.jpg": xmp({FLAT: ["cow", "sea"], TREE: ["Animals|cow", "sea"]}), "a.txt": b"tree\nboat"} | sidecar)
    Path("lib/metadata.csv").write_text("file_name,tags\na.jpg,hill")
    before = files()
    to_xmp("a.jpg -cow", "a.jpg -tree", "a.jpg -hill", "a.jpg +sky")
    assert tags() == tags("lib/a.jpg") == {"a.jpg": {"sea", "boat", "sky"}}
    assert items("a.jpg.xmp", SUBJECT) == ["sea", "boat", "sky"]
    assert items("a.jpg.xmp", TREE_NAME) == ([] if sidecar else ["sea", "boat", "sky"])
    assert b'xmp:Rating="4"' in Path("lib/a.jpg.xmp").read_bytes()
    assert all(files()[path] == data for path, data in before.items() if path.suffix != ".xmp")
    to_xmp("a.jpg +cow", "a.jpg -sea", "a.jpg -boat", "a.jpg -sky")
    assert tags() == {"a.jpg": {"cow"}}


PARIS = {FLAT: ["France", "Paris"], TREE: ["Places|France|Paris"], DIGIKAM: ["Places/France/Paris"]}
NOTES = ["darktable|format|jpg", "darktable|changed"]


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        (PARIS, "-Paris", {FLAT: ["France"], TREE: ["Places|France"], DIGIKAM: ["Places/France"]}),
        (PARIS, "-France", PARIS | {FLAT: ["Paris"]}),
        ({FLAT: ["Paris"], TREE: ["France|Paris"]}, "-Paris", {FLAT: [], TREE: []}),
        ({FLAT: ["a", "b", "c"], TREE: ["a|b", "a|c"]}, "-b", {FLAT: ["a", "c"], TREE: ["a|c"]}),
        ({FLAT: ["AC/DC", "x"], DIGIKAM: ["AC/DC", "x"]}, "-AC/DC", {FLAT: ["x"], DIGIKAM: ["x"]}),
        (
            {FLAT: ["x"], TREE: ["x"], DIGIKAM: ["x"]},
            "+dog",
            {FLAT: ["x", "dog"], TREE: ["x", "Pets|dog"], DIGIKAM: ["x", "dog"]},
        ),
        ({FLAT: ["jpg", "changed"], TREE: NOTES}, "+changed", {FLAT: ["jpg", "changed"], TREE: [*NOTES, "changed"]}),
        ({FLAT: ["jpg", "changed"], TREE: NOTES}, "-jpg", {FLAT: ["jpg", "changed"], TREE: NOTES}),
    ],
)
def test_hierarchies_stay_in_step(before, change, after):
    put({"a.jpg": None, "a.xmp": xmp(before), "b.jpg": None, "b.xmp": xmp({TREE: ["Pets|dog"]})})
    to_xmp(f"a.jpg {change}")
    assert Path("lib/a.xmp").read_bytes() == xmp(after)


def test_what_was_edited_since_training_is_kept():
    put({"a.jpg": None, "a.xmp": ["cow", "sea"], "b.jpg": None, "b.xmp": ["cow"]})
    corpus = corpus_of()
    put({"a.xmp": ["sea", "hill"]})
    Path("lib/b.xmp").unlink()
    tt.apply(corpus, changes("a.jpg +sky", "b.jpg +sky"), table="new.csv")
    to_xmp("a.jpg +sky", "b.jpg +sky", corpus=corpus)
    assert tags() == tags("new.csv") == {"a.jpg": {"sea", "hill", "sky"}, "b.jpg": {"sky"}}


def test_a_new_sidecar_gets_the_tags_of_the_models_table():
    put({"a.jpg": None, "t.csv": b"image,tags\na.jpg,cow;sea"})
    to_xmp("a.jpg -cow", "a.jpg +sky", corpus=corpus_of("lib/t.csv"))
    assert tags() == {"a.jpg": {"sea", "sky"}}


def test_a_linked_sidecar_stays_a_link():
    put({"a.jpg": None})
    Path("kept.xmp").write_bytes(xmp({FLAT: []}))
    Path("lib/a.xmp").symlink_to("../kept.xmp")
    to_xmp("a.jpg +sky")
    assert Path("lib/a.xmp").is_symlink()
    assert Path("kept.xmp").read_bytes() == xmp({FLAT: ["sky"]})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: put({"z/b.xmp": b"<rdf"}), "b.xmp: its XML cannot be read"),
        (lambda: put({"z/b.xmp": b"<svg/>"}), "not XMP"),
        (lambda: put({"z/b.xmp": b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}), "its XML cannot be read"),
        (lambda: Path("lib/z/b.xmp").chmod(0o444), "b.xmp is read-only"),
        (lambda: Path("lib/z").chmod(0o555), "z is read-only"),
        (lambda: Path("lib/z/b.jpg").unlink(), "There is no photo"),
    ],
)
@pytest.mark.parametrize("dry_run", [False, True])
def test_nothing_is_written_unless_everything_can_be(spoil, message, dry_run):
    put({"a.jpg": None, "z/b.jpg": None, "z/b.xmp": []})
    corpus = corpus_of()
    spoil()
    before = files()
    with pytest.raises(tt.InputError, match=message):
        tt.apply(corpus, changes("a.jpg +sky", "z/b.jpg +sky"), xmp=True, dry_run=dry_run)
    assert files() == before
    Path("lib/z").chmod(0o755)


@pytest.mark.parametrize("where", [{"xmp": True}, {"table": "new.csv"}])
def test_a_dry_run_lists_what_a_real_one_does(where):
    put({"a.jpg": None, "b.jpg": None, "b.xmp": ["cow"]})
    before, rows = files(), changes("a.jpg +sky", "b.jpg -cow", "b.jpg -sea")
    planned = tt.apply(corpus_of(), rows, dry_run=True, **where)
    assert files() == before
    assert len(planned) == 2
    assert tt.apply(corpus_of(), rows, **where).equals(planned)


def test_a_full_disk_leaves_whole_files_and_a_rerun_finishes(monkeypatch):
    put({"a.jpg": None, "a.xmp": ["cow"], "b.jpg": None, "b.xmp": ["cow"]})
    expected, room = files() | {Path("lib/a.xmp"): xmp({FLAT: []})}, [True]

    def fsync(_):
        if not room:
            raise OSError(28, "No space left on device")
        room.pop()

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(tt.InputError, match=r"b\.xmp: No space left on device\. 1 of 2 files"):
            to_xmp("a.jpg -cow", "b.jpg -cow")
    assert files() == expected
    assert to_xmp("a.jpg -cow", "b.jpg -cow").image.tolist() == ["b.jpg"]


def test_a_sidecar_that_another_program_saves_meanwhile_is_not_overwritten(monkeypatch):
    put({"a.jpg": None, "a.xmp": ["cow"]})
    monkeypatch.setattr(applying, "_check_writable", lambda _: put({"a.xmp": ["theirs"]}))
    with pytest.raises(tt.InputError, match="changed by another program"):
        to_xmp("a.jpg +sky")
    assert tags() == {"a.jpg": {"theirs"}}
