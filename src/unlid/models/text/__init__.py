"""Text classifiers, and the masked language models that propose replacements."""
