"""Fashion-MNIST and WordNet's glosses, from Debian's packages, in each form that the benchmark searches."""

import gzip
import os
import sys
from functools import cache
from pathlib import Path

import numpy as np
from datasets import Dataset, Floats, SetDataset, SparseDataset
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

FASHION = Path("/usr/share/datasets/fashion-mnist")
WORDNET = Path("/usr/share/wordnet")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "knn-bench"
# The ONNX export of sentence-transformers/all-MiniLM-L6-v2.
MODEL = "Xenova/all-MiniLM-L6-v2"
GLOSS_POINTS, GLOSS_QUERIES = 100_000, 5_000


def read_idx(name: str, header_bytes: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=header_bytes)


def fashion_labels(part: str) -> NDArray[np.uint8]:
    return read_idx(f"{part}-labels-idx1-ubyte.gz", 8)


def fashion(metric: str = "euclidean", z_score: bool = False) -> Dataset:
    """Under hamming and jaccard, a pixel is whether it is above 127."""
    points, queries = (read_idx(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 784) for part in ("train", "t10k"))
    if metric in ("hamming", "jaccard"):
        return Dataset(
            "Fashion-MNIST bits", (points > 127).astype(np.float32), (queries > 127).astype(np.float32), metric
        )
    center, width = (points.mean(0), points.std(0)) if z_score else (0, 1)
    scaled = [((part - center) / width).astype(np.float32) for part in (points, queries)]
    return Dataset("Fashion-MNIST" + (", z-scored" if z_score else ""), scaled[0], scaled[1], metric)


def rotated_fashion() -> Dataset:
    """The same distances, but no value is a byte."""
    data = fashion()
    rotation = np.linalg.qr(np.random.default_rng(784).standard_normal((784, 784)))[0].astype(np.float32)
    return Dataset("Fashion-MNIST, rotated", data.points @ rotation, data.queries @ rotation)


@cache
def glosses() -> list[str]:
    """Distinct and shuffled: the points, then the queries."""
    lines = (line for path in sorted(WORDNET.glob("data.*")) for line in path.read_text().splitlines())
    texts = sorted({line.partition(" | ")[2].strip() for line in lines if " | " in line})
    return [texts[i] for i in np.random.default_rng(0).permutation(len(texts))[: GLOSS_POINTS + GLOSS_QUERIES]]


def embed(texts: list[str]) -> Floats:
    """Unit vectors: the mean over each text's tokens."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding = None
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    tokens = [encoding.ids for encoding in tokenizer.compile().encode_batch(texts)]
    lengths = np.array([len(ids) for ids in tokens])
    vectors = np.empty((len(texts), 384), np.float32)
    # Texts of one length need no padding.
    for length in np.unique(lengths):
        same = np.flatnonzero(lengths == length)
        for rows in np.array_split(same, -(-len(same) // 64)):
            ids = np.array([tokens[row] for row in rows], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[rows] = model.run(None, inputs)[0].mean(1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def embeddings(metric: str = "cosine") -> Dataset:
    path = CACHE / "glosses.npy"
    if not path.exists():
        print(f"Encoding the glosses into {path}, once; it takes a few minutes.", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path.with_suffix(".part.npy"), embed(glosses()))
        path.with_suffix(".part.npy").rename(path)
    vectors = np.load(path)
    return Dataset("gloss embeddings", vectors[:GLOSS_POINTS], vectors[GLOSS_POINTS:], metric)


def tf_idf() -> SparseDataset:
    words = TfidfVectorizer(dtype=np.float32)
    points = words.fit_transform(glosses()[:GLOSS_POINTS])
    return SparseDataset.of("gloss TF-IDF", points, words.transform(glosses()[GLOSS_POINTS:]))


def trigrams() -> SetDataset:
    """Each gloss as the set of its runs of three characters, in lower case."""
    sets = CountVectorizer(analyzer="char", ngram_range=(3, 3), binary=True, dtype=np.float32).fit_transform(glosses())
    return SetDataset.of("gloss trigrams", sets[:GLOSS_POINTS], sets[GLOSS_POINTS:], "jaccard")
