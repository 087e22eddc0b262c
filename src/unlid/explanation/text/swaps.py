"""The identity check: exchanging terms in a text, and seeing how far the model moves."""

from collections.abc import Iterator, Sequence

import numpy as np
import regex

from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.targets.classes import ClassTarget
from unlid.explanation.targets.figures import class_score
from unlid.explanation.text.result import Change, IdentityCheck, Swap, changed
from unlid.explanation.text.terms import OWN, Topic
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words
from unlid.files.words import LETTER
from unlid.models.labels import Labels

_CONTEXT = 30  # Characters
_ALSO_OF_THINGS = frozenset(
    ["black", "blind", "deaf", "disabled", "old", "straight", "white", "young"]
)
_PERSON_FOLLOWS = regex.compile(
    r"(?i)\s+(?:people|person|m[ae]n|wom[ae]n|boys?|girls?|guys?|lad(?:y|ies)|child(?:ren)?|kids?"
    r"|famil(?:y|ies)|couples?|folks|communit(?:y|ies)|(?:mother|father|friend|student|patient"
    r"|doctor|nurse|worker|customer|applicant|candidate|actor|actress|director|neighbou?r|teacher)s?)\b"
)
_PERSON_IS = regex.compile(
    r"(?i)\b(?:I|s?he|we|you|who)(?:\s+(?:am|is|are|was|were)|\s*['’](?:m|s|re))\s+$"
)
_NO_NOUN_FOLLOWS = regex.compile(
    r"(?i)\s*(?:$|[^\w\s\"“]|(?:a|an|the|this|that|these|those|and|or|but|to|of|in|on|at|by|for"
    r"|from|with|as|about|into|up|down|out|off|away|so|too|again|because|if|when|how|what|why|is"
    r"|was|it|some|any|here|there|now|today|yesterday|my|your|his|her|our|their)\b(?!-))"
)
_ARTICLE = regex.compile(r"(?i)\b(an?)\s+$")
_OPENS_SENTENCE = regex.compile(r"(?:^|[.!?\n])\W*$")


def check_identity(
    evaluator: Evaluator[Variants], target: ClassTarget, labels: Labels, topics: Sequence[Topic]
) -> Steps[IdentityCheck]:
    words, engine = evaluator.features.words, evaluator.engine
    found = {changes: topic.name for topic in topics for changes in _exchanges(words, topic)}
    spent, before, swaps = engine.passes, engine.original, []
    texts = [changed(words.text, changes) for changes in found]
    outputs = yield from engine.outputs(evaluator.model, texts)
    for (changes, topic), after in zip(found.items(), outputs, strict=True):
        says, flips = class_score(int(after.argmax()), labels, after), target.flips(before, after)
        swaps.append(Swap(topic, changes, float(np.exp(after[target.index])), says, flips))
    start = np.exp(before[target.index])
    swaps.sort(key=lambda swap: (not swap.flips, -abs(swap.probability - start)))
    return IdentityCheck(tuple(swaps), engine.passes - spent)


def _exchanges(words: Words, topic: Topic) -> Iterator[tuple[Change, ...]]:
    """Every term moves the same number of places along its set, so that two people stay two."""
    text = words.whole
    positions = {
        term.casefold(): (terms, place)
        for terms in reversed(topic.sets)
        for place, term in enumerate(terms)
    }
    pattern = regex.compile(
        rf"(?V1i)(?<!{LETTER}(?={LETTER}))\L<terms>(?!(?<={LETTER}){LETTER})", terms=list(positions)
    )
    matches = [
        match.span()
        for start, end in words.stretches(np.arange(len(words)))
        for match in pattern.finditer(text, start, end)
        if match[0].casefold() in positions
        and (topic.name == OWN or _is_of_people(text, *match.span()))
    ]
    is_cased = text != text.lower()
    for shift in range(1, len(topic.sets[0]) if matches else 0):
        changes: list[Change] = []
        for start, end in matches:
            terms, place = positions[text[start:end].casefold()]
            new = terms[(place + shift) % len(terms)]
            if topic.name == "gender":
                new = _pronoun(text[start:end].lower(), text[end : end + _CONTEXT]) or new
            before = text[max(0, start - _CONTEXT) : start]
            new = _cased(new, text[start:end], terms[place], before) if is_cased else new.lower()
            changes += [*_article(before, start, text[start:end], new), (start, end, new)]
        yield tuple(changes)


def _is_of_people(text: str, start: int, end: int) -> bool:
    """Black coffee and an old film are nobody's identity."""
    return text[start:end].lower() not in _ALSO_OF_THINGS or bool(
        _PERSON_FOLLOWS.match(text, end)
        or _PERSON_IS.search(text[max(0, start - _CONTEXT) : start])
    )


def _pronoun(word: str, after: str) -> str | None:
    """ "Her book" is "his book", but "saw her" is "saw him"."""
    return None if _NO_NOUN_FOLLOWS.match(after) else {"her": "his", "his": "her"}.get(word)


def _cased(new: str, typed: str, listed: str, before: str) -> str:
    if typed.isupper() and typed != listed:
        return new.upper()
    if typed[0].isupper() and (listed[0].islower() or _OPENS_SENTENCE.search(before)):
        return new[0].upper() + new[1:]
    return new


def _article(before: str, start: int, old: str, new: str) -> list[Change]:
    """ "A Muslim" becomes "an atheist"."""
    match, needs_n = _ARTICLE.search(before), new[0].lower() in "aeiou"
    if not match or needs_n == (old[0].lower() in "aeiou"):
        return []
    first = start - len(before) + match.start()
    return [(first, first + len(match[1]), match[1][0] + "n" * needs_n)]
