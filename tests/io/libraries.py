"""Small photo libraries on disk, for the tests of writing changes back."""

from pathlib import Path

import pandas as pd
from PIL import Image

import tagtopics as tt
from tagtopics.io.packets import Packet
from tagtopics.io.sources import list_photos

ODD = ["<script>", "R&D", "Zürich", "=1+1", "-5", "'=x", "Washington, DC", 'a "b"', "東京", "NA", "]]>"]
RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
FLAT, TREE, DIGIKAM = "dc:subject", "lr:hierarchicalSubject", "digiKam:TagsList"
TREE_NAME = "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject"


def xmp(fields):
    """A sidecar with much in it that an XML library would write differently."""
    lists = (
        f"   <{field}>\n    <rdf:Bag>\n"
        + "".join(f"     <rdf:li>{item}</rdf:li>\n" for item in items)
        + f"    </rdf:Bag>\n   </{field}>\n"
        for field, items in fields.items()
    )
    return f"""<?xpacket begin='\ufeff' id='W5M0MpCehiHzreSzNTczkc9d'?>
<x:xmpmeta xmlns:x='adobe:ns:meta/'>
 <rdf:RDF {RDF}>
  <!-- <dc:subject>é</dc:subject> -->
  <rdf:Description rdf:about="" {DC}
    xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:digiKam="http://www.digikam.org/ns/1.0/"
    xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4" xmp:Label="a&#xA;b />">
{"".join(lists)}  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
{" " * 50}
<?xpacket end='w'?>""".encode()


def put(files):
    """A photo has its embedded XMP, or None; another file has its bytes, or the tags of a sidecar."""
    for name, content in files.items():
        path = Path("lib", name)
        path.parent.mkdir(exist_ok=True)
        if path.suffix.lower() in (".jpg", ".png"):
            Image.new("RGB", (8, 8)).save(path, **{"xmp": content} if content else {})
        else:
            path.write_bytes(xmp({FLAT: content}) if isinstance(content, list) else content)


def corpus_of(source="lib"):
    """What `tt.read` gives, but for the visual words."""
    entries = list_photos(source := Path(source).resolve())
    fields = {field: [getattr(entry, field) for entry in entries] for field in ("tags", "labels")}
    names, folders = [entry.name for entry in entries], [entry.folder for entry in entries]
    return tt.Corpus([[1]] * len(entries), **fields, names=names, folders=folders, source=source)


def tags(source="lib"):
    return {entry.path.name: set(entry.tags) for entry in list_photos(Path(source))}


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def changes(*rows):
    """From rows such as "a.jpg +sky"."""
    actions = {"+": "add", "-": "remove", "?": "doubt"}
    split = (row.split(" ", 1) for row in rows)
    return pd.DataFrame([(image, own[1:], actions[own[0]]) for image, own in split], columns=["image", "tag", "action"])


def to_xmp(*rows, corpus=None, **options):
    """Applies the rows twice: the second time must change nothing."""
    corpus = corpus or corpus_of()
    made = tt.apply(corpus, changes(*rows), xmp=True, **options)
    before = files()
    assert tt.apply(corpus, changes(*rows), xmp=True, **options).empty
    assert files() == before
    return made


def items(name, field):
    return Packet(Path("lib", name).read_bytes(), Path(name)).items(field)
