"""Whom a model fails, and what can be done about it."""
