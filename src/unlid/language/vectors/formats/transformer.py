"""A transformers model's input embeddings, as word vectors."""

from pathlib import Path
from typing import Any

from unlid.errors import wrap_errors
from unlid.language.vectors.vectors import Vectors
from unlid.models import pretrained
from unlid.models.loading import local_files
from unlid.models.text.loading import load_tokenizer, model_folder

_WORD_STARTS = ("Ġ", "▁")


def read_embeddings(name: str) -> Vectors:
    import transformers

    folder, shown, _ = model_folder(name, None)
    with pretrained.loading_weights(folder, shown), pretrained.quiet_transformers():
        module = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False
        )
    words = token_words(load_tokenizer(str(folder), shown))
    with wrap_errors(f"{shown} has no embeddings of tokens", "Choose a model of text."):
        matrix = module.get_input_embeddings().weight.detach().float().numpy()[: len(words)]
    return Vectors(words[: len(matrix)], matrix, name=shown, inputs=local_files(Path(folder)))


def token_words(tokenizer: Any) -> list[str]:
    """The tokens in WordPiece spelling, whatever the tokenizer: continuations begin with ##."""
    tokens = [token or "" for token in tokenizer.convert_ids_to_tokens(range(len(tokenizer)))]
    if 10 * sum(token.startswith(_WORD_STARTS) for token in tokens) < len(tokens):
        return tokens
    special = set(tokenizer.all_special_tokens)

    def wordpiece(token: str) -> str:
        text = tokenizer.convert_tokens_to_string([token]).strip()
        if token in special or text.split() != [text] or "\ufffd" in text:
            return token
        return text if token.startswith(_WORD_STARTS) else f"##{text}"

    return [*map(wordpiece, tokens)]
