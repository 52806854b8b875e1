"""Which family each architecture belongs to. No other code tests an architecture's name."""

from transformers import MODEL_FOR_MASKED_LM_MAPPING, PreTrainedConfig

from unabridged_export.families.bart import BartFamily
from unabridged_export.families.encoder import EncoderFamily, MPNetFamily
from unabridged_export.families.modernbert import ModernBertFamily
from unabridged_export.families.xlnet import XLNetFamily
from unabridged_model.errors import ModelError
from unabridged_model.training.transfer import BERT_PARTS, DISTILBERT_PARTS, MPNET_PARTS

FAMILIES = {
    "bart": BartFamily(),
    "distilbert": EncoderFamily(DISTILBERT_PARTS),
    "modernbert": ModernBertFamily(),
    "mpnet": MPNetFamily(MPNET_PARTS),
    "xlnet": XLNetFamily(),
    **dict.fromkeys(("bert", "electra", "roberta", "xlm-roberta"), EncoderFamily(BERT_PARTS)),
}


def family_of(config: PreTrainedConfig) -> EncoderFamily:
    if config.model_type in FAMILIES:
        return FAMILIES[config.model_type]
    if type(config) in MODEL_FOR_MASKED_LM_MAPPING and not config.is_encoder_decoder:
        return EncoderFamily()
    raise ModelError(
        f"This is a {config.model_type} model, and Unabridged serves encoders. Use XLNet or a "
        "model of the BERT family."
    )
