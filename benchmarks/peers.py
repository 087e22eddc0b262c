"""Heatmaps from captum, grad-cam, lime and shap, called as their tutorials call them."""

import copy
from functools import cache

import numpy as np
import shap
import torch
from captum.attr import IntegratedGradients
from lime.lime_image import LimeImageExplainer
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

_FIRST_NORMS = ("layernorm_before", "norm1")  # Of a block, in transformers and in timm.


def _predictor(case, on):
    return lambda arrays: case.predict(case.normalise(arrays), on)


def shap_heatmap(case, on):
    picture = np.asarray(case.picture)
    explainer = shap.Explainer(
        _predictor(case, on), shap.maskers.Image("blur(128,128)", picture.shape), seed=0
    )
    values = explainer(
        picture[None], max_evals=500, batch_size=50, outputs=[case.target], silent=True
    ).values
    return values[0].reshape(*picture.shape[:2], -1).sum(2)


def lime_heatmap(case, on):
    found = LimeImageExplainer(random_state=0).explain_instance(
        np.asarray(case.picture),
        _predictor(case, on),
        labels=[case.target],
        top_labels=None,
        hide_color=0,
        num_samples=1000,
        random_seed=0,
    )
    weights = np.zeros(found.segments.max() + 1)
    for segment, weight in found.local_exp[case.target]:
        weights[segment] = weight
    return weights[found.segments]


class _Logits(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, batch):
        output = self.model(batch)
        return getattr(output, "logits", output)


@cache
def _grad_cam(stock):
    """The layers that grad-cam's README names for ResNet-50, VGG and ViT."""
    model = copy.deepcopy(stock)  # grad-cam leaves hooks and gradients on what it is given.
    if hasattr(model, "layer4"):
        return GradCAM(model, [model.layer4[-1]])
    if hasattr(model, "features"):
        return GradCAM(model, [model.features[-1]])
    norms = [each for name, each in model.named_modules() if name.endswith(_FIRST_NORMS)]
    return GradCAM(
        _Logits(model),
        norms[-1:],
        reshape_transform=lambda tokens: tokens[:, 1:].unflatten(1, (14, 14)).permute(0, 3, 1, 2),
    )


def grad_cam_heatmap(case, on):
    inputs = case.frame.inputs[None]
    return _grad_cam(case.stock)(inputs, [ClassifierOutputTarget(case.target)])[0]


def integrated_gradients_heatmap(case, on):
    """Captum's defaults: 50 steps from the mean colour. Its pictures show the absolute value."""
    found = IntegratedGradients(case.stock_logits).attribute(
        case.frame.inputs[None], target=case.target, internal_batch_size=5
    )
    return found[0].sum(0).abs().numpy()


PEERS = {
    "Grad-CAM": grad_cam_heatmap,
    "Integrated Gradients": integrated_gradients_heatmap,
    "SHAP": shap_heatmap,
    "LIME": lime_heatmap,
}
