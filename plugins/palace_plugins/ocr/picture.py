"""An image file's pages as a viewer shows them: upright, on a background, with 8 bits a colour."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError

from palace_core import PalaceError

MAX_PIXELS = 150_000_000
MAX_PAGES = 1000
# No other decoder sees the bytes, whatever they claim to be: some start programs.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF")
_ICON_SIDE, _LOWEST_LINE = 64, 10
_FAINTEST_INK = 16
_TOO_LARGE = f"the image has over {MAX_PIXELS // 10**6} million pixels; scale it down, or exclude it"


class Picture:
    def __init__(self, data: bytes) -> None:
        with _decoding():
            self._image = Image.open(io.BytesIO(data), formats=_FORMATS)
            self.is_paged = self._image.format == "TIFF"
            self.pages = self._count_pages() if self.is_paged else 1
            is_animation = self._image.format in ("GIF", "PNG", "WEBP")
            self.later_frames: int = getattr(self._image, "n_frames", 1) - 1 if is_animation else 0

    def page(self, index: int) -> Image.Image | None:
        """None if it is too small or too plain to hold text."""
        with _decoding():
            self._image.seek(index)
            width, height = self._image.size
            if width * height > MAX_PIXELS:
                raise PalaceError(_TOO_LARGE)
            if max(width, height) <= _ICON_SIDE or min(width, height) < _LOWEST_LINE:
                return None
            page = _opaque(ImageOps.exif_transpose(self._image))
        ranges = ImageStat.Stat(page).extrema
        return page if any(high - low >= _FAINTEST_INK for low, high in ranges) else None

    def _count_pages(self) -> int:
        for index in range(1, MAX_PAGES + 1):
            try:
                self._image.seek(index)
            except EOFError:
                return index
            except Exception:
                return index + 1  # reading that page reports the damage
        raise PalaceError(f"it has over {MAX_PAGES:,} pages; split it, or exclude it")


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except PalaceError:
        raise
    except Image.DecompressionBombError:
        raise PalaceError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise PalaceError(
            "it is damaged, or not a PNG, JPEG, TIFF, BMP, WebP or GIF image; save it again, or exclude it"
        ) from None
    except Exception as error:  # each decoder fails in its own ways
        raise PalaceError(f"the image is damaged ({error}); save it again, or exclude it") from None


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # a plain conversion would clip 16 bits to white
        values = np.nan_to_num(np.asarray(image, np.float32))
        return Image.fromarray(((values - values.min()) * (255 / (np.ptp(values) or 1))).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert("L" if image.mode in ("1", "L") else "RGB")
    image = image.convert("RGBA")
    alpha = image.getchannel("A")
    # Light ink on nothing was drawn for a dark page.
    ink = ImageStat.Stat(image.convert("L"), alpha)
    is_light = ink.count[0] and ink.mean[0] > 170 and ink.count[0] < image.width * image.height / 2
    page = Image.new("RGB", image.size, "black" if is_light else "white")
    page.paste(image, mask=alpha)
    return page
