"""The cases of use_install.py that build and run the examples of the C API, and its manual's."""

import os
import re
import shutil
import struct
from pathlib import Path

from installation import WARNINGS, expect_in, run, skip

JNA = Path("/usr/share/java/jna.jar")
DATA = Path(__file__).resolve().parents[1] / "cli/data"


def example(opdock, language):
    return opdock.prefix / "share/opdock/examples" / language


def save_float64_row(file, numbers):
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': (1, {len(numbers)}), }}"
    header = header.ljust(117).encode() + b"\n"
    body = struct.pack(f"<H{len(header)}s{len(numbers)}d", len(header), header, *numbers)
    Path(file).write_bytes(b"\x93NUMPY\x01\x00" + body)


def expect_prints_argmax(opdock, *program):
    image = opdock.digits / "image.npy"
    for model in ("digits.onnx", "saved_model"):
        assert run(*program, opdock.digits / model, image) == "7\n"
    # The model takes float32.
    save_float64_row("row.npy", [0.5, 3, -9])
    for model in ("markup.onnx", "weight_first.onnx"):
        assert run(*program, DATA / model, "row.npy") == "1\n"
    expect_in("absent.onnx", run(*program, "absent.onnx", image, status=1))
    expect_in("'image'", run(*program, opdock.digits / "digits.onnx", "row.npy", status=1))


def c_example(opdock):
    def build(*sources):
        flags = opdock.flags("--cflags", "--libs", "opdock")
        run(os.environ["CC"], "-std=c99", "-pedantic", *WARNINGS, *sources, "-o", "program", *flags)

    build(*example(opdock, "c").glob("*.c"))
    expect_prints_argmax(opdock, "./program")
    opdock.build(example(opdock, "c"))
    expect_prints_argmax(opdock, "build/argmax")

    # The manual's first block is a whole program, and the others compile at the end of its main.
    manual = (opdock.prefix / "share/opdock/docs/c-api.md").read_text()
    first, *others = re.findall(r"```c\n(.*?)```", manual, re.S)
    start, end = first.rsplit("  opdock_tensor_free(output);", 1)
    blocks = "".join(f"if (argc > 2) {{\n{block}}}\n" for block in others)
    Path("manual.c").write_text(f"{start}{blocks}opdock_tensor_free(output);{end}")
    build("manual.c", "-Wno-shadow", "-Wno-unused")
    assert 0 <= float(run("./program", opdock.digits / "digits.onnx")) <= 1


def go_example(opdock):
    if not shutil.which("go"):
        skip("it needs golang-go")
    shutil.copytree(example(opdock, "go"), Path.cwd(), dirs_exist_ok=True)
    # The cgo of Go 1.19 splits pkg-config's flags at a space in a path.
    Path("prefix").symlink_to(opdock.prefix)
    variables = {"PKG_CONFIG_PATH": Path.cwd() / "prefix/lib/pkgconfig", "GOPROXY": "off"}
    # Go's cache does not notice that a C header has changed.
    variables["GOCACHE"] = Path.cwd() / "cache"
    run("go", "build", "-buildvcs=false", **variables)
    expect_prints_argmax(opdock, "./classify")

    arguments = (opdock.digits / "digits.onnx", *[opdock.digits / "image.npy"] * 16)
    assert run("./classify", *arguments) == "7\n" * 16
    expect_in("stopped: ", run("./classify", "-timeout", "0s", *arguments, status=1))


def java_example(opdock):
    if not (shutil.which("javac") and JNA.exists()):
        skip("it needs default-jdk-headless and libjna-java")
    folder = example(opdock, "java")
    run("javac", "-Werror", "-cp", JNA, "-d", "build", *folder.glob("*.java"))
    java = ("java", "-cp", f"{JNA}:build", f"-Djna.library.path={opdock.prefix}/lib", "Example")
    printed = run(*java, opdock.digits / "digits.onnx", opdock.digits / "image.npy")
    assert printed == re.search(r"class: .*?(?=```)", (folder / "README.md").read_text(), re.S)[0]
    save_float64_row("row.npy", [0.5, 3, -9])
    expect_in("class: 1\n", run(*java, DATA / "weight_first.onnx", "row.npy"))
    expect_in("invalid_model: absent.onnx", run(*java, "absent.onnx", "x.npy", status=1))
