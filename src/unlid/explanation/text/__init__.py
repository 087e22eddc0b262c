"""Explanations of text."""
