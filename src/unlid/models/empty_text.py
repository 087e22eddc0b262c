"""What a model is given for a text of which its tokenizer makes no tokens."""

from typing import Any


def empty_text_token(tokenizer: Any) -> int:
    """No model reads nothing, so such a text becomes one special token."""
    special = tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.pad_token_id, 0
    return int(next(token for token in special if token is not None))
