"""Text files as a vocabulary and a stream of its indices."""
