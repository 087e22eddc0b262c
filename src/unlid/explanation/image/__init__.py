"""Explanations of pictures, whose features are regions."""

import unlid.explanation.image.view  # noqa: F401  (It registers the result's view.)
