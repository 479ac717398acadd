"""usage: check_release.py PROGRAM RELEASE_FOLDER

Checks that today's program keeps a release's surface, and gives the results in its `runs.json` from
the configs, mappings and weights that it stored.
"""

import json
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from surface import breaks, output_of, surface_of

# What was removed on purpose, each with the reason why no working program can have used it.
REMOVED = {"op tensorflow.Refused": "every use of it was an error"}


def wrong_runs(program: str) -> Iterator[str]:
    for run in json.loads(Path("runs.json").read_text()):
        outputs = json.loads(output_of(program, *run["command"].split(), "--json")).get("outputs")
        for name, expected in run["results"].items():
            got = outputs[name]["values"]
            if len(got) != len(expected) or not all(
                math.isclose(one, other, abs_tol=1e-5)
                for one, other in zip(got, expected, strict=True)
            ):
                yield f"{run['command']}: '{name}' is {got}, not {expected}"


def main(program: str, folder: str) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(shutil.copytree(folder, Path(scratch) / "release"))
        released = json.loads(Path("surface.json").read_text())
        promised = {name: entry for name, entry in released.items() if name not in REMOVED}
        faults = [*breaks(promised, surface_of(program)), *wrong_runs(program)]
    print("\n".join(faults) or "The release still holds.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
