"""Whether Ray's nodes can hold the replicas. Ray itself would wait for ever for more."""

from collections.abc import Mapping, Sequence

import ray

from unabridged.cluster.applications import gpu_share
from unabridged.config.settings import Settings
from unabridged.engine.model import Model


def nodes() -> dict[str, dict[str, float]]:
    """The resources of each that is alive, by its id."""
    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}


def shortage(
    settings: Settings, models: Sequence[Model], room: Sequence[Mapping[str, float]] = ()
) -> str | None:
    """Why the first replicas would not fit on the empty nodes, or in the `room` left on each."""
    wanted = [
        {"GPU": gpu_share(model, models, settings), "CPU": settings.of_model(model.name).cpus}
        for model in models
        for _ in range(max(settings.of_model(model.name).fewest_replicas, 1))
    ]
    found = room or list(nodes().values())
    for kind in ("CPU", "GPU"):
        free = [node.get(kind, 0) for node in found] or [0]
        needed, total = round(sum(each[kind] for each in wanted), 4), sum(free)
        for share in sorted((each[kind] for each in wanted), reverse=True):
            free[free.index(max(free))] -= share
        if round(min(free), 4) < 0:
            where = "this machine has" if len(found) == 1 else f"the {len(found)} nodes have"
            where = "other work on the cluster leaves" if room else where
            return (
                f"The replicas reserve {needed:g} {kind}s, and {where} {total:g}"
                f"{', in pieces that are too small' * (needed <= total)}. "
                f"Lower `{kind.lower()}s` or the number of replicas."
            )
    return None
