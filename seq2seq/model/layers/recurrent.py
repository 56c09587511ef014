"""Recurrent layers. A state is a row for each sequence: its output h, and then its memory c."""

import math
from contextlib import nullcontext

from seq2seq.kernels.cells import CELLS
from seq2seq.kernels.tensors import Sequences, Tensor, Trace
from seq2seq.model.layers.dense import LayerNorm, Linear
from seq2seq.model.parameters import Parameters
from seq2seq.model.tape import Tape


class Recurrent:
    """A cell run along each sequence, in one direction or, with half the width each, in both.

    gates            [tokens, directions * gates * hidden]: the product `self.input`
    initial          [sequences, 2 * hidden], for a single direction only; None is zeros
    the outputs      [tokens, directions * hidden]
    the last state   [sequences, directions * 2 * hidden]
    """

    def __init__(self, parameters: Parameters, name: str, cell: str, inputs: int, width: int, directions: int) -> None:
        self.cell, self.hidden = cell, math.ceil(width / directions)
        self.width = directions * self.hidden
        equations, spread = CELLS[cell], self.hidden**-0.5
        gates = equations.gates * self.hidden
        # One product serves every step and both directions.
        self.input = Linear(
            parameters, f"{name}.input", inputs, directions * gates, spread, equations.biases * directions
        )
        self.directions = [
            (
                parameters.matrix(parameters.add(f"{name}.{way}.weight", gates, self.hidden, spread=spread), None),
                parameters.add(f"{name}.{way}.own", equations.own * self.hidden),
            )
            for way in ("forward", "backward")[:directions]
        ]

    def __call__(
        self, tape: Tape, gates: Tensor, text: Sequences, initial: Tensor | None, ids: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Returns the outputs, and each sequence's last state. With `ids`, the gates are a table to look them up in."""
        assert not initial or len(self.directions) == 1
        program, ways, hidden = tape.program, len(self.directions), self.hidden
        y, final = program.like(ids or gates, self.width), program.like(text.spans, 2 * self.width)
        traces = [
            Trace(program.like(gates, 2 * hidden), program.like(gates, CELLS[self.cell].kept * hidden))
            for _ in range(ways if tape.training else 0)
        ]
        for way, (matrix, own) in enumerate(self.directions):
            mine, out, last = (each.columns(way, ways) for each in (gates, y, final))
            trace = traces[way] if traces else None
            program.recur_forward(
                self.cell, mine, matrix.packed, own.value, text.spans, way == 1, initial, out, last, trace, ids
            )
        if not ids:
            gates.release()

        @tape.on_backward
        def backward() -> None:
            with (
                tape.fresh_gradient(gates) as d_gates,
                tape.fresh_gradient(initial) if initial else nullcontext() as d_initial,
            ):
                for way, (matrix, own) in enumerate(self.directions):
                    dy, d_last = (each.gradient and each.gradient.columns(way, ways) for each in (y, final))
                    program.recur_backward(
                        self.cell,
                        dy,
                        d_last,
                        traces[way],
                        matrix.transposed,
                        own.value,
                        text.spans,
                        way == 1,
                        d_gates.columns(way, ways),
                        d_initial,
                        matrix.weight.gradient,
                        own.gradient,
                    )

        return y, final


class RecurrentBlock:
    """x + dropout(project(recurrent(norm(x)))), or stacked plainly, dropout(recurrent(x)).

    x is [tokens, inputs], and the result is [tokens, self.width]: as wide as x, or stacked plainly, as the cells.
    """

    def __init__(
        self,
        parameters: Parameters,
        name: str,
        cell: str,
        inputs: int,
        width: int,
        directions: int,
        residual: bool,
        state_only: bool = False,  # nothing reads its outputs
    ) -> None:
        self.norm = LayerNorm(parameters, f"{name}.norm", inputs) if residual else None
        self.recurrent = Recurrent(parameters, name, cell, inputs, width, directions)
        self.state_only = state_only
        self.width = inputs if residual else self.recurrent.width
        projects = residual and not state_only
        self.project = Linear(parameters, f"{name}.project", self.recurrent.width, inputs) if projects else None
        self.table: Tensor | None = None  # every token's gates, for a first block that has finished learning

    def gates(self, tape: Tape, x: Tensor) -> Tensor:
        return self.recurrent.input(tape, self.norm(tape, x) if self.norm else x)

    def __call__(self, tape: Tape, x: Tensor, text: Sequences, initial: Tensor | None = None) -> tuple[Tensor, Tensor]:
        gates, ids = (self.table, text.ids) if self.table else (self.gates(tape, x), None)
        y, final = self.recurrent(tape, gates, text, initial, ids)
        if self.state_only:
            return y, final
        if self.project:
            return self.project.onto(tape, x, y, text), final
        return tape.drop(y, text), final
