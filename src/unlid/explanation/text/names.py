"""What sentences call the parts of a text."""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import Integers
from unlid.explanation.text.result import FeatureKind, Part, TextExplanation
from unlid.explanation.text.words import Words
from unlid.explanation.view import Vocabulary
from unlid.files.texts import Span
from unlid.report.numbers import listing

_NOUNS: dict[FeatureKind, str] = {
    "words": "word",
    "phrases": "phrase",
    "sentences": "sentence",
    "parts-of-speech": "word type",
    "clusters": "cluster",
}
_FORMS = {"parts-of-speech": "the {}", "clusters": "the cluster “{}”"}
_VERBS = {
    "remove": ("removing", "removed", "removal"),
    "mask": ("masking", "masked", "masking"),
    "blank": ("blanking", "blanked", "blanking"),
    "replace": ("replacing", "replaced", "replacement"),
}
_NAMED = 5
_END_WORDS, _END_LENGTH = 3, 28  # At most, at each end of a passage: words, and characters.


def vocabulary(result: TextExplanation) -> Vocabulary:
    kind = result.settings.features

    def name(places: Sequence[int]) -> str:
        most = most_named(result, places)
        shown = places if len(places) <= most else places[: most - 1]
        rest = [f"{len(places) - len(shown)} more"] * (len(shown) < len(places))
        return listing([*_names(result, shown), *rest])

    removing, removed, removal = _VERBS.get(result.settings.perturbation, _VERBS["replace"])
    return Vocabulary(
        "text", _NOUNS[kind], removing, removed, removal, name, kind == "parts-of-speech"
    )


def most_named(result: TextExplanation, places: Sequence[int]) -> int:
    """How many of these parts one sentence can name."""
    if any(is_passage(result, result.parts[place]) for place in places[:_NAMED]):
        return 2
    return _NAMED if result.settings.features in ("words", "parts-of-speech") else 3


def _names(result: TextExplanation, places: Sequence[int]) -> list[str]:
    """In the order of the text, with repeats counted."""
    alike: dict[str, list[Part]] = {}
    for part in sorted((result.parts[place] for place in places), key=lambda part: part.spans):
        alike.setdefault(_name(result, part).casefold(), []).append(part)
    return [_name(result, parts[0]) + times(result, parts) for parts in alike.values()]


def times(result: TextExplanation, parts: Sequence[Part]) -> str:
    """Such as " (3 times)" or " (3 of 5 times)", for parts with one name. Once goes unsaid."""
    count = sum(occurrences(result, part.name, part.spans) for part in parts)
    if count < 2:
        return ""
    total = result.words.folded.count(parts[0].name.casefold())
    return f" ({count:,} of {total:,} times)" if count < total else f" ({count:,} times)"


def occurrences(result: TextExplanation, name: str, spans: Sequence[Span]) -> int:
    """How often a part holds its name: more than once where a word's occurrences were joined."""
    own = [result.words.folded[place] for place in np.flatnonzero(result.words.within(spans))]
    return len(own) if set(own) == {name.casefold()} else 1


def is_passage(result: TextExplanation, part: Part) -> bool:
    """Whether its name is only the start of its text."""
    if result.settings.features in _FORMS or not part.name.endswith(" …"):
        return False
    return part.name != " ".join(" … ".join(result.words.whole[a:b] for a, b in part.spans).split())


def _name(result: TextExplanation, part: Part) -> str:
    """A clipped quote may leave out the very word that counts, so a passage is told by its ends."""
    kind, words = result.settings.features, result.words
    if not is_passage(result, part):
        return _FORMS.get(kind, "“{}”").format(part.name)
    places = np.flatnonzero(words.within(part.spans))
    sizes = range(_END_WORDS, 0, -1)
    start = _end(words, [places[:size] for size in sizes])
    end = _end(words, [places[-size:] for size in sizes])
    first, last = np.cumsum(~words.marks)[places[[0, -1]]] + [words.marks[places[0]], 0]
    noun = "passage" if kind == "words" else _NOUNS[kind]
    where = f"words {first:,} to {last:,}" if last > first else f"word {first:,}"
    return f"the {noun} from “{start}” to “{end}” ({where})"


def _end(words: Words, runs: Sequence[Integers]) -> str:
    """The first run of whole words that is short enough. Only an endless word is cut."""
    for run in runs:
        quote = " ".join(words.whole[words.spans[run[0], 0] : words.spans[run[-1], 1]].split())
        if len(quote) <= _END_LENGTH:
            return quote
    return f"{quote[:_END_LENGTH]}…"
