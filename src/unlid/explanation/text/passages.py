"""An explained text as highlighted passages."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from unlid.estimates import Flags, Floats
from unlid.explanation.text.result import Change, TextExplanation
from unlid.explanation.view import strengths
from unlid.files.texts import sides
from unlid.report.numbers import signed
from unlid.report.passages import Passage, Run, Style, excerpt

_CARD_LENGTH = 400
_FAINT = 0.04

_Look = tuple[float, Style, str]  # A run's strength, style and hint.


def highlighted(result: TextExplanation, *, features: bool, scores: bool) -> list[Run]:
    """Tinted by the features' influence, and elsewhere by the words' scores."""
    listed = result.features * features
    values = (_negations_pooled(result) * scores).tolist()
    tints = strengths([*(feature.influence for feature in listed), *values])
    looks: list[_Look] = [
        (tint, "plain", signed(score)) if abs(tint) > _FAINT else (0, "plain", "")
        for score, tint in zip(values, tints[len(listed) :], strict=True)
    ]
    for place, feature in enumerate(listed):
        style: Style = "plain" if feature.meaning == "neutral" else "outlined"
        for word in np.flatnonzero(result.words.within(feature.spans)):
            looks[word] = (tints[place], style, f"{place + 1}: {signed(feature.influence)}")
    return list(_runs(result, looks))


def _negations_pooled(result: TextExplanation) -> Floats:
    """The words' scores. A negator and the word that it reverses both show their sum."""
    words, scores = result.words, np.array([score for *_, score in result.word_scores])
    for negator in np.flatnonzero(words.is_negator).tolist():
        word = max(words.negated_by(negator), key=lambda place: abs(scores[place]), default=negator)
        if scores[word] * scores[negator] < 0:
            scores[[negator, word]] = scores[negator] + scores[word]
    return scores


def by_side(
    result: TextExplanation, runs: Sequence[Run], title: str = "", *, unread: bool = True
) -> list[Passage]:
    """Each text of a pair gets a passage of its own."""
    texts = {title: runs}
    if result.pair is not None:
        ends = np.cumsum([len(run.text) for run in runs])
        cut = int(np.searchsorted(ends, len(result.text), side="right"))
        texts = {f"{title} First text".strip(): runs[:cut], "Second text": runs[cut + 1 :]}
    return [
        Passage([run for run in text if unread or run.style != "unread"], name)
        for name, text in texts.items()
    ]


def alone(result: TextExplanation, chosen: Flags) -> list[Run]:
    looks: list[_Look] = [(0, "outlined" if is_chosen else "faded", "") for is_chosen in chosen]
    return excerpt(list(_runs(result, looks)), _CARD_LENGTH)


def without(result: TextExplanation, chosen: Flags) -> list[Run]:
    words = result.words
    is_replaced = result.fills and result.settings.perturbation not in ("mask", "blank")
    fills = np.array(result.fills if is_replaced else [""] * len(words), dtype=object)
    stretches = words.stretches(np.flatnonzero(chosen)) if chosen.any() else ()
    changes = [(*span, " ".join(filter(None, fills[words.within([span])]))) for span in stretches]
    return struck_out(words.whole, changes)


def struck_out(whole: str, changes: Sequence[Change]) -> list[Run]:
    """What went is struck out, and what came in its place follows it."""
    runs, done = [], 0
    for start, end, new in changes:
        runs += [Run(whole[done:start]), Run(whole[start:end], style="struck")]
        runs += [Run(" "), Run(new, style="outlined")] if new else []
        done = end
    return excerpt([run for run in (*runs, Run(whole[done:])) if run.text], _CARD_LENGTH)


def _runs(result: TextExplanation, looks: Sequence[_Look]) -> Iterator[Run]:
    """All of the text, as it was typed. Neighbours that look alike share a run."""
    words = result.words
    for side, (done, last) in enumerate(sides(result.input)):
        if side:
            yield Run("\n")
        for look, group in groupby(np.flatnonzero(words.side == side).tolist(), looks.__getitem__):
            places = list(group)
            start, end = int(words.spans[places[0], 0]), int(words.spans[places[-1], 1])
            yield from _between(words.whole[done:start])
            yield Run(words.whole[start:end], *look)
            done = end
        yield from _between(words.whole[done:last])


def _between(text: str) -> list[Run]:
    """Anything but space that lies outside the words is past the model's limit."""
    if text.strip():
        return [Run(text, style="unread", hint="The model never read this.")]
    return [Run(text)] if text else []
