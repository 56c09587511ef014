"""For the compilers: finding a kernel, and generating the code that turns its words back into arguments."""

import importlib
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import from_dtype, types

from seq2seq.kernels.arguments import Kind

Code: TypeAlias = Any  # while generating code: Numba's types and contexts, and LLVM's values
I32, I64 = ir.IntType(32), ir.IntType(64)


def find(package: str, name: str) -> Code:
    path, *variant = name.split(":")
    module, function = path.split(".")
    kernel = getattr(importlib.import_module(f"{package}.{module}"), function)
    return kernel(*variant) if variant else kernel


def numba_type(kind: Kind, real: Code = types.float64) -> Code:
    if isinstance(kind, str):
        return types.int64 if kind == "int" else real
    if isinstance(kind[0], str):
        return types.Array(from_dtype(np.dtype(kind[0])), kind[1], "A")
    fields = [numba_type(field, real) for field in kind[1]]
    return types.BaseTuple.from_types(fields, None if kind[0] is tuple else kind[0])


def unpack(context: Code, builder: ir.IRBuilder, kind: Code, words: Iterator[Code], space: int = 0) -> Code:
    """The reverse of `arguments.flatten`. The arrays lie in LLVM's address space `space`."""

    def pointer(address: Code, element: Code) -> Code:
        found = builder.inttoptr(address, element.as_pointer(space))
        return builder.addrspacecast(found, element.as_pointer()) if space else found

    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [unpack(context, builder, field, words, space) for field in kind])
    if not isinstance(kind, types.Array):
        return builder.bitcast(builder.trunc(next(words), ir.IntType(kind.bitwidth)), context.get_value_type(kind))
    array = context.make_array(kind)(context, builder)
    address, row_count = next(words), next(words)
    shape, strides = ([next(words) for _ in range(kind.ndim)] for _ in range(2))
    strides[-1] = itemsize = I64(kind.dtype.bitwidth // 8)
    before, capacity = builder.block, shape[0]
    with builder.if_then(builder.icmp_unsigned("!=", row_count, I64(0))):
        counted, rows = builder.block, builder.sext(builder.load(pointer(row_count, I32)), I64)
    shape[0] = builder.phi(I64)
    shape[0].add_incoming(capacity, before)
    shape[0].add_incoming(rows, counted)
    data = pointer(address, context.get_data_type(kind.dtype))
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None)
    return array._getvalue()
