"""The words and phrases that decide each text."""

from collections import Counter

import numpy as np

from unlid.explanation.study.findings.table import Occurrences, StudyTable

_COLUMNS = ["word", "influence", "npirp", "strongest_words", "strongest_phrases", "strongest_npir"]


def find_terms(table: StudyTable) -> Occurrences:
    """A term's weight is the deciding words' nPIR each time that it is one, which sums to GAI."""
    table.feature_names = table.columns["word"].combine_chunks().flatten()
    known: dict[tuple[str, str], int] = {}
    pieces, item = [], 0
    for batch in table.columns.select(_COLUMNS).to_batches(4096):
        rows = []
        for words, influence, npirp, own, phrases, npir in zip(
            *batch.to_pydict().values(), strict=True
        ):
            # Of a word that is listed twice, the first and stronger is kept.
            figures = dict([*zip(words, zip(influence, npirp, strict=True), strict=True)][::-1])
            for kind, terms in (("word", own), ("phrase", phrases)):
                for term, times in Counter(terms).items():
                    pattern = known.setdefault((term, kind), len(known))
                    rows.append((pattern, item, *figures.get(term, (np.nan,) * 2), npir * times))
            item += 1
        pieces.append(np.array(rows))
    pattern, items, influence, npirp, weight = np.concatenate(pieces).T
    names, kinds = map(list, zip(*known, strict=True))
    leads = np.ones(len(weight), dtype=bool)
    return Occurrences(
        names, kinds, pattern.astype(int), items.astype(int), influence, npirp, weight, leads
    )
