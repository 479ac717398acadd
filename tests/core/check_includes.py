"""Checks that every #include of the product points down the layers of docs/architecture.md."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORE_LAYERS = [
    *("base", "memory", "registry", "kernel", "graph", "mapping"),
    *("exec", "compile", "autodiff", "host", "api"),
]
# The layers below api/ may use only the public headers that hold plain structs.
API_HEADERS = {"runtime.hpp", "model.hpp", "factory.hpp"}
SDK = ROOT / "sdk/include"
CORE = ROOT / "core/include"
TOOLKIT = ROOT / "toolkit/include"


def includes_under(folder):
    """Each source, with what it includes and whether that is in quotes."""
    files = [file for file in folder.rglob("*") if file.suffix in {".c", ".cpp", ".h", ".hpp"}]
    assert files, f"{folder} has no sources"
    for file in files:
        for bracket, name in re.findall(
            r'^#include ([<"])([^>"]+)', file.read_text(), re.MULTILINE
        ):
            if bracket == '"' or name.startswith("opdock/"):
                yield file, name, bracket == '"'


def core_faults():
    source = ROOT / "core/src"
    for entry in source.iterdir():
        if entry.name not in CORE_LAYERS:
            yield f"{entry} is in no layer"
    for height, layer in enumerate(CORE_LAYERS):
        for file, name, is_quoted in includes_under(source / layer):
            if is_quoted:
                folder = name.rpartition("/")[0] or layer
                allowed = folder in CORE_LAYERS[: height + 1]
                allowed &= (source / folder / Path(name).name).exists()
            else:
                allowed = (SDK / name).exists() or (CORE / name).exists()
                allowed &= layer == "api" or Path(name).name not in API_HEADERS
            if not allowed:
                yield f"{file} includes {name}, which is not in or below its layer"


def part_faults(folder, public, shared=()):
    """A part includes these public headers, its own files and those of the shared folders."""
    for file, name, is_quoted in includes_under(folder):
        if is_quoted:
            places = [file.parent, folder, folder / "src", *(other.parent for other in shared)]
            found = [(place / name).resolve() for place in places if (place / name).exists()]
            allowed = name.endswith(".pb.h") or name.startswith("hwy/")
            allowed |= bool(found) and any(map(found[0].is_relative_to, [folder, *shared]))
        else:
            allowed = any((place / name).exists() for place in public)
        if not allowed:
            yield f"{file} includes {name}, which is neither public to it nor its own"


def all_faults():
    yield from core_faults()
    yield from part_faults(SDK, [SDK])
    yield from part_faults(CORE, [SDK, CORE])
    plugins = [entry.parent for entry in (ROOT / "plugins").rglob("plugin.cpp")]
    for file, _, _ in includes_under(ROOT / "plugins"):
        if not any(map(file.is_relative_to, plugins)):
            yield f"{file} is in no plugin"
    for folder in [*plugins, ROOT / "backends/cpu", ROOT / "blas"]:
        yield from part_faults(folder, [SDK])
    for name in ("gpu", "cuda", "opencl"):
        yield from part_faults(ROOT / "backends" / name, [SDK], [ROOT / "backends/gpu"])
    for name in ("toolkit", "bindings/python"):
        yield from part_faults(ROOT / name, [SDK, CORE, TOOLKIT])
    yield from part_faults(ROOT / "bindings/c", [SDK, CORE, TOOLKIT, ROOT / "bindings/c/include"])
    # The program prints numbers, writes files and times out as the toolkit does.
    helpers = [ROOT / "toolkit" / name for name in ("text", "files", "run_deadline.hpp")]
    yield from part_faults(ROOT / "cli", [SDK, CORE, TOOLKIT], helpers)


if __name__ == "__main__":
    faults = sorted(set(all_faults()))
    print("\n".join(faults) or "Every include points down.")
    sys.exit(1 if faults else 0)
