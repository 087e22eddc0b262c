import io

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from pillow_heif import register_heif_opener

from tests.planted import scene
from unlid import InputError
from unlid.files.images import read_image

register_heif_opener()
SUFFIXES = ["jpg", "png", "webp", "tiff", "bmp", "gif", "heic", "avif"]


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_each_format_is_read_whatever_the_file_is_called(tmp_path, suffix):
    scene().save(tmp_path / f"a.{suffix}")
    image = read_image((tmp_path / f"a.{suffix}").rename(tmp_path / "PHOTO.JPG"))
    assert image.mode == "RGB"
    assert difference(image, scene()) < 5


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "heic"])
def test_a_phone_photo_is_turned_upright_once(tmp_path, suffix):
    upright, exif = scene().crop((0, 0, 96, 64)), Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(tmp_path / f"a.{suffix}", exif=exif.tobytes())
    assert difference(read_image(tmp_path / f"a.{suffix}"), upright) < 5


def test_all_eight_orientations_show_the_same_landscape(shared):
    images = [read_image(path) for path in sorted((shared / "image-forms/exif").glob("*.jpg"))]
    assert len(images) == 8
    assert max(difference(image, images[0]) for image in images) < 6


def test_pngsuite_agrees_across_interlacing_and_depth(shared):
    images = {
        path.stem: read_image(path) for path in (shared / "image-forms/pngsuite").glob("*.png")
    }
    assert len(images) == 161
    for name in [file for file in images if file.startswith("basi")]:
        assert difference(images[name], images[name.replace("basi", "basn")]) == 0
    assert 100 < np.mean(images["basn0g16"]) < 200
    for name in ("tbwn0g16", "tbbn3p08", "tbrn2c08", "tbbn2c16", "tbbn0g04"):
        assert images[name].getpixel((0, 0)) == (255, 255, 255), name


def test_transparent_pixels_are_white_whatever_they_hide():
    assert read_image(Image.new("RGBA", (2, 2), (255, 0, 0, 0))).getpixel((0, 0)) == (255,) * 3
    assert read_image(Image.new("LA", (2, 2), (0, 128))).getpixel((0, 0)) == (127,) * 3


@pytest.mark.parametrize("value", [np.uint16(32896), np.float32(0.502), np.int32(32896)])
def test_deep_grey_is_scaled_and_not_clipped(tmp_path, value):
    Image.fromarray(np.full((4, 4), value)).save(tmp_path / "a.tiff")
    assert read_image(tmp_path / "a.tiff").getpixel((0, 0)) == (128,) * 3


def test_cmyk_is_not_inverted(tmp_path):
    scene().convert("CMYK").save(tmp_path / "a.jpg", quality=95)
    assert difference(read_image(tmp_path / "a.jpg"), scene()) < 3


def test_a_colour_profile_is_applied_and_a_broken_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))
    for profile, expected in ((swapped, (0, 0, 255)), (b"broken", (255, 0, 0))):
        Image.new("RGB", (2, 2), "red").save(tmp_path / "a.png", icc_profile=profile)
        image = read_image(tmp_path / "a.png")
        assert difference(image.getpixel((0, 0)), expected) < 2
        assert image.info == {}


@pytest.mark.parametrize(
    "form",
    [
        lambda a: a,
        lambda a: a / 255,
        lambda a: a.astype(float),
        lambda a: a.astype(np.uint16) * 257,
        lambda a: a[None],
        lambda a: a.tolist(),
        lambda a: torch.tensor(a).permute(2, 0, 1) / 255,
    ],
)
def test_arrays_in_the_usual_ranges_and_layouts(form):
    assert difference(read_image(form(np.asarray(scene()))), scene()) == 0


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.full((8, 8, 3), -1.2), "before normalisation"),
        (np.full((8, 8), np.nan), "before normalisation"),
        (np.zeros((2, 8, 8, 3)), "one picture"),
        (np.zeros((0, 8, 3)), "one picture"),
        (None, "one picture"),
        (np.zeros((1, 5000)), "Crop it"),
    ],
)
def test_arrays_that_are_no_picture(array, message):
    with pytest.raises(InputError, match=message):
        read_image(array)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "does not exist"), (b"", "is empty"), (b"hello", "not a picture")],
)
def test_files_that_are_no_picture(tmp_path, content, message):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_image(tmp_path / "a.jpg")


@given(suffix=st.sampled_from(SUFFIXES), share=st.floats(0.01, 0.9))
def test_a_cut_off_file_is_refused(tmp_path_factory, suffix, share):
    whole = io.BytesIO()
    scene().save(whole, Image.registered_extensions()[f".{suffix}"])
    path = tmp_path_factory.getbasetemp() / f"cut.{suffix}"
    path.write_bytes(whole.getvalue()[: int(whole.tell() * share)])
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


@pytest.mark.parametrize("side", [12_500, 14_000])
def test_too_many_pixels_are_refused_before_decoding(tmp_path, side):
    (tmp_path / "a.pgm").write_bytes(b"P5 %d %d 255\n" % (side, side))
    with pytest.raises(InputError, match="150 million pixels"):
        read_image(tmp_path / "a.pgm")
