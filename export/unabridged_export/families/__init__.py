"""Which family each architecture belongs to. No other code tests an architecture's name."""

import transformers
from transformers import PreTrainedConfig

from unabridged_client.errors import ModelError
from unabridged_export.families.bart import BartFamily
from unabridged_export.families.decoder import DecoderFamily
from unabridged_export.families.encoder import EncoderFamily, MPNetFamily
from unabridged_export.families.llama import LlamaFamily
from unabridged_export.families.longformer import LongformerFamily
from unabridged_export.families.modernbert import ModernBertFamily
from unabridged_export.families.t5 import T5Family
from unabridged_export.families.xlnet import XLNetFamily
from unabridged_model.training.transfer import BERT_PARTS, DISTILBERT_PARTS, MPNET_PARTS

FAMILIES = {
    "bart": BartFamily(),
    "distilbert": EncoderFamily(DISTILBERT_PARTS),
    "longformer": LongformerFamily(),
    "modernbert": ModernBertFamily(),
    "mpnet": MPNetFamily(MPNET_PARTS),
    "t5": T5Family(),
    "xlnet": XLNetFamily(),
    **dict.fromkeys(("gpt2", "openai-gpt"), DecoderFamily()),
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3"), LlamaFamily()),
    **dict.fromkeys(("bert", "electra", "roberta", "xlm-roberta"), EncoderFamily(BERT_PARTS)),
}


def family_of(config: PreTrainedConfig) -> EncoderFamily:
    if config.model_type in FAMILIES:
        return FAMILIES[config.model_type]
    if _is_text_encoder(config):
        return EncoderFamily()
    raise ModelError(
        f"This {config.model_type} model is of no family that Unabridged serves, and text "
        "generation is out of scope: use a text encoder such as BERT, a Llama, Mistral, Qwen2 or "
        "Qwen3, or a GPT, GPT-2, BART or T5 that was fine-tuned to classify."
    )


def _is_text_encoder(config: PreTrainedConfig) -> bool:
    if config.is_encoder_decoder:
        return False
    if type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING:  # BERT has a causal class too
        return True
    has_head = any(EncoderFamily().offers(head, config) for head in ("single_label", "span"))
    return has_head and type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
