"""The measure of faithfulness, written apart from the curves that unlid's reports draw."""

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from benchmarks.fills import inpainted
from unlid.files.images import read_image
from unlid.models.image.loading import load_image_classifier
from unlid.models.options import ModelOptions

STEPS = 17
FILLS = ("inpainted", "black")


def held_out(folder, count):
    """Evenly spaced photos from the odd places in name order. The even places are for tuning."""
    photos = sorted(folder.iterdir())[1::2]
    return [photos[index] for index in np.linspace(0, len(photos) - 1, count).round().astype(int)]


class Case:
    """One photo as one model sees it, and its predicted class."""

    def __init__(self, model, path):
        self.model, self.path = model, path
        self.runner = load_image_classifier(model, ModelOptions())
        self.stock, self.preprocessing = self.runner.source.model, self.runner.preprocessing
        self.frame = self.preprocessing.frame(read_image(path))
        self.picture, self.original = self.frame.picture, self.runner.predict(self.frame).outputs
        self.target = int(self.original.argmax())

    def normalise(self, arrays):
        pictures = (Image.fromarray(np.asarray(each).round().astype(np.uint8)) for each in arrays)
        return torch.stack([self.preprocessing.normalise(each) for each in pictures])

    def stock_logits(self, batch):
        output = self.stock(batch.contiguous())
        return getattr(output, "logits", output)

    def predict(self, batch, on):
        """Probabilities on the "stock" model, or on unlid's "exact" or "fast" copy of it."""
        parts = batch.split(
            self.runner.batch_size(self.frame)
        )  # Larger batches are slower on a CPU.
        if on == "stock":
            with torch.no_grad():
                return torch.cat([self.stock_logits(part).softmax(1) for part in parts]).numpy()
        run = self.runner.outputs
        return np.exp(np.concatenate([run(part, low_precision=on == "fast") for part in parts]))

    def score(self, heatmap, fills=FILLS):
        """Insertion and deletion areas under each fill, and the pieces in the top fifth."""
        noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=heatmap.shape), 8)
        order = np.lexsort((noise.ravel(), -np.asarray(heatmap, dtype=np.float64).ravel()))
        rank = torch.from_numpy(order.argsort().reshape(heatmap.shape) / order.size)
        tops = torch.stack([rank < share for share in np.linspace(0, 1, STEPS)])[:-1, None]
        kept = torch.cat([tops, ~tops[1:]])
        pixels = torch.from_numpy(np.array(self.picture)).permute(2, 0, 1) / 255
        scores, whole = {"pieces": ndimage.label(rank < 0.2)[1]}, np.exp(self.original[self.target])
        for fill in fills:
            shown = inpainted(pixels, kept) if fill == "inpainted" else pixels * kept
            batch = self.normalise(255 * shown.permute(0, 2, 3, 1))
            seen = self.predict(batch, "exact")[:, self.target]
            curves = {
                "insertion": [*seen[: len(tops)], whole],
                "deletion": [whole, *seen[len(tops) :], seen[0]],
            }
            for side, curve in curves.items():
                scores[f"{fill} {side}"] = float(np.trapezoid(curve, dx=1 / (STEPS - 1)))
        return scores
