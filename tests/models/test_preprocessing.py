import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from torchvision import transforms

from tests.planted import scene
from unlid import InputError
from unlid.models.image.preprocessing import Preprocessing

NORMALISE = transforms.Compose(
    [transforms.ToTensor(), transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]
)


@given(width=st.integers(60, 700), height=st.integers(60, 700))
def test_the_picture_and_its_place_are_those_of_the_transform(width, height):
    crop = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224)])
    photo = scene().resize((width, height))
    frame = Preprocessing(lambda image: NORMALISE(crop(image))).frame(photo)
    assert frame.picture == crop(photo)
    across, down = np.divide(min(width, height) * 224 / 256 / 2, (width, height))
    np.testing.assert_allclose(
        frame.box, 0.5 + np.array([-across, -down, across, down]), atol=0.012
    )


def test_padding_puts_the_box_outside_the_photo():
    letterbox = Preprocessing(lambda image: NORMALISE(ImageOps.pad(image, (224, 224))))
    np.testing.assert_allclose(
        letterbox.frame(scene().resize((400, 200))).box, (0, -0.5, 1, 1.5), atol=0.02
    )


def test_grey_in_three_channels_is_shown_grey_and_in_its_place():
    preprocessing = Preprocessing(transforms.Compose([transforms.Grayscale(3), NORMALISE]))
    frame = preprocessing.frame(scene())
    assert (frame.picture, frame.box) == (scene().convert("L").convert("RGB"), (0, 0, 1, 1))
    assert len(set(preprocessing.mean_colour)) == 1


def test_swapped_channels_and_another_range_are_undone():
    def caffe(image):
        return (
            transforms.functional.pil_to_tensor(image).flip(0)
            - torch.tensor([104, 117, 124])[:, None, None]
        )

    preprocessing = Preprocessing(caffe)
    assert preprocessing.frame(scene()).picture == scene()
    assert preprocessing.mean_colour == (124, 117, 104)
    torch.testing.assert_close(preprocessing.normalise(scene()), caffe(scene()).float())


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda image: NORMALISE(image) / NORMALISE(image).std(), "same way in every picture"),
        (lambda image: NORMALISE(image.rotate(int(torch.randint(90, ())))), "random"),
        (lambda image: NORMALISE(image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)), "flip"),
        (transforms.Compose([transforms.RandomHorizontalFlip(0.01), NORMALISE]), "random"),
        (lambda image: image, "PIL image into a tensor"),
        (np.array, "channels × height × width"),
    ],
)
def test_transforms_that_would_mislead_are_refused(transform, message):
    torch.manual_seed(0)
    with pytest.raises(InputError, match=message):
        Preprocessing(transform).frame(scene())
