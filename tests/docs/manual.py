"""The pages of the manual, parsed. As a program, with PAGE and HEADING, it prints the code under that heading."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Block:
    place: str
    heading: str
    language: str
    code: str
    # What it prints, if a `text` block follows it.
    output: str | None = None


def pages():
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.md"]
    return sorted(subprocess.check_output(command, cwd=ROOT, text=True).splitlines())


def parse(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())


def blocks(page, heading=None):
    """The code of a page, or that directly under one of its headings, however it is fenced or indented."""
    found, tokens, above = [], parse(page), ""
    for i, token in enumerate(tokens):
        if token.type == "heading_open":
            above = tokens[i + 1].content
        elif token.info == "text" and tokens[i - 1].type == "fence" and found[-1].output is None:
            found[-1].output = token.content
        elif token.type in ("fence", "code_block"):
            found.append(Block(f"{page}:{token.map[0] + 1}", above, token.info, token.content))
    return [block for block in found if heading in (None, block.heading)]


if __name__ == "__main__":
    [only] = blocks(*sys.argv[1:])
    print(only.code, end="")
