"""What a model has learned about words: word vectors and language models."""
