"""Runs clang-tidy on all cores, skipping a file that has passed with the same text, includes, flags and settings.

Usage, from the project's root after a build: tidy.py NANOFLANN_HEADERS FILE...
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path.cwd()
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "knn-tidy"


def compile_flags() -> dict[Path, list[str]]:
    """Each compiled file's flags, without the compiler, the output and the file itself."""
    entries = json.loads(Path("build/compile_commands.json").read_text())
    commands = {Path(entry["file"]): shlex.split(entry["command"]) for entry in entries}
    return {file: words[1 : words.index("-o")] for file, words in commands.items()}


@cache
def digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


def check(file: Path, flags: list[str], settings: bytes) -> bool:
    # Listing the includes takes a tenth of the time that printing them does.
    rule = subprocess.run(["c++", "-M", *flags, file], capture_output=True, check=True, text=True).stdout
    paths = shlex.split(rule.replace("\\\n", " "))[1:]
    content = " ".join(flags + paths).encode().replace(bytes(ROOT), b"") + b"".join(map(digest, paths))
    mark = CACHE / hashlib.sha256(settings + content).hexdigest()
    if mark.exists():
        return True
    done = subprocess.run([TIDY, "--quiet", file, "--", *flags], capture_output=True, text=True, check=False)
    if done.returncode == 0:
        mark.touch()
    else:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main(nanoflann: str, *names: str) -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    settings = subprocess.check_output([TIDY, "--version"]).splitlines()[0] + Path(".clang-tidy").read_bytes()
    flags = compile_flags()
    # The benchmark compiles its peers itself, so CMake does not know them.
    peer_flags = ["-std=c++20", f"-I{ROOT}", "-isystem", nanoflann]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda name: check(ROOT / name, flags.get(ROOT / name, peer_flags), settings), names))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
