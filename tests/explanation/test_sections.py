"""The tables and charts show what was measured, and no more."""

import numpy as np
import pytest

import unlid
from unlid.report.blocks import Charts, Folded, Table
from unlid.report.numbers import rounded_percent


def blocks(bias, weight, kind):
    def model(texts):
        return [[0, -1, bias + weight * ("good" in text) + 0.01 * len(text)] for text in texts]

    report = unlid.explain(text="a good film", model=model, outputs="logits").report()
    return [block for part in report.sections for block in part.blocks if isinstance(block, kind)]


def cells(table):
    return {column.title: column.cells for column in table.columns}


@pytest.mark.parametrize(
    ("share", "shown"),
    [(0, "<0.01%"), (0.000851, "0.085%"), (0.075, "7.5%"), (0.9608, "96%"), (0.9975, "99.8%")],
)
def test_probabilities_are_rounded_as_readers_say_them(share, shown):
    assert rounded_percent(share) == shown


def test_no_probability_reads_as_0_or_100():
    edges = np.geomspace(1e-12, 0.5, 300)
    shown = {rounded_percent(share, places) for share in [*edges, *1 - edges] for places in (2, 4)}
    assert all(0 < float(text.strip("<>%")) < 100 and "e" not in text for text in shown)


def test_a_sure_answer_has_no_empty_chart_and_no_npirp_of_nothing():
    (folded,) = blocks(7, 4, Folded)
    (indices,) = [block for block in folded.blocks if isinstance(block, Table)]
    assert not folded.is_open and not any(isinstance(block, Charts) for block in folded.blocks)
    assert set(cells(indices)["nPIRP"]) == {"–"}


def test_a_sure_answer_still_shows_what_a_word_does():
    (table,) = blocks(10, 3, Table)
    assert cells(table)["If removed"][:2] == ["99.994%", "99.9997%"]
    (table,) = blocks(20, 4, Table)
    assert [*cells(table)] == ["Word", "Influence", "If alone", "Meaning"]


def test_an_effect_is_charted():
    (folded,) = blocks(-1, 4, Folded)
    assert folded.blocks[-1].charts[0].bars[0].tone == "for"
