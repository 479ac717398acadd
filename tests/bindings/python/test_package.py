"""What the package says about itself is true."""

import ast
import re
import tomllib

import pytest
from support import ROOT, run_program

from opdock import _native


def stub_members(scope):
    kinds = ast.FunctionDef, ast.ClassDef, ast.AnnAssign
    nodes = [node for node in scope.body if isinstance(node, kinds)]
    named = {getattr(node, "name", None) or node.target.id: node for node in nodes}
    return {name: node for name, node in named.items() if not name.startswith("_")}


def types_of(function):
    parameters = [*function.args.posonlyargs, *function.args.args]
    annotations = [each.annotation for each in parameters if each.annotation]
    return [ast.unparse(each) for each in [*annotations, function.returns]]


def assert_matches(stub, runtime):
    """mypy's stubtest cannot read nanobind's signatures, which are in the docstrings."""
    members = stub_members(stub)
    assert set(members) == {name for name in vars(runtime) if not name.startswith("_")}
    for name, node in members.items():
        actual = getattr(runtime, name)
        if isinstance(node, ast.ClassDef):
            assert_matches(node, actual)
        elif isinstance(actual, property):
            assert isinstance(node, ast.AnnAssign) == (actual.fset is not None), name
        else:
            signature = re.sub(r"\w+\.", "", actual.__doc__)
            signature = signature.replace("Mapping", "dict").replace("Sequence", "list")
            signature = signature.replace("int | int", "int")  # signed or unsigned
            bound = types_of(ast.parse(f"def {signature}: ...").body[0])
            for declared, own in zip(types_of(node), bound, strict=True):
                assert own in (declared, declared.partition("[")[0], "object"), name


def test_the_stub_matches_the_module():
    assert_matches(ast.parse((ROOT / "bindings/python/opdock/_native.pyi").read_text()), _native)


def test_a_failed_build_names_every_package():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["scikit-build"]
    named = set(settings["messages"]["after-failure"].split())
    needed = set((ROOT / "scripts/debian-packages.txt").read_text().split())
    assert needed - named <= {"make", "ccache", "python3", "libgtest-dev", "libgmock-dev"}


@pytest.mark.parametrize("page", ["docs/python.md", "docs/gradients.md"])
def test_the_manuals_examples_run(tmp_path, page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert examples
    run_program(f"import os\nos.chdir({str(tmp_path)!r})\n" + "".join(examples))
