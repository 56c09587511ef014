"""Our model in PyTorch, as a careful user of PyTorch would write it: the peer of training.py and gpu.py."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from seq2seq.architecture import Architecture
from seq2seq.corpora.ragged import Ragged
from seq2seq.text.tokenizer import END, START
from seq2seq.training.optimisers import ADAM_BETAS
from seq2seq.training.recipe import Recipe


class Block(nn.Module):
    """A residual LSTM layer, and in the decoder the attention after it."""

    def __init__(self, shape: Architecture, dropout: float, decoding: bool) -> None:
        super().__init__()
        width, both = shape.width, shape.bidirectional and not decoding
        self.heads, self.drop = shape.heads, nn.Dropout(dropout)
        self.lstm = nn.LSTM(width, width // (1 + both), batch_first=True, bidirectional=both)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(1 + decoding))
        self.linears = nn.ModuleList(nn.Linear(width, width * times) for times in ([1, 1, 2, 1] if decoding else [1]))

    def forward(self, x: Tensor, memory: Tensor | None = None) -> Tensor:
        x = x + self.drop(self.linears[0](self.lstm(self.norms[0](x))[0]))
        if memory is None:
            return x
        _, query, key_value, project = self.linears
        heads = [query(self.norms[1](x)), *key_value(memory).chunk(2, dim=2)]
        mixed = functional.scaled_dot_product_attention(
            *(each.unflatten(2, (self.heads, -1)).transpose(1, 2) for each in heads)
        )
        return x + self.drop(project(mixed.transpose(1, 2).flatten(2)))


class Default(nn.Module):
    def __init__(self, shape: Architecture, dropout: float) -> None:
        super().__init__()
        self.scale, self.drop = shape.width**0.5, nn.Dropout(dropout)
        self.table = nn.Parameter(torch.randn(shape.source_vocab_size, shape.width) / 2 / self.scale)
        self.bias = nn.Parameter(torch.zeros(shape.target_vocab_size))
        self.encoder = nn.Sequential(*(Block(shape, dropout, False) for _ in shape.encoder), nn.LayerNorm(shape.width))
        self.decoder = nn.ModuleList(Block(shape, dropout, True) for _ in shape.decoder)
        self.norm = nn.LayerNorm(shape.width)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        memory, x = (self.drop(functional.embedding(ids, self.table) * self.scale) for ids in (source, target))
        memory = self.encoder(memory)
        for block in self.decoder:
            x = block(x, memory)
        return self.norm(x)

    def output(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.table[: len(self.bias)], self.bias)


class Sutskever(nn.Module):
    def __init__(self, shape: Architecture, dropout: float) -> None:
        super().__init__()
        sizes, width = (shape.source_vocab_size, shape.target_vocab_size), shape.width
        self.tables = nn.ModuleList(nn.Embedding(size, width) for size in sizes)
        self.stacks = nn.ModuleList(
            nn.LSTM(width, width, len(shape.decoder), batch_first=True, dropout=dropout) for _ in sizes
        )
        self.output = nn.Linear(width, sizes[1])

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        _, state = self.stacks[0](self.tables[0](source))
        return self.stacks[1](self.tables[1](target), state)[0]


class TorchLearner:
    """Padding is not masked in the encoder and never reaches the output layer, both to PyTorch's advantage."""

    def __init__(self, shape: Architecture, recipe: Recipe, bf16: bool, device: str = "cpu") -> None:
        self.recipe, self.bf16, self.device = recipe, bf16, device
        self.model = (Default if shape.attention else Sutskever)(shape, recipe.dropout or 0).to(device)
        weights, rate = self.model.parameters(), 1e-5  # so small that nothing diverges
        self.optimiser = (
            torch.optim.SGD(weights, rate, fused=True)
            if recipe.optimiser == "sgd"
            else torch.optim.AdamW(weights, rate, ADAM_BETAS, fused=True, capturable=device == "cuda")
        )

    @staticmethod
    def padded(sources: Ragged, targets: Ragged) -> tuple[Tensor, Tensor, Tensor]:
        """The sources, the targets, and the places of the labels that are not padding."""
        source = [torch.tensor([*ids[::-1], END]) for ids in sources.tolist()]
        target = pad_sequence([torch.tensor([START, *ids, END]) for ids in targets.tolist()], batch_first=True)
        return pad_sequence(source, batch_first=True), target, target[:, 1:].flatten().nonzero()[:, 0]

    def _update(self, source: Tensor, target: Tensor, real: Tensor) -> Tensor:
        with torch.autocast(self.device, torch.bfloat16, enabled=self.bf16, cache_enabled=False):
            logits = self.model.output(self.model(source, target[:, :-1]).flatten(0, 1).index_select(0, real))
            labels = target[:, 1:].flatten()[real]
            loss = functional.cross_entropy(logits, labels, label_smoothing=self.recipe.label_smoothing)
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.clip_norm)
        self.optimiser.step()
        return loss.detach()

    def step(self, *batch: Tensor) -> None:
        self.optimiser.zero_grad()
        assert np.isfinite(self._update(*(each.to(self.device) for each in batch)).item())

    def captured(self, *batch: Tensor) -> Callable[[], None]:
        """The step for batches of exactly this shape, as a CUDA graph."""
        inputs, graph, side = [each.cuda() for each in batch], torch.cuda.CUDAGraph(), torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(side):  # PyTorch must warm up before a capture, and not on the default stream
            for _ in range(3):
                self.step(*batch)
        self.optimiser.zero_grad()
        with torch.cuda.graph(graph, stream=side):
            loss = self._update(*inputs)

        def replay() -> None:
            for place, values in zip(inputs, batch, strict=True):
                place.copy_(values, non_blocking=True)
            graph.replay()
            assert np.isfinite(loss.item())

        return replay
