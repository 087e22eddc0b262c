"""Properties that decide a model's answers are found, and those that only go with them are not."""

import io
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from scipy import ndimage
from torch import nn

import unlid
from unlid.estimates import proportion
from unlid.explanation.study.items import Item, key_of
from unlid.explanation.study.shortcuts.edits import as_pixels
from unlid.explanation.study.shortcuts.properties import PROPERTIES, Photo
from unlid.explanation.study.shortcuts.search import find_shortcuts
from unlid.explanation.study.shortcuts.trials import Trials
from unlid.explanation.study.view.shortcuts import none_found, sentence
from unlid.models.image.loading import load_image_classifier
from unlid.models.options import ModelOptions

SIDE = 48
OPTIONS = {"size": SIDE, "mean": 0, "std": 1, "labels": ["ok", "reject"]}


def photo(seed):
    """Patches of muted colours with sharp edges."""
    generator = np.random.default_rng(seed)
    coarse = generator.integers(70, 190, (7, 7, 1)) + generator.integers(-35, 35, (7, 7, 3))
    patches = Image.fromarray(coarse.astype(np.uint8)).resize((2 * SIDE,) * 2, 0)
    middle = (SIDE // 2,) * 2 + (3 * SIDE // 2,) * 2
    return patches.rotate(generator.uniform(10, 80), Image.Resampling.BILINEAR).crop(middle)


def tinted(picture, colour=(255, 255, 0)):
    return Image.blend(picture, Image.new("RGB", picture.size, colour), 0.2)


def noisy(picture):
    pixels = np.asarray(picture)
    grain = np.random.default_rng(pixels.sum()).uniform(-25, 25, pixels.shape)
    return Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8))


def compressed(picture):
    picture.save(file := io.BytesIO(), "JPEG", quality=8)
    return Image.open(file).convert("RGB")


def steps(pixels):
    return np.abs(np.diff(pixels.mean(-1), axis=0))


# Each planting, and a statistic by which a model might tell it.
KINDS = {
    "colour cast": (tinted, lambda p: p[..., :2].mean() - p[..., 2].mean()),
    "saturation": (lambda p: ImageEnhance.Color(p).enhance(0.3), lambda p: np.ptp(p, -1).mean()),
    "brightness": (lambda p: ImageEnhance.Brightness(p).enhance(0.6), np.mean),
    "contrast": (lambda p: ImageEnhance.Contrast(p).enhance(0.4), np.std),
    "black level": (
        lambda p: Image.blend(p, Image.new("RGB", p.size, "white"), 0.4),
        lambda p: min(np.quantile(p, 0.05), 2.6 * np.quantile(p, 0.95) - 380, 250 - 5 * p.std()),
    ),
    "sharpness": (
        lambda p: p.filter(ImageFilter.BoxBlur(2)),
        lambda p: np.quantile(steps(p), 0.98),
    ),
    "noise": (noisy, lambda p: np.median(np.abs(p - ndimage.median_filter(p, (3, 3, 1))))),
    "compression": (compressed, lambda p: steps(p)[7::8].mean() / steps(p).mean()),
    "borders": (lambda p: ImageOps.expand(ImageOps.crop(p, 4), 4), lambda p: p[:3].mean()),
}


def photos(count, plant, classes=2):
    return [plant(photo(at)) if at % classes == 1 else photo(at) for at in range(count)]


def search(pictures, function, **options):
    runner = load_image_classifier(function, ModelOptions(outputs="logits", **options))
    answers = [runner.predict(runner.preprocessing.frame(p)).outputs.argmax() for p in pictures]
    items = [
        Item(f"{at}", key_of(picture.tobytes()), "", picture=picture.copy)
        for at, picture in enumerate(pictures)
    ]
    return find_shortcuts(Trials(runner, items, runner.labels), np.array(answers))


def thresholded(statistic, pictures):
    values = [statistic(np.asarray(picture, float)) for picture in pictures]
    plain, planted = np.median(values[::2]), np.median(values[1::2])
    return lambda batch: np.array(
        [[0, 8 * (statistic(p.astype(float)) - plain) / (planted - plain) - 4] for p in batch]
    )


class Yellowness(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 3, 1), nn.AvgPool2d(4))
        self.features[0].weight.data = torch.eye(3)[..., None, None]
        self.features[0].bias.data.zero_()

    def forward(self, batch):
        red, green, blue = self.features(batch).mean((2, 3)).T
        return torch.stack([0 * red, 40 * ((red + green) / 2 - blue - 0.1)], 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cast") / "photos"
    for at, picture in enumerate(photos(30, tinted)):
        (folder / OPTIONS["labels"][at % 2]).mkdir(parents=True, exist_ok=True)
        picture.save(folder / OPTIONS["labels"][at % 2] / f"{at}.png")
    return folder


@pytest.fixture(scope="module")
def cast(folder):
    return unlid.study(folder, Yellowness(), folder=folder.with_name("study"), **OPTIONS)


@pytest.mark.parametrize("kind", KINDS)
def test_the_planted_property_leads(kind):
    plant, statistic = KINDS[kind]
    pictures = photos(36, plant)
    first = search(pictures, thresholded(statistic, pictures)).shortcuts[0]
    assert (first.name, first.answer[-1]) == (kind, "1") and first.flips.value > 0.7


@pytest.mark.parametrize("kind", ["colour cast", "brightness", "sharpness", "noise"])
def test_a_property_that_only_correlates_is_no_shortcut(kind):
    def lit_from_above(batch):
        return np.c_[
            np.zeros(len(batch)), batch[:, :20].mean((1, 2, 3)) - batch[:, -20:].mean((1, 2, 3))
        ]

    shade = np.linspace(1.25, 0.5, SIDE)[:, None, None]
    pictures = [
        Image.fromarray((np.asarray(p) * shade[:: 1 if at % 2 else -1]).clip(0, 255).astype("u1"))
        for at, p in enumerate(photos(36, KINDS[kind][0]))
    ]
    found = search(pictures, lit_from_above)
    assert not found.shortcuts and kind in [*(own.name for own in found.correlates), *found.local]


def test_a_model_that_any_change_upsets_has_no_shortcut():
    pictures = photos(60, tinted)
    known = {picture.tobytes(): at % 2 for at, picture in enumerate(pictures)}

    def memorised(batch):
        return np.array([[0.5, known.get(p.tobytes(), p.sum() % 2)] for p in batch]) * 9

    found = search(pictures, memorised)
    assert not found.shortcuts and found.correlates[0].flips.value > 0.3


def test_each_of_many_classes_has_its_own_cast():
    colours = [(128, 128, 128), (255, 0, 0), (0, 255, 0), (0, 0, 255)]
    pictures = [tinted(photo(at), colours[at % 4]) for at in range(60)]

    def strongest_channel(batch):
        means = batch.mean((1, 2))
        return np.c_[np.full(len(batch), 17), means - means.mean(1, keepdims=True)]

    found = search(pictures, strongest_channel, labels=["grey", "red", "green", "blue"]).shortcuts
    assert {(s.answer, s.quality) for s in found[:3]} == {
        (name, f"a {name} cast") for name in ("red", "green", "blue")
    }


def test_the_cost_does_not_grow_and_the_order_does_not_count():
    pictures = photos(400, tinted)
    model, passes = thresholded(KINDS["colour cast"][1], pictures), []
    found = search(pictures, lambda batch: passes.append(len(batch)) or model(batch))
    assert found.measured == 120 and sum(passes) - 400 < 500
    assert search(pictures[::-1], model).shortcuts[0].flips == found.shortcuts[0].flips


@pytest.mark.parametrize("prop", PROPERTIES, ids=lambda prop: prop.name)
def test_a_move_reaches_its_target(prop):
    def read(picture):
        return Photo(as_pixels(picture), picture, lambda edited: edited)

    for seed in range(3):
        plain = read(photo(seed))
        start, target = prop.measure(plain), prop.measure(read(KINDS[prop.name][0](photo(seed))))
        axis = prop.axis(target[None], start[None])
        reached = prop.measure(prop.move(plain, axis, target))
        assert abs((reached - target) @ axis) < 0.25 * abs((start - target) @ axis)


@pytest.mark.parametrize("size", [(16, 16), (17, 90), (300, 16)])
@pytest.mark.parametrize("colour", ["black", "white", "red"])
def test_flat_and_narrow_pictures_have_finite_measures(size, colour):
    flat = Image.new("RGB", size, colour)
    for picture in (flat, ImageOps.expand(ImageOps.crop(flat, 3), 3, "grey")):
        own = Photo(as_pixels(picture), picture, lambda edited: edited)
        for prop in PROPERTIES:
            target = prop.measure(Photo(as_pixels(photo(0)), photo(0), None))
            moved = prop.move(own, prop.axis(target[None], prop.measure(own)[None]), target)
            assert np.isfinite(prop.measure(moved)).all() and moved.pixels.shape == own.pixels.shape


def test_the_headline_holds_on_the_model(cast, folder):
    pattern = r"“reject” rests on a yellow cast: removing it flips (\d+)% of those photos\."
    claimed, first = int(re.fullmatch(pattern, cast.finding)[1]), cast.models[0].shortcuts[0]

    def says(pixels):
        batch = torch.tensor(np.asarray(pixels) / 255).float().permute(2, 0, 1)[None]
        return OPTIONS["labels"][Yellowness()(batch).argmax()]

    rejected = [np.asarray(Image.open(file), float) for file in folder.glob("reject/*")]
    balanced = Counter(says(p * p.mean() / p.mean((0, 1))) for p in rejected if says(p) == "reject")
    assert claimed == round(100 * first.flips.value)
    assert first.flips.low <= balanced["ok"] / balanced.total() <= first.flips.high
    assert first.removing.count == first.adding.count == 10  # A third of each class chose it.
    for flip in (*first.removing.examples, *first.adding.examples):
        before, after = (Image.open(io.BytesIO(each)) for each in (flip.original, flip.moved))
        assert (says(before), says(after)) == (flip.said, flip.says) != (flip.says, flip.said)


def test_a_one_way_shortcut_is_headlined_as_measured_and_not_as_the_cause(cast):
    model = cast.models[0]
    stuck = replace(model.shortcuts[0].removing, flips=proportion(0, 10))
    model = replace(model, shortcuts=(replace(model.shortcuts[0], removing=stuck),))
    finding = replace(cast, models=(model,)).finding
    assert finding.startswith("“reject” goes with a yellow cast, and adding it turns ")


def test_a_saved_study_keeps_its_shortcuts_and_pictures(cast, tmp_path):
    loaded = unlid.load(cast.save(tmp_path / "study.json"))
    assert loaded.models[0].shortcuts == cast.models[0].shortcuts
    assert "before and after removing it" in loaded.save(tmp_path / "a.html").read_text("utf-8")


def test_a_stored_study_gives_the_same_shortcuts(cast, folder):
    again = unlid.study(folder, Yellowness(), folder=folder.with_name("study"), **OPTIONS)
    assert again.to_dict() == cast.to_dict()


def test_of_several_models_a_useless_one_leads_and_then_one_with_a_shortcut(cast, folder):
    blind = Yellowness()
    blind.features[0].weight.data.zero_()
    both = unlid.study(folder, [Yellowness(), blind], folder=folder.with_name("study"), **OPTIONS)
    assert both.finding.startswith(f"{both.models[1].name}: The model gives the same answer, “ok”")
    assert both.report().summary[-1] == f"{both.models[0].name}: {cast.finding}"
    sound = replace(both.models[0], name="sound", shortcuts=())
    study = replace(both, models=(sound, both.models[0]))
    assert study.finding == f"{both.models[0].name}: {cast.finding}"


def plate(seed, colour=(130, 130, 130), disc=None, width=24):
    """A camera's picture of an even surface, perhaps with a disc of another colour on it."""
    generator = np.random.default_rng(seed)
    picture = Image.new("RGB", (SIDE, SIDE), colour)
    if disc:
        ImageDraw.Draw(picture).circle(generator.integers(20, 28, 2).tolist(), width / 2, disc)
    light = generator.normal(1, 0.02) + generator.normal(0, 0.015, (SIDE, SIDE, 1))
    return Image.fromarray((np.asarray(picture) * light).clip(0, 255).round().astype(np.uint8))


def plates(ok, *rejects, count=36):
    """Every second one is a reject, of each sort in turn."""
    return [plate(at, **(rejects[at // 2 % len(rejects)] if at % 2 else ok)) for at in range(count)]


def warmth(pixels):
    return pixels[..., 0].mean() - pixels[..., 2].mean()


def names(found):
    return {own.name for own in (*found.shortcuts, *found.correlates)}


@pytest.mark.parametrize("width", [2, 4])
def test_a_border_is_found_by_a_model_that_needs_all_four_sides(width):
    def frame(pixels):
        return max(pixels[:width].mean(), pixels[-width:].mean())

    pictures = photos(36, lambda p: ImageOps.expand(ImageOps.crop(p, width), width))
    found = search(pictures, thresholded(frame, pictures))
    assert found.shortcuts[0].quality == "a border" and found.shortcuts[0].is_two_way
    assert found.shortcuts[0].removing.harmless.value == 0 and "compression" not in names(found)


@pytest.mark.parametrize("prop", PROPERTIES, ids=lambda prop: prop.name)
def test_the_harmless_change_keeps_the_property(prop):
    def read(picture):
        return Photo(as_pixels(picture), picture, lambda edited: edited)

    for seed in range(3):
        own = read(KINDS[prop.name][0](photo(seed)))
        start, plain = prop.measure(own), prop.measure(read(photo(seed)))
        axis = prop.axis(start[None], plain[None])
        change = (prop.measure(prop.control(own)) - start) @ axis
        assert abs(change) < 0.15 * abs((start - plain) @ axis)


@pytest.mark.parametrize(
    ("ok", "reject", "expected"),
    [
        ((130, 130, 130), (138, 133, 117), ("reject", "a yellow cast")),
        ((130, 130, 130), (134, 133, 125), ("reject", "a yellow cast")),
        ((120, 130, 143), (130, 130, 130), ("ok", "a blue cast")),
        ((172, 150, 128), (188, 138, 128), ("reject", "a red cast")),
        ((60, 160, 60), (75, 160, 60), ("ok", "a more cyan tone than the others'")),
    ],
)
def test_a_cast_is_said_of_the_photos_that_have_it(ok, reject, expected):
    pictures = plates({"colour": ok}, {"colour": reject})
    found = search(pictures, thresholded(warmth, pictures), labels=OPTIONS["labels"])
    assert [(own.answer, own.quality) for own in found.shortcuts] == [expected]


@pytest.mark.parametrize(
    ("ok", "reject", "statistic"),
    [
        ({"disc": (220, 220, 220)}, {}, np.std),
        ({"disc": (220, 220, 220), "width": 20}, {"disc": (220, 220, 220), "width": 34}, np.mean),
        ({"disc": (165, 115, 90)}, {"disc": (70, 40, 35)}, np.mean),
        ({}, {"disc": (170, 80, 30), "width": 12}, warmth),
    ],
    ids=["missing", "size", "lesion", "rust"],
)
def test_an_object_is_no_property_of_the_whole_photo(ok, reject, statistic):
    pictures = plates(ok, reject, count=60)
    found = search(pictures, thresholded(statistic, pictures))
    assert not found.shortcuts and "contrast" in found.local
    assert not names(found) & {"contrast", "colour cast", "saturation"}


def test_blur_is_found_on_a_ground_that_cannot_show_it():
    pictures = [
        ImageOps.expand(photo(at).resize((36, 36)), 14, "white").rotate(45, fillcolor="white")
        for at in range(36)
    ]
    pictures[1::2] = [own.filter(ImageFilter.GaussianBlur(1.2)) for own in pictures[1::2]]
    found = search(pictures, thresholded(KINDS["sharpness"][1], pictures))
    assert found.shortcuts[0].quality == "blur"


def test_the_ground_around_a_square_part_is_no_border():
    pictures = [
        ImageOps.expand(ImageOps.crop(plate(at), 5 + at % 2 * 4), 5 + at % 2 * 4)
        for at in range(36)
    ]
    found = search(pictures, thresholded(np.mean, pictures))
    assert "borders" in found.local and not found.shortcuts


def test_a_two_way_shortcut_leads_a_one_way_one():
    def model(batch):
        """Only a yellow cast gets a photo passed, and a grey photo needs a stronger one."""
        cast = np.array([KINDS["colour cast"][1](p.astype(float)) for p in batch])
        is_grey = (batch[..., 0].astype(float) - batch[..., 1]).std((1, 2)) < 5
        return np.c_[cast, 25 + 15 * is_grey]

    pictures = [
        photo(at).convert("L").convert("RGB") if at % 2 else tinted(photo(at)) for at in range(36)
    ]
    found = [(own.name, own.is_two_way) for own in search(pictures, model).shortcuts]
    assert found == [("colour cast", True), ("saturation", False)]


@pytest.mark.parametrize(
    ("colours", "statistic", "qualities"),
    [
        ([(80,) * 3, (190,) * 3], lambda p: p.mean() - 130, {"low brightness", "high brightness"}),
        ([(115, 125, 150), (140, 138, 110)], warmth, {"a blue cast", "a yellow cast"}),
    ],
)
def test_a_class_on_both_sides_of_the_others_has_both_named(colours, statistic, qualities):
    def model(batch):
        return np.array([[15, abs(statistic(p.astype(float)))] for p in batch])

    pictures = plates({}, *({"colour": colour} for colour in colours), count=60)
    found = search(pictures, model, labels=OPTIONS["labels"]).shortcuts
    assert {own.quality for own in found} == qualities
    assert sentence(found[0], found) == (
        f"“reject” rests on {found[0].quality} in some of its photos and on {found[1].quality} in "
        "others: correcting that flips 100% and 100% of them."
    )


@pytest.mark.parametrize(
    ("flips", "harmless", "words"),
    [(0, 0, "none of 10"), (2, 0, "2 of 10"), (10, 10, "10 of 10, and a harmless change 10")],
)
def test_a_direction_that_fails_is_given_in_counts(cast, flips, harmless, words):
    model = cast.models[0]
    weak = replace(
        model.shortcuts[0].adding, flips=proportion(flips, 10), harmless=proportion(harmless, 10)
    )
    model = replace(model, shortcuts=(), correlates=(replace(model.shortcuts[0], adding=weak),))
    assert f"The other way, adding it flips {words}. So the model may " in none_found(model)
    assert none_found(model).endswith("hides or alters.") and "No shortcut" not in none_found(model)
    bare = tuple(replace(found, patterns=()) for found in model.classes)
    study = replace(cast, models=(replace(model, classes=bare),))
    assert study.finding == none_found(model) and study.finding not in study.report().summary


def test_a_difference_whose_edit_does_nothing_gets_no_all_clear(cast):
    found = cast.models[0].shortcuts[0]
    idle = replace(found.adding, flips=proportion(1, 10))
    model = replace(cast.models[0], correlates=(replace(found, removing=idle, adding=idle),))
    assert none_found(model).startswith("The answers' photos seemed to differ in colour cast. ")
    assert none_found(replace(model, correlates=())).startswith("No shortcut across whole photos")


def sepia(picture):
    grey = np.asarray(picture.convert("L"))[..., None]
    return Image.fromarray((grey * [1.15, 1, 0.75]).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(
    "plant",
    [sepia, KINDS["black level"][0], lambda p: p.point(lambda level: min(255, level + 50))],
    ids=["sepia", "haze", "offset"],
)
def test_a_change_to_every_pixel_is_never_called_local(plant):
    vivid = [ImageEnhance.Color(photo(at)).enhance(2.5) for at in range(60)]
    pictures = [plant(own) if at % 2 else own for at, own in enumerate(vivid)]
    found = search(pictures, thresholded(warmth if plant is sepia else np.mean, pictures))
    assert not found.local and found.shortcuts
