"""The five ways to train word vectors."""
