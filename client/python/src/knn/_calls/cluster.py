"""ClusterService, and the write token."""

from knn import v1
from knn._calls.base import Calls


class ClusterCalls(Calls):
    @property
    def token(self) -> str:
        """Stands for this client's writes to a cluster, and for the tokens added to it. Empty with a single server."""
        return self._transport.connection.token.text

    def add_token(self, token: str) -> None:
        """Makes later calls see the writes that another client's `token` stands for."""
        self._transport.connection.token.add(token)
        self._specs.clear()

    async def get_cluster(self, collection: str | None = None) -> v1.GetClusterResponse:
        """The nodes, and the replicas of one collection or of all."""
        return await self._transport.call(v1.GetClusterRequest(collection=collection), v1.GetClusterResponse)

    async def move_shard(self, collection: str, shard: int, *, from_node: str, to_node: str) -> None:
        """Moves one replica of a shard while it serves, and returns once the move is complete."""
        request = v1.MoveShardRequest(collection=collection, shard=shard, from_node=from_node, to_node=to_node)
        await self._transport.call(request, v1.MoveShardResponse)

    async def remove_node(self, node: str) -> None:
        """Forgets a node that is down for good. Shards that were placed on it must be moved first."""
        await self._transport.call(v1.RemoveNodeRequest(node=node), v1.RemoveNodeResponse)
