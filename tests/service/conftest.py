import contextlib

import pytest
import redis

from tests.needs import need
from tests.service.harness import local_service
from unabridged.cluster import launch
from unabridged.config.settings import Settings
from unabridged.engine.model import Model

NO_REDIS = "needs redis-server on PATH"


@pytest.fixture(scope="session")
def models(bundles):
    """`label` and `qa` have memory; `bert` and `roberta` are QA models without."""
    sources = {
        "label": bundles("xlnet", "single_label"),
        "qa": bundles("xlnet", "span"),
        "bert": bundles("bert", "span"),
        "roberta": bundles("roberta", "span"),
    }
    settings = Settings(precision="fp32", device="cpu")
    return {name: Model.of(name, bundle, settings) for name, bundle in sources.items()}


@pytest.fixture(scope="session")
def vectors(bundles):
    return Model.of("vectors", bundles("bert", "vector"), Settings(precision="fp32"))


@pytest.fixture(scope="session")
def decoder(bundles):
    """A Llama with a chat template, whose memory holds 16 windows."""
    bundle = bundles("llama", "language", window=32, overlap=0, memory=512)
    return Model.of("lm", bundle, Settings(precision="fp32", device="cpu"))


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    need(launch.has_redis(), NO_REDIS)
    with launch.private_redis(tmp_path_factory.mktemp("redis"), "--appendonly", "no") as server:
        yield server.url


@pytest.fixture
def redis_url(shared_redis):
    """An empty Redis."""
    with redis.Redis.from_url(shared_redis) as client:
        client.flushall()
        client.config_set("maxmemory", 0)
    return shared_redis


@pytest.fixture(params=["redis", "embedded"])
def either_store(request, tmp_path):
    """The settings that choose one store, then the other."""
    if request.param == "redis":
        return {"redis": request.getfixturevalue("redis_url")}
    return {"data_dir": tmp_path}


@pytest.fixture
def serve(models, tmp_path):
    """`serve(**settings)` starts the HTTP service in this process, without Ray."""
    with contextlib.ExitStack() as stack:

        def start(served=None, is_proxied=False, ingresses=None, **settings):
            settings = Settings(**{"data_dir": tmp_path, "slice_windows": 3} | settings)
            served = [models["label"], models["qa"]] if served is None else served
            return stack.enter_context(local_service(settings, served, is_proxied, ingresses))

        yield start


@pytest.fixture
def api(serve):
    return serve()
