"""A photo file as the pixels that a viewer would show, no larger than needed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin

from ..errors import InputError
from .containers import JPEG_START, PNG_START, open_jpeg, open_png

MAX_PIXELS = 500_000_000  # in a JPEG or HEIC: phones exceed Pillow's own limit of 179 million
FORMATS = ("JPEG", "PNG", "HEIC", "AVIF", "WEBP", "TIFF", "BMP", "GIF")
SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "jpg jpeg jpe jfif png heic heif hif avif webp tif tiff bmp gif".split()  # noqa: SIM905
)
TURNS = {  # that set a photo upright, by its EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = tuple(TURNS[orientation] for orientation in range(5, 9))  # these swap the width and the height


def _make_xmp_bytes(image: Image.Image) -> None:
    """In a TIFF it has whichever type its writer declared."""
    xmp = image.info.get("xmp")
    if isinstance(xmp, str):
        xmp = xmp.encode("latin-1", "replace")
    image.info["xmp"] = xmp if isinstance(xmp, bytes) else b""


class _Tiff(TiffImagePlugin.TiffImageFile):
    """Pillow 13.1 seeks the orientation in the XMP as it opens a file, and fails unless that is bytes."""

    def getexif(self) -> Image.Exif:
        _make_xmp_bytes(self)
        return super().getexif()


def _open(file: BinaryIO) -> ImageFile.ImageFile:
    start = file.read(12)
    file.seek(0)
    if start.startswith(JPEG_START):
        return open_jpeg(file)
    if start.startswith(PNG_START):
        return open_png(file)
    if start.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return _Tiff(file)
    try:
        return Image.open(file, formats=("AVIF", "WEBP", "BMP", "GIF"))
    except Image.UnidentifiedImageError:
        import pi_heif

        if not pi_heif.is_supported(start):
            raise
        file.seek(0)
        return pi_heif.HeifImageFile(file)


@contextmanager
def open_photo(path: Path) -> Iterator[ImageFile.ImageFile]:
    """Open a photo of any supported format, whatever its suffix, without decoding it. `info["xmp"]` is bytes."""
    # Given a path, Pillow would map an uncompressed TIFF into memory, and scramble it if it is rotated.
    with open(path, "rb") as file, _open(file) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError(f"The limit is {MAX_PIXELS:,}.")
        _make_xmp_bytes(image)
        yield image


def _turn(image: Image.Image) -> Image.Transpose | None:
    """Not `ImageOps.exif_transpose`, which writes the EXIF back and so fails on any mistyped field."""
    image.load()  # this turns a TIFF, and removes its orientation
    try:
        return TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # a viewer shows a photo with damaged EXIF as it is stored
        return None


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = 65535 if image.mode.startswith("I;16") else max(float(values.max()), 1)
        image = Image.fromarray(np.rint(values.clip(0) * (255 / white)).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def load(path: Path, max_pixels: int) -> NDArray:
    """Height x width x RGB, upright, scaled down to `max_pixels`. JPEGs shrink while they are decoded."""
    return load_with_shape(path, max_pixels)[0]


def load_with_shape(path: Path, max_pixels: int) -> tuple[NDArray, tuple[int, int]]:
    """What `load` gives, and the upright photo's full height and width."""
    try:
        with open_photo(path) as image:
            shape = image.height, image.width
            scale = min(math.sqrt(max_pixels / (image.width * image.height)), 1)
            size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
            image.draft(None, size)
            turn = _turn(image)
            upright = _to_rgb(image if turn is None else image.transpose(turn))
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has too many pixels. {error}") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{path} is not a photo in a supported format ({', '.join(FORMATS)}).") from error
    except Exception as error:  # decoders raise all kinds, and one photo must not end the work on the others
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error).strip()
        raise InputError(f"{path} cannot be read: {cause}.") from error
    if turn in SIDEWAYS:
        size, shape = size[::-1], shape[::-1]
    return np.asarray(upright.resize(size, Image.Resampling.BICUBIC, reducing_gap=3)), shape
