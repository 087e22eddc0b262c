"""`unlid words`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

import unlid
from unlid.cli.corpus import (
    Corpus,
    CorpusOptions,
    Destination,
    OptionalDestination,
    Top,
    Workers,
    corpus_destination,
)
from unlid.cli.models import quiet_downloads
from unlid.cli.output import (
    Json,
    Out,
    Report,
    destinations,
    display,
    note_name,
    optional_reports,
    save_reports,
    show,
    working,
    written,
)
from unlid.language.choices import AlignmentMethod, VectorFormat, VectorMethod, Weighting

if TYPE_CHECKING:
    from unlid.files.naming import Outputs
    from unlid.language.vectors.vectors import Vectors

words = App("words", help="Train word vectors, and look inside them.")

Source = Annotated[
    str,
    Parameter(
        help="A file of unlid, word2vec, GloVe or fastText vectors, or a transformers model."
    ),
]
Format = Annotated[
    VectorFormat | None,
    Parameter(
        help="The default is word2vec for .txt and .vec, its binary for .bin, and else unlid."
    ),
]
Several = Annotated[list[str] | None, Parameter(consume_multiple=True)]
Encoding = Annotated[
    str | None, Parameter(help="The encoding of a word2vec or GloVe file. Default: UTF-8.")
]


@words.command
def train(
    *corpus: Corpus,
    method: VectorMethod = "skipgram",
    out: OptionalDestination = None,
    format: Format = None,
    json: Json = False,
    dim: int = 100,
    window: int | None = None,
    epochs: int | None = None,
    min_count: int = 5,
    negatives: int = 5,
    subsample: float = 1e-3,
    rate: float | None = None,
    workers: Workers = None,
    seed: int = 0,
    reading: CorpusOptions | None = None,
) -> None:
    """Train word vectors on a corpus.

    Example: unlid words train corpus.txt --method fasttext --out corpus.vectors

    Parameters
    ----------
    method
        fasttext also gives vectors for unseen words; svd factorises the PPMI matrix.
    out
        Where to save the vectors. The default is NAME.vectors in this folder.
    dim
        The embedding dimension.
    window
        The context window, in words on each side. The default is 5, and for GloVe 15.
    epochs
        The default is more for a smaller corpus, from 5 to 15; for GloVe, 20 or more.
    min_count
        Words that occur less often are left out.
    negatives
        The number of negative samples, in skipgram, cbow and fasttext.
    subsample
        In those, the frequency above which words are subsampled.
    rate
        The initial learning rate.
    seed
        With one worker, the same seed gives the same vectors.
    """
    from unlid.language.vectors.saving import checked_format

    outputs, inputs = corpus_destination(corpus, out, ".vectors")
    checked_format(outputs.paths[0], format, inputs)
    with working("Starting"):
        vectors = unlid.train_vectors(
            list(corpus),
            method,
            dim=dim,
            window=window,
            epochs=epochs,
            min_count=min_count,
            negatives=negatives,
            subsample=subsample,
            rate=rate,
            workers=workers,
            seed=seed,
            **asdict(reading or CorpusOptions()),
        )
    assert vectors.training
    with outputs.saving():
        _save(vectors, outputs.paths[0], format)
    display(vectors.training, outputs, json)


@words.command
def count(
    *corpus: Corpus,
    out: OptionalDestination = None,
    json: Json = False,
    window: int = 5,
    weighting: Weighting = "flat",
    min_count: int = 5,
    workers: Workers = None,
    reading: CorpusOptions | None = None,
) -> None:
    """Save the word-word co-occurrence matrix.

    Example: unlid words count corpus.txt --window 4 --out counts.parquet

    Parameters
    ----------
    out
        A table (.parquet) or a SciPy matrix (.npz). The default is NAME.counts.parquet.
    window
        How many words on each side.
    weighting
        How a pair counts less with its distance: not at all, as in word2vec, or as in GloVe.
    min_count
        Words that occur less often are left out.
    """
    from unlid.language.vectors.cooccurrence import checked_matrix_path

    outputs, inputs = corpus_destination(corpus, out, ".counts.parquet")
    checked_matrix_path(outputs.paths[0], inputs)
    with outputs.saving(), working("Starting"):
        options = asdict(reading or CorpusOptions())
        found = unlid.cooccurrences(
            list(corpus),
            window=window,
            weighting=weighting,
            min_count=min_count,
            workers=workers,
            **options,
        )
        found.save(outputs.paths[0])
    note_name(outputs)
    written(outputs.paths[0], json, words=len(found.words), cells=found.matrix.nnz)


@words.command
def similar(
    vectors: Source,
    /,
    *word: str,
    top: Top = 10,
    out: Report = None,
    json: Json = False,
    encoding: Encoding = None,
) -> None:
    """List the words nearest to a word, or to the mean of several.

    Example: unlid words similar corpus.vectors sweden
    """
    outputs = optional_reports(out, vectors)
    show(_open(vectors, encoding).similar(word, top=top), outputs, json)


@words.command
def analogy(
    vectors: Source,
    first: str,
    second: str,
    third: str,
    /,
    *,
    top: Top = 10,
    out: Report = None,
    json: Json = False,
    encoding: Encoding = None,
) -> None:
    """FIRST is to SECOND as THIRD is to what?

    Example: unlid words analogy corpus.vectors man king woman
    """
    outputs = optional_reports(out, vectors)
    show(_open(vectors, encoding).analogy(first, second, third, top=top), outputs, json)


@words.command
def evaluate(
    vectors: Source,
    /,
    *files: Path,
    max_words: int = 30_000,
    out: Out = None,
    json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Score vectors on analogies, or on word pairs with their similarity.

    Example: unlid words evaluate corpus.vectors questions-words.txt wordsim353.tsv

    Parameters
    ----------
    files
        With four words on each line, or two words and a number.
    max_words
        Analogies are asked and answered among so many of the commonest words.
    """
    outputs = _reports(out, json, vectors, "evaluation", *files)
    show(_open(vectors, encoding).evaluate(files, max_words=max_words), outputs, json)


@words.command
def align(
    vectors: Source,
    target: str,
    pairs: Path,
    /,
    *,
    method: AlignmentMethod = "procrustes",
    translate: Several = None,
    mapped: Path | None = None,
    held_out: float = 0.2,
    seed: int = 0,
    out: Out = None,
    json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Learn a mapping from one language's vectors to another's, and test it on held-out words.

    Example: unlid words align en.vectors es.vectors en-es.tsv --mapped en-es.vectors

    Parameters
    ----------
    target
        The other language's vectors.
    pairs
        A file with a word and its translation on each line.
    method
        An orthogonal map, refined on mutual nearest neighbours; or any linear map.
    translate
        Words to translate.
    mapped
        Where to save the first language's vectors in the other's space.
    held_out
        The share of the listed words that is kept for the test.
    seed
        The same seed holds out the same words.
    """
    from unlid.language.vectors.saving import checked_format

    outputs = _reports(out, json, vectors, "alignment", Path(target), pairs)
    saved = [mapped.expanduser()] if mapped else []
    for path in saved:
        checked_format(path, None, [Path(vectors), Path(target), pairs])
    source_vectors, target_vectors = _open(vectors, encoding), _open(target, encoding)
    with working("Aligning"):
        result = source_vectors.align(
            target_vectors,
            pairs,
            method=method,
            held_out=held_out,
            translate=translate or (),
            seed=seed,
        )
    with outputs.saving():
        for path in saved:
            _save(result.mapped, path, None)
        save_reports(result, outputs)
    display(result, outputs, json, saved)


@words.command
def bias(
    vectors: Source,
    /,
    *,
    test: list[str] | None = None,
    targets: Several = None,
    attributes: Several = None,
    direction: list[str] | None = None,
    among: str | None = None,
    top: Top = 15,
    seed: int = 0,
    out: Out = None,
    json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Test what the vectors associate with whom (WEAT), or which words lean along a direction.

    Example: unlid words bias corpus.vectors

    Example: unlid words bias corpus.vectors --direction he,she --among jobs.txt

    Parameters
    ----------
    test
        A built-in test, by name or as 1 to 10. May be repeated. The default is all.
    targets
        Two lists of your own, each as words with commas or as a file.
    attributes
        The two lists that the targets may lean to.
    direction
        Two words, such as he,she. Repeat it to average several pairs.
    among
        The words to place along it, with commas or as a file. Default: the 20,000 commonest.
    seed
        For the permutation test.
    """
    outputs = _reports(out, json, vectors, "bias")
    pairs = direction[0] if direction and len(direction) == 1 else direction
    result = _open(vectors, encoding).bias(
        test,
        targets=targets,
        attributes=attributes,
        direction=pairs,
        among=among,
        top=top,
        seed=seed,
    )
    show(result, outputs, json)


@words.command
def plot(
    vectors: Source,
    /,
    *word: str,
    pair: list[str] | None = None,
    beside: str | None = None,
    top: Top = 8,
    out: Out = None,
    json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Draw words with their neighbours, pairs as arrows, or two aligned languages.

    Example: unlid words plot corpus.vectors sweden wine violin

    Example: unlid words plot corpus.vectors --pair man,woman --pair king,queen

    Example: unlid words plot en-es.vectors one two three four --beside es.vectors

    Parameters
    ----------
    pair
        Two words, such as king,queen. May be repeated.
    beside
        The other language's vectors, into whose space `align --mapped` has put these.
    """
    outputs = _reports(out, json, vectors, "plot", *word, *(pair or ()))
    other = None if beside is None else _open(beside, encoding)
    show(_open(vectors, encoding).plot(word, pair=pair, beside=other, top=top), outputs, json)


@words.command
def convert(
    vectors: Source,
    out: Destination,
    *,
    format: Format = None,
    max_words: int | None = None,
    json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Save vectors in another format. unlid's own opens at once, at any size.

    Example: unlid words convert glove.6B.100d.txt glove.vectors

    Parameters
    ----------
    out
        The file to write.
    max_words
        Keep only the first so many words, which are the most frequent.
    """
    from unlid.language.vectors.saving import checked_format

    checked_format(path := out.expanduser(), format, [Path(vectors)])
    _save(found := _open(vectors, encoding, max_words), path, format)
    written(path, json, words=len(found), dimensions=found.dim)


def _open(source: str, encoding: str | None, max_words: int | None = None) -> "Vectors":
    if not Path(source).is_file():
        quiet_downloads()
    with working("Opening the vectors"):
        return unlid.load_vectors(source, max_words=max_words, encoding=encoding)


def _save(vectors: "Vectors", path: Path, format: Format) -> None:
    with working("Saving the vectors"):
        vectors.save(path, format)


def _reports(
    out: list[Path] | None, json: bool, source: str, job: str, *others: Path | str
) -> "Outputs":
    from unlid.files.naming import stem_of

    return destinations(out, json, f"{stem_of(Path(source))}-{job}", [Path(source), *others])
