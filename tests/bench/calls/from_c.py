"""Bound calls of each runtime's C API. ctypes prepares them, and call_loops.cpp repeats them."""

import ctypes
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from call_cases import Case, Repeat
from numpy.typing import NDArray
from sessions import Arrays

import opdock

# It links opdock's C API, whose functions are found through it.
LOOPS = ctypes.CDLL(str(opdock.prefix() / "tests/libopdock_call_loops.so"))

OPDOCK_CONFIG_THREADS = 1
OPDOCK_DTYPES = {"float32": 0x12002, "int64": 0x14000}

# Places in the struct OrtApi of onnxruntime_c_api.h, which only grows at its end. The wheel has
# the library but not that header.
ORT_API_VERSION = 24
ORT_SLOTS = {
    "GetErrorMessage": 2,
    "CreateEnv": 3,
    "DisableTelemetryEvents": 6,
    "CreateSessionFromArray": 8,
    "CreateSessionOptions": 10,
    "SetIntraOpNumThreads": 24,
    "CreateRunOptions": 39,
    "CreateTensorWithDataAsOrtValue": 49,
    "CreateCpuMemoryInfo": 69,
    "RunWithBinding": 133,
    "CreateIoBinding": 134,
    "BindInput": 136,
    "BindOutput": 137,
}
ORT_LOGGING_LEVEL_WARNING = 2


class CApi:
    """One whose functions return an error or null, and give a new object in their last argument."""

    def __init__(self, function: Callable[[str], Any], error_message: str) -> None:
        self.function = function
        self._error_message = error_message
        self.arrays: list[NDArray[Any]] = []
        """Those whose memory it uses."""

    def call(self, function: Any, *arguments: object) -> None:
        function = self.function(function) if isinstance(function, str) else function
        function.restype = c_void_p
        if error := function(*arguments):
            describe = self.function(self._error_message)
            describe.restype = c_char_p
            raise RuntimeError(describe(c_void_p(error)).decode())

    def make(self, name: str, *arguments: object) -> c_void_p:
        made = c_void_p()
        self.call(name, *arguments, byref(made))
        return made

    def memory_of(self, array: NDArray[Any]) -> tuple[c_void_p, c_size_t]:
        self.arrays.append(array)
        return c_void_p(array.ctypes.data), c_size_t(array.nbytes)


def shape_of(array: NDArray[Any]) -> object:
    return (c_int64 * array.ndim)(*array.shape)


def opdock_bound(case: Case, outputs: Arrays) -> Repeat:
    api = CApi(lambda name: LOOPS[f"opdock_{name}"], "error_message")

    def tensor(array: NDArray[Any]) -> c_void_p:
        layout = OPDOCK_DTYPES[array.dtype.name], array.ndim, shape_of(array)
        return api.make("tensor_wrap", *layout, *api.memory_of(array), None, None)

    config = api.make("config_new", None)
    api.call("config_set", config, OPDOCK_CONFIG_THREADS, c_int64(1))
    runtime = api.make("runtime_new", config)
    model = api.make("model_load_bytes", runtime, case.model, c_size_t(len(case.model)), None)
    session = api.make("session_new", model)
    for output, name in case.carry.items():
        api.call(
            "session_carry", session, output.encode(), name.encode(), tensor(case.inputs[name])
        )
    for kind, arrays in (("input", case.plain_inputs()), ("output", outputs)):
        for name, array in arrays.items():
            api.call(f"session_bind_{kind}", session, name.encode(), tensor(array))
    return lambda count: api.call(LOOPS.repeat_opdock, session, c_size_t(count))


def onnxruntime_api() -> CApi:
    (file,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    get_base = ctypes.CDLL(str(file)).OrtGetApiBase
    get_base.restype = POINTER(c_void_p)
    table = ctypes.CFUNCTYPE(POINTER(c_void_p), ctypes.c_uint32)(get_base()[0])(ORT_API_VERSION)
    return CApi(lambda name: ctypes.CFUNCTYPE(c_void_p)(table[ORT_SLOTS[name]]), "GetErrorMessage")


def onnxruntime_bound(case: Case, outputs: Arrays) -> Repeat:
    api = onnxruntime_api()
    environment = api.make("CreateEnv", ORT_LOGGING_LEVEL_WARNING, b"benchmark")
    api.call("DisableTelemetryEvents", environment)
    options = api.make("CreateSessionOptions")
    api.call("SetIntraOpNumThreads", options, 1)
    size = c_size_t(len(case.model))
    session = api.make("CreateSessionFromArray", environment, case.model, size, options)
    memory = api.make("CreateCpuMemoryInfo", 0, 0)

    def value(array: NDArray[Any]) -> c_void_p:
        dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        layout = shape_of(array), c_size_t(array.ndim), int(dtype)
        return api.make("CreateTensorWithDataAsOrtValue", memory, *api.memory_of(array), *layout)

    bindings = []
    for sides in case.alternating_bindings(outputs):
        bindings.append(api.make("CreateIoBinding", session))
        for bind, arrays in zip(("BindInput", "BindOutput"), sides, strict=True):
            for name, array in arrays.items():
                api.call(bind, bindings[-1], name.encode(), value(array))
    arguments = api.function("RunWithBinding"), session, api.make("CreateRunOptions"), *bindings
    return lambda count: api.call(LOOPS.repeat_onnxruntime, *arguments, c_size_t(count))
