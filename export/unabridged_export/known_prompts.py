"""The prompts that well-known models were trained with, and that only their model cards give."""

import re

_SEARCHING = "Represent this sentence for searching relevant passages: "
_INSTRUCTED = (
    "Instruct: Given a web search query, retrieve relevant passages that answer the query\nQuery: "
)
_SIZE = "(small|base|large)"
_BY_NAME = {
    rf"(multilingual-)?e5-{_SIZE}(-v2|-unsupervised)?": {
        "query": "query: ",
        "document": "passage: ",
    },
    r"multilingual-e5-large-instruct": {"query": _INSTRUCTED},
    rf"bge-{_SIZE}-en(-v1\.5)?|mxbai-embed-large-v1": {"query": _SEARCHING},
    rf"bge-{_SIZE}-zh(-v1\.5)?": {"query": "为这个句子生成表示以用于检索相关文章："},
    rf"modernbert-embed-{_SIZE}": {"query": "search_query: ", "document": "search_document: "},
}


def known_prompts(source: str) -> dict[str, str]:
    """By a hub id, or by the name of a folder that is a copy or a download of it."""
    model = re.sub(r"@[^/]*$|[/\\]snapshots[/\\]\w+$", "", source)
    name = re.split(r"[/\\]|--", model)[-1].lower()
    return next((dict(own) for names, own in _BY_NAME.items() if re.fullmatch(names, name)), {})
