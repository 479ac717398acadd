"""An install of opdock as its user sees it: a prefix, and a folder to work in."""

import json
import math
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

SKIPPED = 77
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Werror"]
CMAKE = os.environ.get("CMAKE_COMMAND", "cmake")
LAUNCHER = shutil.which("ccache") or ""


def run(*command, status=0, **variables):
    """The command's standard output if `status` is 0, and otherwise its standard error."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == status, (
        f"{command} ended with {result.returncode}\n{result.stdout}\n{result.stderr}"
    )
    return result.stdout if status == 0 else result.stderr


def skip(reason):
    print(f"Skipped: {reason}")
    sys.exit(SKIPPED)


def expect_in(part, text):
    assert part in text, f"expected {part!r} in: {text}"


def expect_close(actual, expected):
    pairs = zip(actual, expected, strict=True)
    assert all(math.isclose(*pair, rel_tol=1e-5) for pair in pairs), f"{actual} is not {expected}"


class Installation:
    def __init__(self, prefix):
        self.prefix = prefix
        self.program = prefix / "bin/opdock"
        self.examples = prefix / "share/opdock/sdk/examples"
        self.digits = prefix / "share/opdock/examples/digits"

    def build(self, project, *options, **variables):
        """Copies a CMake project into the working directory and builds it in `build`."""
        shutil.copytree(project, Path.cwd(), dirs_exist_ok=True)
        run(
            *(CMAKE, "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}", *options),
            "-DCMAKE_BUILD_TYPE=None",  # No optimisation, for a quick build.
            CFLAGS=" ".join(WARNINGS),
            CXXFLAGS=" ".join(WARNINGS),
            CMAKE_CXX_COMPILER_LAUNCHER=LAUNCHER,
            **variables,
        )
        run(CMAKE, "--build", "build")

    def flags(self, *query):
        return shlex.split(run("pkg-config", *query, PKG_CONFIG_PATH=self.prefix / "lib/pkgconfig"))

    def report(self, *arguments, **variables):
        return json.loads(run(self.program, *arguments, "--json", **variables))

    def values(self, *arguments, **variables):
        """The elements of the command's only result."""
        (result,) = self.report(*arguments, **variables)["outputs"].values()
        return result["values"]

    def refusal(self, *arguments):
        return run(self.program, *arguments, status=1)

    def outputs(self, model, *options, **variables):
        """The output of a model whose input is the examples' x.npy."""
        return self.values("run", model, "--input", self.examples / "x.npy", *options, **variables)

    def gradient(self, model, *options):
        feed = ("--input", self.examples / "x.npy")
        return self.values("grad", model, *feed, "--of", "y", "--wrt", "x", *options)
