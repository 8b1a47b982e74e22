"""What the manual says outside its blocks: links, the names of things, and the generated reference."""

import re
import subprocess
import sys
from collections import Counter
from functools import cache

import pytest
from harness import BIN, ROOT
from manual import pages, parse
from reader import shows

# Those of other programs: Compose, CMake, pip and GoogleTest.
FOREIGN_FLAGS = {"--volumes", "--component", "--no-build-isolation", "--gtest_shuffle", "--gtest_repeat"}


def output(*command):
    return subprocess.check_output(command, cwd=ROOT, text=True)


def inline(page, *kinds):
    return [child for token in parse(page) for child in token.children or [] if child.type in kinds]


def spans(page):
    return [token.content for token in inline(page, "code_inline")]


@cache
def anchors(page):
    """As GitHub makes them."""
    tokens, seen, found = parse(page), Counter(), set()
    for i, token in enumerate(tokens):
        if token.type == "heading_open":
            words = "".join(child.content for child in tokens[i + 1].children)
            slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def flags(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


@cache
def help_of(*command):
    """With that of every subcommand."""
    text = output(*command, "--help")
    listed = re.findall(r"^  (\w+) ", text.partition("Subcommands:\n")[2].partition("\n\n")[0], re.M)
    return text + "".join(help_of(*command, name) for name in listed)


@cache
def sources():
    return output("git", "grep", "--untracked", "-I", "-h", "-i", "knn", "--", ":!*.md") + help_of(BIN / "knnd")


@pytest.mark.parametrize("page", pages())
def test_links_lead_somewhere(page):
    broken = []
    for token in inline(page, "link_open", "image"):
        link = token.attrs.get("href") or token.attrs["src"]
        name, _, anchor = link.partition("#")
        target = ((ROOT / page).parent / name).resolve() if name else ROOT / page
        if "://" not in link and not (target.exists() and (not anchor or anchor in anchors(target))):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    links = {token.attrs["href"] for token in inline("README.md", "link_open")}
    assert {page for page in pages() if page.startswith("docs/")} - links == set()


@pytest.mark.parametrize("page", pages())
def test_what_a_page_names_exists(page):
    ours = [span for span in spans(page) if not re.search(r"\b(docker|cmake|pip) ", span)]
    text = "\n".join(ours)
    helps = help_of(BIN / "knn") + help_of(BIN / "knnd") + help_of(sys.executable, "tests/bench/bench.py")
    assert flags(text) - flags(helps) - FOREIGN_FLAGS == set()
    commands = re.findall(r"^  ([a-z-]+) ", output("./run", "help"), re.M)
    assert set(re.findall(r"\./run ([\w-]+)", text)) - {*commands, "help"} == set()
    assert {name for name in re.findall(r"^knn ([a-z]+)", text, re.M) if f"Usage: knn {name} " not in helps} == set()
    names = set(re.findall(r"\b(?:KNND?_[A-Z_]+|knn_[a-z]+_[a-z_]+|Knn[A-Z]\w+)\b", text))
    assert {name for name in names if name not in sources()} == set()
    paths = re.findall(r"^(?:client|cmake|core|deploy|proto|scripts|server|tests)/[\w./-]*", text, re.M)
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_every_flag_of_the_server_is_in_the_manual():
    described = flags(" ".join(spans("docs/operations.md") + spans("docs/cluster.md")))
    assert flags(help_of(BIN / "knnd")) - described == {"--help", "--version"}


def test_the_reference_is_current():
    is_current = output(sys.executable, "scripts/api_reference.py") == (ROOT / "docs/reference.md").read_text()
    assert is_current, "run ./run reference"


@pytest.mark.parametrize(
    ("shown", "matches"),
    [("a 1\nb\n", True), ("...\nb\n...\n", True), ("a ...\nb\n", True), ("a 1\n", False), ("a ...\n", False)],
)
def test_only_dots_leave_output_out(shown, matches):
    assert shows(shown, "a 1\nb\n") == matches
