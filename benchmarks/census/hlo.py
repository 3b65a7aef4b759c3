"""Counts what a compiled program launches, from its text."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

_COMPUTATION = re.compile(r"^(ENTRY )?%(\S+) \(.*?\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(r"^ +(?:ROOT )?%(\S+) = (.+?) ([a-z][a-z-]*)\((.*)$", re.MULTILINE)
_CALLED = re.compile(r"(?:body|condition|to_apply|calls|_computations?)=\{?((?:%[\w.-]+(?:, )?)+)")
_ARRAY = re.compile(r"(?:pred|[a-z]+(\d+))\[([\d,]*)\]")
_FREE = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "opt-barrier"}
_CONTROL = {"while", "conditional", "call"}
_IN_PLACE = {"dynamic-update-slice": 1, "scatter": -1}  # the operand that holds the updates


class Count(NamedTuple):
    """The body of an inner loop counts once, however often it runs."""

    kernels: int
    loops: int  # of unknown length, on each pass of which the host waits for the device
    copied_bytes: int
    written_bytes: int  # by all kernels, of which one that updates in place writes only its updates


class _Instruction(NamedTuple):
    name: str
    shape: str
    opcode: str
    rest: str

    @property
    def called(self) -> list[str]:
        return re.findall(r"%([\w.-]+)", " ".join(_CALLED.findall(self.rest)))

    @property
    def passes(self) -> int | None:
        found = re.search(r'"known_trip_count":\{"n":"(\d+)"', self.rest)
        return int(found[1]) if found else None


def count(text: str, passes: int | None = None) -> Count:
    """Of the whole program, or of one pass of its loop that makes so many `passes`."""
    computations, roots = {}, []
    for is_entry, name, body in _COMPUTATION.findall(text):
        computations[name] = [_Instruction(*parts) for parts in _INSTRUCTION.findall(body)]
        roots += [name] if is_entry else []

    def launched(names: list[str]) -> Iterator[_Instruction]:
        for instruction in (each for name in names for each in computations[name]):
            yield instruction
            if instruction.opcode in _CONTROL:
                yield from launched(instruction.called)

    def is_copy(instruction: _Instruction) -> bool:
        is_fusion = instruction.opcode == "fusion"
        parts = computations[instruction.called[0]] if is_fusion else [instruction]
        return {part.opcode for part in parts} - _FREE == {"copy"}

    def written(instruction: _Instruction) -> int:
        is_fusion = instruction.opcode == "fusion"
        parts = computations[instruction.called[0]] if is_fusion else [instruction]
        shapes = {part.name: part.shape for part in parts}
        total = _bytes(instruction.shape)
        for part in parts if is_fusion else ():
            if part.opcode in _IN_PLACE and part.shape in instruction.shape:
                operands = re.findall(r"%([\w.-]+)", part.rest.partition(")")[0])
                total += _bytes(shapes[operands[_IN_PLACE[part.opcode]]]) - _bytes(part.shape)
        return total

    if passes is not None:
        (loop,) = (each for each in launched(roots) if each.passes == passes)
        roots = re.findall(r"body=%([\w.-]+)", loop.rest)
    found = list(launched(roots))
    return Count(
        kernels=sum(each.opcode not in _FREE | _CONTROL for each in found),
        loops=sum(each.opcode == "while" and each.passes is None for each in found),
        copied_bytes=sum(_bytes(each.shape) for each in found if is_copy(each)),
        written_bytes=sum(written(each) for each in found if each.opcode not in _FREE | _CONTROL),
    )


def _bytes(shape: str) -> int:
    return sum(
        int(bits or 8) // 8 * math.prod(map(int, filter(None, sides.split(","))))
        for bits, sides in _ARRAY.findall(shape)
    )
