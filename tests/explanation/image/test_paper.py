import numpy as np
import pytest
import timm

import unlid
from tests.planted import OPTIONS, PatchWatcher, assert_figures_replay, predictor, scene


@pytest.fixture(scope="module")
def explain(shared):
    def run(name, **arguments):
        path = shared / "paper-photos" / name
        return unlid.explain(
            path, "timm/vgg16.tv_in1k", method="paper", size=224, checks=False, **arguments
        )

    return run


def test_the_first_pizza_has_a_strong_and_precise_region(explain):
    result = explain("pizza1.png")
    assert (result.target, len(result.features), result.passes) == ("pizza", 10, 11)
    assert result.features[0].ir > 100
    assert result.features[0].irp > 1
    assert result.features[0].meaning == "specific"
    # The ReLU after each of the last ten convolutions.
    assert result.settings.layers == tuple(
        f"features.{each}" for each in (8, 11, 13, 15, 18, 20, 22, 25, 27, 29)
    )
    stock = timm.create_model("vgg16.tv_in1k", pretrained=True).eval()
    assert_figures_replay(
        result, predictor(stock, stock.pretrained_cfg["mean"], stock.pretrained_cfg["std"])
    )


def test_the_misread_pizzas_strongest_region_is_shared_with_other_classes(explain):
    result = explain("pizza3.jpg", target="pizza")
    assert not result.predicted
    assert result.features[0].ir == max(each.ir for each in result.features)
    assert result.features[0].irp < 0.7
    assert result.features[0].meaning == "shared"


def test_the_mouse_is_recognised_as_published(explain):
    result = explain("mouse.png")
    assert (result.target, result.probability) == ("mouse", pytest.approx(0.68, abs=0.04))


def test_auto_tries_two_to_ten_regions_and_keeps_the_widest_spread():
    def run(regions):
        return unlid.explain(scene(), PatchWatcher(), method="paper", regions=regions, **OPTIONS)

    auto = run("auto")
    assert 45 < auto.passes <= 1 + sum(range(2, 11))
    spreads = [np.ptp([each.npir for each in run(count).features]) for count in range(2, 11)]
    assert np.ptp([each.npir for each in auto.features]) == pytest.approx(max(spreads))
