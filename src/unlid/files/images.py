"""Images from files, PIL images and arrays, decoded as a viewer shows them."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from unlid.errors import InputError, wrap_errors
from unlid.overrides import ignoring_warnings

ImageSource = str | os.PathLike[str] | Image.Image | ArrayLike

MAX_PIXELS = 150_000_000
MAX_ASPECT = 200  # Models scale the short side up, so a sliver would become gigapixels.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF", "AVIF", "PPM")
_SUFFIXES = {*map(str.lower, _FORMATS), "jpg", "jpe", "jfif", "tif", "heic", "pgm", "pbm"}
_FORMAT_NAMES = "JPEG, PNG, WebP, TIFF, BMP, GIF, HEIC, AVIF or PPM"


def is_image_file(path: Path) -> bool:
    return path.suffix.lower().removeprefix(".") in _SUFFIXES


def read_image(source: ImageSource) -> Image.Image:
    """An 8-bit sRGB copy, rotated as its EXIF says, with transparency composited on white."""
    if isinstance(source, str | os.PathLike):
        with _opened(Path(source).expanduser()) as image:
            return _as_viewed(image, str(source))
    given = source if isinstance(source, Image.Image) else _from_array(source)
    return _as_viewed(given, "The picture")


def check_image(path: Path) -> None:
    """Validate an image file's header, without decoding it."""
    with _opened(path.expanduser()):
        pass


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    register_heif_opener()
    try:
        with ignoring_warnings(), Image.open(path, formats=_FORMATS) as image:
            yield image
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path of the file.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Give the path of one picture in it.") from None
    except Image.DecompressionBombError:
        raise _too_large(str(path)) from None
    except UnidentifiedImageError:
        state = "is not a picture, or is damaged" if path.stat().st_size else "is empty"
        raise InputError(
            f"{path} {state}. Give a {_FORMAT_NAMES} file, or text in a .txt file."
        ) from None
    except PermissionError:
        raise InputError(f"{path} may not be read. Check its permissions.") from None
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is cut off or damaged ({error}). Save it again.") from error


def _too_large(name: str) -> InputError:
    return InputError(f"{name} has more than {MAX_PIXELS // 10**6} million pixels. Scale it down.")


def _as_viewed(image: Image.Image, name: str) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)
    if not 0 < max(image.size) <= MAX_ASPECT * min(image.size):
        raise InputError(
            f"{name} is {image.width} × {image.height} pixels. "
            f"Crop it so that one side is at most {MAX_ASPECT} times the other."
        )
    with wrap_errors(f"{name} is cut off or damaged", "Save it again."):
        image = ImageOps.exif_transpose(image)
    profile = image.info.get("icc_profile")
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        image = _deep_grey_to_8_bits(image)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    viewed = _to_srgb(image, profile)
    if alpha is not None:
        viewed = Image.composite(viewed, Image.new("RGB", image.size, "white"), alpha)
    viewed.info = {}  # Drop EXIF, so that a photo's location and time never reach a report.
    return viewed


def _deep_grey_to_8_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns most 16-bit pictures white."""
    values = np.asarray(image)
    levels = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    low, high = min(float(levels.min()), 0.0), float(levels.max())
    if image.mode.startswith("I;16"):
        white = 65535.0
    else:  # 32-bit pictures declare no range: take the first usual one that holds the values.
        white = next((top for top in (1.0, 255.0, 65535.0) if low == 0 and high <= top), high)
    grey = Image.fromarray(np.rint((levels - low) * (255 / (white - low or 1))).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]).convert("L"))
    return grey


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if "srgb" not in ImageCms.getProfileDescription(source).lower():
                mode = {"CMYK": "CMYK", "L": "L", "LA": "L"}.get(image.mode, "RGB")
                srgb = ImageCms.createProfile("sRGB")
                managed = ImageCms.profileToProfile(
                    image.convert(mode), source, srgb, outputMode="RGB"
                )
                return managed or image
        except (OSError, ImageCms.PyCMSError):
            pass  # Viewers ignore a profile that is broken or does not fit the picture.
    return (image.convert("RGBA") if image.mode == "P" else image).convert("RGB")


def _from_array(source: Any) -> Image.Image:
    with wrap_errors("The picture is not a path, a PIL image or an array"):
        array = np.asarray(source)
    if array.ndim == 4 and len(array) == 1:
        array = array[0]
    if array.ndim == 3 and array.shape[0] in (1, 3, 4) and array.shape[2] > 4:
        array = array.transpose(1, 2, 0)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    is_picture = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    if not is_picture or array.dtype.kind not in "biuf" or array.size == 0:
        raise InputError(
            "Give one picture: a path, a PIL image, or an array of height × width × channels. "
            f"This {type(source).__name__} has shape {array.shape} and type {array.dtype}."
        )
    return Image.fromarray(_to_8_bits(array))


def _to_8_bits(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.dtype == np.uint8:
        return array
    low, high = float(array.min()), float(array.max())
    white = 255
    if array.dtype == np.uint16:
        white = 65535
    elif array.dtype.kind in "bf" and high <= 1.001:
        white = 1
    if not -0.001 <= low <= high <= white + 0.001:
        raise InputError(
            f"The array's values run from {low:.3g} to {high:.3g}. "
            "Give the picture before normalisation, from 0 to 1 or from 0 to 255."
        )
    return np.asarray(np.rint(array.astype(np.float32) * (255 / white)), np.uint8)


def encode_image(image: Image.Image, kind: str = "PNG", **options: Any) -> bytes:
    """The bytes of `image` as a file of that kind."""
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()
