"""How threads share a program's work.

A launch is cut into tasks. Each thread takes the next task as soon as all earlier launches are done.
Threads wait for tasks, never for each other, so one that the system has put to sleep holds up little.
"""

from typing import NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from seq2seq.kernels.cpu.vectors import I32, I64, Code, compiled, inlined
from seq2seq.kernels.tensors import Array

FINISHED = -1
SPINS = 2000  # looks at the counters before offering the core to another thread


class Task(NamedTuple):
    """Every kernel's first argument."""

    number: int
    tasks: int
    worker: int  # which thread this is, for picking scratch memory


@inlined
def share(task: Task, size: int, multiple: int) -> tuple[int, int]:
    """This task's part of range(size), cut at multiples. Later parts are smaller, so that threads end together."""
    units, left, whole = (size + multiple - 1) // multiple, task.tasks - task.number, task.tasks * task.tasks
    first, last = units - units * left * left // whole, units - units * (left - 1) * (left - 1) // whole
    return min(size, first * multiple), min(size, last * multiple)


def _data(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
    return context.make_array(signature.args[0])(context, builder, values[0]).data


@intrinsic
def _read(typing: Code, counter: Code) -> Code:
    return types.int64(counter), lambda *at: at[1].load_atomic(_data(*at), "acquire", 8)


@intrinsic
def _increment(typing: Code, counter: Code) -> Code:
    return types.int64(counter), lambda *at: at[1].atomic_rmw("add", _data(*at), I64(1), "acq_rel")


@intrinsic
def _exchange(typing: Code, counter: Code, old: Code, new: Code) -> Code:
    """Set the counter if it still holds `old`, and say whether it did."""

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        pointer = _data(context, builder, signature, values)
        return builder.extract_value(builder.cmpxchg(pointer, *values[1:], "acq_rel", "acquire"), 1)

    return types.boolean(counter, types.int64, types.int64), generate


@intrinsic
def _call(typing: Code, address: Code, arguments: Code) -> Code:
    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> None:
        words = [builder.extract_value(values[1], at) for at in range(len(arguments))]
        builder.call(builder.inttoptr(values[0], ir.FunctionType(I32, [I64] * len(words)).as_pointer()), words)

    return types.void(types.int64, arguments), generate


@compiled
def replay(task: Task, schedule: Array, counters: Array, again: Array, give_way: int) -> None:
    """Work through a program, and start it over for as long as again[0] is not zero.

    schedule: int64 [tasks, 4], each a kernel's address, its arguments' address, and the task's number and count.
    counters: the tasks taken and the tasks done, shared by the threads. give_way: the address of sched_yield.
    """
    taken, done, waited = counters[0], counters[1], 0
    while True:
        ticket = _read(taken)
        if ticket == FINISHED:
            return
        at = ticket % len(schedule)
        kernel, arguments, number, tasks = schedule[at, 0], schedule[at, 1], schedule[at, 2], schedule[at, 3]
        if _read(done) < ticket - number:
            waited += 1
            if waited % SPINS == 0:
                _call(give_way, ())
        elif at == 0 and ticket > 0 and again[0] == 0:
            _exchange(taken, ticket, FINISHED)
        elif _exchange(taken, ticket, ticket + 1):
            _call(kernel, (arguments, number, tasks, task.worker))
            _increment(done)
