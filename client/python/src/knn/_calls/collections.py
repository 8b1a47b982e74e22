"""CollectionService."""

from collections.abc import Mapping, Sequence

from knn import schema, v1
from knn._calls.base import Calls
from knn._features import Data
from knn._settings import Index, Metric, Scaling, Weighting, build


class CollectionCalls(Calls):
    async def create_collection(
        self,
        collection: str,
        spec: v1.CollectionSpec | Data,
        *,
        metric: Metric | None = None,
        index: Index | None = None,
        scaling: Scaling | None = None,
        default_k: int | None = None,
        default_weighting: Weighting | None = None,
        target_names: Sequence[str] | None = None,
        shard_count: int | None = None,
        replica_count: int | None = None,
        fit: v1.Fit | None = None,
    ) -> v1.Collection:
        """Creates an empty collection. `spec` comes from `knn.schema`, or is data like what it will hold.

        With the `fit` of a collection that has the same settings, it starts with that fit, frozen. On a cluster, the
        points are spread over `shard_count` shards, each of which `replica_count` nodes hold.
        """
        request = v1.CreateCollectionRequest(
            collection=collection, spec=spec if isinstance(spec, v1.CollectionSpec) else schema.like(spec), fit=fit
        )
        settings = build(
            v1.CollectionSpec,
            metric=metric,
            index=index,
            scaling=scaling,
            default_k=default_k,
            default_weighting=default_weighting,
            target_names=target_names,
            shard_count=shard_count,
            replica_count=replica_count,
        )
        for field, _ in settings.ListFields():
            request.spec.ClearField(field.name)
        request.spec.MergeFrom(settings)
        return (await self._change(request, v1.CreateCollectionResponse)).collection

    async def get_collection(self, collection: str) -> v1.Collection:
        """A collection's settings and state."""
        request = v1.GetCollectionRequest(collection=collection)
        return (await self._transport.call(request, v1.GetCollectionResponse)).collection

    async def list_collections(self) -> list[v1.Collection]:
        """Every collection, in the order of their names, without its spec and fit."""
        request, found = v1.ListCollectionsRequest(), list[v1.Collection]()
        while True:
            page = await self._transport.call(request, v1.ListCollectionsResponse)
            found.extend(page.collections)
            if not page.next_page_token:
                return found
            request.page_token = page.next_page_token

    async def update_collection(
        self,
        collection: str,
        *,
        metric: Metric | None = None,
        index: Index | None = None,
        scaling: Scaling | None = None,
        default_k: int | None = None,
        default_weighting: Weighting | None = None,
        column_weights: Mapping[str, float] | None = None,
        vector_weights: Sequence[float] | None = None,
        freeze_fit: bool | None = None,
    ) -> v1.Collection:
        """Changes the settings that are given, and returns once they are in use."""
        request = build(
            v1.UpdateCollectionRequest,
            collection=collection,
            metric=metric,
            index=index,
            scaling=scaling,
            default_k=default_k,
            default_weighting=default_weighting,
            column_weights=column_weights,
            vector_weights=vector_weights,
            freeze_fit=freeze_fit,
        )
        return (await self._change(request, v1.UpdateCollectionResponse)).collection

    async def delete_collection(self, collection: str) -> None:
        """Deletes a collection, by its own name, with its points and aliases."""
        await self._change(v1.DeleteCollectionRequest(collection=collection), v1.DeleteCollectionResponse)

    async def wait_collection(self, collection: str) -> v1.Collection:
        """Returns once every earlier write is in the fit and the index."""
        request = v1.WaitCollectionRequest(collection=collection)
        return (await self._transport.call(request, v1.WaitCollectionResponse)).collection

    async def set_alias(self, alias: str, collection: str) -> None:
        """Gives a collection a second name, or moves that name to it in one step."""
        await self._change(v1.SetAliasRequest(alias=alias, collection=collection), v1.SetAliasResponse)

    async def delete_alias(self, alias: str) -> None:
        """Deletes an alias, and leaves its collection."""
        await self._change(v1.DeleteAliasRequest(alias=alias), v1.DeleteAliasResponse)
