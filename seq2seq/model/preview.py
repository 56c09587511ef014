"""A low-rank preview of the logits (after Shim et al. 2017), with which a search scores few pieces exactly.

The decoder's outputs x lie near a subspace, so x is about mean + up @ down @ (x - mean). The output layer's weights
times `up` are then a much smaller matrix. The three arrays are stored beside a model's weights.
"""

from collections.abc import Mapping

import numpy as np

from seq2seq.kernels.devices import Device, Packed, Program
from seq2seq.kernels.tensors import Previewed, Tensor
from seq2seq.model.layers.vocabulary import Output

MEAN, DOWN, UP = NAMES = "preview.mean", "preview.down", "preview.up"
RANK = 3 / 8  # of the width
SHORTLIST = 32  # about as many pieces as a search scores exactly
SMALLEST_VOCABULARY, SMALLEST_WIDTH = 2000, 128  # below these, a preview saves nothing or misses too much


def suits(output: Output) -> bool:
    size, width = output.weight.shape
    return size >= SMALLEST_VOCABULARY and width >= SMALLEST_WIDTH


def shapes(output: Output, stored: Mapping[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    """What the arrays' shapes must be, if any of them is stored. The rank is the file's own."""
    if stored.keys().isdisjoint(NAMES):
        return {}
    width = output.weight.shape[1]
    rank = max(1, stored[DOWN].size // width) if DOWN in stored else 1
    return {MEAN: (width,), DOWN: (rank, width), UP: (width, rank)}


def fit(outputs: np.ndarray, weight: np.ndarray) -> dict[str, np.ndarray]:
    """The preview with the least squared error in the logits of outputs [tokens, width]. weight is [size, width]."""
    variances, axes = np.linalg.eigh(np.cov(outputs.T))
    deviations = np.sqrt(np.maximum(variances, 1e-6 * variances.max()))
    scaled = weight @ (axes * deviations)  # what each direction of the whitened outputs does to the logits
    energies, directions = np.linalg.eigh(scaled.T @ scaled)
    kept = np.argsort(-energies)[: round(RANK * len(energies))]
    # Both factors are quantised, so each takes half of a direction's size.
    sizes, directions = np.maximum(energies[kept], 1e-12) ** 0.25, directions[:, kept]
    arrays = outputs.mean(0), ((axes / deviations) @ directions * sizes).T, (axes * deviations) @ directions / sizes
    return {name: np.ascontiguousarray(array, np.float32) for name, array in zip(NAMES, arrays, strict=True)}


def recall(arrays: Mapping[str, np.ndarray], outputs: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> float:
    """The share of outputs whose best piece is among the preview's first SHORTLIST."""
    mean, down, up = (arrays[name] for name in NAMES)
    best = (outputs @ weight.T + bias).argmax(1)
    rough = (mean + (outputs - mean) @ down.T @ up.T) @ weight.T + bias
    ahead = rough > np.take_along_axis(rough, best[:, None], 1)
    return float(np.mean(ahead.sum(1) < SHORTLIST))


class Preview:
    """Vectors [tokens, width] to rough logits [tokens, size], by way of codes [tokens, rank]."""

    def __init__(self, device: Device, output: Output, arrays: Mapping[str, np.ndarray], weight_format: str) -> None:
        mean, down, up = (arrays[name].astype(np.float32) for name in NAMES)
        weight, bias = device.read(output.weight.value), device.read(output.bias.value)
        self._output, self._rank = output, len(down)
        self._to_codes = _packed(device, down, -down @ mean, weight_format)
        self._to_logits = _packed(device, weight @ up, bias + weight @ mean, weight_format)

    def __call__(self, program: Program, x: Tensor) -> Previewed:
        program.product(x, self._to_codes, None, codes := program.like(x, self._rank))
        return Previewed(codes, self._to_logits, x, self._output.weight.value, self._output.bias.value)


def _packed(device: Device, weight: np.ndarray, bias: np.ndarray, weight_format: str) -> Packed:
    on_device = device.zeros(*weight.shape), device.zeros(len(bias))
    for array, values in zip(on_device, (weight, bias), strict=True):
        device.write(array, values)
    program, packed = device.program(), device.packed(weight.shape[1], len(weight), weight_format)
    program.pack(*on_device, packed)
    program.run()
    return packed
