"""The values of the options that name a method, for Python and the command line alike.

Nothing heavy is imported here, so that `--help` stays quick.
"""

from typing import Literal

Tokens = Literal["spaces", "words"]

VectorMethod = Literal["skipgram", "cbow", "fasttext", "glove", "svd"]
VectorFormat = Literal["unlid", "word2vec", "word2vec-binary", "glove"]
Weighting = Literal["flat", "linear", "harmonic"]
AlignmentMethod = Literal["procrustes", "least-squares"]

NetworkKind = Literal["feedforward", "rnn", "lstm"]
ModelKind = Literal["ngram", NetworkKind]
Activation = Literal["tanh", "relu", "sigmoid"]
