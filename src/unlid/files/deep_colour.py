"""All 16 bits of a colour PNG, TIFF or PPM, of which Pillow keeps the high 8.

Pillow has no mode for these. It picks each sample's high byte by the raw mode in `Image.tile`, so
decoding again with the other byte order gives the low byte. No option does that, and
tests/files/test_depth.py pins it.
"""

import sys
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, TiffImagePlugin

from unlid.errors import InputError

_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def deep_values(image: Image.Image, name: str) -> tuple[NDArray[Any], int | None] | None:
    """Height × width (× channels), and any greatest value that the file declares.

    None unless it is an unloaded file whose values Pillow would change. The image stays unloaded.
    """
    if not isinstance(image, ImageFile.ImageFile) or not image.tile or image.fp is None:
        return None
    codec, _, offset, arguments = image.tile[0]
    if codec == "ppm" and isinstance(arguments, tuple) and arguments[-1] > 255:
        image.fp.seek(offset)
        shape = image.height, image.width, *[3] * (image.mode == "RGB")
        values = np.frombuffer(image.fp.read(2 * int(np.prod(shape))), ">u2").reshape(shape)
        return values.astype(np.uint16), arguments[-1] if arguments[-1] < 65535 else None
    if _has_deep_planes(image):
        return _from_planes(image, image.fp, name), None
    bands, _, order = _raw_mode(arguments).partition(";16")
    if image.format not in ("PNG", "TIFF") or order not in _OTHER_ORDER:
        return None
    if bands == "LA":  # Its four bytes, taken for four channels.
        return np.ascontiguousarray(_decoded(image, image.fp, "RGBA")).view(">u2").astype(
            "u2"
        ), None
    if bands not in ("RGB", "RGBA", "RGBX"):
        return None
    high, low = (_decoded(image, image.fp, f"{bands};16{o}") for o in (order, _OTHER_ORDER[order]))
    return high.astype(np.uint16) << 8 | low, None


def _has_deep_planes(image: Image.Image) -> bool:
    return (
        isinstance(image, TiffImagePlugin.TiffImageFile)
        and image.mode in ("RGB", "RGBA")
        and image.tag_v2.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2
        and 16 in image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, ())
    )


def _from_planes(image: Any, file: IO[bytes], name: str) -> NDArray[np.uint16]:
    """A TIFF with a plane for each channel. If it is compressed, only the high bytes can be had."""
    if image.tile[0][0] == "raw":
        order = "L" if image.tag_v2.prefix == b"II" else "B"
        high, low = (_decoded(image, file, f"{{:.1}};16{o}") for o in (order, _OTHER_ORDER[order]))
        return (high.astype(np.uint16) << 8 | low).astype(np.uint16)
    high = _decoded(image, file, "{}")
    if high[..., :3].max() < 64:
        raise InputError(
            f"{name} is a compressed 16-bit TIFF with a plane for each colour, of which only the "
            "top 8 bits can be read, and those are dark. Save it interleaved, or as a PNG."
        )
    return high.astype(np.uint16) * np.uint16(257)


def _raw_mode(arguments: object) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _decoded(image: Image.Image, file: IO[bytes], raw_mode: str) -> NDArray[np.uint8]:
    """Decode the file anew. In `raw_mode`, {} stands for a tile's own, and {:.1} for its band."""
    twin = Image.open(file, formats=[str(image.format)])
    twin.seek(image.tell())
    for at, tile in enumerate(twin.tile):
        mode = raw_mode.format(_raw_mode(tile.args))
        arguments = (mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode
        twin.tile[at] = tile._replace(args=arguments)
    return np.asarray(twin)
