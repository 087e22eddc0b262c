"""Pictures of more than 8 bits, mistyped EXIF tags, and DICOM."""

import io
import struct
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.deep_pictures import PATIENT, dicom, png16, tiff16
from tests.planted import scene
from unlid import InputError
from unlid.files.images import decode_image, read_image
from unlid.files.intensity import checked_range

RGB = np.asarray(scene())[:40, 30:80]
GREY = RGB[..., 0]


def deepened(pixels, bits):
    return np.rint(pixels * ((2**bits - 1) / 255)).astype(np.uint16)


def viewed(source, ends=None):
    image, notes = decode_image(source).view(ends)
    return np.asarray(image).astype(int), " ".join(notes)


def ppm16(values, top=65535):
    header = b"P%d %d %d %d\n" % (3 + values.ndim, values.shape[1], len(values), top)
    return header + values.astype(">u2").tobytes()


WRITERS = {
    "png": png16,
    "tiff": tiff16,
    "big-endian tiff": lambda values: tiff16(values, ">"),
    "deflated tiff": lambda values: tiff16(values, deflated=True),
    "deflated big-endian tiff": lambda values: tiff16(values, ">", deflated=True),
    "planar tiff": lambda values: tiff16(values, planar=values.ndim == 3),
    "ppm": ppm16,
    "opened png": lambda values: Image.open(io.BytesIO(png16(values))),
    "array": lambda values: values,
    "int32 array": lambda values: values.astype(np.int32),
}


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
def test_each_depth_shows_the_same_picture_and_states_its_range(form, pixels):
    for bits in (10, 12, 14, 16):
        source = WRITERS[form](deepened(pixels, bits))
        for _ in range(2):  # Reading does not change what was given.
            shown, note = viewed(source)
            assert np.abs(shown - np.atleast_3d(pixels)).max() == 0
            assert f"from 0 to {2**bits - 1} became black to white" in note


@given(st.integers(0, 2**32), st.integers(0, 60_000), st.integers(1, 5000))
def test_a_given_range_is_a_clipped_line_over_all_16_bits(seed, low, width):
    values = np.random.default_rng(seed).integers(low - 50, low + width + 50, (6, 7, 3)).clip(0)
    expected = np.interp(values, [low, low + width], [0, 255])
    assert np.abs(viewed(png16(values), (low, low + width))[0] - expected).max() < 0.51


def test_full_depth_colour_is_what_pillow_gives_a_model():
    content = png16(np.random.default_rng(0).integers(0, 65536, (6, 7, 3)))
    assert read_image(content).tobytes() == Image.open(io.BytesIO(content)).tobytes()


@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
def test_opacity_keeps_its_own_range(pixels):
    alpha = np.full(GREY.shape, 65535)
    alpha[0] = 0
    shown, _ = viewed(png16(np.dstack([deepened(pixels, 12), alpha])))
    assert (shown[0] == 255).all() and (shown[1:] == np.atleast_3d(pixels)[1:]).all()


def test_a_deep_picture_is_turned_upright_once():
    values, exif = deepened(np.rot90(RGB), 12), Image.Exif()
    exif[0x0112] = 6
    for content in (png16(values, exif.tobytes()[6:]), tiff16(values, orientation=6)):
        assert (viewed(content)[0] == RGB).all()


def test_a_declared_depth_holds_for_a_dark_picture():
    assert (viewed(ppm16(deepened(GREY // 8, 12), 4095))[0][..., 0] == GREY // 8).all()


def test_compressed_planes_are_read_only_where_their_top_bits_suffice():
    assert (viewed(tiff16(deepened(RGB, 16), deflated=True, planar=True))[0] == RGB).all()
    with pytest.raises(InputError, match="Save it interleaved"):
        read_image(tiff16(deepened(RGB, 12), deflated=True, planar=True))


def test_signed_and_float_arrays():
    hounsfield = np.array([[-1000, 0, 40, 1550]], np.int16)
    shown, note = viewed(hounsfield)
    assert shown[0, :, 0].tolist() == [0, 100, 104, 255] and "−1000 to 1550" in note
    assert viewed(hounsfield * 1.0, (-160, 240))[0][0, :, 0].tolist() == [0, 102, 128, 255]
    for floats in (hounsfield * 1.0, RGB / 100):  # The last could be normalised, and is no 0..255.
        with pytest.raises(InputError, match="intensity_range"):
            read_image(floats)
    assert viewed(RGB / 255)[1] == viewed(RGB.astype(int))[1] == ""


def test_a_range_reaches_8_bits_only_where_it_fits_them():
    assert (viewed(RGB // 2, (0, 127.5))[0] == RGB // 2 * 2).all()
    shown, note = viewed(RGB, (0, 4095))
    assert (shown == RGB).all() and "was not applied" in note


def test_ranges_as_they_are_typed():
    for typed in ("-160,240", "[-160, 240]", "−160 240", (-160, 240), np.array([-160, 240])):
        assert checked_range(typed) == (-160, 240)
    for typed in ("4095", "5,5", "9,1", "a,b", "0,inf", "nan,1", "0,4,095", 7, ""):
        with pytest.raises(InputError, match="such as 0,4095"):
            checked_range(typed)


def exif_with(*tags):
    entries = b"".join(struct.pack("<HHI4s", *tag) for tag in sorted(tags))
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_one_mistyped_exif_tag_spoils_nothing(kind):
    turned, sideways = (0x0112, 3, 1, b"\6"), Image.fromarray(np.rot90(RGB))
    cases = [[(0x0112, 2, 2, b"6")], [(0x0112, 1, 1, b"\6")], [(0x0112, 4, 1, b"\6")]]
    for tag in (0x010F, 0x011A, 0x0128, 0x0132, 0x8769, 0x8825):
        cases += [[turned, (tag, form, count, b"abc")] for form, count in ((2, 4), (3, 1), (11, 1))]
    for tags in cases:
        sideways.save(file := io.BytesIO(), kind, exif=exif_with(*tags), quality=95)
        assert np.abs(viewed(file)[0] - RGB).mean() < 4, tags


CT = np.array([[24, 864, 1064, 1263, 3000]] * 2, np.uint16)
RESCALED = {"RescaleSlope": 1, "RescaleIntercept": -1024}


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
@pytest.mark.parametrize("kind", ["MONOCHROME1", "MONOCHROME2"])
def test_a_window_is_what_pydicom_computes(function, kind):
    pydicom = pytest.importorskip("pydicom")
    stored = np.random.default_rng(0).integers(300, 800, (9, 9)).astype(np.uint16)
    window = {"WindowCenter": [40, 300], "WindowWidth": [400, 1500], "VOILUTFunction": function}
    content = dicom(stored, kind, RescaleSlope=2, RescaleIntercept=-1024, **window)
    dataset = pydicom.dcmread(io.BytesIO(content))
    theirs = pydicom.pixels.apply_voi_lut(pydicom.pixels.apply_rescale(stored, dataset), dataset)
    theirs = (theirs + 1024) / (2 * 4095) * 255
    expected = 255 - theirs if kind == "MONOCHROME1" else theirs
    assert np.abs(viewed(content)[0][..., 0] - expected).max() < 0.51


def test_a_given_range_is_in_the_modalitys_units_and_beats_the_window():
    content = dicom(CT, WindowCenter=40, WindowWidth=400, **RESCALED)
    assert "−160 to 239 became black to white, by the file's window" in viewed(content)[1]
    assert viewed(content, (-1000, 20))[0][0, :, 0].tolist() == [0, 210, 255, 255, 255]


def test_without_a_window_the_stored_bits_or_the_values_decide():
    assert (viewed(dicom(deepened(GREY // 8, 12), WindowCenter=None))[0][..., 0] == GREY // 8).all()
    assert "−1000 to 1976" in viewed(dicom(CT, **RESCALED))[1]


def test_lookup_tables_and_an_enhanced_files_groups():
    pydicom = pytest.importorskip("pydicom")

    def sequence(**fields):
        (item := pydicom.Dataset()).update(fields)
        return [item]

    table = sequence()
    table[0].add_new("LUTDescriptor", "US", [3, 864, 8])
    table[0].add_new("LUTData", "US", [10, 20, 200])
    assert viewed(dicom(CT, VOILUTSequence=table))[0][0, :, 0].tolist() == [10, 10, 200, 200, 200]
    enhanced = dicom(
        np.stack([CT, CT * 0]),
        SharedFunctionalGroupsSequence=sequence(
            PixelValueTransformationSequence=sequence(**RESCALED)
        ),
        PerFrameFunctionalGroupsSequence=sequence(
            FrameVOILUTSequence=sequence(WindowCenter=40, WindowWidth=400)
        ),
    )
    shown, note = viewed(enhanced)
    assert shown[0, :, 0].tolist() == [0, 0, 128, 255, 255] and "first of the file's 2" in note


def test_colour_and_compressed_and_bare_files():
    uid = pytest.importorskip("pydicom.uid")
    ybr = np.asarray(Image.fromarray(RGB).convert("YCbCr"))
    assert (viewed(dicom(RGB, "RGB", 8))[0] == RGB).all()
    assert np.abs(viewed(dicom(ybr, "YBR_FULL", 8))[0] - RGB).max() <= 3
    palette = {}
    for colour, entries in {"Red": [65535, 0], "Green": [0, 0], "Blue": [0, 65535]}.items():
        palette[f"{colour}PaletteColorLookupTableDescriptor"] = [2, 0, 16]
        palette[f"{colour}PaletteColorLookupTableData"] = np.array(entries, "<u2").tobytes()
    shown, _ = viewed(dicom(np.uint8([[0, 1]]), "PALETTE COLOR", 8, **palette))
    assert shown.tolist() == [[[255, 0, 0], [0, 0, 255]]]
    for syntax in (uid.RLELossless, uid.DeflatedExplicitVRLittleEndian, "bare"):
        assert (viewed(dicom(deepened(GREY, 12), syntax=syntax))[0][..., 0] == GREY).all()


def test_a_dicom_that_cannot_be_read_says_why_and_names_nobody(monkeypatch):
    uid = pytest.importorskip("pydicom.uid")
    cases = {
        "JPEG Lossless.* needs: pip install pylibjpeg": dicom(CT, syntax=uid.JPEGLosslessSV1),
        "is a video": dicom(CT, syntax=uid.MPEG4HP41),
        "cut off or damaged": dicom(deepened(GREY, 12))[:-100],
        "without a picture": dicom(CT)[:300],
        "damaged": dicom(CT, RescaleIntercept="0.000000000").replace(
            b"0.000000000", b"Roe^Rosalie"
        ),
    }
    for message, content in cases.items():
        with pytest.raises(InputError, match=message) as caught:
            read_image(content)
        assert PATIENT not in str(caught.value)
    assert "may name the patient" in viewed(dicom(CT, BurnedInAnnotation="YES"))[1]
    content = dicom(CT)
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(InputError, match=r"unlid\[dicom\]"):
        read_image(content)


def test_a_dicoms_padding_inversion_and_a_window_that_shows_nothing():
    values = np.array([[-32768, 0], [510, 1020]], np.int16)
    padded = dicom(values, bits=16, PixelPaddingValue=-32768, syntax="bare")
    assert np.asarray(read_image(padded))[..., 0].tolist() == [[0, 0], [127, 254]]
    ramp = np.array([[0, 4095]], np.uint16)
    inverted = dicom(ramp, PresentationLUTShape="INVERSE")
    assert np.asarray(read_image(inverted))[0, :, 0].tolist() == [255, 0]
    with pytest.raises(InputError, match="blank by the file's window"):
        read_image(dicom(ramp, WindowCenter=9000, WindowWidth=10))
