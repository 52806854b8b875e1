"""Has Ray Serve give work to a model's idlest replica.

Ray's own router goes by counts that lag, and often gives one replica two ranges of a document while
another has none. Ray pickles this module by value, so shared state must stay in `replica_loads`.
"""

from ray.serve.request_router import FIFOMixin, PendingRequest, RequestRouter, RunningReplica

from unabridged.cluster import replica_loads


class IdlestFirst(FIFOMixin, RequestRouter):
    async def choose_replicas(
        self,
        candidate_replicas: list[RunningReplica],
        pending_request: PendingRequest | None = None,
    ) -> list[list[RunningReplica]]:
        if not pending_request:
            return [candidate_replicas]
        pending_request.routing_context.should_backoff = True  # if all of them are full
        return [[each] for each in replica_loads.idlest_first(pending_request, candidate_replicas)]
