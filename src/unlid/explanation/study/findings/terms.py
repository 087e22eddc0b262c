"""The words and phrases that decide each text."""

from collections import Counter

import numpy as np

from unlid.explanation.core.checks import NOTICEABLE, fall
from unlid.explanation.study.findings.table import Occurrences, StudyTable, log_odds

_COLUMNS = ["word", "strongest_words", "strongest_phrases", "strongest_npir"]
_LEAST_SHARE = 0.25  # Of the largest effect in the text. Less lets in words that only score alone.
_DECIDING = 2.0  # Log-odds that count even in a text whose probability hardly moves.
_TOGETHER = 0.3  # The nPIR of a fall from 95 % to 75 %, which words must cause if none does alone.


def find_terms(table: StudyTable) -> Occurrences:
    """A term's weight is the deciding words' nPIR each time that it is one, which sums to GAI."""
    table.feature_names = table.columns["word"].combine_chunks().flatten()
    before = table.probability[table.group_ids]
    # In a sure answer, nearly every word moves the odds a little, and decides nothing.
    decides = table.flat("influence") >= np.minimum(_LEAST_SHARE * log_odds(before), _DECIDING)
    decides |= fall(before, before / table.flat("ir")) > 0
    figures = np.c_[table.removal_effects * decides, table.flat("influence"), table.flat("npirp")]
    known: dict[tuple[str, str], int] = {}
    pieces, item = [], 0
    for batch in table.columns.select(_COLUMNS).to_batches(4096):
        rows = []
        for words, own, phrases, npir in zip(*batch.to_pydict().values(), strict=True):
            listed = figures[table.starts[item] : table.starts[item + 1]].tolist()
            # Of a word that is listed twice, the first and stronger is kept.
            by_word = dict([*zip(words, listed, strict=True)][::-1])
            least = max(NOTICEABLE, _LEAST_SHARE * max(effect for effect, *_ in listed))
            in_context = [word for word in own if word not in by_word or by_word[word][0] >= least]
            if not in_context and len(own) > 1 and npir >= _TOGETHER:
                in_context = own  # They stand in for each other.
            for kind, terms in (("word", in_context), ("phrase", phrases if in_context else [])):
                for term, times in Counter(terms).items():
                    pattern = known.setdefault((term, kind), len(known))
                    rows.append((pattern, item, *by_word.get(term, [np.nan] * 3)[1:], npir * times))
            item += 1
        pieces.append(np.reshape(rows, (-1, 5)))
    pattern, items, influence, npirp, weight = np.concatenate(pieces).T
    names, kinds = [term for term, _ in known], [kind for _, kind in known]
    leads = np.ones(len(weight), dtype=bool)
    return Occurrences(
        names, kinds, pattern.astype(int), items.astype(int), influence, npirp, weight, leads
    )
