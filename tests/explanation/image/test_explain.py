from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from scipy import ndimage, stats
from torch import nn

import unlid
from tests.planted import (
    BARS,
    OPTIONS,
    STRIPES,
    PatchWatcher,
    assert_figures_replay,
    assert_statements_replay,
    isolate,
    predictor,
    scene,
    union,
)


@pytest.fixture(scope="module")
def real(photo):
    return unlid.explain(photo)


@pytest.fixture(scope="module")
def stock():
    module = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    return module, predictor(module, module.pretrained_cfg["mean"], module.pretrained_cfg["std"])


def peak_is_in(heatmap, patch):
    return heatmap[patch].max() == heatmap.max()


def test_the_default_models_figures_and_statements_replay_on_the_stock_model(photo, real, stock):
    module, predict = stock
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    direct = module(transform(Image.open(photo).convert("RGB"))[None]).softmax(1).max().item()
    assert real.probability == pytest.approx(direct, rel=1e-4)
    assert real.checks.enough and real.checks.decisive
    assert_figures_replay(real, predict)
    assert_statements_replay(real, predict)


def test_the_curves_replay_on_the_stock_model(real, stock):
    curves = real.checks.curves
    count = np.abs(
        np.cumsum([region.share for region in real.features]) - curves.shares[2]
    ).argmin()
    top = union(real, range(count + 1))
    for curve, kept in ((curves.insertion, top), (curves.deletion, ~top)):
        assert curve[2] == pytest.approx(stock[1](isolate(real, kept))[real.target_index], rel=1e-3)
    assert curves.beats_chance


def test_regions_are_few_and_not_speckled(real):
    assert 8 <= len(real.features) <= 10
    assert sum(ndimage.label(each.mask)[1] for each in real.features) <= 20
    assert ndimage.label(real.heatmap > np.quantile(real.heatmap, 0.8))[1] <= 12


def test_with_gradients_the_regions_do_not_depend_on_the_seed(explained):
    other = unlid.explain(scene(), PatchWatcher(), seed=7, **OPTIONS)
    assert other.to_dict()["features"] == explained.to_dict()["features"]


def test_the_same_seed_gives_the_same_result(photo, real):
    assert unlid.explain(photo).to_dict() == real.to_dict()


def test_randomised_weights_change_the_explanation(photo):
    module = timm.create_model("resnet18.a1_in1k", pretrained=True)
    trained = unlid.explain(photo, module, checks=False)
    torch.manual_seed(0)
    for each in module.modules():
        if isinstance(each, nn.Conv2d | nn.Linear):
            each.weight.data.normal_(std=each.weight.std().item())
    random = unlid.explain(photo, module, target=trained.target_index, checks=False)
    assert abs(stats.spearmanr(trained.heatmap.ravel(), random.heatmap.ravel()).statistic) < 0.4


@pytest.mark.parametrize("opaque", [False, True])
@pytest.mark.parametrize(
    ("arguments", "budget"),
    [({"effort": "quick"}, 24), ({}, 64), ({"effort": "thorough"}, 500), ({"method": "paper"}, 11)],
)
def test_a_planted_cause_is_ranked_first_within_the_budget(arguments, budget, opaque):
    module, rows = PatchWatcher(), []

    def function(batch):
        rows.append(len(batch))
        return module(batch)

    result = unlid.explain(
        scene(), function if opaque else module, checks=False, **OPTIONS, **arguments
    )
    cover = [each.mask[STRIPES].mean() / each.share for each in result.features]
    assert cover[0] > 3
    assert peak_is_in(result.heatmap, STRIPES)
    assert result.checks is None
    assert result.passes <= budget
    assert not opaque or sum(rows) == result.passes + 4  # For the self-check.


def test_the_checks_are_counted_apart_and_change_nothing_else(explained):
    plain = unlid.explain(scene(), PatchWatcher(), checks=False, **OPTIONS)
    unnamed = tuple(replace(region, says_alone=None) for region in explained.features)
    assert plain.to_dict() == replace(explained, features=unnamed, checks=None, cues=()).to_dict()
    assert explained.checks.passes >= 20


def test_the_statements_point_at_the_planted_cause(explained):
    for statement in (explained.checks.enough, explained.checks.decisive):
        assert union(explained, statement.features)[STRIPES].mean() > 0.3
        assert statement.share < 0.2
    assert explained.checks.decisive.says.name == "barred"


@pytest.mark.parametrize("method", ["default", "paper"])
def test_against_puts_each_classs_evidence_at_its_own_end(method):
    result = unlid.explain(scene(), PatchWatcher(), against="barred", method=method, **OPTIONS)
    assert result.features[0].mask[STRIPES].mean() > 0.3
    assert result.features[-1].mask[BARS].mean() > 0.3
    assert peak_is_in(-result.heatmap, BARS)
    assert result.report().finding.startswith("The model prefers “striped”")
    assert_figures_replay(result, predictor(PatchWatcher()))


def test_for_a_class_that_lost_the_report_says_what_misled_the_model():
    result = unlid.explain(scene(), PatchWatcher(), target="barred", **OPTIONS)
    assert result.features[0].mask[BARS].mean() > 0.3
    assert result.features[result.misleading[0]].mask[STRIPES].mean() > 0.3
    assert "What sets them apart is the area in the upper right part: without it" in result.finding
    assert result.checks.decisive.says.name == "barred"
    assert_figures_replay(result, predictor(PatchWatcher()))
    assert_statements_replay(result, predictor(PatchWatcher()))


def test_a_contest_between_two_losers_names_the_winner_and_blames_nothing():
    result = unlid.explain(scene(), PatchWatcher(), target="barred", against="plain", **OPTIONS)
    assert "Its first choice is “striped”" in result.finding
    assert result.misleading == ()


def test_a_multi_label_rival_can_mislead_too():
    result = unlid.explain(
        scene(), PatchWatcher(), target="barred", against="striped", head="multi-label", **OPTIONS
    )
    assert result.features[result.misleading[0]].mask[STRIPES].mean() > 0.3


def test_a_model_that_ignores_the_picture_gets_no_story():
    result = unlid.explain(scene(), lambda pictures: [[0.2, 0.8]] * len(pictures))
    report = result.report()
    assert {each.meaning for each in result.features} == {"neutral"}
    assert "Nothing stands out" in report.finding
    assert "no better than chance" in report.notes[0]
    assert (result.checks.enough.features, result.checks.decisive) == ((), None)


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("size", [(1, 1), (300, 200), (2, 380)])
@pytest.mark.parametrize("model", ["timm/resnet18.a1_in1k", lambda batch: batch.mean((1, 2)) / 20])
def test_plain_and_tiny_pictures_work(model, size, method, tmp_path):
    result = unlid.explain(
        Image.new("RGB", size, "teal"), model, method=method, effort="quick", checks=False
    )
    assert [each.ir for each in result.features] == pytest.approx([1], rel=1e-3)
    assert "because" not in result.report().finding
    assert unlid.load(result.save(tmp_path / "a.json")).save(tmp_path / "a.html").stat().st_size
