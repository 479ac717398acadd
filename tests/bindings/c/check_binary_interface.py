"""usage: check_binary_interface.py COMPILER LIBRARY

Checks that c_api.h is C99 and keeps all that v1/c_api.h declares, and that the library exports just
what the header declares.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
sys.path.insert(0, str(ROOT / "tests/abi"))
from check_layout import code_of, errors, errors_after  # noqa: E402

HEADER = ROOT / "bindings/c/include/opdock/c_api.h"
# Edits of the frozen header, as (old, new).
BREAKS = {
    "a parameter": ("opdock_dtype raw_dtype", "uint64_t raw_dtype"),
    "a constant": ("OPDOCK_CONFIG_THREADS = 1", "OPDOCK_CONFIG_THREADS = 9"),
    "a callback": ("(*opdock_release_callback)(void*", "(*opdock_release_callback)(int"),
    "a field": ("int64_t element_count;", "int32_t element_count;"),
}


def whole_code(header, abi_header):
    """With the plugin ABI's header in place of its #include, and one macro for every function."""
    code = code_of(header).replace("#include <opdock/abi.h>", code_of(abi_header))
    return re.sub(r"^OPDOCK_CHECKED", "OPDOCK_EXPORT", code, flags=re.MULTILINE)


def functions_in(header):
    return set(
        re.findall(r"^OPDOCK_(?:EXPORT|CHECKED) [^(]*?(\w+)\(", code_of(header), re.MULTILINE)
    )


def main():
    compiler, library = sys.argv[1:]
    strict = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wstrict-prototypes", "-Werror")
    include = f"-I{ROOT}/sdk/include"
    subprocess.run([compiler, *strict, include, "-fsyntax-only", "-x", "c", HEADER], check=True)

    frozen = whole_code(HERE / "v1/c_api.h", ROOT / "tests/abi/v1/abi.h")
    current = whole_code(HEADER, ROOT / "sdk/include/opdock/abi.h")
    if found := errors(compiler, frozen, current):
        sys.exit(f"c_api.h breaks programs that were built with v1/c_api.h:\n{found}")
    for what, edit in BREAKS.items():
        assert errors_after(compiler, frozen, *edit), f"it misses a change of {what}"

    declared = functions_in(HEADER)
    assert functions_in(HERE / "v1/c_api.h") <= declared, "a function is gone"
    listing = ("nm", "--dynamic", "--defined-only", "--just-symbols", library)
    exported = set(
        subprocess.run(listing, check=True, capture_output=True, text=True).stdout.split()
    )
    assert exported == declared, f"either declared or exported, but not both: {exported ^ declared}"


if __name__ == "__main__":
    main()
