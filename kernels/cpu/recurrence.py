"""One direction of a recurrent layer, through whole sequences.

Each task carries its own sequences from their first step to their last, so threads never meet in between.
A step's product is still in cache when the cell reads it. States are rows of h followed by c.
"""

from collections.abc import Callable

from seq2seq.kernels.cells import CELLS
from seq2seq.kernels.cpu.formats import CHUNK, Packed, Quantised
from seq2seq.kernels.cpu.lanes import load_strided, store_strided, vectors
from seq2seq.kernels.cpu.maths import prefetch_strided
from seq2seq.kernels.cpu.products import multiply
from seq2seq.kernels.cpu.tasks import Task
from seq2seq.kernels.cpu.vectors import compiled, flags, inlined
from seq2seq.kernels.tensors import Array, Trace

SIBLINGS = 8  # distinct states that a row's is compared with


@inlined
def _length(spans: Array, sequence: int) -> int:
    return spans[sequence, 1] - spans[sequence, 0]


@inlined
def _token(spans: Array, sequence: int, step: int, reverse: int) -> int:
    return spans[sequence, 1] - 1 - step if reverse else spans[sequence, 0] + step


@compiled
def _first_of(number: int, task: Task, spans: Array) -> int:
    """The first sequence of a task. Each has about as many tokens: it takes those whose middle is in its share."""
    first = 0
    while first < len(spans) and (spans[first, 0] + spans[first, 1]) * task.tasks <= 2 * spans[-1, 1] * number:
        first += 1
    return first if number else 0


@compiled
def _longest_first(spans: Array, first: int, order: Array) -> None:
    """Sort sequences, so that those still running at any step are the first few."""
    for sequence in range(first, first + len(order)):
        at = sequence - first
        while at > 0 and _length(spans, order[at - 1]) < _length(spans, sequence):
            order[at] = order[at - 1]
            at -= 1
        order[at] = sequence


@inlined
def _running(spans: Array, order: Array, step: int) -> int:
    running = len(order)
    while _length(spans, order[running - 1]) <= step:
        running -= 1
    return running


@compiled
def _fetch(states: Array, order: Array, slots: Array) -> None:
    """Copy the sequences' states to their slots; zeros if there are none."""
    for slot in range(len(order)):
        for j in vectors(slots.shape[1]):
            if len(states):
                slots[slot, j] = states[order[slot], j]
            else:
                slots[slot, j] = 0


@compiled
def _return(slots: Array, order: Array, states: Array) -> None:
    for slot in range(len(order) if len(states) else 0):
        for j in vectors(slots.shape[1]):
            states[order[slot], j] = slots[slot, j]


@inlined
def _differ(a: Array, b: Array) -> bool:
    for j in vectors(len(a)):  # noqa: SIM110 (Numba has no generators here)
        if flags(a[j] != b[j]):
            return True
    return False


@compiled
def _deduplicate(rows: Array, distinct: Array, places: Array) -> int:
    """Fill `distinct` so that rows = distinct[places], and return how many it has. Only near repeats are found."""
    count = 0
    for row in range(len(rows)):
        places[row] = count
        for place in range(max(0, count - SIBLINGS), count):
            if not _differ(rows[row], distinct[place]):
                places[row] = place
        if places[row] == count:
            for j in vectors(rows.shape[1]):
                distinct[count, j] = rows[row, j]
            count += 1
    return count


def forward(cell_name: str) -> Callable:
    cell = CELLS[cell_name]
    equations, gates, keeps, owned = inlined(cell.forward), cell.gates, cell.kept, cell.own

    @compiled
    def kernel(
        task: Task,
        x: Array,  # [tokens, gates * hidden]: the input's product
        ids: Array,  # int32 [tokens]: each one's row of x; or none, if it has its own
        weight: Packed,
        own: Array,
        spans: Array,
        reverse: int,
        initial: Array,  # [sequences, 2 * hidden], or none for zeros
        out: Array,  # [tokens, hidden]
        final: Array,  # like initial, or none
        trace: Trace,  # of no rows, unless training
        distincts: Array,  # the rest is each thread's scratch: [threads, CHUNK, ...]
        places: Array,
        orders: Array,
        states: Array,
        products: Array,
        quantised: Quantised,
    ) -> None:
        hidden, state, u = out.shape[1], states[task.worker], products[task.worker]
        distinct, place = distincts[task.worker], places[task.worker]
        first, last = _first_of(task.number, task, spans), _first_of(task.number + 1, task, spans)
        for start in range(first, last, CHUNK):
            order = orders[task.worker, : last - start]
            _longest_first(spans, start, order)
            _fetch(initial, order, state)
            for step in range(_length(spans, order[0])):
                running = _running(spans, order, step)
                previous = state[:running, :hidden]
                if step == 0:  # sequences often start alike: from zeros, or in a beam from one parent
                    previous = distinct[: _deduplicate(previous, distinct, place)]
                multiply(previous, weight, u[:0], u[: len(previous)], 0, u.shape[1], quantised, task.worker)
                for slot in range(running):
                    token = _token(spans, order[slot], step, reverse)
                    ahead = _token(spans, order[min(slot + 1, running - 1)], step, reverse)
                    x_row, x_ahead = (x[ids[token]], x[ids[ahead]]) if len(ids) else (x[token], x[ahead])
                    u_row = u[slot if step else place[slot]]
                    for j in vectors(hidden):
                        prefetch_strided(x_ahead, j, gates)
                        if len(trace.kept):
                            prefetch_strided(trace.before[ahead], j, 2)
                            prefetch_strided(trace.kept[ahead], j, keeps)
                        before = load_strided(state[slot], j, 2)
                        from_x, from_h = load_strided(x_row, j, gates), load_strided(u_row, j, gates)
                        h, c, kept = equations(from_x, from_h, before[0], before[1], load_strided(own, j, owned))
                        store_strided(state[slot], j, (h, c))
                        out[token, j] = h
                        if len(trace.kept):
                            store_strided(trace.before[token], j, before)
                            store_strided(trace.kept[token], j, kept)
            _return(state, order, final)

    return kernel


def backward(cell_name: str) -> Callable:
    cell = CELLS[cell_name]
    equations, gates, keeps, owned = inlined(cell.backward), cell.gates, cell.kept, cell.own
    adds_products = cell.adds_products

    @compiled
    def kernel(
        task: Task,
        d_out: Array,  # or none for zeros
        d_final: Array,  # or none for zeros
        trace: Trace,
        transposed: Packed,
        own: Array,
        spans: Array,
        reverse: int,
        dx: Array,
        du: Array,  # like dx; written only if the cell makes it differ
        d_own: Array,  # [tokens, own * hidden]
        d_initial: Array,  # or none
        orders: Array,
        states: Array,
        products: Array,
        quantised: Quantised,
    ) -> None:
        hidden, d_state, d_product = states.shape[2] // 2, states[task.worker], products[task.worker]
        first, last = _first_of(task.number, task, spans), _first_of(task.number + 1, task, spans)
        for start in range(first, last, CHUNK):
            order = orders[task.worker, : last - start]
            _longest_first(spans, start, order)
            _fetch(d_final, order, d_state)
            for step in range(_length(spans, order[0]) - 1, -1, -1):
                running = _running(spans, order, step)
                for slot in range(running):
                    token = _token(spans, order[slot], step, reverse)
                    ahead = _token(spans, order[min(slot + 1, running - 1)], step, reverse)
                    for j in vectors(hidden):
                        prefetch_strided(trace.before[ahead], j, 2)
                        prefetch_strided(trace.kept[ahead], j, keeps)
                        prefetch_strided(dx[ahead], j, gates)
                        if len(d_out):
                            prefetch_strided(d_out[ahead], j, 1)
                        h, c = load_strided(trace.before[token], j, 2)
                        dh, dc = load_strided(d_state[slot], j, 2)
                        if len(d_out):
                            dh += d_out[token, j]
                        kept, weights = load_strided(trace.kept[token], j, keeps), load_strided(own, j, owned)
                        to_x, to_u, to_h, to_c, to_own = equations(kept, h, c, weights, dh, dc)
                        store_strided(dx[token], j, to_x)
                        if not adds_products:
                            store_strided(du[token], j, to_u)
                        store_strided(d_product[slot], j, to_u)
                        store_strided(d_state[slot], j, (to_h, to_c))
                        store_strided(d_own[token], j, to_own)
                if step > 0 or len(d_initial):
                    d_h = d_state[:running, :hidden]
                    multiply(d_product[:running], transposed, d_h, d_h, 0, hidden, quantised, task.worker)
            _return(d_state, order, d_initial)

    return kernel
