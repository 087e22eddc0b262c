"""Whether a concept or a word leads in a class more often than a part picked at random would."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex
from scipy.special import bdtrc

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.study.findings.table import LONGEST_TEXT, Occurrences, StudyTable

FEWEST_LEADS = 3  # Items, for a pattern to be called a class's reason.

_TESTED_TEXTS = 2000  # Of a class. More would only prove effects too rare to mention.
_TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|\w+|[^\w\s]")


def p_values(
    table: StudyTable, occurrences: Occurrences, members: Flags, patterns: Sequence[int]
) -> Floats:
    """For some `patterns` of one class, with Bonferroni's correction for all that it might list.

    Each item that has the pattern gives it some chance of leading. The binomial tail at the mean
    of those chances is an upper bound (Hoeffding, 1956). Equal items count once.
    """
    items = np.flatnonzero(members)
    items = items[np.unique([table.keys[at] for at in items], return_index=True)[1]]
    is_text = table.collection.medium == "texts"
    items = items[:_TESTED_TEXTS] if is_text else items
    rows = np.flatnonzero(np.isin(occurrences.item, items))
    own = [rows[occurrences.pattern[rows] == pattern] for pattern in patterns]
    if occurrences.chance is None:
        chances, candidates = _of_terms(table, occurrences, items, patterns, own)
    else:
        chances, candidates = [occurrences.chance[its] for its in own], len(occurrences.names)
    leads = [int(occurrences.leads[its].sum()) for its in own]
    tails = [
        bdtrc(count - 1, len(chance), chance.mean()) if count >= FEWEST_LEADS else 1.0
        for count, chance in zip(leads, chances, strict=True)
    ]
    return np.asarray(np.minimum(1, np.array(tails) * candidates))


def _of_terms(
    table: StudyTable,
    occurrences: Occurrences,
    items: Integers,
    patterns: Sequence[int],
    rows: Sequence[Integers],
) -> tuple[list[Floats], int]:
    """Each term's chance of being a deciding word in each text that has it; and the candidates."""
    tokens = [_tokens(table.items[at].content) for at in items]
    texts = [f" {' '.join(own)} " for own in tokens]
    deciding = table.columns["strongest_words"].take(items).to_pylist()
    shares = np.array([len(set(own)) for own in deciding]).clip(1) / np.array(
        [*map(len, tokens)]
    ).clip(1)
    chances = []
    for pattern, own in zip(patterns, rows, strict=True):
        term = f" {' '.join(_tokens(occurrences.names[pattern]))} "
        times = np.maximum(
            [text.count(term) for text in texts], np.isin(items, occurrences.item[own])
        )
        chances.append(np.minimum(1, times * shares)[times > 0])
    recurring = Counter(token for own in tokens for token in set(own))
    return chances, max(1, sum(count >= FEWEST_LEADS for count in recurring.values()))


def _tokens(text: str) -> list[str]:
    return [*_TOKEN.findall(text[:LONGEST_TEXT].lower())]
