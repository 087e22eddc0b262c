"""Explaining every item of a data set, and finding what the explanations have in common."""
