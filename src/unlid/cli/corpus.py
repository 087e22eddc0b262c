"""What `unlid words` and `unlid lm` share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from unlid.errors import InputError
from unlid.language.choices import Tokens

if TYPE_CHECKING:
    from unlid.files.naming import Outputs

Corpus = Annotated[Path, Parameter(help="Text files, compressed or not, folders or a pattern.")]
# The one file that a command makes. Each command's docstring says what it holds.
Destination = Annotated[Path, Parameter(alias="-o")]
OptionalDestination = Annotated[Path | None, Parameter(alias="-o")]
Top = Annotated[int, Parameter(help="How many words to list.")]
TextEncoding = Annotated[
    str | None, Parameter(help="The encoding of the files, such as cp1252. The default is UTF-8.")
]
Workers = Annotated[int | None, Parameter(help="How many threads. The default is one a core.")]


@Parameter(name="*", group=Group("Reading the corpus", sort_key=5))
@dataclass(frozen=True)
class CorpusOptions:
    max_words: int | None = None
    """The largest vocabulary size. The most frequent words are kept."""
    tokens: Tokens | None = None
    """Tokenize at spaces alone, or into lower-case words. The default is to tell from the text."""
    encoding: TextEncoding = None


def corpus_destination(
    corpus: Sequence[Path], out: Path | None, ending: str
) -> tuple["Outputs", tuple[Path, ...]]:
    """Where to save what is learned, and the files that it must not replace."""
    from unlid.files.naming import Outputs
    from unlid.language.corpus.sources import open_source

    if not corpus:
        raise InputError("Give a corpus: text files, a folder or a pattern.")
    name = corpus[0].expanduser().resolve().name
    name = re.sub(r"(?i)(\.(txt|md|gz|bz2|xz|zst|zip))*$|[*?[].*", "", name) or "corpus"
    return Outputs([out] if out else [], name, ending, corpus), tuple(open_source([*corpus]).files)
