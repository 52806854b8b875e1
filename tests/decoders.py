"""Tiny seeded decoders, and what transformers makes of a text in one piece."""

import json

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from tests.checkpoints import _head_config, _list_modules, _merges, _numbered
from unabridged_export.quiet import quiet

DECODERS = {
    "llama": {
        "rope_parameters": {
            "rope_type": "llama3",
            "rope_theta": 500.0,
            "factor": 4.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 64,
        }
    },
    "mistral": {"sliding_window": 100},
    "qwen2": {"use_sliding_window": True, "sliding_window": 40, "max_window_layers": 1},
    "qwen3": {"head_dim": 16},
}
PROMPT = "find this: "
CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
CLASSES = {
    "language": transformers.AutoModelForCausalLM,
    "tokens": transformers.AutoModelForTokenClassification,
    "vector": transformers.AutoModel,
    "single_label": transformers.AutoModelForSequenceClassification,
}


def tiny_decoder(folder, family, head, **config):
    """A Llama or a Mistral opens a text with a token, and a model of vectors closes it with one."""
    tokenizer = _tokenizer(
        "<s> " * (family in ("llama", "mistral")) + "$A" + " </s>" * (head == "vector")
    )
    tokenizer.chat_template = CHAT
    tokenizer.save_pretrained(folder)
    fields = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "intermediate_size": 64,
        "max_position_embeddings": 4096,
    }
    fields |= DECODERS[family] | _head_config(head) | config
    with quiet():
        model = CLASSES[head].from_config(transformers.AutoConfig.for_model(family, **fields))
        random = torch.Generator().manual_seed(0)
        for name, weight in model.named_parameters():
            weight.data = torch.randn(weight.shape, generator=random) * 0.2 + ("norm" in name)
        model.save_pretrained(folder)
    if head == "vector":
        _list_modules(folder, family)
        pooling = {"word_embedding_dimension": 32, "pooling_mode_lasttoken": True}
        (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
        prompts = {"prompts": {"query": PROMPT}}
        (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    return folder


def _tokenizer(template):
    specials, merges = ["<pad>", "<s>", "</s>", "<|im_start|>", "<|im_end|>"], _merges()
    tokens = [*specials, *sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    own = Tokenizer(models.BPE(_numbered(tokens), merges))
    own.add_special_tokens(specials)
    own.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    own.decoder = decoders.ByteLevel()
    own.post_processor = processors.TemplateProcessing(
        template, f"{template} $B", [("<s>", 1), ("</s>", 2)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=own, pad_token="<pad>", eos_token="</s>"
    )


class Whole:
    def __init__(self, folder, head):
        with quiet():
            self.model = CLASSES[head].from_pretrained(folder).eval().requires_grad_(False)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def logits(self, text):
        return self.model(torch.tensor([self.tokenizer.encode(text)])).logits[0]

    def losses(self, text):
        """Of each token but the first."""
        ids = torch.tensor(self.tokenizer.encode(text))
        return torch.nn.functional.cross_entropy(self.logits(text)[:-1], ids[1:], reduction="none")

    def next_scores(self, texts, *words):
        """After texts that are tokenised apart, with their special tokens."""
        encode = self.tokenizer.encode
        ids = [id for text in texts for id in encode(text, add_special_tokens=False)]
        firsts = [encode(word, add_special_tokens=False)[0] for word in words]
        return self.model(torch.tensor([ids])).logits[0, -1, firsts].softmax(0).tolist()
