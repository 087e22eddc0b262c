"""A small model whose reason is known, and plain twins of what unlid reports."""

import numpy as np
import torch
from PIL import Image, ImageFilter
from torch import nn

SIDE = 96
LABELS = ["plain", "striped", "barred"]
OPTIONS = {"size": SIDE, "mean": 0.5, "std": 0.25, "labels": LABELS}
STRIPES = np.s_[12:36, 56:80]
BARS = np.s_[60:84, 12:36]


def scene(bars=0.5):
    """Soft colours, a patch of upright stripes, and a fainter patch of level bars."""
    coarse = np.random.default_rng(0).integers(90, 170, (4, 4, 3), dtype=np.uint8)
    pixels = np.array(Image.fromarray(coarse).resize((SIDE, SIDE), Image.Resampling.BICUBIC), float)
    wave = np.tile([-80, -80, 80, 80], 6)
    pixels[STRIPES] += wave[None, :, None]
    pixels[BARS] += bars * wave[:, None, None]
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


class PatchWatcher(nn.Module):
    """Sees stripes in one patch, bars in another, and nothing anywhere else."""

    def __init__(self):
        super().__init__()
        edges = nn.Conv2d(3, 4, 3, padding=1, padding_mode="replicate", bias=False)
        across = torch.tensor([[0.0, 0, 0], [-1, 0, 1], [0, 0, 0]]) / 3
        edges.weight.data = torch.stack([across, -across, across.T, -across.T])[:, None].repeat(
            1, 3, 1, 1
        )
        self.features = nn.Sequential(
            edges, nn.ReLU(inplace=True), nn.AvgPool2d(4), nn.AvgPool2d(2)
        )

    def forward(self, batch):
        maps = self.features(batch)
        stripes = maps[:, :2, 2:4, 7:10].mean((1, 2, 3))
        bars = maps[:, 2:, 8:10, 2:4].mean((1, 2, 3))
        return torch.stack([torch.full_like(bars, 2), 8 * stripes, 8 * bars], 1)


def as_tensor(picture, mean=0.5, std=0.25):
    pixels = (np.asarray(picture, dtype=np.float32) / 255 - np.float32(mean)) / np.float32(std)
    return torch.from_numpy(pixels).permute(2, 0, 1)[None].contiguous()


def predictor(module, mean=0.5, std=0.25):
    """The stock model's probabilities for a picture that is already framed."""

    @torch.no_grad()
    def predict(picture):
        output = module(as_tensor(picture, mean, std))
        return getattr(output, "logits", output)[0].double().softmax(0).numpy()

    return predict


def blur(result, mask):
    radius = 10 * (result.image.width * result.image.height) ** 0.5 / 224
    soft = result.image.filter(ImageFilter.GaussianBlur(radius))
    return Image.fromarray(np.where(mask[..., None], np.asarray(soft), np.asarray(result.image)))


def isolate(result, mask):
    ground = np.uint8(result.settings.mean_colour)
    return Image.fromarray(np.where(mask[..., None], np.asarray(result.image), ground))


def union(result, places):
    return np.any([result.features[place].mask for place in places], 0) | np.zeros_like(
        result.heatmap, bool
    )


def assert_figures_replay(result, predict):
    """Every probability, IR and IRP is within 0.1 % of what the stock model gives."""

    def close(value, expected):
        np.testing.assert_allclose(value, expected, rtol=1e-3)

    before, target = predict(result.image), result.target_index
    close(result.probability, before[target])
    for each in result.top_classes:
        close(each.probability, before[each.index])
    for region in result.features:
        after = predict(blur(result, region.mask))
        ratios = before / after
        close(region.probability, after[target])
        close(region.ir, ratios[target])
        close(region.irp, ratios[target] / np.average(ratios, weights=before))
        if region.probability_alone is not None:
            close(region.probability_alone, predict(isolate(result, region.mask))[target])
        if result.rival:
            close(region.rival_probability, after[result.rival.index])


def assert_statements_replay(result, predict):
    enough, decisive, target = result.checks.enough, result.checks.decisive, result.target_index
    for statement in (enough, decisive):
        if statement:
            mask = union(result, statement.features)
            is_blurred = statement.outcomes[0].change == "blur"
            kept = mask if statement is enough else ~mask
            after = predict(blur(result, mask) if is_blurred else isolate(result, kept))
            np.testing.assert_allclose(statement.share, mask.mean())
            np.testing.assert_allclose(statement.probability, after[target], rtol=1e-3)
            np.testing.assert_allclose(statement.says.probability, after.max(), rtol=1e-3)
            assert statement.says.index == after.argmax()
    assert enough is None or enough.says.index == target
    assert decisive is None or (decisive.says.index == target) != result.predicted
