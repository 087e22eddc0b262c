"""Images from files, bytes, PIL images and arrays, decoded as a viewer shows them."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError
from pillow_heif import register_heif_opener

from unlid.errors import InputError, wrap_errors
from unlid.files import dicom
from unlid.files.deep_colour import deep_values
from unlid.files.inputs import is_bytes, is_file_object, read_whole
from unlid.files.intensity import Levels, Range, Window, range_text
from unlid.overrides import ignoring_warnings

ImageSource = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | ArrayLike

MAX_PIXELS = 150_000_000
MAX_ASPECT = 200  # Models scale the short side up, so a sliver would become gigapixels.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF", "AVIF", "PPM")
_SUFFIXES = {*map(str.lower, _FORMATS), "jpg", "jpe", "jfif", "tif", "heic", "pgm", "pbm"}
_FORMAT_NAMES = "JPEG, PNG, WebP, TIFF, BMP, GIF, HEIC, AVIF, PPM or DICOM"
_UPRIGHT = {  # By EXIF orientation.
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True, eq=False)
class Decoded:
    """A picture's `pixels` as they are stored, and what else decides how they look."""

    pixels: Image.Image | Levels
    alpha: Image.Image | None = None
    profile: bytes | None = None
    turn: Image.Transpose | None = None
    notes: tuple[str, ...] = ()

    def view(self, intensity_range: Range | None = None) -> tuple[Image.Image, tuple[str, ...]]:
        """An 8-bit sRGB copy, upright and laid on white; and what a reader must know of it."""
        image, note = self._in_8_bits(intensity_range)
        viewed = _to_srgb(image, self.profile)
        if self.alpha is not None:
            viewed = Image.composite(viewed, Image.new("RGB", image.size, "white"), self.alpha)
        viewed = viewed if self.turn is None else viewed.transpose(self.turn)
        viewed.info = {}  # Drop EXIF, so that a photo's location and time never reach a report.
        return viewed, (*filter(None, [note]), *self.notes)

    def _in_8_bits(self, ends: Range | None) -> tuple[Image.Image, str]:
        pixels = self.pixels
        if isinstance(pixels, Image.Image):
            if ends is None:
                return pixels, ""
            if not fits_8_bits(ends):
                return pixels, f"This picture has 8 bits, so {range_text(ends)} was not applied."
            pixels = Levels(np.asarray(_to_srgb(pixels, None)))
        levels, note = pixels.to_8_bits(ends)
        return Image.fromarray(levels), note


def fits_8_bits(ends: Range) -> bool:
    """Any other range is meant for deeper pictures, and leaves those of 8 bits as they are."""
    return ends[0] >= 0 and 1 < ends[1] <= 255


def is_image_file(path: Path) -> bool:
    suffix = path.suffix.lower().removeprefix(".")
    return suffix in _SUFFIXES or suffix in dicom.SUFFIXES


def may_be_deep(head: bytes) -> bool:
    """Whether a file that starts so may have more than 8 bits, or is DICOM."""
    is_deep_png = head.startswith(b"\x89PNG") and head[24:25] == b"\x10"
    return is_deep_png or head.startswith((b"II", b"MM", b"P")) or dicom.is_dicom(head)


def read_image(source: ImageSource, intensity_range: Range | None = None) -> Image.Image:
    """An 8-bit sRGB copy, rotated as its EXIF says, with transparency composited on white."""
    return decode_image(source).view(intensity_range)[0]


def decode_image(source: Any, name: str = "The picture") -> Decoded:
    """Errors call it by its path, or else by `name`."""
    if isinstance(source, str | os.PathLike):
        with _file_errors(str(source)), Path(source).expanduser().open("rb") as file:
            return _from_file(file if file.seekable() else io.BytesIO(file.read()), str(source))
    if is_file_object(source) and isinstance(source := read_whole(source), str):
        raise InputError(f'{name} was opened as text. Open it with "rb".')
    if is_bytes(source):
        with _file_errors(name):
            return _from_file(io.BytesIO(source), name)
    return _from_pil(source, name) if isinstance(source, Image.Image) else _from_array(source, name)


@contextmanager
def _file_errors(name: str) -> Iterator[None]:
    try:
        with ignoring_warnings():
            yield
    except FileNotFoundError:
        raise InputError(f"{name} does not exist. Check the path of the file.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Give the path of one picture in it.") from None
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except PermissionError:
        raise InputError(f"{name} may not be read. Check its permissions.") from None
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{name} is cut off or damaged ({error}). Save it again.") from error


def _from_file(file: IO[bytes], name: str) -> Decoded:
    head = file.read(dicom.HEAD_BYTES)
    file.seek(0)
    if dicom.is_dicom(head):
        levels, notes = dicom.read_dicom(file, name, MAX_PIXELS)
        _check_size(levels.values.shape[1], len(levels.values), name)
        return Decoded(levels, notes=tuple(notes))
    register_heif_opener()
    try:
        image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        state = "is not a picture, or is damaged" if head else "is empty"
        raise InputError(
            f"{name} {state}. Give a {_FORMAT_NAMES} file, or text in a .txt file."
        ) from None
    return _from_pil(image, name)


def _too_large(name: str) -> InputError:
    return InputError(f"{name} has more than {MAX_PIXELS // 10**6} million pixels. Scale it down.")


def _check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(name)
    if not 0 < max(width, height) <= MAX_ASPECT * min(width, height):
        raise InputError(
            f"{name} is {width} × {height} pixels. "
            f"Crop it so that one side is at most {MAX_ASPECT} times the other."
        )


def _from_pil(image: Image.Image, name: str) -> Decoded:
    _check_size(*image.size, name)
    with wrap_errors(f"{name} is cut off or damaged", "Save it again."), ignoring_warnings():
        deep = deep_values(image, name)
        if deep is None:
            image.load()
        # Pillow turns a TIFF as it decodes it, and loads a PNG that has shown no EXIF so far.
        has_turn = deep is None or (image.format != "TIFF" and "exif" in image.info)
        turn, profile = _turn(image) if has_turn else None, image.info.get("icc_profile")
    if deep is None and not image.mode.startswith(("I", "F")):
        alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
        return Decoded(image, alpha, profile, turn)
    values, top = deep or (np.asarray(image), None)
    values, alpha = _split_alpha(values)
    if "transparency" in image.info:
        differs = np.atleast_3d(values != np.array(image.info["transparency"])).any(2)
        alpha = Image.fromarray(differs).convert("L")
    window = Window((0.0, float(top)), "the file's header") if top else None
    return Decoded(Levels(values, window), alpha, profile, turn)


def _turn(image: Image.Image) -> Image.Transpose | None:
    """Only this tag is read. `exif_transpose` writes all others back, and fails on a wrong type."""
    with suppress(Exception):  # Viewers ignore EXIF data that is broken, in whatever way.
        value = image.getexif()[ExifTags.Base.Orientation]
        return _UPRIGHT.get(int(value[0] if isinstance(value, bytes | tuple) else value))
    return None


def _split_alpha(values: NDArray[Any]) -> tuple[NDArray[Any], Image.Image | None]:
    """Opacity has a range of its own, whatever the colours' is."""
    if values.ndim == 2 or values.shape[2] == 3:
        return values, None
    opacity, _ = Levels(values[..., -1]).to_8_bits(None)
    return values[..., :3] if values.shape[2] == 4 else values[..., 0], Image.fromarray(opacity)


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


def as_array(source: Any) -> NDArray[Any]:
    """An array or a tensor as height × width (× channels)."""
    with wrap_errors("The picture is not a path, a PIL image or an array"):
        plain = source.detach().cpu() if hasattr(source, "detach") else source
        is_bfloat = "bfloat" in str(getattr(plain, "dtype", ""))  # NumPy has no such type.
        array = np.asarray(plain.float() if is_bfloat else plain)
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
    return array


def _from_array(source: Any, name: str) -> Decoded:
    array = as_array(source)
    _check_size(array.shape[1], len(array), name)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity. Give it before normalisation.")
    # Python's and torch's own integers say nothing of a picture's depth.
    is_plain = array.dtype.kind == "i" and array.itemsize > 2 and not (array >> 8).any()
    if array.dtype == np.uint8 or array.dtype == bool or is_plain:
        scale = np.uint8(255 if array.dtype == bool else 1)
        return _from_pil(Image.fromarray(array.astype(np.uint8, copy=False) * scale), name)
    values, alpha = _split_alpha(array)
    return Decoded(Levels(values, is_array=True), alpha)


def encode_image(image: Image.Image, kind: str = "PNG", **options: Any) -> bytes:
    """The bytes of `image` as a file of that kind."""
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()
