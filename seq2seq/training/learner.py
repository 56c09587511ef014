"""One step of training: the gradient of a batch, and the update."""

import zlib

import numpy as np

from seq2seq.architecture import Architecture
from seq2seq.corpora.batching import passes, source_capacity
from seq2seq.corpora.ragged import Ragged
from seq2seq.kernels.devices import Device
from seq2seq.kernels.tensors import Tensor
from seq2seq.model.ensemble import Ensemble
from seq2seq.model.inputs import SourceInput, TargetInput
from seq2seq.model.network import Model
from seq2seq.model.tape import Tape
from seq2seq.training.optimisers import OPTIMISERS
from seq2seq.training.recipe import Recipe


class Learner:
    """A model with its gradients, its optimiser's state, and the programs that move them, each recorded once."""

    def __init__(
        self,
        architecture: Architecture,
        recipe: Recipe,
        device: Device,
        longest: int,  # tokens on either side of a pair, END included
    ) -> None:
        self.device, self.recipe, ensemble = device, recipe, Ensemble(architecture)
        self.architecture, self.members, self.parameters = architecture, ensemble.members, ensemble.parameters
        self.parameters.allocate(device, training=True)
        # Rounding to the fastest format is lost in the noise of dropout, where there is any.
        noiseless = recipe.precision == "auto" and not recipe.dropout
        self.weight_format = device.formats["16-bit" if noiseless else recipe.precision]
        self.pack = self.parameters.packing(device, self.weight_format).run
        wanted = recipe.batch_sentences * longest if recipe.batch_sentences else recipe.batch_tokens
        self._capacity = max(longest, min(wanted or recipe.pass_tokens, recipe.pass_tokens))
        self._copies = 2 if recipe.r_drop else 1  # of each pass, which differ by their dropout
        rows = self._copies * self._capacity
        self._source = SourceInput(device, architecture, source_capacity(rows), rows, longest)
        self._target = TargetInput(device, architecture, rows, rows, longest)
        self._share = device.zeros(1)
        self.gradient_program = device.program(training=True)
        self._losses = [self._record_gradient(member, number) for number, member in enumerate(self.members)]
        self.optimiser = OPTIMISERS[recipe.optimiser](device, self.parameters, recipe)
        self.moments = self.optimiser.moments

    def _record_gradient(self, model: Model, member: int) -> Tensor:
        """Returns the member's losses [tokens]."""
        recipe, target = self.recipe, self._target
        tape = Tape(self.gradient_program, True, recipe.dropout or 0, recipe.word_dropout or 0, member)
        x, _ = model.decode(tape, target.text, model.encode(tape, self._source.text))
        losses = model.output.loss(
            tape, x, target.text, target.labels, recipe.label_smoothing, recipe.r_drop, self._share, recipe.grain
        )
        tape.backward()
        return losses

    def release_activations(self) -> None:
        """Free the memory that a step needs, once there will be no more steps."""
        del self.gradient_program, self._losses

    def tokens(self, targets: Ragged) -> int:
        """How many tokens the model is to predict."""
        return len(targets.ids) + (len(targets.lengths) if self._target.ends else 0)

    def accumulate(self, sources: Ragged, targets: Ragged, step: int, pairs: range | None = None) -> float:
        """Add the gradient of the batch's mean loss, or some of its pairs' share of it. Returns their summed loss.

        A token's random numbers follow from its place in the whole batch, however the batch is divided.
        """
        write, copies = self.device.write, self._copies
        if pairs is None:
            pairs = range(len(targets.lengths))
        mean_over = len(targets.lengths) if self.recipe.batch_sentences else self.tokens(targets)
        write(self._share, [1 / copies / mean_over])
        key, loss = zlib.crc32(f"{self.recipe.seed} {step}".encode()) // 4, 0.0  # so that sums fit an int32
        mine = sources.between(pairs.start, pairs.stop), targets.between(pairs.start, pairs.stop)
        for cut in passes(*mine, self._capacity):
            first, last = (pairs.start + each for each in cut)
            self._source.fill(sources.between(first, last).repeated(copies))
            self._target.fill(targets.between(first, last).repeated(copies))
            write(self._source.text.key, [key + copies * (sources.starts[first] + first)])
            write(self._target.text.key, [key + copies * self.tokens(targets.between(0, first))])
            self.gradient_program.run()
            loss += sum(float(self.device.read(each).sum(dtype=np.float64)) for each in self._losses)
        return loss / copies / len(self._losses)

    def update(self, rate: float, number: int) -> bool:
        """Apply and clear the gradient, as the optimiser's `number`th step. One that is not finite is only cleared."""
        finite = self.optimiser.step(rate, number)
        self.pack()
        return finite
