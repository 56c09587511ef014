"""One model or several, as a scorer: step by step for a search, or all at once for given translations.

Members' logits are averaged, which makes the ensemble their renormalised geometric mean.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seq2seq.corpora.batching import passes, source_capacity
from seq2seq.corpora.ragged import Ragged
from seq2seq.kernels.devices import Device, Program
from seq2seq.kernels.tensors import Beams, Previewed, Sequences, Tensor
from seq2seq.model.inputs import SourceInput, TargetInput
from seq2seq.model.network import Context, Model
from seq2seq.model.preview import Preview
from seq2seq.model.tape import Tape


class StepScorer:
    def __init__(
        self, device: Device, models: Sequence[Model], sentences: int, longest: int, preview: Preview | None = None
    ) -> None:
        """It takes `sentences` sources of up to `longest` tokens, END included. A preview is a lone model's."""
        self._preview = preview
        self.device, self.models, self.scale = device, models, 1 / len(models)
        self._sources = [
            SourceInput(device, model.architecture, sentences * longest, sentences, longest) for model in models
        ]
        self._contexts: list[Context] = []
        self._moves: list[tuple[Tensor, Tensor]] = []  # each new state, and where the next step reads it

    def fill(self, sources: Ragged) -> None:
        for each in self._sources:
            each.fill(sources)

    def start(self, program: Program, beams: Beams) -> None:
        rows = len(beams.last.data)
        # Each row is a sequence of one token, which goes on from the state that the row carries.
        self._text = Sequences(beams.last, Tensor(self.device.zeros(rows, 2, dtype=np.int32), beams.last.count), 1)
        self.device.write(self._text.spans.data, np.arange(rows)[:, None] + (0, 1))
        for model, source in zip(self.models, self._sources, strict=True):
            context = model.encode(Tape(program), source.text)
            carried = [program.like(beams.last, 2 * block.recurrent.width) for block in model.decoder]
            for initial, state in zip(context.states, carried, strict=True):
                program.gather(initial and initial.data, beams.parents, 1, state)
            self._contexts.append(context._replace(states=[*carried]))

    def score(self, program: Program, beams: Beams) -> Tensor | Previewed:
        tape, logits = Tape(program), None
        for model, context in zip(self.models, self._contexts, strict=True):
            x, finals = model.decode(tape, self._text, context, beams.spans)
            self._moves += [(new, old) for new, old in zip(finals, context.states, strict=True) if old]
            if self._preview:
                return self._preview(program, x)
            logits = model.output.logits(tape, x, logits)
        assert logits
        return logits

    def follow(self, program: Program, beams: Beams) -> None:
        for new, carried in self._moves:
            program.gather(new.data, beams.parents, 1, carried)


class Forced(NamedTuple):
    token_scores: np.ndarray  # the log-probability of each target token, and of END
    attention: np.ndarray | None  # [target tokens and END, source tokens and END], in reading order


class PairScorer:
    """Scores given translations, with the decoder fed their tokens."""

    def __init__(
        self, device: Device, models: Sequence[Model], longest: int, alignments: bool = False, threads: int = 1
    ) -> None:
        """No side may have more than `longest` tokens, END included. The alignments are the first attending model's."""
        self.device, self.models = device, models  # the program reads the models' memory, so it must stay
        self._capacity = capacity = max(longest, device.batching.scored)
        self._sources = [
            SourceInput(device, model.architecture, source_capacity(capacity), capacity, longest) for model in models
        ]
        self._target = target = TargetInput(device, models[0].architecture, capacity, capacity, longest)
        self._program = program = device.program(threads)
        self._aligner = next((model for model in models if model.attention and alignments), None)
        self._alignment = program.like(target.labels, longest) if self._aligner else None
        tape, logits = Tape(program), None
        for model, source in zip(models, self._sources, strict=True):
            alignment = self._alignment if model is self._aligner else None
            x, _ = model.decode(tape, target.text, model.encode(tape, source.text), alignment=alignment)
            logits = model.output.logits(tape, x, logits)
        assert logits
        self._scores = program.like(logits)
        program.log_probabilities(logits, 1 / len(models), target.labels, self._scores)

    def __call__(self, sources: Ragged, targets: Ragged) -> list[Forced]:
        results, read = [], self.device.read
        for first, last in passes(sources, targets, self._capacity):
            for each in self._sources:
                each.fill(sources.between(first, last))
            self._target.fill(targets.between(first, last))
            self._program.run()
            scores = read(self._scores).copy()
            for (top, bottom), length in zip(read(self._target.text.spans), sources.lengths[first:last], strict=True):
                attention = None
                if self._aligner and self._alignment:
                    order = np.arange(length)[:: -1 if self._aligner.architecture.reverse_source else 1]
                    attention = read(self._alignment)[top:bottom, np.append(order, length)]
                results.append(Forced(scores[top:bottom], attention))
        return results
