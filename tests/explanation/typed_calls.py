"""mypy checks this file: the overloads of `explain` give each input's own result."""

import io
from typing import assert_type

import unlid


def calls() -> None:
    assert unlid.explain("photo.jpg", effort="quick", regions=4).heatmap.ndim == 2
    assert_type(unlid.explain(text="A film.", swap=True), unlid.TextExplanation)
    assert_type(unlid.explain("review.txt", encoding="utf-8"), unlid.TextExplanation)
    assert_type(unlid.explain("photo.jpg").finding, str)
    assert_type(unlid.explain(io.BytesIO(), intensity_range=(0, 4095)), unlid.ImageExplanation)
    assert_type(unlid.explain("loans.csv", "model.json", row=17), unlid.RowExplanation)
    assert_type(unlid.explain(io.StringIO("A film.")), unlid.TextExplanation)
