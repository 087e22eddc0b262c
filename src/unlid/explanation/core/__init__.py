"""Explaining a number: the engine, targets, attributions and checks. It needs only NumPy."""
