"""Layers that treat every token alike."""

from seq2seq.kernels.tensors import Sequences, Tensor
from seq2seq.model.parameters import Parameters
from seq2seq.model.tape import Tape


class Linear:
    """x @ weight.T + bias: [tokens, inputs] to [tokens, outputs]. The weight is [outputs, inputs]."""

    def __init__(
        self,
        parameters: Parameters,
        name: str,
        inputs: int,
        outputs: int,
        spread: float | None = None,
        biases: tuple[float, ...] = (0.0,),
    ) -> None:
        self.weight = parameters.add(f"{name}.weight", outputs, inputs, spread=spread or inputs**-0.5)
        self.bias = parameters.add(f"{name}.bias", outputs, centre=biases)
        self.matrix = parameters.matrix(self.weight, self.bias)

    def __call__(self, tape: Tape, x: Tensor, addend: Tensor | None = None) -> Tensor:
        """An addend, [tokens, outputs], is added to the result."""
        program, y = tape.program, tape.program.like(x, self.bias.size)
        program.product(x, self.matrix.packed, addend, y)

        @tape.on_backward
        def backward() -> None:
            dy = y.needed_gradient
            program.product(dy, self.matrix.transposed, *tape.gradient(x))
            program.weight_gradient(dy, x, self.matrix.packed, self.weight.gradient, self.bias.gradient)
            if addend:
                tape.add_gradient(addend, dy)

        return y

    def onto(self, tape: Tape, stream: Tensor, x: Tensor, text: Sequences) -> Tensor:
        """The end of a residual block: stream + dropout(self(x))."""
        if not tape.dropout:
            return self(tape, x, stream)
        y = tape.drop(branch := self(tape, x), text, stream)
        branch.release()
        return y


class LayerNorm:
    """(x - mean) / deviation * gain + bias, along each row of [tokens, width]."""

    def __init__(self, parameters: Parameters, name: str, width: int) -> None:
        self.gain = parameters.add(f"{name}.gain", width, centre=(1.0,))
        self.bias = parameters.add(f"{name}.bias", width)

    def __call__(self, tape: Tape, x: Tensor) -> Tensor:
        gain, bias, y = self.gain, self.bias, tape.program.like(x, x.width)
        tape.program.norm_forward(x, gain.value, bias.value, y)

        @tape.on_backward
        def backward() -> None:
            tape.program.norm_backward(
                y.needed_gradient, x, gain.value, *tape.gradient(x), gain.gradient, bias.gradient
            )

        return y
