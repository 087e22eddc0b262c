import pytest
import timm
import torch
from torch import nn

from unlid import InputError
from unlid.explanation.image.layers import LayerChoice
from unlid.models.image.network import ImageNetwork

BATCH = torch.randn(1, 3, 64, 96, generator=torch.Generator().manual_seed(0))


def network_of(module):
    return ImageNetwork(module.eval(), torch.device("cpu"))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("resnet10t", {}),
        ("vit_tiny_patch16_224", {"img_size": (64, 96), "depth": 4}),
        ("deit_tiny_distilled_patch16_224", {"img_size": (64, 96), "depth": 4}),
        ("vit_small_patch14_reg4_dinov2", {"img_size": (64, 96), "depth": 4, "num_classes": 3}),
        ("swin_tiny_patch4_window7_224", {"img_size": (64, 96), "embed_dim": 12}),
    ],
)
def test_maps_are_those_that_timm_itself_gives(name, settings):
    module = timm.create_model(name, **settings)
    network = network_of(module)
    maps = network.predict(BATCH, network.layer_index(BATCH).stages(3))[1]
    theirs = module.forward_intermediates(BATCH, intermediates_only=True)
    assert len(maps) == 3
    for ours in list(maps.values())[:2]:
        assert any(
            each.shape[1:] == ours.shape and torch.allclose(each[0], ours) for each in theirs
        )


def test_a_map_is_kept_from_in_place_and_reused_modules():
    relu = nn.ReLU(inplace=True)
    module = nn.Sequential(nn.Conv2d(3, 4, 3, 2), relu, nn.Conv2d(4, 4, 3, 2), relu, nn.Flatten())
    network = network_of(module)
    layer_index = network.layer_index(BATCH)
    assert network.predict(BATCH, layer_index.named(["0"]))[1].popitem()[1].min() < 0
    assert [each.shape for each in network.predict(BATCH, layer_index.last(2))[1].values()] == [
        (4, 31, 47),
        (4, 15, 23),
    ]


def test_a_wrong_layer_lists_the_valid_ones():
    layer_index = network_of(timm.create_model("resnet10t")).layer_index(BATCH)
    with pytest.raises(InputError, match=r"Close names: layer4.*Valid layers include: .*layer1"):
        LayerChoice("layer3, layr4", paper=False).for_regions(layer_index)
    with pytest.raises(InputError, match="99 were asked for"):
        layer_index.last(99)
