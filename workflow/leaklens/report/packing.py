"""Data and pictures as text that no browser can take for markup."""

import base64
import gzip
import io
import json
from pathlib import Path
from typing import NamedTuple

from PIL import Image

_COLOURS = 96
_CSS_PIXELS_PER_DOT = 0.66  # Figures have 200 dots an inch, and their 8-point text becomes 15 px.


class Picture(NamedTuple):
    """An image as a data address, with its size in CSS pixels."""

    address: str
    width: int
    height: int


def pack(data: bytes) -> str:
    """Compress bytes, and write them in base64."""
    return base64.b64encode(gzip.compress(data, compresslevel=6, mtime=0)).decode()


def pack_json(value: object) -> str:
    """Pack a value as JSON."""
    return pack(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


def pack_picture(png: Path) -> Picture:
    """Pack a PNG file as a lossless WebP with a palette.

    A plot has few colours, so it keeps every dot in a fraction of the bytes.
    """
    with Image.open(png) as image:
        full = image.convert("RGB")
    few = full.quantize(_COLOURS, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    # The palette's white is a mean, which would show as a grey box on the page.
    palette = few.getpalette() or []
    colours = zip(palette[::3], palette[1::3], palette[2::3], strict=True)
    few.putpalette([v for rgb in colours for v in ((255,) * 3 if min(rgb) >= 250 else rgb)])
    packed = io.BytesIO()
    few.save(packed, "WEBP", lossless=True, quality=20, method=1)
    address = f"data:image/webp;base64,{base64.b64encode(packed.getvalue()).decode()}"
    return Picture(address, *(round(side * _CSS_PIXELS_PER_DOT) for side in full.size))
