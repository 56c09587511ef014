"""Starting from another model's layers, with a new vocabulary."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from seq2seq.model.ensemble import Ensemble, by_member
from seq2seq.storage import Description, SavedModel
from seq2seq.text.tokenizer import STAND_INS, Tokenizer


def transferred(parent: SavedModel, child: Description, seed: int) -> dict[str, np.ndarray]:
    """The child's starting weights. Its shape must be the parent's, but for the vocabulary and the members' number.

    A piece's row in a table is the mean of the rows of the parent's pieces that spell it. Where the parent has only
    bytes for it, as in another script, the row starts at random.
    """
    theirs, ours = parent.description.codec, child.codec
    sources, targets = (theirs.source, ours.source), (theirs.target, ours.target)
    tables = {
        "embedding.weight": sources,
        "source_embedding.weight": sources,
        "target_embedding.weight": targets,
        "output.weight": targets,
    }
    weights = Ensemble(child.architecture).parameters.starting_values(seed)
    parents = cycle(by_member(parent.description.architecture, parent.weights))
    for member, learnt in zip(by_member(child.architecture, weights), parents, strict=False):
        for name, values in member.items():
            old = learnt[name].astype(np.float32)
            if name in tables:
                for id, spelling in _spellings(*tables[name]):
                    values[id] = old[spelling].mean(0)
            elif name != "output.bias":
                values[...] = old
    return weights


def _spellings(parent: Tokenizer, child: Tokenizer) -> Iterator[tuple[int, list[int]]]:
    """Each of the child's ids that the parent can spell, with the parent's ids for it."""
    from sentencepiece import SentencePieceProcessor
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model = ModelProto.FromString(parent.model)
    model.normalizer_spec.add_dummy_prefix = False  # a piece brings its own space, or has none
    speller = SentencePieceProcessor(model_proto=model.SerializeToString())
    for id, each in enumerate(ModelProto.FromString(child.model).pieces):
        if id < STAND_INS.stop or each.type == each.BYTE:  # every vocabulary has these
            yield id, [speller.piece_to_id(each.piece)]
        elif not any(map(speller.is_byte, spelling := speller.encode(each.piece))):
            yield id, spelling
