"""The encoder-decoder. With no attention and plain stacking it is Sutskever's; with no encoder, a language model."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from seq2seq.architecture import Architecture
from seq2seq.kernels.devices import Device
from seq2seq.kernels.tensors import Sequences, Tensor
from seq2seq.model.layers.attention import AttentionBlock
from seq2seq.model.layers.dense import LayerNorm, Linear
from seq2seq.model.layers.recurrent import RecurrentBlock
from seq2seq.model.layers.vocabulary import Embedding, Output
from seq2seq.model.parameters import Parameters
from seq2seq.model.tape import Tape

LARGEST_TABLE = 1 << 23  # values


class Context(NamedTuple):
    """What the decoder is given."""

    source: Sequences
    memories: list[Tensor]  # keys and values for each attention block
    states: list[Tensor | None]  # where each recurrent block starts; None is zeros


class Model:
    def __init__(self, architecture: Architecture) -> None:
        self.architecture = shape = architecture
        self.parameters = parameters = Parameters()
        shared = shape.joint or not shape.encoder
        name, size = ("embedding", shape.source_vocab_size) if shared else ("target_embedding", shape.target_vocab_size)
        self.embedding = self.source_embedding = Embedding(parameters, name, size, shape.width, shape.tied)
        if not shared:
            self.source_embedding = Embedding(
                parameters, "source_embedding", shape.source_vocab_size, shape.width, shape.tied
            )
        directions = 2 if shape.bidirectional else 1
        self.encoder = self._stack("encoder", shape.encoder, directions, ends_in_state=not shape.attention)
        self.decoder = self._stack("decoder", shape.decoder, 1, ends_in_state=False)

        self.encoder_norm: LayerNorm | None = None
        self.attention: list[AttentionBlock] = []
        self.bridges: list[tuple[int, Linear | None]] = []  # for each decoder block: an encoder block's state, resized
        if shape.attention:
            source_width = self.encoder[-1].width
            self.encoder_norm = LayerNorm(parameters, "encoder.norm", source_width) if shape.residual else None
            for at, block in enumerate(self.decoder):
                self.attention.append(
                    AttentionBlock(parameters, f"attention.{at}", block.width, source_width, shape.heads)
                )
        elif shape.encoder:
            self.bridges = [self._bridge(at) for at in range(len(self.decoder))]

        width = self.decoder[-1].width
        self.resize = (
            Linear(parameters, "decoder.resize", width, shape.width) if shape.tied and width != shape.width else None
        )
        width = shape.width if shape.tied else width
        self.decoder_norm = LayerNorm(parameters, "decoder.norm", width) if shape.residual or shape.tied else None
        self.output = Output(parameters, shape.target_vocab_size, width, self.embedding.table if shape.tied else None)

    def _stack(self, name: str, layers: tuple[int, ...], directions: int, ends_in_state: bool) -> list[RecurrentBlock]:
        shape, blocks = self.architecture, list[RecurrentBlock]()
        for at, width in enumerate(layers):
            inputs = blocks[-1].width if blocks else shape.width
            state_only = ends_in_state and at == len(layers) - 1
            blocks.append(
                RecurrentBlock(
                    self.parameters, f"{name}.{at}", shape.cell, inputs, width, directions, shape.residual, state_only
                )
            )
        return blocks

    def _bridge(self, at: int) -> tuple[int, Linear | None]:
        """The encoder block whose last state starts a decoder block, and what makes it fit."""
        shape, origin = self.architecture, max(0, at + len(self.encoder) - len(self.decoder))
        if shape.encoder == shape.decoder and not shape.bidirectional:
            return origin, None
        given, wanted = self.encoder[origin].recurrent, self.decoder[at].recurrent
        bridge = Linear(self.parameters, f"bridge.{at}", 2 * given.width, 2 * wanted.width)
        if given.width == wanted.width:  # start by handing the state over as it is: each direction's h, then their c
            bridge.weight.ones = np.arange(2 * given.width).reshape(-1, 2, given.hidden).swapaxes(0, 1).ravel()
        return origin, bridge

    def load(self, device: Device, weights: Mapping[str, np.ndarray], weight_format: str) -> None:
        """Put finished weights on the device, packed for its products."""
        self.parameters.allocate(device, training=False)
        self.parameters.load(device, weights)
        self.parameters.packing(device, weight_format).run()

    def tabulate(self, device: Device) -> None:
        """A first block's input product depends only on the token, so a finished model can look it up."""
        for embedding, blocks in (self.source_embedding, self.encoder), (self.embedding, self.decoder):
            size = embedding.table.shape[0]
            if blocks and size * blocks[0].recurrent.input.bias.size <= LARGEST_TABLE:
                tape, every = Tape(device.program()), device.tensor(size, dtype=np.int32)
                device.write(every, np.arange(size))
                text = Sequences(every, device.tensor(0, 2, dtype=np.int32), size)
                table = blocks[0].gates(tape, embedding(tape, text))
                tape.program.run()
                blocks[0].table = table  # only now, since other threads may be recording

    def encode(self, tape: Tape, source: Sequences) -> Context:
        zeros: list[Tensor | None] = [None] * len(self.decoder)
        if not self.encoder:
            return Context(source, [], zeros)
        x, finals = self.source_embedding(tape, source), []
        for block in self.encoder:
            x, final = block(tape, x, source)
            finals.append(final)
        if not self.attention:
            return Context(
                source, [], [bridge(tape, finals[at]) if bridge else finals[at] for at, bridge in self.bridges]
            )
        x = self.encoder_norm(tape, x) if self.encoder_norm else x
        return Context(source, [block.key_value(tape, x) for block in self.attention], zeros)

    def decode(
        self,
        tape: Tape,
        target: Sequences,
        context: Context,
        sentences: Tensor | None = None,
        alignment: Tensor | None = None,
    ) -> tuple[Tensor, list[Tensor]]:
        """Returns what the output layer reads, and each block's last state.

        A search decodes sequences of one token each, and gives `sentences`: the span of rows for each source.
        `alignment` gets the last block's attention.
        """
        x, finals = self.embedding(tape, target), []
        attending = target._replace(spans=sentences or target.spans)
        for at, block in enumerate(self.decoder):
            x, final = block(tape, x, target, context.states[at])
            finals.append(final)
            if self.attention:
                x = self.attention[at](tape, x, attending, context.memories[at], context.source, alignment)
        x = self.resize(tape, x) if self.resize else x
        x = self.decoder_norm(tape, x) if self.decoder_norm else x
        return x, finals
