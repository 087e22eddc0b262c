"""Readers for files of word vectors."""
