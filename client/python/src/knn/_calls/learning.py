"""LearningService. Its calls are not retried, and the timeout is for each message of progress."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from knn import v1
from knn._calls.base import Calls, progress_bar
from knn._settings import Metric, Scaling, Weighting, build
from knn._streams import open_stream

# A method, as in "pca"; one with its size, as in {"method": "pca", "components": 2}; or the message itself.
Step = str | Mapping[str, Any] | v1.ProjectionStep


class ValidationOptions(TypedDict, total=False):
    task: str | None
    folds: int | None
    leave_one_out: bool | None
    fold_attribute: str | None
    seed: int | None
    shared_fit: bool
    tie_break: str | None


def _steps(steps: Step | Sequence[Step] | None) -> list[Step] | None:
    if steps is None:
        return None
    listed = [steps] if isinstance(steps, str | Mapping | v1.ProjectionStep) else steps
    return [{"method": step} if isinstance(step, str) else step for step in listed]


class LearningCalls(Calls):
    async def _job(self, request: Any, reply: Any, progress: bool, take: Callable[[Any], object] | None = None) -> Any:
        """The result. `take` gets the messages that are neither that nor progress."""
        with await open_stream(self._transport, reply) as stream, progress_bar(progress, 100, "%") as advance:
            await stream.send(request)
            stream.end_requests()
            shown = 0
            while not (message := await stream.expect()).HasField("result"):
                if message.HasField("progress"):
                    percent = int(100 * message.progress.done)
                    advance(percent - shown)
                    shown = percent
                elif take:
                    take(message)
            await stream.receive()
            advance(100 - shown)
            return message.result

    async def evaluate(
        self,
        collection: str,
        *,
        k: int | None = None,
        weighting: Weighting | None = None,
        metric: Metric | None = None,
        scaling: Scaling | None = None,
        projection: Step | Sequence[Step] | None = None,
        progress: bool = False,
        **options: Unpack[ValidationOptions],
    ) -> v1.Evaluation:
        """Scores the collection's settings, or those given, by cross-validation.

        Options: `task` ("classify" or "regress"); one of `folds`, `leave_one_out` and `fold_attribute`; `seed`,
        `shared_fit` and `tie_break`.
        """
        settings = {"k": k, "weighting": weighting, "metric": metric, "scaling": scaling}
        request = build(
            v1.EvaluateRequest,
            collection=collection,
            validation=options,
            settings=settings,
            projection=_steps(projection),
        )
        result: v1.Evaluation = await self._job(request, v1.EvaluateResponse, progress)
        return result

    async def tune(
        self,
        collection: str,
        *,
        score: str | None = None,
        ks: Sequence[int] | None = None,
        weightings: Sequence[Weighting] | None = None,
        metrics: Sequence[Metric] | None = None,
        scalings: Sequence[Scaling] | None = None,
        progress: bool = False,
        **options: Unpack[ValidationOptions],
    ) -> v1.Tuning:
        """Scores a grid of settings, best first, and changes nothing. The options are those of `evaluate`."""
        grid = {"ks": ks, "weightings": weightings, "metrics": metrics, "scalings": scalings}
        request = build(v1.TuneRequest, collection=collection, validation=options, score=score, **grid)
        result: v1.Tuning = await self._job(request, v1.TuneResponse, progress)
        return result

    async def _resample(self, request: Any, reply: Any, progress: bool) -> v1.Resampling:
        result: v1.Resampling = await self._job(request, reply, progress)
        self._specs.clear()
        return result

    async def condense(
        self, collection: str, destination: str, *, seed: int | None = None, progress: bool = False
    ) -> v1.Resampling:
        """Makes a new collection of few points that, with k = 1, classifies the old one's points correctly."""
        request = build(v1.CondenseRequest, collection=collection, destination=destination, seed=seed)
        return await self._resample(request, v1.CondenseResponse, progress)

    async def edit(
        self, collection: str, destination: str, *, k: int | None = None, progress: bool = False
    ) -> v1.Resampling:
        """Makes a new collection without the points that their neighbours outvote."""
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
        settings = {"method": method, "class_size": class_size, "k": k, "seed": seed}
        request = build(v1.BalanceRequest, collection=collection, destination=destination, **settings)
        return await self._resample(request, v1.BalanceResponse, progress)

    async def fit_projection(
        self,
        collection: str,
        steps: Step | Sequence[Step] | None = None,
        *,
        remove: bool = False,
        progress: bool = False,
    ) -> v1.ProjectionReport:
        """Learns a projection and makes it part of the collection's fit, which is then frozen; or removes it."""
        request = build(v1.FitProjectionRequest, collection=collection, steps=_steps(steps), remove=remove)
        result: v1.ProjectionReport = await self._job(request, v1.FitProjectionResponse, progress)
        return result

    async def diagnose(self, collection: str, *, progress: bool = False) -> v1.Diagnosis:
        """Looks for what harms nearest-neighbour predictions."""
        result: v1.Diagnosis = await self._job(v1.DiagnoseRequest(collection=collection), v1.DiagnoseResponse, progress)
        return result

    async def fill_labels(
        self,
        collection: str,
        *,
        k: int | None = None,
        weighting: Weighting | None = None,
        store_from: float | None = None,
        progress: bool = False,
    ) -> tuple[pd.DataFrame, v1.LabelFilling]:
        """Predicts labels for the points that have none, and stores those whose confidence is at least `store_from`.

        Returns a frame by id, of the label (missing where the vote abstained) and its confidence; and the counts.
        """
        request = build(v1.FillLabelsRequest, collection=collection, k=k, weighting=weighting, store_from=store_from)
        parts: list[v1.PredictedLabels] = []
        counts = await self._job(request, v1.FillLabelsResponse, progress, lambda one: parts.append(one.predictions))
        ids, labels, confidences = (
            np.fromiter(chain.from_iterable(getattr(part, field) for part in parts), kind)
            for field, kind in (("ids", object), ("labels", object), ("confidences", float))
        )
        labels[labels == ""] = None
        return pd.DataFrame({"label": labels, "confidence": confidences}, pd.Index(ids, name="id")), counts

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
        """Classifies a grid over two columns or components, by those two alone."""
        settings = {"columns": columns, "ks": ks, "weighting": weighting, "resolution": resolution}
        request = build(v1.MapBoundaryRequest, collection=collection, **settings)
        result: v1.BoundaryMap = await self._job(request, v1.MapBoundaryResponse, progress)
        return result
