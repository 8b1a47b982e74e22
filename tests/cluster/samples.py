"""Seeded rows of each kind of features. Their values are coarse, so that many distances tie."""

import numpy as np
import pandas as pd
import scipy.sparse

import knn


def vectors(random, count):
    return random.integers(-3, 4, (count, 5)).astype(np.float32)


def table(random, count):
    """Columns of very different scales, with missing values and a category so rare that some shard lacks it."""
    frame = pd.DataFrame(
        {
            "mass": random.normal(4000, 800, count),
            "time": 1.7e9 + random.integers(0, 50, count),
            "tiny": random.exponential(1e-6, count),
            "size": pd.Categorical(random.choice(["s", "m", "l"], count), ["s", "m", "l"], ordered=True),
            "coat": random.choice(["red", "blue", "猫"], count),
        }
    )
    frame = frame.mask(random.random(frame.shape) < 0.1)
    frame.loc[0, "coat"] = f"one of {count}"
    return frame


def places(random, count):
    return pd.DataFrame({"lat": random.uniform(-90, 90, count), "lon": random.uniform(-180, 180, count)})


def flags(random, count):
    return pd.DataFrame(random.integers(0, 2, (count, 6)), columns=list("abcdef"))


def bits(random, count):
    return random.random((count, 20)) < 0.4


def texts(random, count):
    return ["".join(letters) for letters in random.choice(list("ACGTé"), (count, 8))]


def sparse(random, count):
    return scipy.sparse.csr_array((random.integers(1, 4, (count, 40)) * (random.random((count, 40)) < 0.2)).astype("f"))


def tokens(random, count):
    return [{f"t{word}" for word in random.zipf(1.5, random.integers(0, 7))} for _ in range(count)]


def spec_of(kind, rows):
    return {texts: knn.schema.text(8), tokens: knn.schema.tokens()}.get(kind, rows)


def details(random, count):
    """Some points have no label or no target, and the classes differ in size."""
    return {
        "labels": random.choice(np.array(["a", "b", "c", None]), count, p=[0.55, 0.25, 0.1, 0.1]),
        "targets": np.where(random.random(count) < 0.1, np.nan, random.normal(size=count)),
        "weights": random.choice([1, 1, 0.5, 2], count),
        "attributes": {"group": random.integers(0, 5, count)},
    }


def fill(client, name, kind, random, count=300, **settings):
    """Makes a settled collection, by default of three shards, and returns its ids."""
    rows = kind(random, count)
    client.create_collection(name, spec_of(kind, rows), **{"shard_count": 3} | settings)
    ids = client.upsert_points(name, rows, **details(random, count)).ids
    client.wait_collection(name)
    return ids
