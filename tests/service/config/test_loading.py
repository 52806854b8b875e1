import os
from pathlib import Path

import pytest

from unabridged.config.loading import check_exposure, load_settings
from unabridged_client.errors import InputError

CONFIG = """
port: 1
deadline: 1
memory_budget: 2GiB
max_replicas: 3
cpus: 1
models:
  plain: some/id
  fixed: {source: some/id, replicas: 2, precision: fp32}
  rare: {source: some/id, min_replicas: 0, cpus: 0.5}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "config.yaml").write_text(text)
        return load_settings(tmp_path / "config.yaml", **options)

    return load


def test_options_beat_the_environment_which_beats_the_file(load, monkeypatch):
    monkeypatch.setenv("UNABRIDGED_PORT", "2")
    monkeypatch.setenv("UNABRIDGED_DEADLINE", "2")
    monkeypatch.setenv("UNABRIDGED_API_KEY", "a, team:b")
    settings = load(CONFIG, port=3, host=None)
    assert (settings.port, settings.deadline, settings.memory_budget) == (3, 2, 2**31)
    assert [key.get_secret_value() for key in settings.api_key] == ["a", "team:b"]


def test_the_models_of_two_sources_never_mix(load, monkeypatch):
    assert list(load(CONFIG, model={"given": "x"}).model) == ["given"]
    monkeypatch.setenv("UNABRIDGED_MODEL", "")
    assert list(load(CONFIG).model) == ["plain", "fixed", "rare"]
    monkeypatch.setenv("UNABRIDGED_MODEL", "set=x")
    assert list(load(CONFIG).model) == ["set"]
    assert list(load(CONFIG, model={"given": "x"}).model) == ["given"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding):
    (file := tmp_path / "config.yaml").write_bytes("models:\r\n  a: café\r\n".encode(encoding))
    assert load_settings(file).model["a"].source == "café"


def test_a_pipe_is_read():
    reading, writing = os.pipe()
    with os.fdopen(reading):
        os.write(writing, b"port: 7")
        os.close(writing)
        assert load_settings(Path(f"/dev/fd/{reading}")).port == 7


def test_a_file_that_cannot_be_read_is_refused(tmp_path):
    (tmp_path / "latin").write_bytes("host: café".encode("cp1252"))
    for name, words in [("lost", "No such file"), ("", "directory"), ("latin", "not valid YAML")]:
        with pytest.raises(InputError, match=words):
            load_settings(tmp_path / name)


def test_a_model_has_its_own_settings_over_the_common_ones(load):
    settings = load(CONFIG)
    assert [
        (own.fewest_replicas, own.most_replicas, own.cpus, own.precision)
        for own in map(settings.of_model, ["plain", "fixed", "rare"])
    ] == [(1, 3, 1, "auto"), (2, 2, 1, "fp32"), (0, 3, 0.5, "auto")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("prot: 1", "does not exist: prot"),
        ("_env_prefix: X", "does not exist: _env_prefix"),
        ("- 1", "must map"),
        ("- host: x\n  port: 1", "must map"),
        ("hunter2", "must map"),
        ("1: hunter2", "must map"),
        ("port: 1\napi_key: [hunter2", "YAML at line 2"),
        ("api_key: [hunter2 x]", "NAME:KEY"),
        ("api_key: [a:hunter2, b:hunter2]", "two tenants"),
        ("models: {}", "model: "),
        ("models: {a/b: x}", "'a/b'"),
        ("models: [x]", "NAME=SOURCE"),
        ("models: [a=x, a=y]", "same name"),
        ("models: {a: {source: x, replica: 2}}", "model.a.replica"),
        ("min_replicas: 3\nmax_replicas: 2", "setting. min_replicas is above"),
    ],
)
def test_a_bad_setting_is_named_and_no_key_is_echoed(load, text, words):
    with pytest.raises(InputError, match=words) as raised:
        load(text)
    assert "hunter2" not in str(raised.value)


def test_the_network_is_served_only_with_a_key_or_on_purpose():
    with pytest.raises(InputError, match="--allow-anonymous"):
        check_exposure(load_settings(host="0.0.0.0"))
    check_exposure(load_settings(host="0.0.0.0", api_key=["key"]))
    check_exposure(load_settings(host="0.0.0.0", allow_anonymous=True))
    check_exposure(load_settings(host="::1"))
