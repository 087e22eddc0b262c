"""Every claim of a picture's headline and statements is replayed on the original model."""

import itertools
import re

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageOps
from torch import nn
from torchvision import transforms

import unlid
from tests.planted import OPTIONS, PatchWatcher, blur, isolate, predictor, scene, union
from unlid.explanation.image.changes import CHANGES
from unlid.explanation.image.finding import Finding
from unlid.explanation.image.places import ZONES, place_of
from unlid.explanation.image.wording import CHANGED, changed

SMALL = {"size": 64, "mean": 0.5, "std": 0.25}
WHOLE = (0, 0, 1, 1)


class Counter(nn.Module):
    """Says the second class if `measure` is high enough anywhere."""

    def __init__(self, measure):
        super().__init__()
        self.measure, self.maps = measure, nn.Sequential(nn.AvgPool2d(4), nn.AvgPool2d(2, 1))
        self.bias = nn.Parameter(torch.tensor(-4.0))

    def forward(self, batch):
        score = self.maps(self.measure(batch)).amax((1, 2, 3)) + self.bias
        return torch.stack([0 * score, score], 1)


def redness(batch):
    return 4 * (batch[:, :1] - batch[:, 1:2]).clamp(min=0)


def discs(*centres, colour="red"):
    picture = Image.new("RGB", (64, 64), (120, 125, 130))
    for centre in centres:
        ImageDraw.Draw(picture).circle(centre, 8, colour)
    return picture


def random_model(seed, classes, pictures):
    """Scaled so that it is sure of some pictures and torn over others."""
    torch.manual_seed(seed)
    layers = [nn.Conv2d(3, 8, 5, 2, 2), nn.ReLU(), nn.Conv2d(8, 12, 3, 2, 1), nn.ReLU()]
    pool = (nn.AdaptiveMaxPool2d, nn.AdaptiveAvgPool2d)[seed % 2](1)
    last = nn.BatchNorm1d(classes, momentum=1, eps=1e-9)
    model = nn.Sequential(*layers, pool, nn.Flatten(), nn.Linear(12, classes), last)
    model(torch.from_numpy(np.array(pictures)).permute(0, 3, 1, 2) / 64 - 2)
    nn.init.constant_(last.weight, 3)
    return model.eval()


def shown(result, kept, change):
    if change == "mean colour":
        return isolate(result, kept)
    if change == "blur":
        return blur(result, ~kept)
    return Image.composite(result.image, CHANGES[change](result.image), Image.fromarray(kept))


def assert_outcomes_replay(result, predict):
    checks, target, half = result.checks, result.target_index, result.probability / 2

    def replayed(outcome, kept):
        after = predict(shown(result, kept, outcome.change))
        assert after[target] == pytest.approx(outcome.probability, rel=2e-3)
        assert after.argmax() == outcome.says.index
        return after

    for own in (checks, checks.narrowest()):
        for statement in filter(None, [own.enough, *own.alternatives]):
            assert len(statement.outcomes) == 3
            for outcome in statement.outcomes:
                after = replayed(outcome, result.mask_of(statement))
                assert after.argmax() == target and after[target] >= half
        for outcome in own.decisive.outcomes if own.decisive else ():
            after = replayed(outcome, ~result.mask_of(own.decisive))
            assert (after.argmax() == target) != result.predicted
    for cue in result.cues:
        for outcome in (cue, cue.control):
            replayed(outcome, union(result, []))
        if cue.local:
            replayed(cue.local, ~result.mask_of(cue))
            after = predict(shown(result, result.mask_of(cue), cue.change))
            assert result.against or not result.predicted or after[target] > cue.local.probability


def assert_headline_replays(result, predict, labels):
    """The claims are read from the sentence, and their place from what the report outlines."""
    headline, target = result.finding, result.target_index
    marked, whole = Finding(result).mask, predict(result.image)
    assert "region" not in headline
    assert (
        not marked.any() or place_of(marked, result.box).where in headline or "any of" in headline
    )

    def assert_then(clause, after):
        verb, name = re.match(r"it (says|no longer says|prefers) “(.*?)”", clause).groups()
        named = labels.index(name)
        if verb == "prefers":
            (other,) = {target, result.contender.index} - {named}
            assert after[named] > after[other] and whole[named] <= whole[other]
            assert after[named] >= min(after.max(), whole[other]) / 2
        else:
            assert (after.argmax() == named) == (verb == "says") != (whole.argmax() == named)

    if found := re.search("without (?:it|them), (.*)", headline):
        for fill in ("blur", "mean colour"):
            assert_then(found[1], predict(shown(result, ~marked, fill)))
    if found := re.search("with (?:it|them) painted over, (.*)", headline):
        for fill in ("mean colour", "usual colour"):
            assert_then(found[1], predict(shown(result, ~marked, fill)))
    parts = {"the picture": union(result, []), "the rest": marked}
    parts |= dict.fromkeys(["that area", "those areas"], ~marked)
    for change, (part, kept) in itertools.product(CHANGED, parts.items()):
        if found := re.search(f"{changed(change, part)}, (?:or .*?, )?(it .*)", headline):
            assert_then(found[1], predict(shown(result, kept, change)))
    assert_sufficiency_replays(result, predict, marked)


def assert_sufficiency_replays(result, predict, marked):
    headline, target, whole = result.finding, result.target_index, predict(result.image)
    if "enough for that" in headline:
        for fill in ("mean colour", "white", "negative"):
            after = predict(shown(result, marked, fill))
            assert after.argmax() == target and after[target] >= whole[target] / 2
    if "No single part is needed" in headline:
        for region in result.features:
            afters = (
                predict(shown(result, ~region.mask, fill)) for fill in ("blur", "mean colour")
            )
            assert any(after.argmax() == target for after in afters)
    if "blank picture too" in headline:
        assert predict(isolate(result, union(result, []))).argmax() == target
    if re.search("because of the area|enough for that", headline):
        assert "against" not in {row.meaning for row in result.features if row.mask[marked].any()}


def replayed_headlines(seed, photo):
    rng, coffee, classes = np.random.default_rng(seed), Image.open(photo).convert("RGB"), 2 + seed
    corners = rng.integers(min(coffee.size) // 2, size=(10, 2)).tolist()
    side = min(coffee.size) // 2
    pictures = [coffee.crop((x, y, x + side, y + side)).resize((64, 64)) for x, y in corners]
    model, labels = random_model(seed, classes, pictures), [*"abcdefg"[:classes]]
    predict = predictor(model)
    for number, picture in enumerate(pictures):
        first, second = np.argsort(-predict(picture))[:2].tolist()
        asked = [
            {},
            {},
            {"target": second},
            {"against": second},
            {"target": second, "against": first},
        ]
        options = asked[number % 5] | [{}, {"effort": "quick"}, {"method": "paper"}][number % 3]
        result = unlid.explain(picture, model, labels=labels, **SMALL, **options)
        assert_outcomes_replay(result, predict)
        assert_headline_replays(result, predict, labels)
        yield result.finding


def test_every_claim_replays(photo):
    headlines = " ".join(line for seed in range(6) for line in replayed_headlines(seed, photo))
    for claim in ("because of the colour", "without it", "sets them apart", "prefers"):
        assert claim in headlines


def test_a_planted_colour_is_named_with_its_place():
    result = unlid.explain(discs((14, 14)), Counter(redness), labels=["other", "red"], **SMALL)
    assert result.finding.endswith(
        "the colour of the area at the top left: with that area in grey, it says “other”."
    )
    assert [cue.name for cue in result.cues] == ["colour", "texture", "shape"]
    assert [cue.matters for cue in result.cues] == [True, False, False]


def test_a_class_that_is_the_lack_of_a_colour_rests_on_colour_too():
    result = unlid.explain(discs((32, 32), colour="cyan"), Counter(redness), **SMALL)
    assert "because of the colour" in result.finding and "in the opposite hues" in result.finding


def test_a_planted_texture_is_named_and_a_fixed_position_is_no_shape(explained):
    assert "because of the texture of the area at the top right" in explained.finding
    assert_headline_replays(explained, predictor(PatchWatcher()), OPTIONS["labels"])


def test_repeated_evidence_is_called_so():
    def blackness(batch):
        return 12 * (-batch.mean(1, keepdim=True) - 1).clamp(min=0)

    picture, model = discs((12, 12), (52, 12), (32, 52), colour="black"), Counter(blackness)
    result = unlid.explain(picture, model, **SMALL)
    told = " ".join([result.finding, *result.report().summary])
    assert "No single part is needed: any of three is enough" in told
    assert_headline_replays(result, predictor(model), ["class 0", "class 1"])


def test_an_area_that_does_nothing_is_not_named_beside_the_cause():
    picture = discs((14, 14))
    ImageDraw.Draw(picture).circle((50, 50), 8, "blue")
    result = unlid.explain(picture, Counter(redness), **SMALL)
    assert "the colour of the area at the top left:" in result.finding
    assert not result.mask_of(result.cues[0].features)[44:56, 44:56].any()


@pytest.mark.parametrize("options", [{"regions": 2}, {"method": "paper"}])
def test_a_look_alike_in_the_same_region_is_not_named(options, tmp_path):
    class OnTheLeft(Counter):
        def forward(self, batch):
            score = self.maps(redness(batch))[..., :8].amax((1, 2, 3)) + self.bias
            return torch.stack([0 * score, score], 1)

    model = OnTheLeft(None)
    result = unlid.explain(discs((14, 14), (50, 50)), model, **SMALL, **options)
    told = " ".join([result.finding, *result.report().summary])
    assert "left" in result.finding and "right" not in told
    assert not Finding(result).mask[44:56, 44:56].any()
    if "method" in options:
        assert result.mask_of(result.checks.decisive)[50, 50]
        assert not result.checks.decisive.narrowed.mask[50, 50]
    assert_outcomes_replay(result, predictor(model))
    assert unlid.load(result.save(tmp_path / "saved.json")).finding == result.finding


def function_of(score):
    return lambda batch: np.array([[0, score(pixels.astype(float))] for pixels in batch])


def test_a_cause_in_two_places_is_not_put_in_one():
    def both(pixels):
        red = (pixels[..., 0] - pixels[..., 1] > 60).sum(1)
        return min(red[:32].sum(), red[32:].sum(), 160) / 20 - 4

    finding = unlid.explain(discs((13, 13), (51, 51)), function_of(both)).finding
    assert "colour of the areas at the " in finding
    assert "top left" in finding and "bottom right" in finding


def test_a_cause_that_is_everywhere_has_no_place():
    model = function_of(lambda pixels: (pixels.mean() - 105) / 4)
    assert "brightness of the picture" in unlid.explain(discs((13, 13)), model).finding


def test_a_model_of_contrast_is_not_one_of_texture():
    model = function_of(lambda pixels: (12 - pixels.std()) / 2)
    assert "texture" not in unlid.explain(discs((30, 30), colour="#909090"), model).finding


def test_a_crop_that_loses_most_of_the_picture_is_told():
    model, options = Counter(redness), {"mean": 0.5, "std": 0.25}
    wide = ImageOps.pad(discs((32, 32)), (256, 64))
    crop = transforms.Compose([transforms.CenterCrop(64), transforms.ToTensor()])
    assert unlid.explain(wide, model, preprocess=crop).finding.endswith("only 25% of this picture.")
    assert "sees only" not in unlid.explain(wide, model, size=64, **options).finding


def test_a_spot_that_a_blur_leaves_is_painted_over():
    def model(pictures):
        red = (pictures[..., 0].astype(int) - pictures[..., 1]).max((1, 2))
        return np.c_[np.zeros(len(red)), np.where(red > 20, 4, -4)]

    result = unlid.explain(discs((14, 14)), model)
    assert result.checks.decisive.outcomes[0].change == "mean colour"
    assert "With the area at the top left" in " ".join(result.report().summary)


def test_a_cut_out_is_not_enough_for_its_own_outline():
    def edges(batch):
        return 40 * batch.diff(dim=3, prepend=batch[..., :1]).abs().mean(1, keepdim=True)

    picture = Image.new("RGB", (64, 64), (20, 20, 20))
    ImageDraw.Draw(picture).circle((48, 48), 8, "white")
    result = unlid.explain(picture, Counter(edges), **SMALL)
    for statement in filter(None, [result.checks.enough, *result.checks.alternatives]):
        assert result.mask_of(statement.features)[40:57, 40:57].any()
    assert not result.checks.alternatives


def test_a_model_of_brightness_is_explained():
    def model(pictures):
        return np.c_[np.zeros(len(pictures)), (pictures.mean((1, 2, 3)) - 75) / 8]

    assert "because of the brightness of" in unlid.explain(scene(), model).finding


def test_two_classes_without_a_chance_get_no_story():
    def model(pictures):
        return np.c_[np.full(len(pictures), 20), pictures.mean((1, 2))[:, :2] / 50]

    result = unlid.explain(scene(), model, target=1, against=2)
    assert result.finding.startswith("The model gives almost no chance to either")


def test_a_region_that_is_something_else_alone_is_named():
    report = unlid.explain(scene(bars=0.8), PatchWatcher(), **OPTIONS).report()
    assert re.search("Shown only the area at the bottom left, it says “barred”", report.summary[-1])


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([np.s_[:20, :20]], "the area at the top left"),
        ([np.s_[:20, :20], np.s_[42:, 42:]], "the areas at the top left and at the bottom right"),
        ([np.s_[24:36]], "the area across the middle"),
        ([np.s_[:6], np.s_[-6:], np.s_[:, :6], np.s_[:, -6:]], "the area around the edges"),
        ([np.s_[20:40, 15:29]], "the area between the centre and the left"),
        ([np.s_[4:16, 16:58]], "the area along the top"),
        ([np.s_[:24, 36:], np.s_[52:57, 28:33]], "the areas at the top right and at the bottom"),
        ([np.s_[:, :8], np.s_[26:34]], "the area spread over the picture"),
        (
            [np.abs(np.subtract(*np.indices((60, 60)))) < 6],
            "the area from the top left to the opposite corner",
        ),
        ([np.s_[::6, ::6]], "the areas scattered over the picture"),
    ],
)
def test_places_are_named_as_a_reader_would(parts, words):
    mask = np.zeros((60, 60), bool)
    for part in parts:
        mask[part] = True
    assert str(place_of(mask, WHOLE)) == words


@pytest.mark.parametrize("seed", range(40))
def test_every_end_of_an_area_lies_in_a_zone_that_is_named(seed):
    rng, picture = np.random.default_rng(seed), Image.new("1", (100, 100))
    ends = np.clip(rng.integers(10, 90, 2) + rng.integers(-30, 30, (3, 2)), 8, 92)
    for x, y in ends.tolist():
        ImageDraw.Draw(picture).circle((x, y), 8, 1)
    ImageDraw.Draw(picture).line(ends[:2].ravel().tolist(), 1, 6)
    where = place_of(np.array(picture), WHOLE).where
    zones = [100 * np.array(zone) for name, zone in ZONES.items() if name in where]
    for end in ends[:, ::-1] if not re.search("picture|corner|edges", where) else ():
        assert any(((zone[:, 0] <= end) & (end <= zone[:, 1])).all() for zone in zones), where


@pytest.mark.parametrize("size", [(1, 1), (3, 90), (300, 400)])
def test_every_change_keeps_the_size(size):
    picture = scene().resize(size)
    assert {change(picture).size for change in CHANGES.values()} == {size}
