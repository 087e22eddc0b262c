"""A transformers model's input embeddings, as word vectors."""

from pathlib import Path

from unlid.errors import wrap_errors
from unlid.language.token_names import raw_tokens, token_names, token_texts
from unlid.language.vectors.vectors import Vectors
from unlid.models import pretrained
from unlid.models.loading import local_files
from unlid.models.text.loading import load_tokenizer, model_folder


def read_embeddings(name: str) -> Vectors:
    import transformers

    folder, shown, _ = model_folder(name, None)
    with pretrained.loading_weights(shown), pretrained.quiet_transformers():
        module = transformers.AutoModel.from_pretrained(
            folder, weights_only=True, trust_remote_code=False
        )
    tokenizer = load_tokenizer(str(folder), shown)
    words = token_names(raw_tokens(tokenizer), token_texts(tokenizer), "##")
    with wrap_errors(f"{shown} has no embeddings of tokens", "Choose a model of text."):
        matrix = module.get_input_embeddings().weight.detach().float().numpy()[: len(words)]
    return Vectors(words[: len(matrix)], matrix, name=shown, inputs=local_files(Path(folder)))
