"""`unlid.explain`: checks what was asked, and hands it to the explainer for its kind of input.

It stands above the subjects, since it hands language models to the explainer.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

from PIL import Image

from unlid.errors import InputError
from unlid.explanation.image.result import ImageExplanation
from unlid.explanation.task import Effort, ExplainTask
from unlid.explanation.text.perturbations import Perturbation, PerturbationName, Replacer
from unlid.explanation.text.result import FeatureKind, TextExplanation
from unlid.explanation.text.terms import SwapLists, entries, topics
from unlid.files.images import ImageSource, decode_image
from unlid.files.inputs import Input, is_table
from unlid.files.intensity import IntensityRange, checked_range
from unlid.files.texts import Text, checked_text
from unlid.models.heads import HeadKind, OutputKind
from unlid.models.labels import LabelSource
from unlid.models.loading import files_of
from unlid.models.options import Device, ModelOptions, Numbers, Size, Transform
from unlid.models.pytorch.running import plain_torch

if TYPE_CHECKING:
    from unlid.explanation.image.explain import ImageExplainer
    from unlid.explanation.table.result import Reference, Refusals, RowExplanation
    from unlid.explanation.text.explain import TextExplainer
    from unlid.files.tables.arguments import Names

ONE_THING = "Give one thing to explain: a picture, a text file, or `text`."


class _Options(TypedDict, total=False):
    target: str | int | None
    against: str | int | None
    effort: Effort
    checks: bool
    seed: int
    device: Device
    labels: LabelSource | None
    head: HeadKind | Literal["value"] | None
    outputs: OutputKind | None
    checkpoint: str | os.PathLike[str] | None
    trust_pickle: bool


class _ImageOptions(_Options, total=False):
    method: Literal["default", "paper"] | None
    regions: int | Literal["auto"] | None
    layers: int | str | Sequence[str] | None
    preprocess: Transform | None
    size: Size | None
    mean: Numbers | None
    std: Numbers | None
    intensity_range: IntensityRange | None


class _TextOptions(_Options, total=False):
    pair: str | None
    features: FeatureKind | None
    perturbation: PerturbationName | Perturbation | None
    replacer: Replacer | str | os.PathLike[str] | None
    swap: SwapLists | None
    tagger: Any
    tokenizer: Any
    encoding: str | None


class _TableOptions(_Options, total=False):
    fixed: "Names | None"
    threshold: float | str | None
    reference: "Reference | None"
    background: Any
    refused: str | int | None
    inputs: "Names | None"
    drop: "Names | None"
    columns: "Names | None"
    missing: object
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    sheet: "Names | None"


_SHARED = _Options.__annotations__.keys()
_FOR_TABLES = {"row", "reasons", *_TableOptions.__annotations__} - {*_TextOptions.__annotations__}


@overload
def explain(
    source: None = None, model: Any = None, *, text: str, **options: Unpack[_TextOptions]
) -> TextExplanation: ...
@overload
def explain(
    source: ImageSource, model: Any = None, **options: Unpack[_ImageOptions]
) -> ImageExplanation: ...
@overload
def explain(
    source: str | os.PathLike[str] | bytes | IO[bytes],
    model: Any = None,
    **options: Unpack[_TextOptions],
) -> TextExplanation: ...
@overload
def explain(
    source: IO[str], model: Any = None, **options: Unpack[_TextOptions]
) -> TextExplanation: ...
@overload
def explain(
    source: Any, model: Any, *, row: int, **options: Unpack[_TableOptions]
) -> "RowExplanation": ...
@overload
def explain(
    source: Any, model: Any, *, reasons: str | os.PathLike[str], **options: Unpack[_TableOptions]
) -> "Refusals": ...
@plain_torch()
def explain(
    source: Any = None,
    model: Any = None,
    *,
    text: str | None = None,
    target: str | int | None = None,
    against: str | int | None = None,
    effort: Effort = "normal",
    checks: bool = True,
    seed: int = 0,
    device: Device = None,
    labels: LabelSource | None = None,
    head: HeadKind | Literal["value"] | None = None,
    outputs: OutputKind | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    trust_pickle: bool = False,
    method: Literal["default", "paper"] | None = None,
    regions: int | Literal["auto"] | None = None,
    layers: int | str | Sequence[str] | None = None,
    preprocess: Transform | None = None,
    size: Size | None = None,
    mean: Numbers | None = None,
    std: Numbers | None = None,
    intensity_range: IntensityRange | None = None,
    pair: str | None = None,
    features: FeatureKind | None = None,
    perturbation: PerturbationName | Perturbation | None = None,
    replacer: Replacer | str | os.PathLike[str] | None = None,
    swap: SwapLists | None = None,
    tagger: Any = None,
    tokenizer: Any = None,
    encoding: str | None = None,
    row: int | None = None,
    fixed: "Names | None" = None,
    threshold: float | str | None = None,
    reference: "Reference | None" = None,
    background: Any = None,
    reasons: str | os.PathLike[str] | None = None,
    refused: str | int | None = None,
    inputs: "Names | None" = None,
    drop: "Names | None" = None,
    columns: "Names | None" = None,
    missing: object = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    sheet: "Names | None" = None,
) -> "ImageExplanation | TextExplanation | RowExplanation | Refusals":
    """Show which parts of a picture, a text or a table's row made a model decide as it did.

    Args:
        source: A picture (a path, a PIL image, an array of height × width × channels, or a file's
            bytes), the path of a text file, or a file object of either kind. With `row` or
            `reasons`, a table and its model, as for `attributions`.
        model: A Hugging Face name, a local folder, "file.py:function", or a transformers model or
            pipeline. For pictures also a torchvision name, an ONNX file, a torch module, or a
            function from a uint8 array of pictures × height × width × 3 to scores. For text also a
            scikit-learn pipeline, a function from a list of strings to scores, or a language model,
            whose next word is explained. The defaults are
            timm/resnet50.a1_in1k and distilbert/distilbert-base-uncased-finetuned-sst-2-english.
        text: A text to explain, in place of `source`.
        target: The class to explain, by name or index. The default is the predicted class.
        against: Explain why the target and not this class.
        effort: At most 24, 64 or 500 model passes.
        checks: Test the explanation on the model, with two statements and two curves.
        seed: The same seed gives the same result.
        device: The default is a GPU where there is one.
        labels: Class names in the model's order, a mapping of them, or a file of them.
        head: Whether classes exclude each other. The default is "softmax".
        outputs: What the model returns. The default is to tell from the values.
        checkpoint: A file of weights for the architecture that `model` names.
        trust_pickle: Open a model file that can carry code, such as a whole .pt or a .joblib.

    For pictures:
        method: "paper" is EBANO as published: it ranks regions by IR alone.
        regions: How many regions, or "auto".
        layers: The layers that regions are drawn from: their names, or how many of the last ones.
        preprocess: The model's transform from a PIL image to a tensor, in place of the next three.
        size: The input's side, (height, width), or (1, height, width) for a grey model. The whole
            photo is resized to it.
        mean: What is subtracted from pixels between 0 and 1.
        std: What they are then divided by.
        intensity_range: The values that become black and white, such as (0, 4095), in a picture of
            more than 8 bits or a DICOM. The default is the file's window, or else the least usual
            depth that holds the values.

    For text:
        pair: The second text, for a model of sentence pairs.
        features: "words" (the default), "phrases", "sentences", "parts-of-speech" or "clusters".
        perturbation: How words are taken away: "remove" (the default), "mask" or "replace".
        replacer: What proposes the replacements: a masked or causal language model, word vectors,
            or an object with `replacements(text, spans)`.
        swap: Exchange identity terms, and report how far the prediction moves. True for all the
            built-in lists; "gender", "names" or "groups"; or your own sets of terms.
        tagger: A spaCy pipeline, or its name, for parts of speech.
        tokenizer: For a transformers model that does not name its own.
        encoding: The text file's. The default is UTF-8. With it, bytes are read as text.

    For a table:
        row: The position of the row to explain, from 0.
        fixed: Columns that a way out may not change. It never changes protected ones.
        threshold: The probability from which the answer is yes, or "CLASS=0.8"; or for a model of
            a value, where to cut it in two.
        reference: Compare the row with "all" rows (the default), or with those just across the
            "cutoff".
        background: Another table to compare it with.
        reasons: In place of `row`, a CSV file to which every refused row's reasons are written.
        refused: The class that is a refusal, unless the classes' names say.
        inputs, drop: As for `attributions`. `head` may be "value", and without `checks` no way out
            is sought. The rest describe the file, as for `audit`.

    Returns:
        An `ImageExplanation`, a `TextExplanation`, a `RowExplanation` or `Refusals`. A type checker
        takes a path for a picture's, unless an option such as `encoding` or `row` comes with it.

    Raises:
        InputError: The input, the model or an argument cannot be used.
    """
    options = dict(locals())
    if row is not None or reasons is not None or (is_table(source) and encoding is None):
        from unlid.explanation.table.explain import explain_table

        return explain_table(options)
    explainer = Explainer(options)
    return explainer.explain(explainer.read(source, text))


@dataclass(frozen=True, eq=False)
class Prepared:
    """A picture or a text that is ready for a model, with its `path` and how it was read."""

    content: Image.Image | Text
    path: Path | None
    notes: tuple[str, ...] = ()

    @property
    def is_picture(self) -> bool:
        return isinstance(self.content, Image.Image)


class Explainer:
    """The options of `explain`, for any number of inputs. The model is loaded once, when needed."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        _refuse(self._given(*_FOR_TABLES), "a table's `row`", "none")
        described = ModelOptions(**self._given(*(field.name for field in fields(ModelOptions))))
        asked = self._given("effort", "seed", "checks", "target", "against")
        self._task = ExplainTask(options["model"], described, **asked)
        self._range = checked_range(options["intensity_range"])

    def read(self, source: Any, text: object = None) -> Prepared:
        """All that can be checked without the model."""
        if (source is None) == (text is None):
            raise InputError(ONE_THING)
        if source is None:
            given = Input(checked_text(text, "The text"))
        else:
            given = Input.of(source, self._options["encoding"])
        if given.text is None:
            photo, notes = decode_image(given.picture).view(self._range)
            return Prepared(photo, given.path, notes)
        if (pair := self._options["pair"]) is not None:
            return Prepared((given.text, checked_text(pair, "`pair`")), given.path)
        return Prepared(given.text, given.path)

    def load(self, for_pictures: bool) -> None:
        """Refuse the options that are for the other kind of input, and load the model."""
        if for_pictures:
            _refuse(
                self._given(*_TextOptions.__annotations__.keys() - _SHARED), "text", "a picture"
            )
        else:
            _refuse(
                self._given(*_ImageOptions.__annotations__.keys() - _SHARED), "pictures", "text"
            )
        _ = self._for_pictures if for_pictures else self._for_text

    def explain(self, given: Prepared) -> ImageExplanation | TextExplanation:
        self.load(given.is_picture)
        name = given.path.name if given.path else "A picture" if given.is_picture else "A text"
        result: ImageExplanation | TextExplanation
        opened: list[Path]
        if isinstance(given.content, Image.Image):
            from unlid.explanation.image.explain import explain_image

            result = explain_image(self._for_pictures, given.content, name, given.notes)
            options, opened = self._for_pictures.runner.options, []
        else:
            from unlid.explanation.text.explain import explain_text

            explainer, opened = self._for_text
            result, options = explain_text(explainer, given.content, name), explainer.runner.options
        named = self._given("model", "replacer").values()
        swapped = entries(self._options["swap"] or None)
        files = files_of(given.path, *named, options.labels, options.checkpoint, *swapped)
        result.protect(*files, *opened)
        return result

    @cached_property
    def _for_pictures(self) -> "ImageExplainer":
        from unlid.explanation.image.explain import ImageExplainer

        return ImageExplainer(self._task, **self._given("method", "regions", "layers"))

    @cached_property
    def _for_text(self) -> "tuple[TextExplainer, list[Path]]":
        """With the files that language models and word vectors were read from."""
        from unlid.explanation.text.explain import TextExplainer
        from unlid.language.serving import as_classifier, as_replacer
        from unlid.models.text.next_word import NextWordModel

        model, options, swap = self._task.model, self._task.options, self._options["swap"]
        if not options.checkpoint:  # With one, a language model is the base of a classifier.
            model = as_classifier(model, options.device, options.tokenizer)
        if isinstance(model, NextWordModel) and self._given("pair"):
            raise InputError("A language model goes on from one text. Leave `pair` out.")
        replacer = as_replacer(self._options["replacer"], options.device)
        explainer = TextExplainer(
            replace(self._task, model=model),
            topics(swap) if swap else None,
            replacer=replacer,
            **self._given("features", "perturbation", "tagger"),
        )
        return explainer, [file for own in (model, replacer) for file in getattr(own, "inputs", ())]

    def _given(self, *names: str) -> dict[str, Any]:
        values = {name: self._options.get(name) for name in names}
        values |= {"swap": values["swap"] or None} if "swap" in values else {}
        return {name: value for name, value in values.items() if value is not None}


def _refuse(arguments: dict[str, Any], meant: str, given: str) -> None:
    if arguments:
        raise InputError(f"`{min(arguments)}` is for {meant}, and this is {given}. Leave it out.")
