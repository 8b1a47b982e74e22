"""Follows a page of the manual as its reader would, and sees that no block is left out."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import manual
from harness import BIN, ROOT

# Sections that need root, a container engine or a package index: the number of their blocks, and the test that reads
# them from the manual and runs them.
ELSEWHERE = {
    ("README.md", "From Python"): (1, "tests/python/test_install.py"),
    ("docs/python.md", "Installing"): (1, "tests/python/test_install.py"),
    ("docs/deploy.md", "Image and Compose"): (1, "tests/deploy/live_stack.py"),
    ("docs/deploy.md", "Backup and restore"): (1, "tests/deploy/live_stack.py"),
    ("docs/deploy.md", "TLS"): (1, "tests/deploy/live_stack.py"),
    ("docs/deploy.md", "Secrets"): (2, "tests/deploy/live_stack.py"),
    ("docs/deploy.md", "Calling it from another Compose project"): (1, "tests/deploy/live_stack.py"),
    ("docs/deploy.md", "A cluster"): (2, "tests/deploy/live_cluster.py"),
    ("docs/deploy.md", "The image"): (1, "tests/deploy/live_image.py"),
    ("docs/install.md", "Debian packages"): (1, "tests/package/run.sh"),
    ("docs/install.md", "The service"): (1, "tests/package/run.sh"),
}
BASH = ["bash", "-eu", "-o", "pipefail", "-c"]
# Printed after each block of a page's one Python or C++ program.
BREAK = "=== the end of a block ==="


def shows(shown, printed):
    """Whether that is what was printed, where `...` stands for any lines, or for any part of one."""
    lines = (
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in shown.splitlines()
    )
    return re.fullmatch("".join(lines), printed) is not None


def compare(block, printed):
    assert block.output is None or shows(block.output, printed), f"{block.place} printed:\n{printed}"


class Process:
    """A script that runs in the background until `stop`."""

    def __init__(self, script, log, **options):
        self._log = log
        with log.open("w") as file:
            self._process = subprocess.Popen([*BASH, script], stdout=file, stderr=file, process_group=0, **options)

    def wait_for(self, words):
        deadline = time.monotonic() + 60
        while words not in self._log.read_text():
            assert self._process.poll() is None and time.monotonic() < deadline, self._log.read_text()
            time.sleep(0.01)

    def stop(self, how=signal.SIGKILL):
        # The script's children hold their ports until they too have ended.
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, how)
            self._process.wait()
            while True:
                os.killpg(self._process.pid, 0)
                time.sleep(0.01)


class Reader(ExitStack):
    """Works in `folder`, which looks like a built checkout, and takes the page's blocks in order."""

    def __init__(self, page, folder):
        super().__init__()
        self.folder, self._logs = folder, 0
        self.left = [block for block in manual.blocks(page) if (page, block.heading) not in ELSEWHERE]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("KNN_", "KNND_"))}
        path = f"{BIN}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.environment = inherited | {"PATH": path, "HOME": str(folder), "KNN_ROOT": str(ROOT)}
        self.environment["PYTHONUNBUFFERED"] = self.environment["PYTHONDONTWRITEBYTECODE"] = "1"
        for name in ("data", "examples", "proto", "tests"):
            (folder / name).symlink_to(ROOT / name)
        (folder / "build").symlink_to(BIN.parent)
        shutil.copy(Path(__file__).with_name("stand_in.py"), folder / "run")

    def take(self, language):
        block = self.left.pop(0)
        assert block.language == language, f"{block.place} is {block.language!r}, and its test expects {language!r}"
        return block

    def shell(self, script):
        """Returns what it wrote to both streams."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        ran = subprocess.run([*BASH, script], cwd=self.folder, env=self.environment, text=True, timeout=180, **streams)
        assert ran.returncode == 0, f"{script}\nexited with {ran.returncode}:\n{ran.stdout}"
        return ran.stdout

    def start(self, script="knnd", ready='"event":"listening"'):
        """Starts a server, which ends with the page if not before."""
        self._logs += 1
        process = Process(script, self.folder / f"{self._logs}.log", cwd=self.folder, env=self.environment)
        self.callback(process.stop)
        process.wait_for(ready)
        return process

    def run(self, before=""):
        """Runs the next block, which is a shell's, after some lines of the test's own."""
        block = self.take("sh")
        compare(block, self.shell(f"{before}\n{block.code}"))
        return block

    def take_all(self, language):
        taken = [block for block in self.left if block.language == language]
        self.left = [block for block in self.left if block.language != language]
        return taken

    def run_program(self, command, parts):
        """Runs a program that is made of these blocks, and prints BREAK after each."""
        *outputs, rest = self.shell(command).split(f"{BREAK}\n")
        assert rest == ""
        for block, printed in zip(parts, outputs, strict=True):
            compare(block, printed)

    def finish(self):
        """Runs whatever is left: the Python as one program, and then the shell's blocks. Any other kind fails."""
        if parts := self.take_all("python"):
            (self.folder / "page.py").write_text("".join(f"{block.code}\nprint({BREAK!r})\n" for block in parts))
            self.run_program("python page.py", parts)
        while self.left:
            self.run()
