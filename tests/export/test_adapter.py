"""PEFT folders, with peft's own unmerged model as the oracle."""

import gc
import json

import peft
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer

from tests.checkpoints import ENGLISH, LABELS, tiny_encoder
from tests.export import oracles
from unabridged_client.errors import ModelError
from unabridged_export.base import open_base
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.describe import describe
from unabridged_export.export import export
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.runtime.layout import Layout

TEXTS = ["fee", "Signed by Acme AG.", ENGLISH.splitlines()[0]]
TASKS = {
    "single_label": ("SEQ_CLS", transformers.AutoModelForSequenceClassification),
    "span": ("QUESTION_ANS", transformers.AutoModelForQuestionAnswering),
    "tokens": ("TOKEN_CLS", transformers.AutoModelForTokenClassification),
}


@pytest.fixture
def adapt(checkpoints, tmp_path):
    """`adapt(family, head)` saves a LoRA on a base with no head, and gives folder and model."""

    def save(family="bert", head="single_label", **options):
        task, kind = TASKS[head]
        torch.manual_seed(0)
        model = kind.from_pretrained(
            checkpoints(family, None), num_labels=2 if head == "span" else len(LABELS)
        )
        options = {"task_type": task, "r": 2, "init_lora_weights": False} | options
        adapted = peft.get_peft_model(model, peft.LoraConfig(**options)).eval()
        adapted.save_pretrained(tmp_path / "lora")
        return tmp_path / "lora", adapted

    return save


def edit(folder, **fields):
    file = folder / "adapter_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | fields))


@torch.no_grad()
def assert_merged(folder, adapted, head="single_label"):
    checkpoint = Checkpoint.load(str(folder))
    inputs = checkpoint.tokenizer(TEXTS[2], return_tensors="pt")
    ours, theirs = (oracles.heads_of(each(**inputs)) for each in (checkpoint.model, adapted))
    assert checkpoint.head == head
    oracles.assert_same_heads([ours], [theirs])
    return checkpoint


@torch.no_grad()
def test_a_lora_is_exported_as_peft_runs_it(adapt, checkpoints, tmp_path):
    (folder, adapted), base = adapt(), checkpoints("bert", None)
    bundle = export(str(folder), tmp_path / "bundle", window=64, precision="fp32")
    passes = [Layout(bundle.manifest).frame(next(bundle.tokenizer.pieces([x])).ids) for x in TEXTS]
    ours = [output.heads for output in open_runner(bundle, REFERENCE, 1).run(passes)]

    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    inputs = [tokenizer(text, return_tensors="pt") for text in TEXTS]
    oracles.assert_same_heads(ours, [oracles.heads_of(adapted(**each)) for each in inputs])
    for layer in adapted.modules():
        if isinstance(layer, peft.tuners.lora.LoraLayer):
            layer.scale_layer(0)
    assert oracles.largest_change(ours[0], oracles.heads_of(adapted(**inputs[0]))) > 1e-3
    assert str(base) in describe(bundle)


@pytest.mark.parametrize(
    ("family", "head", "options"),
    [
        ("bert", "span", {}),
        ("bert", "tokens", {"use_dora": True}),
        ("roberta", "single_label", {"use_rslora": True, "target_modules": "all-linear"}),
        ("gpt2", "single_label", {"fan_in_fan_out": True}),
        ("t5", "single_label", {"modules_to_save": ["classification_head"]}),
        ("bert", "single_label", {"task_type": None, "modules_to_save": ["classifier"]}),
    ],
)
def test_other_heads_and_kinds_of_lora_are_merged(adapt, family, head, options):
    assert_merged(*adapt(family, head, **options), head)


def test_a_config_beside_the_adapter_names_the_labels(adapt, caplog):
    folder, adapted = adapt()
    Checkpoint.load(str(folder))
    assert "does not name its labels" in caplog.text
    adapted.config.id2label = dict(enumerate(LABELS))
    adapted.config.save_pretrained(folder)
    assert tuple(assert_merged(folder, adapted).model.config.id2label.values()) == LABELS
    assert open_base(str(folder)).labels == list(LABELS)


@torch.no_grad()
def test_an_adapter_of_sentence_transformers_gives_its_vectors(checkpoints, tmp_path):
    model = SentenceTransformer(str(checkpoints("bert", "vector")), device="cpu")
    plain = model.encode(TEXTS[1], convert_to_tensor=True)
    torch.manual_seed(0)
    model.add_adapter(peft.LoraConfig(task_type="FEATURE_EXTRACTION", init_lora_weights=False))
    model.save(str(tmp_path), create_model_card=False)
    checkpoint = Checkpoint.load(str(tmp_path))
    inputs = checkpoint.tokenizer(TEXTS[1], return_tensors="pt")
    mask = inputs["attention_mask"]
    hidden = checkpoint.model(**inputs).last_hidden_state
    [ours] = checkpoint.model.vector_head(hidden, mask, mask)["vector"]
    torch.testing.assert_close(ours, model.encode(TEXTS[1], convert_to_tensor=True))
    assert (ours - plain).abs().max() > 1e-3


def test_an_adapter_beside_merged_weights_is_not_applied_twice(adapt):
    folder, adapted = adapt()
    whole = adapted.merge_and_unload()
    whole.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(whole.name_or_path).save_pretrained(folder)
    assert_merged(folder, whole)


def test_the_merged_copy_is_deleted_after_use(adapt):
    root = Checkpoint.load(str(adapt()[0])).source.root
    gc.collect()
    assert not root.exists()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"task_type": "SEQ_2_SEQ_LM"}, "text generation is out of scope"),
        ({"task_type": "CAUSAL_LM"}, "no trained head"),  # its base is no decoder
        ({"base_model_name_or_path": None}, "does not name its base"),
        ({"base_model_name_or_path": "/moved/away"}, "correct base_model_name_or_path"),
        ({"target_modules": ["query"]}, "only one of them has"),
        ({"r": 4}, "cannot be merged"),
        ({"peft_type": "NEW"}, "Cannot use the adapter_config.json"),
    ],
)
def test_an_adapter_that_cannot_be_merged_is_refused(adapt, fields, cause):
    folder, _ = adapt()
    edit(folder, **fields)
    with pytest.raises(ModelError, match=cause):
        Checkpoint.load(str(folder))


def test_an_adapter_whose_head_was_not_saved_is_refused(adapt):
    folder, _ = adapt(task_type=None)
    with pytest.raises(ModelError, match="modules_to_save"):
        Checkpoint.load(str(folder))


def test_an_adapter_without_its_weights_is_refused_here(adapt):
    folder, _ = adapt()
    (folder / "adapter_model.safetensors").unlink()
    with pytest.raises(ModelError, match="has no adapter_model"):
        Checkpoint.load(str(folder))


def test_a_base_of_another_depth_is_refused(adapt, tmp_path):
    folder, _ = adapt()
    other = tiny_encoder(tmp_path / "other", "bert", None, num_hidden_layers=3)
    edit(folder, base_model_name_or_path=str(other))
    with pytest.raises(ModelError, match="names the base that it was trained on"):
        Checkpoint.load(str(folder))


def test_learned_prompts_are_refused(tmp_path):
    peft.PromptTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=2).save_pretrained(tmp_path)
    with pytest.raises(ModelError, match="train a LoRA instead"):
        Checkpoint.load(str(tmp_path))
