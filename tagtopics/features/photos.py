"""A photo file as the pixels that a viewer would show, no larger than needed."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps
from PIL.JpegImagePlugin import JpegImageFile

from ..errors import InputError

MAX_JPEG_PIXELS = 500_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")
SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"})


def open_photo(path: Path) -> ImageFile.ImageFile:
    """Pillow refuses 179 megapixels, which phones exceed. A JPEG shrinks as it is decoded, so it may be larger."""
    with open(path, "rb") as file:
        is_jpeg = file.read(3) == b"\xff\xd8\xff"
    image = JpegImageFile(path) if is_jpeg else Image.open(path, formats=FORMATS)
    if image.width * image.height > MAX_JPEG_PIXELS:
        image.close()
        raise Image.DecompressionBombError(f"The limit is {MAX_JPEG_PIXELS:,}.")
    return image


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = 65535 if image.mode.startswith("I;16") else max(values.max(), 1)
        image = Image.fromarray(np.rint(values.clip(0) * (255 / white)).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def load(path: Path, max_pixels: int) -> NDArray:
    """Height x width x RGB, upright, scaled down to `max_pixels`. JPEGs shrink while they are decoded."""
    try:
        with open_photo(path) as image:
            scale = min(math.sqrt(max_pixels / (image.width * image.height)), 1)
            size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
            image.draft(None, size)
            upright = _to_rgb(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has too many pixels. {error}") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{path} is not a photo in a supported format ({', '.join(FORMATS)}).") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    turned = (upright.width >= upright.height) != (size[0] >= size[1])
    return np.asarray(upright.resize(size[::-1] if turned else size, Image.Resampling.BICUBIC, reducing_gap=3))
