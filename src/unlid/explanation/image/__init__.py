"""Explanations of pictures, whose features are regions."""
