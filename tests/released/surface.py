#!/usr/bin/env python3
"""usage: surface.py PROGRAM > RELEASE/surface.json

The names that mappings, plugins and scripts rely on: ops, adapters, importers, verbs and options.
A later release may add keys to an object and entries at the end of a list, and change nothing else.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any


def output_of(program: str, *arguments: str) -> str:
    return subprocess.run(
        [program, *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def op_surface(op: dict[str, Any]) -> list[Any]:
    """Inputs and properties are positional. One that is added must be optional."""
    properties = op["properties"]
    return [
        op["inputs"],
        [[spec["name"], spec["kind"], spec["default"], spec["choices"]] for spec in properties],
        sum("?" not in name for name in op["inputs"])
        + sum(spec["required"] for spec in properties),
        dict.fromkeys(op["aliases"] + op["families"], 1),
        [] if op["number"] is None else [op["number"]],
    ]


def surface_of(program: str) -> dict[str, Any]:
    ops = json.loads(output_of(program, "ops", "--all", "--json"))["ops"]
    surface: dict[str, Any] = {f"op {op['name']}": op_surface(op) for op in ops}
    for plugin in json.loads(output_of(program, "plugins", "--json"))["plugins"]:
        for kind in ("adapter", "importer"):
            surface |= {f"{kind} {name}": 1 for name in plugin[f"{kind}s"]}
    verbs = output_of(program, "--help").partition("Verbs:")[2]
    for verb in re.findall(r"^  (\S+)", verbs, re.MULTILINE):
        options = re.findall(r"^  (--[\w-]+)", output_of(program, verb, "--help"), re.MULTILINE)
        surface[f"verb {verb}"] = dict.fromkeys(options, 1)
    return surface


def breaks(released: Any, today: Any, place: str = "") -> Iterator[str]:
    if isinstance(released, list) and isinstance(today, list):
        released, today = dict(enumerate(released)), dict(enumerate(today))
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key in today:
                yield from breaks(value, today[key], f"{place}/{key}")
            else:
                yield f"{place}/{key}: {json.dumps(value)} is gone"
    elif released != today:
        yield f"{place}: {json.dumps(released)} became {json.dumps(today)}"


if __name__ == "__main__":
    entries = surface_of(sys.argv[1]).items()
    lines = (
        f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}" for key, value in entries
    )
    print("{\n" + ",\n".join(lines) + "\n}")
