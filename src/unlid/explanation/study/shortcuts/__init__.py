"""Shortcuts: simple properties of whole photos that change a model's answers when moved."""
