"""From token ids to vectors, and from vectors to a score for every token."""

from seq2seq.kernels.tensors import Array, Sequences, Tensor
from seq2seq.model.parameters import Parameter, Parameters
from seq2seq.model.tape import Tape


class Embedding:
    """Ids [tokens] to vectors [tokens, width], with dropout. The table is [size, width]."""

    def __init__(self, parameters: Parameters, name: str, size: int, width: int, tied: bool) -> None:
        # A table that also scores the output holds small values, so looking one up scales it.
        self.scale = width**0.5 if tied else 1.0
        self.table = parameters.add(f"{name}.weight", size, width, spread=0.5 * 3**0.5 / self.scale)

    def __call__(self, tape: Tape, text: Sequences) -> Tensor:
        y = tape.program.like(text.ids, self.table.shape[1])
        tape.program.gather(self.table.value, text.ids.data, self.scale, y)

        @tape.on_backward
        def backward() -> None:
            tape.program.scatter(y.needed_gradient, text.ids.data, self.scale, self.table.gradient)

        return tape.drop(y, text, words=True)


class Output:
    """Vectors [tokens, width] to logits [tokens, size], or in training straight to losses [tokens]."""

    def __init__(self, parameters: Parameters, size: int, width: int, tied: Parameter | None) -> None:
        if tied:
            self.weight = parameters.first_rows(tied, size)
        else:
            self.weight = parameters.add("output.weight", size, width, spread=width**-0.5)
        self.bias = parameters.add("output.bias", size)
        self.matrix = parameters.matrix(self.weight, self.bias, transposed=False)

    def logits(self, tape: Tape, x: Tensor, addend: Tensor | None = None) -> Tensor:
        """[tokens, vocabulary]. With an addend, the logits are added to it in place."""
        logits = addend or tape.program.like(x, self.bias.size)
        tape.program.product(x, self.matrix.packed, addend, logits)
        return logits

    def loss(
        self,
        tape: Tape,
        x: Tensor,
        target: Sequences,
        labels: Tensor,
        smoothing: float,
        kl_weight: float,
        share: Array,
        grain: float,
    ) -> Tensor:
        """Each label's negative log-probability. Starts the backward pass of share[0] * the smoothed losses."""
        weight, losses = self.weight, tape.program.like(x)
        arguments = x, self.matrix.packed, weight.value, labels, smoothing, kl_weight, grain, target.key, share, losses
        with tape.fresh_gradient(x) as dx:
            tape.program.cross_entropy(*arguments, dx, weight.gradient, self.bias.gradient)
        return losses
