"""Explaining every item of a data set, and finding what the explanations have in common."""

import unlid.explanation.study.view.report  # noqa: F401  (It registers the result's view.)
