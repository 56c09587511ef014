"""Small models with random weights. Untrained, they go everywhere that a trained one avoids."""

import numpy as np

from seq2seq import storage
from seq2seq.architecture import Architecture
from seq2seq.decoding.settings import SearchSettings
from seq2seq.model.network import Model
from tests.kernels.rig import DEVICE


def architecture(size=30, **changes):
    shape = {"source_vocab_size": size, "target_vocab_size": size, "width": 12, "encoder": (12,), "decoder": (12, 12)}
    return Architecture(**shape | changes)


def random_weights(shape, seed=0):
    """No bias is zero and no gain is one, so that each of them matters."""
    random, weights = np.random.default_rng(seed), {}
    for name, each in Model(shape).parameters.named.items():
        spread = each.shape[1] ** -0.5 if len(each.shape) == 2 else 0.3
        weights[name] = (name.endswith(".gain") + spread * random.standard_normal(each.shape)).astype(np.float32)
    return weights


def loaded(shape, weights, weight_format="float32"):
    model = Model(shape)
    model.load(DEVICE, weights, weight_format)
    return model


def untrained(folder, codec, seed=0, **changes):
    """Write a model folder."""
    shape = architecture(len(codec.target), source_vocab_size=len(codec.source), **changes)
    folder.mkdir(exist_ok=True)
    storage.write_description(folder, storage.Description(shape, codec, SearchSettings()))
    storage.write_weights(folder, random_weights(shape, seed))
    return folder
