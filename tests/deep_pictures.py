"""Writers of what Pillow cannot write: 16-bit colour, and DICOM of an invented patient."""

import io
import struct
import zlib

import numpy as np
import pytest

PATIENT = "Roe^Rosalie"


def png16(values, exif=b""):
    def chunk(kind, content):
        body = kind + content
        return struct.pack(">I", len(content)) + body + struct.pack(">I", zlib.crc32(body))

    height, width, channels = np.atleast_3d(values).shape
    header = struct.pack(">IIBBBBB", width, height, 16, [0, 4, 2, 6][channels - 1], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    chunks = [(b"IHDR", header), *[(b"eXIf", exif)] * bool(exif), (b"IDAT", zlib.compress(rows))]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*own) for own in [*chunks, (b"IEND", b"")])


def tiff16(values, order="<", deflated=False, planar=False, orientation=1):
    height, width, channels = np.atleast_3d(values).shape
    planes = np.moveaxis(values, 2, 0) if planar else [values]
    strips = [plane.astype(f"{order}u2").tobytes() for plane in planes]
    strips = [*map(zlib.compress, strips)] if deflated else strips
    sizes = [*map(len, strips)]
    tags = {256: [width], 257: [height], 258: [16] * channels, 259: [8 if deflated else 1]}
    tags |= {262: [2 if channels == 3 else 1], 273: np.cumsum([8, *sizes[:-1]]).tolist()}
    tags |= {274: [orientation], 277: [channels], 278: [height], 279: sizes, 284: [1 + planar]}
    body, entries = b"".join(strips) + bytes(sum(sizes) % 2), b""
    for tag, numbers in tags.items():
        packed = struct.pack(f"{order}{len(numbers)}H", *numbers)
        if len(packed) > 4:
            packed, body = struct.pack(f"{order}I", 8 + len(body)), body + packed
        entries += struct.pack(f"{order}HHI4s", tag, 3, len(numbers), packed)
    start = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    return start + body + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)


def dicom(values, kind="MONOCHROME2", bits=12, syntax=None, **fields):
    """A `syntax` that pydicom cannot write is only declared. "bare" leaves out the header."""
    pydicom = pytest.importorskip("pydicom")
    dataset, uid = pydicom.Dataset(), pydicom.uid
    dataset.update({"PatientName": PATIENT, "PatientID": "ID-5550123", "SOPInstanceUID": "1.2.3"})
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(values, kind, bits, generate_instance_uid=False)
    dataset.update(fields)
    if syntax == "bare":
        del dataset.file_meta
        dataset.save_as(file := io.BytesIO(), implicit_vr=True)
        return file.getvalue()
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
        if syntax.is_compressed:
            dataset.PixelData = pydicom.encaps.encapsulate([b"\xff\xd8\xff\xd9"])
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()
