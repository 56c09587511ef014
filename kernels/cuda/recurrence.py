"""One direction of a recurrent layer, through whole sequences, in one launch.

A team of blocks carries a group of sequences from their first step to their last. Each member has UNITS of the
units, and keeps their recurrent weights in its shared memory throughout. Each thread is one unit of one sequence,
and keeps its state in registers. Once a step the members meet, to read what the others have just computed.
"""

from collections.abc import Callable

import numpy as np
from numba import cuda

from seq2seq.kernels.cells import CELLS, ZERO, Reals
from seq2seq.kernels.cuda.blocks import EVERY_LANE, by_block, by_thread
from seq2seq.kernels.cuda.intrinsics import (
    announce,
    announced,
    copy_16_bytes,
    give_up,
    inlined,
    load_strided,
    pasted,
    relocated,
    rounded,
    store_strided,
)
from seq2seq.kernels.cuda.layout import AHEAD, MOST_GATES, PRODUCTS, STEPS, UNITS, WARP, Teams
from seq2seq.kernels.cuda.loops import every
from seq2seq.kernels.cuda.tiles import TILES, corner
from seq2seq.kernels.tensors import Array, Trace

PATIENCE = 1 << 26  # looks at the counter, some tens of seconds' worth: a fault must not hang the GPU


@inlined
def deal(weight: Array, hidden: int, gates: int, transposed: int, shares: Array, counters: Array) -> None:
    """Prepare a launch: give each member its share of the packed weights, and set the counters to zero."""
    for row in by_block(len(shares)):
        gate, unit = row // UNITS % gates, row // (UNITS * gates) * UNITS + row % UNITS
        origin, first = (unit, gate * hidden) if transposed else (gate * hidden + unit, 0)
        for j in by_thread(shares.shape[1]):
            shares[row, j] = weight[origin, first + j] if unit < hidden and j < hidden else rounded(ZERO, shares)
    for team in by_thread(len(counters)):
        counters[team, 0] = 0


@inlined
def _place(teams: Teams) -> tuple[int, int, int]:
    """This thread's team, its sequence's slot in the team's group, and its unit."""
    team, member = cuda.blockIdx.x // teams.members, cuda.blockIdx.x % teams.members
    return team, cuda.threadIdx.x // UNITS, member * UNITS + cuda.threadIdx.x % UNITS


@inlined
def _span(spans: Array, sequence: int) -> tuple:
    return (spans[sequence, 0], spans[sequence, 1]) if sequence < len(spans) else (np.int32(0), np.int32(0))


@inlined
def _longest(spans: Array, first: int, group: int) -> int:
    longest = 0
    for slot in range(group):
        top, bottom = _span(spans, first + slot)
        longest = max(longest, bottom - top)
    return longest


@inlined
def _state(states: Array, sequence: int, unit: int, hidden: int) -> Reals:
    """Zeros if there are no states."""
    return load_strided(states[sequence], unit, hidden, 2) if sequence < len(states) else (ZERO, ZERO)


@inlined
def _meet(counter: Array, arrivals: int) -> None:
    """Wait for the whole team, and see what it has written. The launch is cooperative, so all of it is running."""
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        announce(counter)
        looks = 0
        while announced(counter) < arrivals:
            looks += 1
            if looks == PATIENCE:
                give_up()
    cuda.syncthreads()


def _teamwork(gates: int, weight_format: str, group: int) -> tuple[Callable, Callable]:
    (left, right, multiply_add), step = TILES[weight_format], STEPS[weight_format]
    threads, table, depth = group * UNITS, (group, PRODUCTS), AHEAD * step

    @pasted
    def own_weights(teams: Teams) -> Array:
        """This member's share: in shared memory if the launch gave it any, and otherwise where it lies."""
        first = cuda.blockIdx.x % teams.members * gates * UNITS
        share, on_chip = teams.shares[first : first + gates * UNITS], cuda.shared.array(0, np.uint8, alignment=16)
        for at in every(cuda.threadIdx.x, len(on_chip) // 16, threads):
            copy_16_bytes(share, on_chip, at)
        return relocated(share, on_chip) if len(on_chip) else share

    @inlined
    def multiply(values: Reals, weights: Array, teams: Teams, place: Reals, meeting: int) -> Reals:
        """Pool every unit's values, and return this unit's product for each gate.

        Forward there is one value, h, for all the gates. Backward each gate has its own.
        A warp takes one gate of eight sequences.
        """
        products = cuda.shared.array(table, np.float32)
        (team, slot, unit), inner = place, teams.board.shape[1] // len(values)
        # Meetings take turns with two boards: a quick member may post again while a slow one is still reading.
        first = (2 * team + meeting % 2) * group
        store_strided(teams.board[first + slot], unit, inner, values)
        _meet(teams.counters[team], meeting * teams.members)
        gate, top = cuda.threadIdx.x // WARP % MOST_GATES, cuda.threadIdx.x // (WARP * MOST_GATES) * 8
        if gate < gates:
            even = odd = ZERO, ZERO, ZERO, ZERO  # two chains of sums hide each other's latency
            board, row, column = teams.board, first + top, gate % len(values) * inner
            for start in every(0, inner, depth):
                k = column + start  # the board is far away, so AHEAD steps of it are fetched together
                a, b = right(board, row, k), right(board, row, k + step)
                posted = a, b, right(board, row, k + 2 * step), right(board, row, k + 3 * step)
                cuda.syncwarp(EVERY_LANE)  # or the assembler puts off the later loads, to save registers
                for at in range(AHEAD):
                    even, odd = odd, multiply_add(left(weights, gate * UNITS, start + at * step), posted[at], even)
            g, two_q = corner()
            for at in range(4):
                products[top + two_q + at % 2, gate * UNITS + g + at // 2 * 8] = even[at] + odd[at]
        cuda.syncthreads()
        return load_strided(products[slot], unit % UNITS, UNITS, gates)

    return own_weights, multiply


def _bounded(kernel: Callable, group: int) -> Callable:
    """Few enough registers for 512 threads on a multiprocessor, so that two launches can run side by side."""
    kernel.bounds = group * UNITS, 512 // (group * UNITS)  # type: ignore[attr-defined]
    return kernel


def forward(cell_name: str, weight_format: str, sequences: str) -> Callable:
    cell, group = CELLS[cell_name], int(sequences)
    equations, gates, owned, nothing = inlined(cell.forward), cell.gates, cell.own, (ZERO,) * cell.gates
    own_weights, multiply = _teamwork(gates, weight_format, group)

    @inlined
    def kernel(
        x: Array,  # [tokens, gates * hidden]: the input's product
        own: Array,
        spans: Array,
        reverse: int,
        initial: Array,  # [sequences, 2 * hidden], or none for zeros
        teams: Teams,
        out: Array,  # [tokens, hidden]
        final: Array,  # like initial, or none
        trace: Trace,  # of no rows, unless training
    ) -> None:
        team, slot, unit = place = _place(teams)
        hidden, meetings = out.shape[1], 0
        exists, unit = unit < hidden, min(unit, hidden - 1)  # threads without work read valid places, and write none
        if team * group >= len(spans):
            return
        weights, own_values = own_weights(teams), load_strided(own, unit, hidden, owned)
        for first in every(team * group, len(spans), cuda.gridDim.x // teams.members * group):
            top, bottom = _span(spans, first + slot)
            h, c = _state(initial, first + slot, unit, hidden) if exists else (ZERO, ZERO)
            for step in every(0, _longest(spans, first, group), 1):
                running = exists and step < bottom - top
                token = (bottom - 1 - step if reverse else top + step) if running else 0
                from_x, from_h = load_strided(x[token], unit, hidden, gates), nothing  # it arrives during the meeting
                if step > 0 or len(initial):
                    meetings += 1
                    from_h = multiply((h,), weights, teams, place, meetings)
                if running:
                    before = h, c
                    h, c, kept = equations(from_x, from_h, h, c, own_values)
                    out[token, unit] = h
                    if len(trace.kept):
                        store_strided(trace.before[token], unit, hidden, before)
                        store_strided(trace.kept[token], unit, hidden, kept)
            if exists and first + slot < len(final):
                store_strided(final[first + slot], unit, hidden, (h, c))

    return _bounded(kernel, group)


def backward(cell_name: str, weight_format: str, sequences: str) -> Callable:
    cell, group = CELLS[cell_name], int(sequences)
    equations, keeps, owned, nothing = inlined(cell.backward), cell.kept, cell.own, (ZERO,) * cell.gates
    own_weights, multiply = _teamwork(cell.gates, weight_format, group)

    @inlined
    def kernel(
        d_out: Array,  # or none for zeros
        d_final: Array,  # or none for zeros
        trace: Trace,
        own: Array,
        spans: Array,
        reverse: int,
        teams: Teams,
        dx: Array,
        du: Array,  # like dx, or none if the cell makes them equal
        d_own: Array,  # [tokens, own * hidden]
        d_initial: Array,  # or none
    ) -> None:
        team, slot, unit = place = _place(teams)
        hidden, meetings = trace.before.shape[1] // 2, 0
        exists, unit = unit < hidden, min(unit, hidden - 1)
        if team * group >= len(spans):
            return
        weights, own_values = own_weights(teams), load_strided(own, unit, hidden, owned)
        for first in every(team * group, len(spans), cuda.gridDim.x // teams.members * group):
            (top, bottom), last, to_u = _span(spans, first + slot), _longest(spans, first, group) - 1, nothing
            dh, dc = _state(d_final, first + slot, unit, hidden)
            # Step -1 only carries the first step's gradient through the weights, to the initial state.
            for step in range(last, -2 if len(d_initial) else -1, -1):
                running = exists and 0 <= step < bottom - top
                token = (bottom - 1 - step if reverse else top + step) if running else 0
                h, c = load_strided(trace.before[token], unit, hidden, 2)
                kept = load_strided(trace.kept[token], unit, hidden, keeps)
                from_out = d_out[token, unit] if len(d_out) else ZERO
                if step < last:
                    meetings += 1
                    for through_gate in multiply(to_u, weights, teams, place, meetings):
                        dh += through_gate
                if running:
                    to_x, to_u, dh, dc, to_own = equations(kept, h, c, own_values, dh + from_out, dc)
                    store_strided(dx[token], unit, hidden, to_x)
                    store_strided(d_own[token], unit, hidden, to_own)
                    if len(du):
                        store_strided(du[token], unit, hidden, to_u)
            if exists and first + slot < len(d_initial):
                store_strided(d_initial[first + slot], unit, hidden, (dh, dc))

    return _bounded(kernel, group)
