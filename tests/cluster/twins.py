"""Makes each call on one server and on a cluster, and requires the same outcome."""

import inspect

import numpy as np
import pandas as pd
import scipy.sparse
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

import knn

# How a collection is stored, and how often it was refitted, depend on the timing of background work.
_INCIDENTAL = {"fit_version", "version", "segment_count", "tail_size", "memory_bytes", "settled"}
_INCIDENTAL |= {"active_index", "index_reason", "measured_recall", "lsh", "graph"}


def plain(value):
    """A result as lists, dicts and exact scalars."""
    if isinstance(value, Message):
        return plain(MessageToDict(value, preserving_proto_field_name=True))
    if isinstance(value, dict):
        return {key: plain(one) for key, one in value.items() if key not in _INCIDENTAL}
    if isinstance(value, pd.DataFrame):
        return plain(value.reset_index().to_dict("list"))
    if scipy.sparse.issparse(value):
        return plain(value.toarray())
    if isinstance(value, np.ndarray):
        return plain(value.tolist())
    if isinstance(value, list | tuple) or inspect.isgenerator(value):
        return [plain(one) for one in value]
    if type(value).__module__.startswith("knn."):
        return plain(vars(value))
    return "NaN" if isinstance(value, float) and np.isnan(value) else None if value is pd.NA else value


class Twins:
    """Has a client's methods, which return the single server's result. The cluster's nodes take turns."""

    def __init__(self, single, nodes):
        self.single, self._nodes = single, nodes

    def next_node(self):
        """A client that has seen every write so far."""
        self._nodes.append(self._nodes.pop(0))
        self._nodes[0].add_token(self._nodes[-1].token)
        return self._nodes[0]

    def __getattr__(self, method):
        def call(*arguments, **options):
            expected = getattr(self.single, method)(*arguments, **options)
            expected = list(expected) if inspect.isgenerator(expected) else expected
            found = plain(getattr(self.next_node(), method)(*arguments, **options))
            assert found == plain(expected), f"{method} with {list(options)}"
            return expected

        return call

    def refuse(self, method, *arguments, **options):
        """Returns the message of a call that both refuse in the same words."""
        errors = []
        for client in self.single, self.next_node():
            try:
                getattr(client, method)(*arguments, **options)
            except knn.KnnError as error:
                errors.append((error.code, str(error)))
        assert len(errors) == 2 and errors[1] == errors[0], errors
        return errors[0][1]
