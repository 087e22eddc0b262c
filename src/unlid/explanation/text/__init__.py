"""Explanations of text, whose features are words."""

import unlid.explanation.text.view  # noqa: F401  (It registers the result's view.)
