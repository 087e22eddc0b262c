"""What a study stores of a text's explanation: its figures, and the words that decide it."""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import Flags, Floats
from unlid.explanation.core.engine import Request, Steps
from unlid.explanation.result import leading
from unlid.explanation.study.explainer import BatchExplainer, Row, shared_columns
from unlid.explanation.study.items import Item
from unlid.explanation.study.shards import Shards
from unlid.explanation.targets import indices
from unlid.explanation.task import ExplainTask
from unlid.explanation.text.evidence import all_count_alike
from unlid.explanation.text.explain import TextExplainer
from unlid.explanation.text.names import occurrences
from unlid.explanation.text.terms import Topic
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words
from unlid.files.texts import checked_text

_LONGEST_PHRASE = 3
_SAME_NPIR = 0.01  # Above what batching changes, and below what another model would.


class TextBatches(BatchExplainer):
    """Runs a `TextExplainer` on a batch of texts at a time."""

    medium, together = "texts", 32

    def __init__(self, task: ExplainTask, topics: Sequence[Topic], sample: Sequence[str]) -> None:
        self._explainer = TextExplainer(task, topics)
        self.runner = runner = self._explainer.runner
        runner.settle_head(sample)

    def predict(self, item: Item) -> Floats:
        return np.asarray(self._explainer.runner.outputs([item.content])[0])

    def repeats_removal(self, item: Item, shards: Shards) -> bool:
        columns = ["answer", "probability", "strongest_spans", "strongest_npir"]
        (row,) = shards.table([item.key], columns).to_pylist()
        words, _ = self._explainer.read_words(checked_text(item.content, "The text"), [])
        chosen = words.within(np.reshape(row["strongest_spans"], (-1, 2)).tolist())
        (after,) = self._explainer.runner.outputs([Variants(words, ()).variant(~chosen)])
        npir = indices.npir(np.log(row["probability"]), after[row["answer"]])
        return bool(abs(npir - row["strongest_npir"]) < _SAME_NPIR)

    def _row(self, content: str) -> Steps[Row]:
        result = yield from self._explainer.explain(checked_text(content, "The text"), "")
        features, words = result.features, result.words
        deciding = [features[place] for place in leading(features) or [0]]
        spans = [span for feature in deciding for span in feature.spans]
        npir, chosen = deciding[0].npir, words.within(spans)
        if len(deciding) > 1:
            (after,) = yield Request(self._explainer.runner.outputs, [result.without(spans)])
            npir = float(indices.npir(np.log(result.probability), after[result.target_index]))
        is_telling = not all_count_alike(result)
        names = [
            feature.name.lower()
            for feature in deciding * is_telling
            for _ in range(occurrences(result, feature.name, feature.spans))
        ]
        return shared_columns(result, features) | {
            "word": [feature.name.lower() for feature in features],
            "strongest_npir": npir,
            "strongest_spans": np.ravel(words.stretches(np.flatnonzero(chosen))),
            "strongest_words": names,
            "strongest_phrases": [
                run for run in _phrases(words, chosen & is_telling) if run not in names
            ],
            "is_cut": bool(result.unread),
            "swaps": [
                vars(swap) | {"answer": swap.says.index}
                for swap in (result.identity.swaps if result.identity else ())
            ],
        }


def _phrases(words: Words, chosen: Flags) -> list[str]:
    """Each short run of chosen words without a mark in it, unless it only repeats one word."""
    found = []
    usable = np.r_[chosen & ~words.marks, [False] * _LONGEST_PHRASE]
    for length in range(2, _LONGEST_PHRASE + 1):
        for first in np.flatnonzero(chosen):
            run = slice(first, first + length)
            if usable[run].all() and len(set(words.folded[run])) > 1:
                start, end = words.spans[first, 0], words.spans[first + length - 1, 1]
                found.append(" ".join(words.whole[start:end].lower().split()))
    return found
