"""TensorList and TensorArray ops, each between one that makes a list and one that reads it."""

import numpy as np

from .generating import draws, dtype_for, flag, int32
from .graphs import Call
from .indexing import positions


class Items:
    def __init__(self, draw):
        self.draw, self.dtype = draw, dtype_for(draw, "TensorListStack", "element_dtype")
        self.length, self.shape = draw.size(), draw.shape(1, 2, 3)

    def values(self, *leading):
        return self.draw.values([*leading, *self.shape], self.dtype)

    def element_shape(self):
        partial = [-1, *self.shape[1:]]
        return int32(self.draw.choice([self.shape, self.shape, partial, -1]))

    def index(self):
        return positions(self.draw, [], self.length, "int32")

    def indices(self):
        return int32(self.draw.shuffled(range(self.length))[: self.draw.size()])

    def pieces(self):
        lengths = np.array([self.draw.size(3) for _ in range(self.length)], np.int64)
        return self.draw.values([lengths.sum(), *self.shape[1:]], self.dtype), lengths


def make_list(items, op):
    shape, indices = items.element_shape(), items.indices()
    typed = {"element_dtype": items.dtype}
    match op.removeprefix("TensorList"):
        case "Reserve":
            return Call(op, shape, int32(items.length), **typed)
        case "EmptyTensorList":
            return Call(op, shape, int32(items.draw.choice([-1, -1, 1])), **typed)
        case "Scatter":
            return Call(op, items.values(len(indices)), indices, shape)
        case "ScatterV2":
            length = int32(items.draw.choice([-1, items.length]))
            return Call(op, items.values(len(indices)), indices, shape, length)
        case "Split":
            values, lengths = items.pieces()
            return Call(op, values, int32([-1, *items.shape[1:]]), lengths)
    return Call("TensorListFromTensor", items.values(items.length), shape)


def change_list(items, op, handle):
    indices = items.indices()
    match op.removeprefix("TensorList"):
        case "SetItem":
            grows = flag(items.draw)
            return Call(
                op, handle, items.index(), items.values(), resize_if_index_out_of_bounds=grows
            )
        case "PushBack":
            return Call(op, handle, items.values())
        case "Resize":
            return Call(op, handle, int32(items.draw.size(7)))
        case "ScatterIntoExistingList":
            return Call(op, handle, items.values(len(indices)), indices)
    return handle


def read_list(items, op, handle):
    shape, typed = items.element_shape(), {"element_dtype": items.dtype}
    match op.removeprefix("TensorList"):
        case "Length":
            return Call(op, handle)
        case "ElementShape":
            return Call(op, handle, shape_type=items.draw.choice(["int32", "int64"]))
        case "GetItem":
            return Call(op, handle, items.index(), shape, **typed)
        case "Gather":
            return Call(op, handle, items.indices(), shape, **typed)
        case "PopBack":
            return Call("Identity", Call(op, handle, shape, **typed)[1])
        case "Concat":
            return Call(op, handle, element_shape=[None, *items.shape[1:]], **typed)
        case "ConcatV2":
            return Call(op, handle, shape, np.full([items.draw.choice([0, 9])], 2), **typed)
    count = items.draw.choice([None, -1, items.length])
    return Call("TensorListStack", handle, shape, num_elements=count, **typed)


MAKERS = """TensorListReserve EmptyTensorList TensorListScatter TensorListScatterV2 TensorListSplit
    TensorListFromTensor"""
CHANGERS = "TensorListSetItem TensorListPushBack TensorListResize TensorListScatterIntoExistingList"
READERS = """TensorListLength TensorListGetItem TensorListGather TensorListPopBack TensorListConcat
    TensorListConcatV2 TensorListStack TensorListElementShape"""


@draws(f"{MAKERS} {CHANGERS} {READERS}")
def tensor_list(draw, op):
    def among(ops, *others):
        return op if op in ops.split() else draw.choice([*ops.split(), *others])

    items = Items(draw)
    handle = make_list(items, among(MAKERS, *["TensorListFromTensor"] * 6))
    handle = change_list(items, among(CHANGERS, *["none"] * 4), handle)
    if items.draw.chance(0.3) and "float" in str(items.dtype):
        handle = Call("ZerosLike", handle)
    return read_list(items, among(READERS), handle)


WRITERS = "TensorArrayWriteV3 TensorArrayScatterV3 TensorArraySplitV3"
ARRAY_READERS = "TensorArrayReadV3 TensorArrayGatherV3 TensorArrayConcatV3 TensorArraySizeV3"
LIST_OPS = f"{MAKERS} {CHANGERS} {READERS} TensorArrayV3 {WRITERS} {ARRAY_READERS}"


@draws(f"TensorArrayV3 {WRITERS} {ARRAY_READERS}")
def tensor_array(draw, op):
    items = Items(draw)
    writer, reader = (
        op if op in ops.split() else draw.choice(ops.split()) for ops in (WRITERS, ARRAY_READERS)
    )
    shape = None if "Split" in writer else draw.maybe(items.shape, 0.8)
    attributes = {"element_shape": shape, "dynamic_size": flag(draw), "clear_after_read": False}
    attributes["identical_element_shapes"] = None if "Split" in writer else flag(draw)
    array = Call("TensorArrayV3", int32(items.length), dtype=items.dtype, **attributes)
    indices = int32(draw.shuffled(range(items.length)))
    written = {
        "TensorArrayWriteV3": [items.index(), items.values()],
        "TensorArrayScatterV3": [indices, items.values(len(indices))],
        "TensorArraySplitV3": items.pieces(),
    }
    flow = Call(writer, array[0], *written[writer], array[1])
    read = {"TensorArrayReadV3": [items.index()], "TensorArrayGatherV3": [items.indices()]}
    dtype = None if "Size" in reader else items.dtype
    return Call(reader, array[0], *read.get(reader, []), flow, dtype=dtype)
