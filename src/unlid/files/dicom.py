"""A DICOM file's first frame. Nothing of its header leaves here but how to show the pixels."""

import os
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from unlid.errors import InputError
from unlid.files.intensity import Levels, Window

HEAD_BYTES = 132
SUFFIXES = ("dcm", "dicom", "ima")

_DECODERS = "pip install pylibjpeg pylibjpeg-libjpeg pylibjpeg-openjpeg"
_BURNED_IN = "The file says that text is burned into its pixels, and that may name the patient."


def is_dicom(head: bytes) -> bool:
    """By its mark or, in an old file without one, by a first tag of group 2 or 8."""
    is_bare = head[:2] in (b"\2\0", b"\x08\0") and head[2:4] < b"\x20" and head[3:4] == b"\0"
    return head[128:HEAD_BYTES] == b"DICM" or is_bare


def is_unmarked_dicom(path: Path) -> bool:
    """Scanners name files IM0001 or 1.2.840.113619.2. A DICOMDIR only lists them."""
    if path.suffix[1:].isalpha() or path.name.upper() == "DICOMDIR" or not os.path.isfile(path):  # noqa: PTH113
        return False
    try:
        with path.open("rb") as file:
            return is_dicom(file.read(HEAD_BYTES))
    except OSError:
        return False


def read_dicom(file: IO[bytes], name: str, max_pixels: int) -> tuple[Levels, list[str]]:
    """Values in the modality's units, such as Hounsfield's; and what a reader must know."""
    try:
        import pydicom
    except ImportError:
        raise InputError(
            f"{name} is a DICOM file, which needs: pip install 'unlid[dicom]'"
        ) from None
    try:
        dataset = pydicom.dcmread(file, force=True)
        _check(dataset, name, max_pixels)
        frames = int(dataset.get("NumberOfFrames") or 1)
        notes = [f"Only the first of the file's {frames:,} frames is used."] * (frames > 1)
        notes += [_BURNED_IN] * (dataset.get("BurnedInAnnotation") == "YES")
        return _levels(dataset), notes
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Its message may quote the header.
        raise InputError(
            f"{name} is a DICOM file that is cut off or damaged ({type(error).__name__}). "
            "Export it again."
        ) from None


def _check(dataset: Any, name: str, max_pixels: int) -> None:
    from pydicom import uid
    from pydicom.pixels.decoders.base import get_decoder

    if not any(f"{kind}PixelData" in dataset for kind in ("", "Float", "DoubleFloat")):
        raise InputError(f"{name} is a DICOM file without a picture, or is cut off. Give a scan.")
    if dataset.Rows * dataset.Columns > max_pixels:
        raise InputError(
            f"{name} has more than {max_pixels // 10**6} million pixels. Scale it down."
        )
    if not (syntax := dataset.file_meta.get("TransferSyntaxUID")):
        is_implicit, _ = dataset.original_encoding
        syntax = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise InputError(
            f"{name} is a video, or is compressed in a way that pydicom cannot read. "
            "Export it uncompressed."
        ) from None
    is_beyond_pillow = syntax == uid.JPEGExtended12Bit and dataset.BitsStored > 8
    if not decoder.is_available or (is_beyond_pillow and decoder.available_plugins == ("pillow",)):
        raise InputError(f"{name} is compressed as {syntax.name}, which needs: {_DECODERS}")


def _levels(dataset: Any) -> Levels:
    from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
    from pydicom.pixels.utils import pixel_array

    stored = pixel_array(dataset, index=0)  # Which turns YBR into RGB.
    kind = dataset.PhotometricInterpretation
    if kind == "PALETTE COLOR":
        colours = apply_color_lut(stored, dataset)[..., :3]
        return Levels(colours, _of_bits(16 if colours.max() > 255 else 8, "its palette's"))
    if stored.ndim == 3:
        return Levels(stored, _of_bits(dataset.BitsStored))
    values, rescale = stored, _first_frame(dataset, "PixelValueTransformationSequence")
    slope, intercept = _number(rescale, "RescaleSlope") or 1, _number(rescale, "RescaleIntercept")
    if dataset.get("ModalityLUTSequence"):
        values = apply_modality_lut(stored, dataset)
    elif slope != 1 or intercept:
        values = stored.astype(np.float64) * slope + (intercept or 0)
    window = _window(dataset)
    if not window and values is stored and stored.dtype.kind == "u" and dataset.BitsStored < 16:
        window = _of_bits(dataset.BitsStored)
    if (padding := _number(dataset, "PixelPaddingValue")) is not None and not window:
        ends = padding, _number(dataset, "PixelPaddingRangeLimit") or padding
        is_scanned = (stored < min(ends)) | (stored > max(ends))
        values = (
            np.where(is_scanned, values, values[is_scanned].min()) if is_scanned.any() else values
        )
    is_inverted = kind == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE"
    return Levels(values, window, is_inverted=is_inverted)


def _of_bits(bits: int, owner: str = "the file's") -> Window:
    return Window((0.0, 2.0**bits - 1), f"{owner} {bits:d} bits")


def _window(dataset: Any) -> Window | None:
    """The first that the file offers, as in DICOM PS3.3 C.11.2."""
    from pydicom.pixels.processing import apply_voi

    shown = _first_frame(dataset, "FrameVOILUTSequence")
    centre, width = _number(shown, "WindowCenter"), _number(shown, "WindowWidth")
    if dataset.get("VOILUTSequence"):
        entries, first, bits = dataset.VOILUTSequence[0].LUTDescriptor
        last = first + (entries or 2**16) - 1

        def look_up(values: NDArray[Any]) -> NDArray[Any]:
            whole = np.rint(values.astype(np.float64)).clip(first, last).astype(np.int32)
            return np.asarray(apply_voi(whole, dataset) / (2**bits - 1))

        look_up(np.zeros(1))  # A damaged table fails here.
        return Window((float(first), float(last)), "the file's lookup table", look_up)
    if centre is None or width is None or width <= 0:
        return None
    low, high, function = centre - width / 2, centre + width / 2, shown.get("VOILUTFunction")
    if function == "SIGMOID":
        return Window(
            (low, high),
            "the file's sigmoid window",
            lambda values: (1 + np.tanh(2 * (values - centre) / width)) / 2,
        )
    is_exact = function == "LINEAR_EXACT" or width <= 1
    return Window((low, high if is_exact else high - 1), "the file's window")


def _first_frame(dataset: Any, sequence: str) -> Any:
    """An enhanced file keeps these settings in groups, for each frame or for all."""
    for groups in ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"):
        if dataset.get(groups) and (found := dataset.get(groups)[0].get(sequence)):
            return found[0]
    return dataset


def _number(dataset: Any, keyword: str) -> float | None:
    value = dataset.get(keyword)
    return None if value is None or value == "" else float(np.ravel(value)[0])
