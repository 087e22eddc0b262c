"""`unlid mitigate`: trading accuracy for a smaller gap."""

import unlid.fairness.mitigate.view  # noqa: F401  (It registers the result's view.)
