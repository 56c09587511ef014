"""Giving a finished model its preview of the logits."""

from pathlib import Path

import numpy as np

from seq2seq import storage
from seq2seq.corpora.batching import passes, source_capacity
from seq2seq.corpora.dataset import Dataset
from seq2seq.corpora.ragged import Ragged
from seq2seq.kernels.devices import Device
from seq2seq.model import preview
from seq2seq.model.inputs import SourceInput, TargetInput
from seq2seq.model.network import Model
from seq2seq.model.tape import Tape

TOKENS, HELD_OUT = 16_000, 1000  # to fit on, and to try it on
LEAST_RECALL = 0.995
TOKENS_A_DIMENSION = 8  # with fewer, the outputs' covariance is too uncertain


def add_preview(folder: Path, dataset: Dataset, device: Device) -> None:
    """Fit it on pairs from all through the corpus, and store it with the weights if it finds their best pieces."""
    saved = storage.read_model(folder)
    model = Model(saved.description.architecture)
    if not model.encoder or model.architecture.ensemble > 1 or not preview.suits(model.output):
        return
    model.load(device, saved.weights, device.formats["16-bit"])
    sample = np.arange(0, len(dataset), max(1, dataset.target_tokens // TOKENS))
    outputs = _decoder_outputs(device, model, *dataset.take(sample))
    if len(outputs) < TOKENS_A_DIMENSION * outputs.shape[1] + HELD_OUT:
        return
    weight, bias = device.read(model.output.weight.value), device.read(model.output.bias.value)
    fitted = preview.fit(outputs[HELD_OUT:], weight)
    if preview.recall(fitted, outputs[:HELD_OUT], weight, bias) >= LEAST_RECALL:
        storage.write_weights(folder, {**saved.weights, **fitted})


def _decoder_outputs(device: Device, model: Model, sources: Ragged, targets: Ragged) -> np.ndarray:
    """[tokens, width]: what the output layer reads, when the decoder is fed the targets."""
    longest = 1 + int(max(sources.lengths.max(), targets.lengths.max()))
    capacity, shape = max(longest, device.batching.scored), model.architecture
    source = SourceInput(device, shape, source_capacity(capacity), capacity, longest)
    target = TargetInput(device, shape, capacity, capacity, longest)
    tape = Tape(device.program())
    x, _ = model.decode(tape, target.text, model.encode(tape, source.text))
    outputs = list[np.ndarray]()
    for first, last in passes(sources, targets, capacity):
        source.fill(sources.between(first, last))
        target.fill(targets.between(first, last))
        tape.program.run()
        outputs.append(device.read(x).copy())
    return np.concatenate(outputs)
