"""usage: check_layout.py COMPILER FROZEN_HEADER CURRENT_HEADER

Compiles assertions that the current header keeps all that the frozen one declares: each typedef,
constant and function, each field's type and offset, and the size of each struct that may not grow.
Then it makes sure that those assertions notice a break, and let growth pass.
"""

import re
import subprocess
import sys
from pathlib import Path

STRUCT = re.compile(r"typedef struct (\w+) \{(.*?)\} \1;", re.DOTALL)
ENUM = re.compile(r"enum \{(.*?)\};", re.DOTALL)
NUMBER_MACRO = re.compile(r"^#define (OPDOCK_\w+) ([\d(].*)$", re.MULTILINE)

# Edits of the frozen header, as (old, new).
BREAKS = {
    "swapped fields": (
        "int64_t since;\n  int64_t until;",
        "int64_t until;\n  int64_t since;",
    ),
    "a removed field": ("opdock_status (*check_stop)(void);", ""),
    "a field's type": ("uint32_t families;", "int32_t families;"),
    "a callback's parameter": ("(*limit)(opdock_limit limit)", "(*limit)(uint64_t limit)"),
    "a typedef": ("typedef int32_t opdock_limit;", "typedef uint32_t opdock_limit;"),
    "an enum's value": ("OPDOCK_TRAIT_IN_PLACE = 8", "OPDOCK_TRAIT_IN_PLACE = 16"),
    "the packing of dtypes": ("((bits) << 8)", "((bits) << 7)"),
    "a macro": ("INT64_C(1) << 62", "INT64_C(1) << 61"),
    "the entry point": ("opdock_plugin_entry(void);", "opdock_plugin_entry(int version);"),
    "growth of a fixed struct": ("} opdock_tensor;", "void* more; } opdock_tensor;"),
    "a field in inner padding": ("uint32_t traits;", "uint32_t traits; uint32_t more;"),
    # An older plugin's `size` covers that padding, which it need not have zeroed.
    "a field in final padding": ("} opdock_value_info;", "int32_t more; } opdock_value_info;"),
    "packing": ("typedef struct opdock_type {", "#pragma pack(4)\ntypedef struct opdock_type {"),
}
GROWTH = {
    "a function of the host": ("} opdock_host;", "void (*more)(void); } opdock_host;"),
    "a field at the end": ("} opdock_value_info;", "int64_t more; } opdock_value_info;"),
    "a constant": ("OPDOCK_TRAIT_IN_PLACE = 8", "OPDOCK_TRAIT_IN_PLACE = 8, OPDOCK_TRAIT_MORE"),
}


def code_of(path):
    return re.sub(r" */\*.*?\*/", "", Path(path).read_text(), flags=re.DOTALL)


def field_names(body):
    declarations = body.split(";")[:-1]
    return [re.search(r"(?<=\(\*)\w+|\w+$", declaration)[0] for declaration in declarations]


def assertion(condition, message):
    return f'_Static_assert({condition}, "{message}");'


def struct_assertions(name, body, current_fields):
    """The frozen body names the current types, each of which has assertions of its own."""
    frozen = f"struct frozen_{name}"
    fields = field_names(body)
    yield f"{frozen} {{{body}}};"
    for field in fields:
        same_offset = f"offsetof({name}, {field}) == offsetof({frozen}, {field})"
        types = (f"__typeof__(&(({owner}*)0)->{field})" for owner in (name, frozen))
        yield assertion(same_offset, f"{name}.{field} has moved")
        yield assertion(
            f"__builtin_types_compatible_p({', '.join(types)})", f"{name}.{field} has another type"
        )
    added = [field for field in current_fields if field not in fields]
    if fields[0] != "size":
        yield assertion(f"sizeof({name}) == sizeof({frozen})", f"{name} may not grow")
    for field in added:
        is_beyond = f"offsetof({name}, {field}) >= sizeof({frozen})"
        yield assertion(is_beyond, f"{name}.{field} lies within the older struct")


def constant_assertions(frozen):
    yield re.search(r"#define OPDOCK_DTYPE\(.*", frozen)[0].replace("OPDOCK_", "FROZEN_")
    constants = NUMBER_MACRO.findall(frozen)
    for body in ENUM.findall(frozen):
        constants += [entry.split(" = ") for entry in re.split(r",\s*(?=OPDOCK_)", body.strip())]
    for name, value in constants:
        yield assertion(f"{name} == {value.replace('OPDOCK_', 'FROZEN_')}", f"{name} has changed")


def assertions(frozen, current):
    # C lets a typedef or a function be declared again, but only with the same type.
    yield from re.findall(r"^(?:typedef|OPDOCK_EXPORT) [^{;]*;", frozen, re.MULTILINE)
    yield from constant_assertions(frozen)
    current_bodies = dict(STRUCT.findall(current))
    for name, body in STRUCT.findall(frozen):
        yield from struct_assertions(name, body, field_names(current_bodies.get(name, "")))


def errors(compiler, frozen, current):
    source = "\n".join([current, "#pragma pack()", *assertions(frozen, current)])
    command = [compiler, "-std=c11", "-fsyntax-only", "-x", "c", "-"]
    result = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
    return result.stderr if result.returncode != 0 else ""


def errors_after(compiler, frozen, old, new):
    assert frozen.count(old) == 1, old
    return errors(compiler, frozen, frozen.replace(old, new))


def main():
    compiler, frozen, current = sys.argv[1], code_of(sys.argv[2]), code_of(sys.argv[3])
    assert len(STRUCT.findall(frozen)) == len(re.findall(r"struct \w+ \{", frozen))
    if found := errors(compiler, frozen, current):
        sys.exit(f"{sys.argv[3]} breaks plugins that were built with {sys.argv[2]}:\n{found}")
    for what, edit in BREAKS.items():
        assert errors_after(compiler, frozen, *edit), f"it misses {what}"
    for what, edit in GROWTH.items():
        assert not errors_after(compiler, frozen, *edit), f"it refuses {what}"


if __name__ == "__main__":
    main()
