"""Tiny seeded checkpoints that need no download, and are the same in every process."""

import io
import json
import re
import string
from collections import Counter
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers
from safetensors.torch import load_file
from tokenizers.pre_tokenizers import ByteLevel

from unabridged_export.quiet import quiet
from unabridged_model.bundle.manifest import Head

ENGLISH = """\
This agreement is made between the supplier and the buyer on the first day of March.
The supplier shall deliver the goods to the buyer's warehouse within thirty days of each order.
The fee is $5 for each unit, and the buyer shall pay every invoice within 45 days.
Either party may end this agreement by giving ninety days of notice in writing.
Signed by Acme AG. Who signed the agreement? What is the fee? When does it end?
A quick brown fox jumps over the lazy dog, and the dog does not seem to mind at all.
The film was long and dull, but the music was good and the final scene was a joy to watch!
We read the whole document, one window after another, and remember what came before.
Where is the café? How many words are in this text? Which law governs the contract?
"""
CHINESE = """\
本合同由供应商和买方于三月一日签订。供应商应在三十天内交货。
每件的费用是五元，买方应在四十五天内付款。谁签了合同？费用是多少？
今天天气很好，我们在北京读一本很长的书。
"""
PRINTABLE = "".join(map(chr, range(33, 127)))
LABELS = ("negative", "neutral", "positive")
PROMPTS = {"query": "find this: ", "document": "the text: "}
TAGS = ("O", "B-PER", "I-PER", "B-ORG", "I-ORG")

FAMILIES = {  # model type: its tokenizer's class and kind
    "albert": ("AlbertTokenizer", "unigram"),
    "bart": ("RobertaTokenizer", "bpe"),
    "bert": ("BertTokenizer", "wordpiece"),
    "deberta": ("DebertaTokenizer", "bpe"),
    "deberta-v2": ("DebertaV2Tokenizer", "unigram"),
    "distilbert": ("DistilBertTokenizer", "wordpiece"),
    "electra": ("BertTokenizer", "wordpiece"),
    "ernie": ("BertTokenizer", "wordpiece"),
    "gpt2": ("GPT2Tokenizer", "bpe"),
    "longformer": ("RobertaTokenizer", "bpe"),
    "modernbert": ("DistilBertTokenizer", "wordpiece"),
    "mpnet": ("MPNetTokenizer", "wordpiece"),
    "openai-gpt": ("OpenAIGPTTokenizer", "letters"),
    "roberta": ("RobertaTokenizer", "bpe"),
    "t5": ("T5Tokenizer", "unigram"),
    "xlm-roberta": ("XLMRobertaTokenizer", "unigram"),
}
_UNLISTED = {"fnet": FAMILIES["bert"]}
_DISENTANGLED = {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]}
_FAMILY_CONFIG: dict[str, dict[str, Any]] = {
    "albert": {"embedding_size": 16},
    "bart": {
        "max_position_embeddings": 512,
        "decoder_layers": 1,
        "decoder_attention_heads": 2,
        "encoder_ffn_dim": 64,
        "decoder_ffn_dim": 64,
    },
    "deberta": {**_DISENTANGLED, "position_biased_input": False, "pooler_hidden_size": 32},
    "deberta-v2": {**_DISENTANGLED, "position_buckets": 32, "pooler_hidden_size": 32},
    "distilbert": {"hidden_dim": 64},
    "electra": {"embedding_size": 16},
    "ernie": {"use_task_id": True},
    "gpt2": {"max_position_embeddings": 512, "bos_token_id": 0, "eos_token_id": 0},
    "longformer": {  # its layers see 4 and 8 tokens to each side
        "max_position_embeddings": 514,
        "attention_window": [8, 16],
        "type_vocab_size": 1,
    },
    "modernbert": {  # one global layer, then one that sees 8 tokens to each side
        "max_position_embeddings": 512,
        "local_attention": 16,
        "classifier_pooling": "mean",
        **dict.fromkeys(("cls_token_id", "bos_token_id"), 2),
        **dict.fromkeys(("sep_token_id", "eos_token_id"), 3),
    },
    "mpnet": {"max_position_embeddings": 514},
    "roberta": {"max_position_embeddings": 514, "type_vocab_size": 1},
    "t5": {"d_kv": 8, "d_ff": 64, "num_decoder_layers": 1, "decoder_start_token_id": 0},
    "xlm-roberta": {"max_position_embeddings": 514, "type_vocab_size": 1},
}


def tiny_xlnet(folder: Path, head: Head | None, **config: Any) -> Path:
    """An XLNet whose tokenizer is a bare `spiece.model`, as many have. None is for no head."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "spiece.model").write_bytes(_sentencepiece())
    sizes = {"d_model": 32, "n_layer": 2, "n_head": 2, "d_inner": 64}
    sizes["vocab_size"] = len(_pieces())
    settings = transformers.XLNetConfig(**sizes | _head_config(head) | config)
    return _save_model(folder, settings, head)


def tiny_encoder(folder: Path, family: str, head: Head | None, **config: Any) -> Path:
    """A two-layer model of one of `FAMILIES`, with 512 positions."""
    tokenizer = _tokenizer(family)
    if head == "vector" and tokenizer.pad_token is None:  # sentence-transformers needs one
        tokenizer.pad_token = tokenizer.unk_token
    tokenizer.save_pretrained(folder)
    sizes = {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 64,
    }
    fields = sizes | _FAMILY_CONFIG.get(family, {}) | _head_config(head) | config
    return _save_model(folder, transformers.AutoConfig.for_model(family, **fields), head)


def tiny_spanbert(folder: Path, head: Head | None) -> Path:
    """A cased BERT in the files of its day: a `vocab.txt`, and pickled fp16 weights."""
    tiny_encoder(folder, "bert", head)
    weights = {name: each.half() for name, each in load_file(folder / "model.safetensors").items()}
    torch.save(weights, folder / "pytorch_model.bin")
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    tokens[-26:] = string.ascii_uppercase
    (folder / "vocab.txt").write_text("\n".join(tokens), encoding="utf-8")
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    for name in ("model.safetensors", "tokenizer.json"):
        (folder / name).unlink()
    return folder


def use_plain_tokenizer(folder: Path) -> Path:
    """Save its tokenizer as a plain `PreTrainedTokenizerFast`, as home-made ones are."""
    own = transformers.AutoTokenizer.from_pretrained(folder)
    plain = transformers.PreTrainedTokenizerFast(
        tokenizer_object=own.backend_tokenizer, **own.special_tokens_map
    )
    plain.save_pretrained(folder)
    return folder


def edit_config(folder: Path, **fields: Any) -> None:
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | fields))


def _head_config(head: Head | None) -> dict[str, Any]:
    if head == "regression":
        return {"id2label": {0: "value"}, "problem_type": "regression"}
    if head == "tokens":
        return {"id2label": dict(enumerate(TAGS))}
    if head == "multi_label_tokens":  # a token with no label is outside
        return {"id2label": dict(enumerate(TAGS[1:])), "problem_type": "multi_label_classification"}
    if head == "one_logit":
        return {"id2label": {0: "relevant"}}
    if head in ("single_label", "multi_label"):
        return {"id2label": dict(enumerate(LABELS)), "problem_type": f"{head}_classification"}
    return {}


def _save_model(folder: Path, config: transformers.PreTrainedConfig, head: Head | None) -> Path:
    build = {
        None: transformers.AutoModel.from_config,
        "vector": transformers.AutoModel.from_config,
        "span": transformers.AutoModelForQuestionAnswering.from_config,
        "beam": transformers.XLNetForQuestionAnswering,
        "tokens": transformers.AutoModelForTokenClassification.from_config,
        "multi_label_tokens": transformers.AutoModelForTokenClassification.from_config,
    }.get(head, transformers.AutoModelForSequenceClassification.from_config)
    if (config.model_type, head) == ("t5", "vector"):
        build = transformers.T5EncoderModel
    with quiet():
        model = build(config)
        random = torch.Generator().manual_seed(0)
        for name, weight in model.named_parameters():
            # Ten times the usual size: else position and memory would barely move the output.
            is_gain = bool(re.search(r"(norm|\.ln_).*weight$", name.lower()))
            weight.data = torch.randn(weight.shape, generator=random) * 0.2 + is_gain
        if head in ("tokens", "multi_label_tokens"):
            _spread_tags(model.eval(), random)
        model.save_pretrained(folder)
    if head == "vector":
        _list_modules(folder, config.model_type)
    return folder


def _list_modules(folder: Path, family: str) -> None:
    """Mean pooling and normalising, as sentence-transformers 2 to 5 saved them."""
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
    files = {
        "modules.json": [
            {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for n, (kind, path) in enumerate(paths.items())
        ],
        "1_Pooling/config.json": {"word_embedding_dimension": 32, "pooling_mode_mean_tokens": True},
        "sentence_bert_config.json": {"max_seq_length": 512, "do_lower_case": False},
        "config_sentence_transformers.json": {"prompts": PROMPTS if family == "modernbert" else {}},
    }
    (folder / "1_Pooling").mkdir(exist_ok=True)
    for name, fields in files.items():
        (folder / name).write_text(json.dumps(fields))


@torch.no_grad()
def _spread_tags(model: Any, random: torch.Generator) -> None:
    """Give every label's logit the same mean and spread, so that each wins at some tokens."""
    ids = torch.randint(10, model.config.vocab_size, (8, 64), generator=random)
    spread, mean = torch.std_mean(model(ids).logits.flatten(0, 1), dim=0)
    model.classifier.weight *= 3 / spread[:, None]
    model.classifier.bias.copy_(3 * (model.classifier.bias - mean) / spread - 1)


def _tokenizer(family: str) -> Any:
    name, kind = (FAMILIES | _UNLISTED)[family]
    build = getattr(transformers, name)
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    if family in ("bart", "longformer", "roberta", "xlm-roberta", "mpnet"):
        specials = ["<s>", "<pad>", "</s>", "[UNK]" if family == "mpnet" else "<unk>", "<mask>"]
    elif family == "albert":
        specials = ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]"]
    elif family == "gpt2":
        specials = ["<|endoftext|>"]
    elif family == "t5":
        specials, build = ["<pad>", "</s>", "<unk>"], partial(build, extra_ids=0)

    if kind == "unigram":
        ordinary = [(piece, score) for piece, score in _pieces() if score]
        return build(vocab=[(token, 0.0) for token in specials] + ordinary)
    if kind == "letters":
        letters = sorted(set(PRINTABLE.lower()))
        return build(vocab=_numbered(["<unk>", *letters, *(f"{c}</w>" for c in letters)]))
    if kind == "bpe":
        merges = _merges()
        tokens = [*specials, *sorted(ByteLevel.alphabet()), *(a + b for a, b in merges)]
        return build(vocab=_numbered(tokens), merges=merges)
    letters = sorted(set(PRINTABLE.lower() + CHINESE) - {"\n"})
    words = sorted({word for word in ENGLISH.lower().split() if word.isalpha()})
    return build(vocab=_numbered([*specials, *letters, *(f"##{c}" for c in letters), *words]))


def _numbered(tokens: list[str]) -> dict[str, int]:
    return {token: number for number, token in enumerate(dict.fromkeys(tokens))}


@cache
def _sentencepiece() -> bytes:
    """A trained model with XLNet's special tokens at XLNet's ids."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*(ENGLISH * 2 + CHINESE).splitlines(), PRINTABLE]),
        model_writer=model,
        vocab_size=320,
        hard_vocab_limit=False,
        character_coverage=1.0,
        control_symbols=["<cls>", "<sep>", "<pad>", "<mask>", "<eod>"],
        user_defined_symbols=["<eop>"],
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


def _pieces() -> list[tuple[str, float]]:
    model = sentencepiece.SentencePieceProcessor(model_proto=_sentencepiece())
    return [(model.id_to_piece(n), model.get_score(n)) for n in range(len(model))]


def _merges(count: int = 150) -> list[tuple[str, str]]:
    """Byte-pair merges. The library's trainer breaks ties differently in each process."""
    words = [list(word) for word, _ in ByteLevel(add_prefix_space=False).pre_tokenize_str(ENGLISH)]
    merges = []
    for _ in range(count):
        [(pair, _)] = Counter(pair for word in words for pair in pairwise(word)).most_common(1)
        merges.append(pair)
        words = [
            f" {'  '.join(word)} ".replace(f" {pair[0]}  {pair[1]} ", f" {''.join(pair)} ").split()
            for word in words
        ]
    return merges
