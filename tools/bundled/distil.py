"""Model-made pairs: one model writes English, and the teacher translates it with the English that was gathered.

This needs PyTorch and transformers, which seq2seq itself never does. It runs on a GPU where there is one.
"""

import random
import re
from collections.abc import Iterator
from pathlib import Path

import sentencex
import torch
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from tools.bundled import store

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PASSAGE_TOKENS = 128
PASSAGES_AT_ONCE = 4096
LEAST_PROBABILITY = 6e-4  # the writer never picks a less likely token: epsilon sampling, Hewitt et al. 2022
TEACHER_BATCH_TOKENS = 150_000
TEACHER_MOST_TOKENS = 80

PLAIN_MARKS = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "—": " - ", "–": "-"})
WHOLE_SENTENCE = re.compile(r""""?[A-Z][A-Za-zé0-9 ,.;:'"()%$£€&?!-]{15,320}[.?!]"?""")
PER_CENT = re.compile(r"(?<=\d) per ?cent\b")  # the teacher writes these words as "p.", and stops there

# cuDNN would compile its attention anew for every length.
torch.backends.cuda.enable_cudnn_sdp(False)


class Writer:
    """A GPT-2 that continues prompts. Its own loop keeps the keys and values in place, where `generate` copies them."""

    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        dtype = torch.float16 if DEVICE == "cuda" else torch.float32
        model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, activation_function="gelu_pytorch_tanh")
        self.network = model.transformer.to(DEVICE)
        # The last token ends a text, and is left out. Centring changes no probability, and keeps float16 precise.
        embeddings = self.network.wte.weight.detach()[:-1]
        self.output = embeddings - embeddings.mean(0)
        pieces = self.tokenizer.batch_decode([[token] for token in range(len(embeddings))])
        self.bias = torch.tensor([-1e4 if "\n" in piece else 0 for piece in pieces], dtype=dtype, device=DEVICE)

    def sentences(self, prompts: list[str]) -> Iterator[str]:
        """The whole sentences in each prompt's passage."""
        for start in range(0, len(prompts), PASSAGES_AT_ONCE):
            for passage in self._passages(prompts[start : start + PASSAGES_AT_ONCE]):
                plain = " ".join(passage.translate(PLAIN_MARKS).split())
                for sentence in map(str.strip, list(sentencex.segment("en", plain))[:-1]):
                    if WHOLE_SENTENCE.fullmatch(sentence) and sentence.count('"') % 2 == 0:
                        yield sentence

    @torch.inference_mode()
    def _passages(self, prompts: list[str]) -> list[str]:
        unwritten, config = -1, self.network.config
        rows = [[config.bos_token_id, *ids][:PASSAGE_TOKENS] for ids in self.tokenizer(prompts).input_ids]
        tokens = torch.tensor([row + [unwritten] * (PASSAGE_TOKENS - len(row)) for row in rows], device=DEVICE)
        # (layers, keys and values, passages, heads, positions, a head's width)
        cache = self.output.new_empty(
            config.n_layer, 2, len(rows), config.n_head, PASSAGE_TOKENS, config.n_embd // config.n_head
        )
        for position in range(PASSAGE_TOKENS - 1):
            logits = self._step(tokens[:, position], position, cache)
            probabilities = functional.threshold_(logits.softmax(-1), LEAST_PROBABILITY, 0)
            totals = probabilities.cumsum(-1, dtype=torch.float32)
            sampled = torch.searchsorted(totals, torch.rand_like(totals[:, -1:]) * totals[:, -1:])[:, 0]
            given = tokens[:, position + 1]
            tokens[:, position + 1] = torch.where(given == unwritten, sampled, given)
        return self.tokenizer.backend_tokenizer.decode_batch(tokens[:, 1:].tolist())

    def _step(self, tokens: torch.Tensor, position: int, cache: torch.Tensor) -> torch.Tensor:
        x = self.network.wte(tokens) + self.network.wpe.weight[position]
        for block, (keys, values) in zip(self.network.h, cache, strict=True):
            query, key, value = block.attn.c_attn(block.ln_1(x)).view(len(x), 3, keys.shape[1], -1).unbind(1)
            keys[:, :, position], values[:, :, position] = key, value
            attended = functional.scaled_dot_product_attention(
                query[:, :, None], keys[:, :, : position + 1], values[:, :, : position + 1]
            )
            x = x + block.attn.c_proj(attended.reshape_as(x))
            x = x + block.mlp(block.ln_2(x))
        return functional.linear(self.network.ln_f(x), self.output, self.bias)


class Teacher:
    """A T5 that translates greedily. It writes <unk> for the letters that it lacks, such as œ."""

    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        dtype = torch.bfloat16 if DEVICE == "cuda" else torch.float32
        self.model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=dtype).to(DEVICE)

    @torch.inference_mode()
    def translate(self, sentences: list[str]) -> Iterator[store.Pair]:
        """Leaves out the sentences that are too long, or whose translation does not end."""
        task, end = "translate English to French: ", self.tokenizer.eos_token_id
        task_tokens = len(self.tokenizer.tokenize(task.strip()))
        requests = [task + PER_CENT.sub("%", each) for each in sentences]
        encoded = zip(self.tokenizer(requests).input_ids, sentences, strict=True)
        waiting = sorted((each for each in encoded if len(each[0]) <= TEACHER_MOST_TOKENS), key=lambda x: len(x[0]))
        while waiting:
            width = len(waiting[-1][0])
            count = TEACHER_BATCH_TOKENS // width
            batch, waiting = waiting[-count:], waiting[:-count]
            padding = self.tokenizer.pad_token_id
            inputs = torch.tensor([ids + [padding] * (width - len(ids)) for ids, _ in batch], device=DEVICE)
            outputs = self.model.generate(
                inputs, attention_mask=inputs != padding, max_new_tokens=round(1.7 * (width - task_tokens)) + 5
            )
            ended = [
                (sentence, row[1 : row.index(end)])
                for (_, sentence), row in zip(batch, outputs.tolist(), strict=True)
                if end in row
            ]
            texts = self.tokenizer.backend_tokenizer.decode_batch([ids for _, ids in ended], skip_special_tokens=False)
            yield from zip((sentence for sentence, _ in ended), texts, strict=True)


def distil_part(work: Path, writer: Writer, teacher: Teacher, part: int, parts: int, passages: int) -> None:
    """Translate one share of the gathered English, and the sentences of so many new passages."""
    torch.manual_seed(part)
    prompts = random.Random(part).sample(store.read_lines(work / "prompts.bz2")[part::parts], passages)
    gathered = store.read_lines(work / "english.bz2")[part::parts]
    english = dict.fromkeys([*gathered, *writer.sentences(prompts)])
    torch.cuda.empty_cache()
    translations = dict(teacher.translate(list(english)))
    torch.cuda.empty_cache()
    pairs = [(each, translations[each]) for each in english if each in translations]
    store.write_pairs(work / "distilled" / f"{part:02}", pairs)
    print(f"part {part}: {len(pairs):,} pairs from {len(english):,} sentences", flush=True)
