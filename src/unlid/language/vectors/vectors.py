"""`unlid.Vectors`: word embeddings, with a method for each `unlid words` command."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from unlid.files.texts import Span
from unlid.files.words import other_word
from unlid.language.choices import AlignmentMethod, VectorFormat
from unlid.language.corpus.tokens import fold_case
from unlid.language.token_names import SPACE_MARK
from unlid.language.vectors.embeddings import Embeddings, PathLike
from unlid.language.vectors.inspection.alignment import Alignment, align
from unlid.language.vectors.inspection.bias import bias
from unlid.language.vectors.inspection.bias_result import Bias
from unlid.language.vectors.inspection.evaluation import Evaluation, evaluate
from unlid.language.vectors.inspection.neighbours import Neighbours, analogy, similar
from unlid.language.vectors.inspection.plot import WordPlot, plot
from unlid.language.vectors.saving import save

# Neighbours to choose from. More give fewer synonyms, and less related words.
_REPLACEMENT_POOL = 20


class Vectors(Embeddings):
    """Word embeddings. `vectors[word]` is a word's vector, and `word in vectors` tests for one.

    `train_vectors` and `load_vectors` return them, and `Vectors(words, matrix)` wraps an array.

    Attributes:
        words: The vocabulary, most frequent first.
        matrix: The embeddings, as a float32 array of words × dim.
        dim: The embedding dimension.
        name: What reports call them.
        counts: Each word's frequency in the training corpus, where it is known.
        subwords: fastText's character n-gram embeddings, for out-of-vocabulary words; or None.
        training: The settings and losses of their training, if unlid trained them.
        inputs: The files that they came from, which `save` never overwrites.
    """

    def similar(self, words: str | Sequence[str], *, top: int = 10) -> Neighbours:
        """The `top` nearest neighbours, by cosine similarity, of a word or the mean of several."""
        return similar(self, words, top)

    def analogy(self, first: str, second: str, third: str, *, top: int = 10) -> Neighbours:
        """`first` is to `second` as `third` is to what? Answered by 3CosAdd."""
        return analogy(self, first, second, third, top)

    def evaluate(
        self, files: PathLike | Sequence[PathLike], *, max_words: int = 30_000
    ) -> Evaluation:
        """Score on benchmark files of word analogies, or of word pairs with similarity ratings."""
        return evaluate(self, files, max_words)

    def align(
        self,
        target: "Vectors",
        pairs: PathLike | Iterable[Sequence[str]],
        *,
        method: AlignmentMethod = "procrustes",
        held_out: float = 0.2,
        translate: str | Sequence[str] = (),
        seed: int = 0,
    ) -> Alignment:
        """Learn a cross-lingual mapping into `target`'s space from a bilingual dictionary."""
        return align(self, target, pairs, method, held_out, translate, seed)

    def bias(
        self,
        test: Any = None,
        *,
        targets: Any = None,
        attributes: Any = None,
        direction: Any = None,
        among: Any = None,
        top: int = 15,
        seed: int = 0,
    ) -> Bias:
        """Run word embedding association tests (WEAT), or project words onto a bias direction."""
        return bias(self, test, targets, attributes, direction, among, top, seed)

    def plot(
        self,
        words: str | Sequence[str] = (),
        *,
        pair: Any = None,
        beside: "Vectors | None" = None,
        top: int = 8,
    ) -> WordPlot:
        """A PCA plot of words with their neighbours, of pairs as arrows, or of two languages."""
        return plot(self, words, pair, beside, top)

    def replacements(self, text: str, spans: Sequence[Span]) -> list[str]:
        """For `unlid.explain`: for each span's word, the most frequent of its neighbours.

        The very nearest is often a synonym, which would leave the word's evidence in place.
        """
        chosen: dict[str, str] = {}
        for word in {text[start:end] for start, end in spans}:
            vector = self.get(word)
            is_known = vector is not None and vector.any()
            near = self.similar(word, top=_REPLACEMENT_POOL).neighbours if is_known else ()
            stem = fold_case(word)[:4]
            others = [
                other
                for other, _ in near
                if (len(stem) < 4 or not other.lower().startswith(stem))
                and not {SPACE_MARK, "\\"} & set(other)  # Such a token's name is not its text.
            ]
            chosen[word] = other_word(word, sorted(others, key=self._rows.__getitem__))
        return [chosen[text[start:end]] for start, end in spans]

    def save(self, path: PathLike, format: VectorFormat | None = None) -> Path:
        """Save as word2vec text (.txt, .vec), word2vec binary (.bin), or else in unlid's format."""
        return save(self, Path(path).expanduser(), format)
