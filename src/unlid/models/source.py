"""A model as it was found, before the user's options are applied."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from unlid.models.heads import HeadKind, OutputKind
from unlid.models.labels import Labels


@dataclass(frozen=True)
class Source:
    """A module or a function of a batch, with whatever it says about itself."""

    model: Callable[[Any], Any]
    name: str
    revision: str | None = None
    preprocessing: Any = None  # A `Preprocessing`, for a model of pictures.
    labels: Labels | None = None
    head: HeadKind | None = None
    outputs: OutputKind | None = None
    size: tuple[int, int] | None = None  # Where the model fixes its input's height and width.
    device: str = "cpu"  # Where a function runs, as far as unlid can know.
    tokenizer: Any = None
    grey: bool = False
    takes_pixels: bool = False  # A function that does its own preprocessing, unless given some.
    frozen: bool = False  # Loaded by unlid, so that no user can change it.
    notes: tuple[str, ...] = ()  # What a reader must know about its probabilities.
    is_regressor: bool = False
    may_give_margins: bool = False  # A function that calls an estimator's `decision_function`.
    pipeline: Any = None  # Of transformers, if the model came in one.
    max_tokens: int | None = None  # Where that pipeline cuts a text.
    check_answer: Callable[[Any, Any], None] | None = None  # Of an input and its log-probabilities.
    saved_preprocessing: str = ""  # A checkpoint's own, as options.
    # The outcomes of self-checks. They last as long as the registry keeps a model loaded by name.
    checked: dict[Any, Any] = field(default_factory=dict)
