"""Our model in PyTorch, as a careful user of PyTorch would write it: the peer of benchmarks/training.py."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from seq2seq.architecture import Architecture
from seq2seq.corpora.ragged import Ragged
from seq2seq.corpora.tokenizer import END, START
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
        self.output = nn.Linear(shape.width, shape.target_vocab_size)  # its weight is also the embedding table
        self.encoder = nn.Sequential(*(Block(shape, dropout, False) for _ in shape.encoder), nn.LayerNorm(shape.width))
        self.decoder = nn.ModuleList(Block(shape, dropout, True) for _ in shape.decoder)
        self.norm = nn.LayerNorm(shape.width)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        memory, x = (self.drop(functional.embedding(ids, self.output.weight) * self.scale) for ids in (source, target))
        memory = self.encoder(memory)
        for block in self.decoder:
            x = block(x, memory)
        return self.norm(x)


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

    def __init__(self, shape: Architecture, recipe: Recipe, bf16: bool) -> None:
        self.recipe, self.bf16 = recipe, bf16
        self.model = (Default if shape.attention else Sutskever)(shape, recipe.dropout or 0)
        weights, rate = self.model.parameters(), recipe.learning_rate / 100
        self.optimiser = (
            torch.optim.SGD(weights, rate, fused=True)
            if recipe.optimiser == "sgd"
            else torch.optim.AdamW(weights, rate, ADAM_BETAS, fused=True)
        )

    @staticmethod
    def padded(sources: Ragged, targets: Ragged) -> tuple[Tensor, Tensor]:
        source = [torch.tensor([*ids[::-1], END]) for ids in sources.tolist()]
        target = [torch.tensor([START, *ids, END]) for ids in targets.tolist()]
        return pad_sequence(source, batch_first=True), pad_sequence(target, batch_first=True)

    def step(self, source: Tensor, target: Tensor) -> None:
        real = target[:, 1:] > 0
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16):
            logits = self.model.output(self.model(source, target[:, :-1])[real])
            loss = functional.cross_entropy(logits, target[:, 1:][real], label_smoothing=self.recipe.label_smoothing)
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.clip_norm)
        self.optimiser.step()
        assert np.isfinite(loss.item())
