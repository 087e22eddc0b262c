"""`unlid lm`."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Group, Parameter

import unlid
from unlid.cli.corpus import (
    Corpus,
    CorpusOptions,
    Destination,
    OptionalDestination,
    TextEncoding,
    Top,
    corpus_destination,
)
from unlid.cli.models import quiet_downloads
from unlid.cli.output import (
    Json,
    Out,
    Report,
    destinations,
    display,
    optional_reports,
    print_error,
    say,
    show,
    working,
    written,
)
from unlid.errors import InputError
from unlid.language.choices import Activation, ModelKind

if TYPE_CHECKING:
    from unlid.language.models.model import LanguageModel

lm = App("lm", help="Train language models, and score, predict and write text with them.")

Model = Annotated[
    str, Parameter(help="A model that unlid trained, an ARPA file, or a transformers causal model.")
]
Device = Annotated[
    str | None, Parameter(help="Such as cpu or cuda. The default is a GPU where there is one.")
]
Prompt = Annotated[str, Parameter(allow_leading_hyphen=True, help="The prompt to continue.")]


@Parameter(name="*", group=Group("For a network", sort_key=4))
@dataclass(frozen=True)
class NetworkOptions:
    dim: int | None = None
    """The embedding dimension. The default is 256, or that of the vectors."""
    hidden: int | None = None
    """The hidden size. The default is the same, or at least 256 with untied --vectors."""
    activation: Activation | None = None
    """An RNN's nonlinearity. The default is tanh."""
    tied: Annotated[bool | None, Parameter(negative="--no-tied")] = None
    """Tie the input and output embeddings. The default for an RNN or an LSTM."""
    dropout: float | None = None
    """The dropout rate on the embeddings and the hidden layer. Default: 0.25."""
    rate: float | None = None
    """The initial learning rate."""
    epochs: int | None = None
    """The most epochs to train for. The default is 12."""
    minutes: float | None = None
    """The time limit. The default is 20."""
    vectors: str | None = None
    """Pretrained word vectors to initialise the embeddings."""
    validation: Path | None = None
    """The text for early stopping. The default is the last 5% of the corpus."""
    device: Device = None


@Parameter(name="*", group=Group("Mixing and running", sort_key=4))
@dataclass(frozen=True)
class Mixing:
    mix: list[str] | None = None
    """Another model with the same words, to mix with this one. May be repeated."""
    weights: str | None = None
    """Such as 0.3,0.7. The default is equal weights."""
    validation: Path | None = None
    """A text to fit the weights on."""
    device: Device = None


@lm.command
def train(
    *corpus: Corpus,
    kind: ModelKind = "ngram",
    order: int | None = None,
    out: OptionalDestination = None,
    json: Json = False,
    min_count: int = 1,
    seed: int = 0,
    network: NetworkOptions | None = None,
    reading: CorpusOptions | None = None,
) -> None:
    """Train a language model on a corpus.

    If a network's training is stopped, the same command resumes from its checkpoint.

    Example: unlid lm train corpus.txt --order 5 --out corpus.arpa

    Example: unlid lm train corpus.txt --kind lstm --minutes 10 --out lstm.lm

    Parameters
    ----------
    kind
        Kneser-Ney n-grams, Bengio's feed-forward network, a simple RNN, or an LSTM.
    order
        The n of an n-gram or feed-forward model, whose context is n - 1 words. Default: 5.
    out
        Where to save the model; as ARPA if it ends in .arpa. The default is NAME.KIND.lm.
    min_count
        Words that occur less often become the unknown word.
    seed
        The same seed gives the same network, if the time limit is not reached.
    """
    from unlid.files.naming import fitted
    from unlid.language.models.saving import check_model_path

    network = network or NetworkOptions()
    outputs, inputs = corpus_destination(corpus, out, f".{kind}.lm")
    (path,) = outputs.paths
    others = [Path(name) for name in (network.validation, network.vectors) if name]
    check_model_path(path, kind == "ngram", [*inputs, *others])
    checkpoint = None if kind == "ngram" else path.with_name(fitted(path.name, ".checkpoint"))
    try:
        with working("Starting"):
            options = asdict(network) | asdict(reading or CorpusOptions())
            model = unlid.train_language_model(
                list(corpus),
                kind,
                order=order,
                min_count=min_count,
                checkpoint=checkpoint,
                seed=seed,
                **options,
            )
            with outputs.saving():
                model.save(path)
    except KeyboardInterrupt:
        if checkpoint and checkpoint.exists():
            print_error(f"The same command goes on from {checkpoint}.", "Stopped")
        raise
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    assert model.training
    display(model.training, outputs, json)


@lm.command
def score(
    model: Model,
    /,
    *files: Corpus,
    text: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    beside: list[str] | None = None,
    out: Out = None,
    json: Json = False,
    encoding: TextEncoding = None,
    mixing: Mixing | None = None,
) -> None:
    """Give a text's perplexity, and show which of its words surprised the model.

    Example: unlid lm score corpus.ngram.lm test.txt

    Example: unlid lm score lstm.lm test.txt --mix corpus.ngram.lm --validation valid.txt

    Parameters
    ----------
    text
        A text to score, in place of files.
    beside
        Another model to score. May be repeated.
    """
    from unlid.files.naming import stem_of

    name = stem_of(files[0]) if files and os.path.exists(files[0]) else "text"  # noqa: PTH110
    outputs = destinations(out, json, f"{name}-scores", [Path(model), *files, text or ""])
    opened, device = _open(model, mixing), mixing and mixing.device
    with working("Scoring"):
        others = [unlid.load_language_model(name, device=device) for name in beside or ()]
        result = opened.score(list(files) or None, text=text, beside=others, encoding=encoding)
    show(result, outputs, json)


@lm.command
def predict(
    model: Model,
    text: Prompt = "",
    *,
    top: Top = 10,
    out: Report = None,
    json: Json = False,
    mixing: Mixing | None = None,
) -> None:
    """List the likeliest next words.

    Example: unlid lm predict distilbert/distilgpt2 "The students opened their"
    """
    outputs = optional_reports(out, model)
    show(_open(model, mixing).predict(text, top=top), outputs, json)


@lm.command
def generate(
    model: Model,
    text: Prompt = "",
    *,
    length: int = 50,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float = 1.0,
    seed: int = 0,
    out: Report = None,
    json: Json = False,
    mixing: Mixing | None = None,
) -> None:
    """Generate text by sampling one token after another.

    Example: unlid lm generate corpus.ngram.lm "the price of" --top-p 0.9 --seed 3

    Parameters
    ----------
    length
        How many tokens to add.
    temperature
        Lower is more predictable, and 0 is greedy decoding.
    top_k
        Sample only among the k most probable tokens.
    top_p
        Nucleus sampling: sample only among the most probable tokens that hold this mass.
    seed
        The same seed gives the same text.
    """
    outputs, opened = optional_reports(out, model), _open(model, mixing)
    with working("Writing"):
        result = opened.generate(
            text, length=length, temperature=temperature, top_k=top_k, top_p=top_p, seed=seed
        )
    if json or out:
        show(result, outputs, json)
    for line in () if json or out else result.text.rstrip().splitlines():
        say(line)


@lm.command
def convert(model: Model, out: Destination, *, json: Json = False) -> None:
    """Save an n-gram model as ARPA, or an ARPA file in unlid's format, which opens at once.

    Example: unlid lm convert large.arpa.gz large.lm

    Parameters
    ----------
    out
        The file to write.
    """
    from unlid.language.models.saving import check_model_path

    check_model_path(out.expanduser(), True, [Path(model)])
    opened = _open(model, None)
    with working("Saving the model"):
        path = opened.save(out)
    written(path, json, words=len(opened.words))


def _open(source: str, mixing: Mixing | None) -> "LanguageModel":
    mixing = mixing or Mixing()
    if not mixing.mix and (mixing.weights or mixing.validation):
        raise InputError(
            "`weights` and `validation` are for a mixture. Add another model as `mix`."
        )
    names = [source, *(mixing.mix or ())]
    if not all(Path(name).is_file() for name in names):
        quiet_downloads()
    with working("Opening the model"):
        first, *others = (unlid.load_language_model(name, device=mixing.device) for name in names)
        return (
            first.mix(others, weights=mixing.weights, validation=mixing.validation)
            if others
            else first
        )
