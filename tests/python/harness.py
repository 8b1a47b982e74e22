"""A real knnd for a test, and the repository's sample data."""

import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("KNN_BIN", ROOT / "build/bin"))


@contextmanager
def serve(folder, *flags, listen="127.0.0.1:0"):
    """Gives the address of a server whose data is in this folder."""
    log = Path(folder, "log")
    command = [BIN / "knnd", "--data-dir", Path(folder, "data"), "--listen", listen, "--metrics-listen", "127.0.0.1:0"]
    with log.open("w") as errors, subprocess.Popen([*command, *flags], stderr=errors) as process:
        try:
            while not (lines := [line for line in log.read_text().splitlines() if '"listening"' in line]):
                assert process.poll() is None, log.read_text()
                time.sleep(0.01)
            yield json.loads(lines[0])["address"]
        finally:
            process.terminate()


def sample(name, target):
    """The features and the target of a set's training rows, and the features of its test rows."""
    train, test = (pd.read_csv(ROOT / "data" / name / f"{part}.csv") for part in ("train", "test"))
    return train.drop(columns=target), train[target], test.drop(columns=target)


def certify(folder, name, *flags):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", *flags]
    subprocess.run([*command, "-subj", f"/CN={name}", "-out", certificate, "-keyout", key], check=True)
    return certificate, key
