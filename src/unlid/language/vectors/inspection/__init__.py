"""Questions to ask of word vectors, each with its result."""
