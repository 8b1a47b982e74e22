import asyncio
import io
import subprocess

import numpy as np
import pytest
from harness import BIN
from numpy.testing import assert_array_equal

import knn


def test_backups_pass_between_python_and_the_command_line(client, store, random, tmp_path):
    points = random.random((10_000, 128), np.float32)
    store(points)
    summary = client.backup_collection("c", tmp_path / "ours")
    assert (summary.point_count, summary.byte_count) == (10_000, (tmp_path / "ours").stat().st_size)
    subprocess.run([BIN / "knn", "restore", "d", tmp_path / "ours"], check=True)
    subprocess.run([BIN / "knn", "backup", "d", tmp_path / "theirs"], check=True)
    assert asyncio.run(knn.AsyncClient().restore_collection("e", tmp_path / "theirs")).point_count == 10_000
    assert_array_equal(client.list_points("e").features, points)
    with pytest.raises(knn.AlreadyExistsError):
        client.restore_collection("e", tmp_path / "ours")


def test_a_failed_backup_leaves_the_old_file(client, store, tmp_path):
    store(np.eye(2))
    path = tmp_path / "backup"
    path.write_text("old")
    with pytest.raises(FileExistsError, match="overwrite"):
        client.backup_collection("c", path)
    with pytest.raises(knn.NotFoundError):
        client.backup_collection("absent", path, overwrite=True)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
    assert client.backup_collection("c", path, overwrite=True).byte_count == path.stat().st_size


def test_part_of_a_backup_restores_nothing(client, store):
    store(np.eye(2))
    client.backup_collection("c", whole := io.BytesIO())
    with pytest.raises(knn.InvalidArgumentError):
        client.restore_collection("d", io.BytesIO(whole.getvalue()[:-1]))
    assert client.restore_collection("d", io.BytesIO(whole.getvalue())).point_count == 2
