#!/usr/bin/env python3
"""Fails if a Markdown page links to a missing file or heading, or names a missing path.

Usage: check_links.py [ROOT]
"""

import re
import sys
from pathlib import Path
from urllib.parse import unquote

# Pages are read in these folders and at the root, and a path that starts with one must exist.
FOLDERS = (
    ".ci",
    "backends",
    "bindings",
    "blas",
    "cli",
    "cmake",
    "configs",
    "core",
    "docs",
    "examples",
    "plugins",
    "python",
    "scripts",
    "sdk",
    "tests",
    "toolkit",
)
FENCED_CODE = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
INLINE_CODE = re.compile(r"`[^`]+`")
HEADING = re.compile(r"^#+ (.+)$", re.MULTILINE)
LINK = re.compile(r"\]\(([^)\s]+)\)")
URL = re.compile(r"[a-z]+:")
PATH = re.compile(rf"(?<![\w./<>-])(?:{'|'.join(map(re.escape, FOLDERS))})/[\w./*-]*")
PLACEHOLDER = re.compile(r"(?<=/)[A-Z]+(?=/|$)")


def blank_out(pattern, text):
    """Replaces each match with spaces, so that the rest keeps its line numbers."""
    return pattern.sub(lambda match: re.sub(r".", " ", match[0]), text)


def anchors(page):
    """The anchors that GitHub gives to the headings of a page."""
    found = set()
    for heading in HEADING.findall(blank_out(FENCED_CODE, page.read_text(encoding="utf-8"))):
        name = re.sub(r"[^\w -]", "", LINK.sub("", heading).lower()).replace(" ", "-")
        anchor, repeats = name, 0
        while anchor in found:
            repeats += 1
            anchor = f"{name}-{repeats}"
        found.add(anchor)
    return found


def broken_links(page, text):
    """Yields the offset and a description of each relative link that leads nowhere."""
    for link in LINK.finditer(blank_out(INLINE_CODE, blank_out(FENCED_CODE, text))):
        if URL.match(link[1]):
            continue
        file, _, anchor = unquote(link[1]).partition("#")
        target = page.parent / file if file else page
        if not target.exists():
            yield link.start(), f"no such file: {link[1]}"
        elif anchor and target.suffix == ".md" and anchor not in anchors(target):
            yield link.start(), f"no such heading: {link[1]}"


def missing_paths(root, text):
    """Yields the same for each path in code. `*` is a wildcard, and so is a part in capitals."""
    spans = [*FENCED_CODE.finditer(text), *INLINE_CODE.finditer(blank_out(FENCED_CODE, text))]
    for span in spans:
        for path in PATH.finditer(text, span.start(), span.end()):
            if not any(root.glob(PLACEHOLDER.sub("*", path[0].rstrip("./")))):
                yield path.start(), f"no such path: {path[0]}"


def main():
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[2]
    pages = list(root.glob("*.md"))
    for folder in FOLDERS:
        pages += root.glob(f"{folder}/**/*.md")

    faults = 0
    for page in sorted(pages):
        text = page.read_text(encoding="utf-8")
        for offset, fault in sorted([*broken_links(page, text), *missing_paths(root, text)]):
            line = text.count("\n", 0, offset) + 1
            print(f"{page.relative_to(root)}:{line}: {fault}")
            faults += 1
    print(f"{len(pages)} pages, {faults} faults")
    return 1 if faults or not pages else 0


if __name__ == "__main__":
    sys.exit(main())
