"""Turns a valid graph into one that is likely invalid, with no knowledge of its ops."""

import numpy as np
from drawing import Draw

from .graphs import Call, Leaf


def _other_shape(draw: Draw, shape: list[int]) -> list[int]:
    options = [[*shape, 1], [1, *shape], [*shape, 2], [2, *shape]]
    if shape:
        axis = draw.integer(0, len(shape) - 1)
        before, size, after = shape[:axis], shape[axis], shape[axis + 1 :]
        options += [[], before + after, before + after]
        options += [[*before, other, *after] for other in (0, 1, 1, 1, size + 1, max(size - 1, 0))]
    return draw.choice(option for option in options if option != shape)


def _reshape(draw: Draw, leaf: Leaf) -> str:
    old = leaf.value
    shape = _other_shape(draw, list(old.shape))
    leaf.value = np.resize(old if old.size else draw.tame([1], old.dtype), shape)
    return f"shape {list(old.shape)} became {shape}"


def _other_integer(draw: Draw, old: int) -> int:
    return draw.choice([-1, -2, -7, 0, old + 1, old + 1, old - 1, old + 7])


def _change_element(draw: Draw, leaf: Leaf) -> str:
    leaf.value = leaf.value.copy()
    position = draw.integer(0, leaf.value.size - 1)
    old = int(leaf.value.flat[position])
    leaf.value.flat[position] = new = _other_integer(draw, int(np.clip(old, -99, 99)))
    return f"element {old} became {new}"


def _change_attribute(draw: Draw, call: Call, name: str) -> str:
    old = call.attributes[name]
    if isinstance(old, list):
        position = draw.integer(0, len(old) - 1)
        new = [*old[:position], _other_integer(draw, old[position]), *old[position + 1 :]]
    else:
        new = _other_integer(draw, old)
    call.attributes[name] = new
    return f"attribute {name} was {old}"


def make_a_mistake(draw: Draw, last: Call) -> str:
    """Changes a shape, an integer or an attribute in place, and says which."""
    leaves = last.leaves()
    if not leaves:
        return ""
    integers = [x for x in leaves if x.value.dtype in ("int32", "int64") and x.value.size]
    counts = {argument.number_attr for argument in last.definition.output_arg}
    attributes = [
        name
        for name, value in last.attributes.items()
        if name not in counts and not last.stand_in
        if type(value) is int or (isinstance(value, list) and set(map(type, value)) == {int})
    ]
    if attributes and draw.chance(0.2):
        return _change_attribute(draw, last, draw.choice(attributes))
    if integers and draw.chance(0.35):
        return _change_element(draw, draw.choice(integers))
    return _reshape(draw, draw.choice(leaves))
