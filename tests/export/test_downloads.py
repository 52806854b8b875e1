import json

import pytest

from unabridged_client.errors import ModelError
from unabridged_export.checkpoint import Checkpoint


class WeightsWantedError(BaseException):
    pass


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "bert", "architectures": ["BertForMaskedLM"]}, "no trained head"),
        ({"model_type": "mamba"}, "mamba model"),
        ({"model_type": "bert", "auto_map": {"AutoModel": "own.Model"}}, "no remote code"),
        ({"model_type": "bert", "architectures": ["BertForMaskedLM"], "_num_labels": 2}, None),
    ],
)
def test_a_config_is_checked_before_weights_are_downloaded(config, cause, tmp_path, monkeypatch):
    def snapshot_download(name, revision, allow_patterns, ignore_patterns):
        if any("safetensors" in each for each in allow_patterns):
            raise WeightsWantedError
        (tmp_path / "config.json").write_text(json.dumps(config))
        return tmp_path

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *_, **__: tmp_path / "config.json"
    )
    with pytest.raises(ModelError if cause else WeightsWantedError, match=cause):
        Checkpoint.load("owner/model")
