"""`unlid explain`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import unlid
from unlid.cli.output import Json, Out, destinations, show, working

_METHOD = Parameter(group=Group("Method", sort_key=2))
_MODEL = Parameter(group=Group("For a model that does not describe itself", sort_key=3))


def explain(
    image: Path,
    /,
    *,
    model: str | None = None,
    target: str | None = None,
    against: str | None = None,
    effort: Literal["quick", "normal", "thorough"] = "normal",
    out: Out = None,
    json: Json = False,
    method: Annotated[Literal["default", "paper"], _METHOD] = "default",
    regions: Annotated[str | None, _METHOD] = None,
    layers: Annotated[str | None, _METHOD] = None,
    checks: Annotated[bool, _METHOD, Parameter(negative="--no-checks")] = True,
    seed: Annotated[int, _METHOD] = 0,
    device: Annotated[str | None, _METHOD] = None,
    labels: Annotated[str | None, _MODEL] = None,
    size: Annotated[str | None, _MODEL] = None,
    mean: Annotated[str | None, _MODEL] = None,
    std: Annotated[str | None, _MODEL] = None,
    head: Annotated[Literal["softmax", "multi-label"] | None, _MODEL] = None,
    outputs: Annotated[Literal["logits", "probabilities"] | None, _MODEL] = None,
) -> None:
    """Show which parts of a photo made a classifier decide as it did.

    Example: unlid explain photo.jpg --target tabby --against lynx --out report.html

    Parameters
    ----------
    image
        A JPEG, PNG, WebP, TIFF, BMP, GIF or HEIC file.
    model
        A Hugging Face or torchvision name, a local folder, an ONNX file, or file.py:function.
        Default: timm/resnet50.a1_in1k.
    target
        The class to explain, by name or index. The default is the predicted class.
    against
        Explain why the target and not this class.
    effort
        At most 24, 64 or 500 model passes.
    method
        "paper" is EBANO as published: it ranks regions by IR alone.
    regions
        How many regions, or "auto".
    layers
        The layers that give the regions, as layer3,layer4 or as how many of the last ones.
    checks
        Test the explanation on the model, with two statements and two curves.
    seed
        The same seed gives the same result.
    device
        Such as cpu, cuda or mps. The default is a GPU where there is one.
    labels
        Class names in the model's order: cat,dog or a text or JSON file.
    size
        The input's size: 224, height and width as 240x320, or for a grey model 1x28x28.
    mean
        What is subtracted from pixels between 0 and 1, such as 0.485,0.456,0.406.
    std
        What they are then divided by, such as 0.229,0.224,0.225.
    head
        Whether classes exclude each other. The default is softmax.
    outputs
        What the model returns. The default is to tell from the values.
    """
    from unlid.files.images import check_image

    paths = destinations(out, json, image)
    check_image(image)  # A mistyped name should not have to wait for torch.
    with working("Explaining"):
        result = unlid.explain(
            image,
            model=model,
            target=target,
            against=against,
            effort=effort,
            method=method,
            regions=_count_or(regions),
            layers=_count_or(layers),
            checks=checks,
            seed=seed,
            device=device,
            labels=labels,
            size=size,
            mean=mean,
            std=std,
            head=head,
            outputs=outputs,
        )
    show(result, paths, json)


def _count_or(text: str | None) -> Any:
    return int(text) if text and text.isdecimal() else text
