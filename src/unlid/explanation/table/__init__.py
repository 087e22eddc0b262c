"""Explaining models of tables, with Shapley values of the user's own columns."""

import unlid.explanation.table.study_view
import unlid.explanation.table.view  # noqa: F401  (These register the results' views.)
