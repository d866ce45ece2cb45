"""Text to tokens, without torch."""

from functools import cache

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from sitelens.core.profiles import profile


@cache
def tokenizer(profile_name: str = "small") -> Tokenizer:
    model = profile(profile_name).observer
    return Tokenizer.from_file(
        hf_hub_download(model.name, "tokenizer.json", revision=model.revision)
    )


def count_tokens(text: str) -> int:
    return len(tokenizer().encode_batch_fast([text], add_special_tokens=False)[0])
