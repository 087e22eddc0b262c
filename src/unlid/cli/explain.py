"""`unlid explain`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from unlid.cli import models
from unlid.cli.output import Json, Out, destinations, display, save_reports, show, working
from unlid.cli.several import Request, explain_each
from unlid.cli.tables import Reading
from unlid.errors import InputError

_METHOD = Parameter(group=Group("Method", sort_key=2))
_PICTURES = Parameter(group=Group("For pictures", sort_key=3))
_TEXT = Parameter(group=Group("For text", sort_key=4))
_TABLE = Parameter(group=Group("For a table", sort_key=4.5))
_TYPED = Parameter(allow_leading_hyphen=True)
_OUT = Parameter(
    help="Where to save: a report (.html), the result (.json) or a slide (.png). May be repeated. "
    "For several inputs, a folder. Without --json, the default is NAME.unlid.html in this folder."
)


def explain(
    *files: Path,
    text: Annotated[list[str] | None, _TYPED, Parameter(json_list=False)] = None,
    model: str | None = None,
    target: str | None = None,
    against: str | None = None,
    effort: models.Effort = None,
    out: Annotated[Out, _OUT] = None,
    json: Json = False,
    checks: Annotated[bool, _METHOD, Parameter(negative="--no-checks")] = True,
    seed: Annotated[models.Seed, _METHOD] = 0,
    device: Annotated[models.Device, _METHOD] = None,
    method: Annotated[Literal["default", "paper"] | None, _PICTURES] = None,
    regions: Annotated[str | None, _PICTURES] = None,
    layers: Annotated[str | None, _PICTURES] = None,
    intensity_range: Annotated[models.IntensityRange, _PICTURES] = None,
    features: Annotated[
        Literal["words", "phrases", "sentences", "parts-of-speech", "clusters"] | None, _TEXT
    ] = None,
    perturbation: Annotated[Literal["remove", "mask", "replace"] | None, _TEXT] = None,
    replacer: Annotated[str | None, _TEXT] = None,
    swap: Annotated[models.Swap, _TEXT] = None,
    pair: Annotated[str | None, _TEXT, _TYPED] = None,
    tagger: Annotated[str | None, _TEXT] = None,
    row: Annotated[int | None, _TABLE, _TYPED] = None,
    fixed: Annotated[list[str] | None, _TABLE] = None,
    threshold: Annotated[str | None, _TABLE, _TYPED] = None,
    reference: Annotated[Literal["all", "cutoff"] | None, _TABLE] = None,
    background: Annotated[Path | None, _TABLE] = None,
    reasons: Annotated[Path | None, _TABLE] = None,
    refused: Annotated[str | None, _TABLE] = None,
    inputs: Annotated[models.Inputs, _TABLE] = None,
    drop: Annotated[models.Drop, _TABLE] = None,
    described: models.Described | None = None,
    reading: Reading | None = None,
) -> None:
    """Show which parts of a photo, a text or a table's row made a model decide as it did.

    Example: unlid explain photo.jpg --target tabby --against lynx --out report.html

    Example: unlid explain a.jpg b.jpg c.jpg --out reports

    Example: unlid explain --text "She was not bad, but the film is dull." --swap

    Example: unlid explain loans.csv --model model.json --row 17 --fixed region

    Parameters
    ----------
    files
        Pictures (JPEG, PNG, WebP, TIFF, BMP, GIF, HEIC or DICOM), or texts (.txt or .md). Each
        gets a report. Or one table, with --row or --reasons.
    text
        A text to explain, in place of a file. May be repeated.
    model
        A Hugging Face or torchvision name, a local folder, an ONNX file, or file.py:function.
        With a language model, the text's next word is explained. For a table, a file of XGBoost,
        LightGBM, CatBoost, skops or ONNX, or file.py:function.
        Default: timm/resnet50.a1_in1k for pictures, and DistilBERT trained on SST-2 for text.
    target
        The class to explain, by name or index. The default is the predicted class.
    against
        Explain why the target and not this class.
    method
        "paper" is EBANO as published: it ranks regions by IR alone.
    regions
        How many regions, or "auto".
    layers
        The layers that give the regions, as layer3,layer4 or as how many of the last ones.
    features
        The parts that are measured. The default is words.
    perturbation
        How words are taken away. The default is to remove them.
    replacer
        The language model or word vectors that propose them. Default: distilbert-base-uncased.
    pair
        The second text, for a model of sentence pairs.
    tagger
        A spaCy model, for parts of speech.
    row
        The position of the row to explain, from 0.
    fixed
        A column that a way out may not change. May be repeated. Protected ones never change.
    threshold
        The probability from which the answer is yes, or CLASS=0.8. It cuts a value in two.
    reference
        Compare with all rows (the default), or with those just across the cut-off.
    background
        Another table to compare with, such as the training data.
    reasons
        In place of --row, a CSV file to which the reasons of every refused row are written.
    refused
        The class that is a refusal, unless the classes' names say.
    checks
        Test the explanation on the model, with two statements and two curves. For a row, seek a
        way out.
    """
    arguments = dict(locals())
    described = arguments.pop("described") or models.Described()
    arguments |= asdict(described) | asdict(arguments.pop("reading") or Reading())
    arguments |= {
        "effort": effort or "normal",
        "regions": _count_or(regions),
        "layers": _count_or(layers),
        "swap": models.swap_lists(swap),
    }
    from unlid.files.inputs import is_table

    if row is not None or reasons or (any(map(is_table, files)) and not arguments["encoding"]):
        return _explain_table(arguments)
    from unlid.explaining import ONE_THING, Explainer

    if bool(files) == bool(text):
        raise InputError(ONE_THING)
    requests = [Request(file=file, pair=pair) for file in files]
    requests += [Request(text=typed, pair=pair) for typed in text or ()]
    if len(requests) > 1 or (out and len(out) == 1 and os.path.isdir(out[0].expanduser())):  # noqa: PTH112
        return explain_each(Explainer(arguments), requests, out, json)
    (request,), others = requests, [*models.inputs([model], described, swap), replacer]
    outputs = destinations(out, json, request.stem, request.origin, others, slide=True)
    explainer = Explainer(arguments)
    given = request.read(explainer)  # A slip should not have to wait for torch.
    models.quiet_downloads()
    with working("Explaining"):
        result = explainer.explain(given)
    return show(result, outputs, json)


def _explain_table(arguments: dict[str, Any]) -> None:
    from unlid.explanation.table.explain import explain_table
    from unlid.files.naming import stem_of

    files, out, json = map(arguments.pop, ("files", "out", "json"))
    row, reasons = arguments["row"], arguments["reasons"]
    name = "-".join([*map(stem_of, files[:1]), "reasons" if reasons else f"row-{row}"])
    others = [arguments[name] for name in ("model", "background", "labels")]
    outputs = destinations(out, json, name, [*files, *(arguments["sheet"] or ())], others)
    with outputs.saving():  # The file of reasons waits for the reports.
        with working("Explaining"):
            result = explain_table({**arguments, "source": [*files] or None})
        save_reports(result, outputs)
    display(result, outputs, json, [reasons.expanduser()] if reasons else [])


def _count_or(text: str | None) -> Any:
    return int(text) if text and text.isdecimal() else text
