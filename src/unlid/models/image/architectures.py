"""An architecture that torchvision or timm names, with the weights of the user's checkpoint."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from unlid.errors import InputError, suggest_names, wrap_errors
from unlid.models import pretrained
from unlid.models.checkpoints import Checkpoint, MisfitError
from unlid.models.image import libraries
from unlid.models.image.preprocessing import Preprocessing
from unlid.models.loading import with_checkpoint
from unlid.models.options import ModelOptions
from unlid.models.places import Place, published_name
from unlid.models.restoring import restore
from unlid.models.source import Source

Size = tuple[int, int] | None

_RESCALED = (
    "The model is taken to rescale its input (transform_input), as it does when it was trained "
    "from torchvision's weights. If it was not, build it in file.py:function."
)


def from_checkpoint(name: str, checkpoint: Checkpoint, options: ModelOptions) -> Source:
    """Where both libraries have the name, it is the one whose keys fit; torchvision's first."""
    misfits = []
    for load in _loaders(name, options.height_and_width):
        try:
            with wrap_errors(f"Cannot build {Path(name).name}"), pretrained.keeping_seed():
                return with_checkpoint(replace(load(checkpoint), frozen=True), checkpoint)
        except MisfitError as error:
            misfits.append(error)
    raise min(misfits, key=lambda error: error.count)


def assumed_preprocessing(source: Source, options: ModelOptions) -> tuple[str, ...]:
    """A note on what the user left to the architecture, since a checkpoint does not hold it."""
    if options.preprocess or options.mean_and_std:
        return ()
    preprocessing, saved = source.preprocessing, source.saved_preprocessing
    if "--mean" in saved or (saved and options.size is None):
        raise InputError(
            f"The checkpoint holds settings that may be its preprocessing: {saved}. Say how its "
            "pictures were prepared, with --size, --mean and --std, or in Python with `preprocess`."
        )
    black, white = (
        preprocessing.normalise(Image.new("RGB", (1, 1), colour)).flatten()
        for colour in ("black", "white")
    )
    std = 1 / (white - black)
    mean, spread = (",".join(f"{x + 0:.3g}" for x in row.tolist()) for row in (-black * std, std))
    steps = f"mean {mean} and std {spread}"
    if options.size is None:
        frame = preprocessing.frame(Image.new("RGB", (320, 240)))
        left, top, _, bottom = frame.box
        share = bottom - top
        fitted = f"a centre crop of {share:.0%} of the shorter side" if left > 0 else "the photo"
        steps = f"{fitted} at {frame.picture.height}×{frame.picture.width}, {steps}"
    return (
        f"unlid found no preprocessing in the checkpoint, so its architecture's is "
        f"assumed: {steps}. If it was trained otherwise, give --size, --mean and --std.",
    )


def _loaders(name: str, size: Size) -> Iterator[Callable[[Checkpoint], Source]]:
    if not (name and Path(name).expanduser().is_dir()):
        from torchvision import models

        library, _, short = published_name(name).rpartition("/")
        known = models.list_models(models) if library in ("", "torchvision") else []
        if in_torchvision := short.lower() in known:
            yield partial(_torchvision, short.lower(), size)
        if library in ("", "timm") and (config := timm_registered(short)):
            yield partial(_timm, config, f"timm/{short}", size)
            return
        if in_torchvision:
            return
        if library in ("", "torchvision") and not _may_be_on_the_hub(short, library):
            import timm

            close = ", ".join(suggest_names(short, [*known, *timm.list_models()]))
            raise InputError(
                f"torchvision and timm have no architecture {short}. "
                + (f"Close names: {close}." if close else "Build it in file.py:function.")
            )
        name = name if library else f"timm/{short}"
    place = Place.of(name)
    if config := libraries.timm_config(place):
        yield partial(_timm, config, place.name, size)
    else:
        yield partial(libraries.from_place, place)


def _may_be_on_the_hub(short: str, library: str) -> bool:
    return not library and "." in short  # timm's name with a tag that is newer than this timm.


def timm_registered(name: str) -> dict[str, Any] | None:
    """What config.json would hold, for a name that the installed timm knows."""
    import timm

    architecture, _, tag = name.partition(".")
    if not timm.is_model(architecture):
        return None
    try:
        settings = timm.models.get_pretrained_cfg(name)
    except RuntimeError:  # The tag is unknown.
        return None
    saved = settings.to_dict() if settings else {}
    return {"architecture": architecture, "pretrained_cfg": saved | ({"tag": tag} if tag else {})}


def _torchvision(name: str, size: Size, checkpoint: Checkpoint) -> Source:
    from torchvision import models

    weights, settings = models.get_model_weights(name).DEFAULT, dict[str, Any]()
    if rescales := name in ("googlenet", "inception_v3"):
        has_aux = checkpoint.has_key(r"(^|\.)(aux1|AuxLogits)\.")
        settings = {"aux_logits": has_aux, "init_weights": False, "transform_input": True}
    if size and name.startswith("vit_"):
        settings = {"image_size": size[0]}
    module = models.get_model(name, weights=None, **settings).float().eval()
    restore(module, checkpoint, f"torchvision/{name}")
    return Source(
        module,
        f"torchvision/{name}",
        preprocessing=Preprocessing(weights.transforms()),
        outputs="logits",
        notes=(_RESCALED,) * rescales,
    )


def _timm(config: dict[str, Any], name: str, size: Size, checkpoint: Checkpoint) -> Source:
    changes: dict[str, Any] = {"num_classes": 2}  # Some have no head unless asked for one.
    if size and config.get("pretrained_cfg", config).get("fixed_input_size"):
        changes["img_size"] = size
    module = libraries.build_timm(config, None, **changes)
    restore(module, checkpoint, name)
    return replace(libraries.from_module(module), name=name, outputs="logits")
