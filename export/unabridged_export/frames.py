"""The tokens that a language model expects around what it is asked."""

import logging
from typing import Any

from unabridged_model.bundle.manifest import Frame, FrameName

log = logging.getLogger(__name__)

_MESSAGE = "\u2063message\u2063"
_MAX_TOKENS = 1024  # of a frame, which stays in every memory
# Qwen3-Reranker was trained on exactly these words, which its model card publishes.
_RERANK = (
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and "
    'the Instruct provided. Note that the answer can only be "yes" or "no".<|im_end|>\n'
    f"<|im_start|>user\n<Instruct>: {{}}\n<Query>:{_MESSAGE}<|im_end|>\n<|im_start|>assistant\n"
    "<think>\n\n</think>\n\n"
)
_INSTRUCTION = "Given a web search query, retrieve relevant passages that answer the query"


def frames_of(tokenizer: Any, instruction: str = "") -> dict[FrameName, Frame]:
    """A model without a chat template was not tuned to follow instructions, and has none."""
    if not tokenizer.chat_template:
        return {}
    texts: dict[FrameName, str] = {"chat": _chat(tokenizer)}
    if {"<|im_start|>", "<|im_end|>"} <= tokenizer.get_added_vocab().keys():
        texts["rerank"] = _RERANK.format(instruction or _INSTRUCTION)
    frames = {}
    for name, text in texts.items():
        parts = [tokenizer.encode(x, add_special_tokens=False) for x in text.split(_MESSAGE)]
        if len(parts) == 2 and sum(map(len, parts)) <= _MAX_TOKENS:
            frames[name] = Frame(before=parts[0], after=parts[1])
    return frames


def _chat(tokenizer: Any) -> str:
    """A model that would think first is told not to: only its next token is read."""
    message = {"role": "user", "content": _MESSAGE}
    try:
        options = {"add_generation_prompt": True, "tokenize": False, "enable_thinking": False}
        return str(tokenizer.apply_chat_template([message], **options))
    except Exception as error:  # a template can raise anything
        log.warning("The chat template fails, so this model will judge nothing: %s", error)
        return ""
