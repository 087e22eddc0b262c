"""Text files as a vocabulary and a stream of token ids."""
