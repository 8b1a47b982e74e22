#!/usr/bin/env python3
"""Takes the place of ./run while a page is followed. It starts knnd for `serve`, and otherwise checks its arguments."""

import os
import re
import subprocess
import sys

ROOT = os.environ["KNN_ROOT"]


def check(words, *help_command):
    known = set(re.findall(r"[\w-]+", subprocess.check_output(help_command, text=True)))
    if unknown := set(words) - known:
        sys.exit(f"{' '.join(help_command)} does not have {unknown}")


command, *arguments = sys.argv[1:]
if command == "serve":
    os.execvp("knnd", ["knnd", *arguments])
if not re.search(rf"^  {re.escape(command)} ", subprocess.check_output([f"{ROOT}/run", "help"], text=True), re.M):
    sys.exit(f"./run has no command {command}")
if command == "bench":
    # Rows come first, and what follows a flag is its value.
    flags = [word for word in arguments if word.startswith("-")]
    rows = arguments[: arguments.index(flags[0])] if flags else arguments
    check(rows + flags, sys.executable, f"{ROOT}/tests/bench/bench.py", "--help")
