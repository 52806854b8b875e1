"""The models under load. They are exported first, so that the service and its check share them."""

import shutil
from pathlib import Path
from typing import Any

from unabridged.config.settings import DEFAULT_MODELS
from unabridged_export.cache import resolve

SENTIMENT, QA = DEFAULT_MODELS["sentiment"], DEFAULT_MODELS["qa"]
FOLDER = Path("build/models")

_BASE = {"d_model": 768, "n_layer": 12, "n_head": 12, "d_inner": 3072}
# Its weights are ten times the usual size, so that a lost or stale memory changes the result.
_SMALL = {"d_model": 64, "n_layer": 3, "n_head": 2, "d_inner": 128, "initializer_range": 0.2}
_THIN = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
_NEAR_FREE = {
    "classify": ("SequenceClassification", SENTIMENT),
    "qa": ("QuestionAnswering", QA),
    "tag": ("TokenClassification", QA),
}


def bundle_of(source: str) -> Path:
    return resolve(source).path


def base_xlnet(*, answers: bool = False) -> str:
    """A checkpoint of XLNet-base's shape. Its weights are random, which costs the same to run."""
    return _xlnet("base", answers, _BASE)


def medium_xlnet() -> str:
    """As deep as XLNet-base, so that a replay is as long, but a quarter as wide."""
    return _xlnet("medium", False, _BASE | {"d_model": 192, "n_head": 3, "d_inner": 768})


def small_xlnet(*, answers: bool = False, window: int = 128) -> Path:
    """A bundle that is so quick that the service around it does most of the work."""
    layout = {"window": window, "overlap": window // 4, "memory": window - window // 4}
    layout["keep_layout"] = False
    return resolve(_xlnet(f"small-{window}", answers, _SMALL | {"unabridged": layout}), "fp32").path


def near_free(task: str) -> str:
    """A checkpoint with a default model's tokenizer and a network of one layer, 8 wide."""
    kind, source = _NEAR_FREE[task]
    folder = FOLDER.resolve() / f"near-free-{task}"
    if not folder.exists():
        import torch
        import transformers

        from unabridged_export.pretrained import load_tokenizer
        from unabridged_export.quiet import quiet
        from unabridged_export.source import fetch

        draft = folder.with_suffix(".draft")
        torch.manual_seed(0)
        with quiet():
            tokenizer = load_tokenizer(fetch(source))
            tokenizer.save_pretrained(draft)
            labels = ("O", "B-NAME", "I-NAME") if task == "tag" else ("no", "yes")
            config = transformers.BertConfig.from_dict(
                _THIN | {"vocab_size": len(tokenizer), "id2label": dict(enumerate(labels))}
            )
            model = getattr(transformers, f"BertFor{kind}")(config)
            if task == "tag":  # about one word in ten is a name
                model.classifier.bias.data[0] = 0.1
            model.save_pretrained(draft)
        shutil.move(draft, folder)
    return str(folder)


def _xlnet(name: str, answers: bool, config: dict[str, Any]) -> str:
    """Seeded weights, with the vocabulary of the default classifier."""
    folder = FOLDER / f"xlnet-{name}-{'qa' if answers else 'classify'}"
    if not folder.exists():
        import torch
        import transformers

        from unabridged_export.pretrained import load_tokenizer
        from unabridged_export.quiet import quiet
        from unabridged_export.source import fetch
        from unabridged_model.training.transfer import xlnet_tokenizer

        kind = "QuestionAnsweringSimple" if answers else "SequenceClassification"
        draft = folder.with_suffix(".draft")
        torch.manual_seed(0)
        with quiet():
            xlnet_tokenizer(load_tokenizer(fetch(SENTIMENT))).save_pretrained(draft)
            model = getattr(transformers, f"XLNetFor{kind}")
            model(transformers.XLNetConfig.from_dict(config)).save_pretrained(draft)
        shutil.move(draft, folder)
    return str(folder)
