"""Stores three labelled vectors, classifies a fourth, and deletes the collection. Usage: fruit.py [HOST:PORT]"""

import sys

import knn

with knn.Client(sys.argv[1] if len(sys.argv) > 1 else None, timeout=30) as client:
    client.create_collection("fruit", knn.schema.vectors(2))
    try:
        client.upsert_points("fruit", [[7, 7], [8, 7], [3, 18]], labels=["apple", "apple", "banana"])
        print(client.classify("fruit", [4, 16], k=1).labels[0])
    finally:
        client.delete_collection("fruit")
