"""JPEG and PNG files, opened so that damaged or oversized metadata cannot keep their pixels from being read."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from threading import Lock
from typing import BinaryIO

from PIL import Image, ImageFile
from PIL.JpegImagePlugin import JpegImageFile

JPEG_START, PNG_START = b"\xff\xd8", b"\x89PNG\r\n\x1a\n"
MAX_METADATA = 1 << 24  # bytes, once unpacked

APP0, APP1, ADOBE, COMMENT = 0xE0, 0xE1, 0xEE, 0xFE  # JPEG markers. APP1 holds EXIF and XMP.
EXIF_START, XMP_START = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0"
JPEG_METADATA = {*range(APP0, ADOBE), ADOBE + 1, COMMENT}  # Adobe's segment says how the colours are coded

PNG_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
PNG_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
PNG_BLOCKS = ("exif", "iptc", "xmp")
PNG_KEYS = {b"XML:com.adobe.xmp": "xmp"} | {f"Raw profile type {block}".encode(): block for block in PNG_BLOCKS}


def _jpeg_segments(data: bytes) -> Iterator[tuple[int | None, bytes]]:
    """Each marker before the first scan, with its whole segment; then None, with the rest of the file."""
    at = len(JPEG_START)
    while data[at : at + 1] == b"\xff" and data[at + 1 : at + 2] not in (b"\xda", b"\xff", b""):
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        yield data[at + 1], data[at:end]
        at = end
    yield None, data[at:]


_limit_lifted = Lock()


def _jpeg_of_any_size(file: BinaryIO) -> JpegImageFile:
    """Pillow 13.1 checks its limit on pixels as it reads the header, and has only a global switch for that."""
    with _limit_lifted:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return JpegImageFile(file)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def open_jpeg(file: BinaryIO) -> ImageFile.ImageFile:
    """Open a JPEG of any size. Pillow parses metadata as it opens a file, so whatever it refuses is set aside."""
    with suppress(SyntaxError, ValueError):
        return _jpeg_of_any_size(file)
    file.seek(0)
    segments = list(_jpeg_segments(file.read()))

    def without(markers: set[int]) -> JpegImageFile:
        kept = (own for marker, own in segments if marker not in markers)
        return _jpeg_of_any_size(BytesIO(JPEG_START + b"".join(kept)))

    try:
        image = without({APP1})
    except SyntaxError, ValueError:
        image = without(JPEG_METADATA)
    for content in (segment[4:] for marker, segment in segments if marker == APP1):
        if content.startswith(EXIF_START):
            image.info["exif"] = content
        elif content.startswith(XMP_START):
            image.info["xmp"] = content.removeprefix(XMP_START)
    return image


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's kind, with the whole chunk: length, kind, content and checksum."""
    at = len(PNG_START)
    while at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        yield kind, data[at : at + length + 12]
        at += length + 12


def _png_text(kind: bytes, key: bytes, body: bytes) -> bytes:
    packed = kind == b"zTXt"
    if packed:
        body = body[1:]  # after the method of compression
    elif kind == b"iTXt":
        packed, body = body[:1] == b"\1", body[2:].split(b"\0", 2)[-1]  # after the language and the translated key
    text = zlib.decompressobj().decompress(body, MAX_METADATA) if packed else body
    if key.startswith(b"Raw profile"):  # ImageMagick's form: a name, a length, then hexadecimal digits
        return bytes.fromhex(text.split(maxsplit=2)[-1].decode())
    return text


def open_png(file: BinaryIO) -> ImageFile.ImageFile:
    """Open a PNG with its metadata. Pillow refuses large text, and finds late text only by decoding the pixels."""
    pixels, metadata = [PNG_START], {}
    for kind, chunk in _png_chunks(file.read()):
        if kind in PNG_PIXELS:
            pixels.append(chunk)
        elif kind == b"eXIf":
            metadata["exif"] = chunk[8:-4]
        elif kind in PNG_TEXTS:
            key, _, body = chunk[8:-4].partition(b"\0")
            if key in PNG_KEYS:
                with suppress(zlib.error, ValueError, IndexError):
                    metadata[PNG_KEYS[key]] = _png_text(kind, key, body)
    image = Image.open(BytesIO(b"".join(pixels)), formats=["PNG"])
    for block in PNG_BLOCKS:  # with no "exif" at all, Pillow would decode the pixels to look for it
        image.info[block] = metadata.get(block, b"")
    return image
