"""LearningService. No call is retried, and the timeout is for each message."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import grpc
from google.protobuf.message import Message

from knn import v1
from knn._calls.base import Calls, progress_bar
from knn._settings import Metric, Weighting, build
from knn._transport import Stream
from knn.errors import KnnError

# The message's fields, as in {"folds": 10} or {"method": "pca", "components": 2}; or the message itself.
Validation = Mapping[str, Any] | v1.Validation
Settings = Mapping[str, Any] | v1.ModelSettings
Step = Mapping[str, Any] | v1.ProjectionStep


class LearningCalls(Calls):
    async def _follow(
        self, request: Message, reply: type[Any], progress: bool, take: Callable[[Any], object] = lambda _: None
    ) -> Any:
        """The call's result. `take` gets each message that is neither that nor progress."""
        result, shown = None, 0
        with Stream(self._transport, reply) as stream, progress_bar(progress, 100, "%") as advance:
            await stream.send(request)
            stream.end_requests()
            while (message := await stream.receive()) is not None:
                if message.HasField("progress"):
                    percent = int(100 * message.progress.done)
                    advance(percent - shown)
                    shown = percent
                elif message.HasField("result"):
                    result = message.result
                else:
                    take(message)
            advance(100 - shown)
        if result is None:
            raise KnnError.of(grpc.StatusCode.INTERNAL, "the server ended the call without a result")
        return result

    async def _resample(self, request: Message, reply: type[Any], progress: bool) -> v1.Resampling:
        try:
            result: v1.Resampling = await self._follow(request, reply, progress)
        finally:
            self._specs.clear()
        return result

    async def evaluate(
        self,
        collection: str,
        *,
        validation: Validation | None = None,
        settings: Settings | None = None,
        projection: Sequence[Step] | None = None,
        progress: bool = False,
    ) -> v1.Evaluation:
        """Scores the collection's settings, or those given, by cross-validation."""
        request = build(
            v1.EvaluateRequest, collection=collection, validation=validation, settings=settings, projection=projection
        )
        result: v1.Evaluation = await self._follow(request, v1.EvaluateResponse, progress)
        return result

    async def tune(
        self,
        collection: str,
        *,
        validation: Validation | None = None,
        score: str | None = None,
        ks: Sequence[int] | None = None,
        weightings: Sequence[Weighting] | None = None,
        metrics: Sequence[Metric] | None = None,
        scalings: Sequence[str] | None = None,
        progress: bool = False,
    ) -> v1.Tuning:
        """Scores a grid of settings, and lists the best first. `update_collection` applies one."""
        request = build(
            v1.TuneRequest,
            collection=collection,
            validation=validation,
            score=score,
            ks=ks,
            weightings=weightings,
            metrics=metrics,
            scalings=scalings,
        )
        result: v1.Tuning = await self._follow(request, v1.TuneResponse, progress)
        return result

    async def condense(
        self, collection: str, destination: str, *, seed: int | None = None, progress: bool = False
    ) -> v1.Resampling:
        """Makes a new collection of the few points that are enough to classify the rest (Hart's rule)."""
        request = build(v1.CondenseRequest, collection=collection, destination=destination, seed=seed)
        return await self._resample(request, v1.CondenseResponse, progress)

    async def edit(
        self, collection: str, destination: str, *, k: int | None = None, progress: bool = False
    ) -> v1.Resampling:
        """Makes a new collection without the points that their neighbours outvote (Wilson's rule)."""
        request = build(v1.EditRequest, collection=collection, destination=destination, k=k)
        return await self._resample(request, v1.EditResponse, progress)

    async def balance(
        self,
        collection: str,
        destination: str,
        *,
        method: str | None = None,
        class_size: int | None = None,
        k: int | None = None,
        seed: int | None = None,
        progress: bool = False,
    ) -> v1.Resampling:
        """Makes a new collection whose classes are of one size, by "smote" or "undersample"."""
        request = build(
            v1.BalanceRequest,
            collection=collection,
            destination=destination,
            method=method,
            class_size=class_size,
            k=k,
            seed=seed,
        )
        return await self._resample(request, v1.BalanceResponse, progress)

    async def fit_projection(
        self, collection: str, steps: Sequence[Step] | None = None, *, remove: bool = False, progress: bool = False
    ) -> v1.ProjectionReport:
        """Learns a projection that queries then pass through, or removes it."""
        request = build(v1.FitProjectionRequest, collection=collection, steps=steps, remove=remove)
        result: v1.ProjectionReport = await self._follow(request, v1.FitProjectionResponse, progress)
        return result

    async def diagnose(self, collection: str, *, progress: bool = False) -> v1.Diagnosis:
        """Looks for what harms the collection's predictions."""
        request = v1.DiagnoseRequest(collection=collection)
        result: v1.Diagnosis = await self._follow(request, v1.DiagnoseResponse, progress)
        return result

    async def fill_labels(
        self,
        collection: str,
        *,
        k: int | None = None,
        weighting: Weighting | None = None,
        store_from: float | None = None,
        progress: bool = False,
    ) -> tuple[v1.PredictedLabels, v1.LabelFilling]:
        """Predicts the missing labels, and stores those whose confidence is at least `store_from`."""
        request = build(v1.FillLabelsRequest, collection=collection, k=k, weighting=weighting, store_from=store_from)
        found = v1.PredictedLabels()
        counts = await self._follow(
            request, v1.FillLabelsResponse, progress, lambda one: found.MergeFrom(one.predictions)
        )
        return found, counts

    async def map_boundary(
        self,
        collection: str,
        *,
        columns: Sequence[str] | None = None,
        ks: Sequence[int] | None = None,
        weighting: Weighting | None = None,
        resolution: int | None = None,
        progress: bool = False,
    ) -> v1.BoundaryMap:
        """Classifies a grid over two columns, or two components, by those two alone."""
        request = build(
            v1.MapBoundaryRequest,
            collection=collection,
            columns=columns,
            ks=ks,
            weighting=weighting,
            resolution=resolution,
        )
        result: v1.BoundaryMap = await self._follow(request, v1.MapBoundaryResponse, progress)
        return result
