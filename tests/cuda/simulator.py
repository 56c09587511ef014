"""Runs the PTX that the compiler makes, so that what is tested here is what a GPU would be given.

Threads at the same instruction run together, as NumPy arrays. Every access is checked for bounds and alignment.
To expose a missing barrier, half of the warps run as far as they can before the others start, and so do half of the
blocks of a cooperative launch. It does not model time, caches, or the reordering of memory accesses.
"""

import itertools
import mmap
import re
from typing import NamedTuple

import numpy as np

from tests.cuda.instructions import constant, dtype_of, meaning

AT_ONCE = 64  # blocks
LATER, ASLEEP, ENDED = 1 << 16, 1 << 24, 1 << 28  # added to a thread's stretch, to rank it


class Memory:
    """The GPU's addresses are real ones of this process."""

    def __init__(self, size=1 << 36):
        self._pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE
        self.bytes = np.frombuffer(self._pages, np.uint8)
        self.base = self.bytes.ctypes.data
        self._next, self.sizes, self._bounds = self.base + 4096, {self.base: 0}, None

    def allocate(self, size):
        """Never where anything has been, so that a use after freeing shows."""
        start, self._bounds = self._next, None
        self.sizes[start], self._next = size, start + (size // 4096 + 2) * 4096
        return start

    def free(self, start):
        self._pages.madvise(mmap.MADV_DONTNEED, start - self.base, self.sizes.pop(start))
        self._bounds = None

    def check(self, addresses, size):
        if self._bounds is None:
            self._bounds = np.array([(start, start + size) for start, size in self.sizes.items()]).T.copy()
        starts, ends = self._bounds
        inside = (addresses >= self.base) & (addresses + size <= ends[starts.searchsorted(addresses, "right") - 1])
        assert inside.all(), "an access outside every allocation"

    def view(self, start, size):
        self.check(np.array([start]), size)
        return self.bytes[start - self.base :][:size]


class Stretch(NamedTuple):
    """Instructions with one way in and one way out."""

    steps: list
    written: list  # the registers that it leaves for other stretches
    waits_for: int  # 32: its instructions need whole warps. -1: it is a barrier
    polls: bool  # it looks at what another block writes, and then lets others run
    condition: str | None
    target: int  # the next stretch, if the condition holds; the one that follows, if not


class Kernel:
    def __init__(self, ptx):
        self.name = re.search(r"\.entry (\w+)", ptx)[1]
        self.parameters = re.findall(r"\.param \.u64 (\w+)", ptx)
        self.most_threads = int(re.search(r"\.maxntid (\d+)", ptx)[1])
        self.shared, self.symbols = 0, {}
        for name, size in sorted(
            re.findall(r"\.shared \.align \d+ \.b8 (\w+)\[(\d*)\]", ptx), key=lambda each: not each[1]
        ):
            self.symbols[name], self.shared = self.shared, self.shared + -(-int(size or 0) // 16) * 16
        body = re.sub(r"//.*|\.reg .*|\.pragma .*|\.shared \.align .*", "", ptx[ptx.index("\n{") + 2 : ptx.rindex("}")])
        lines = [each.strip() for each in re.sub(r"(\$\w+):", r"\1:;", body).split(";") if each.strip()]
        groups, labels = [[]], {}
        for line in lines:
            if groups[-1] and (line.endswith(":") or line.startswith("bar.sync")):
                groups.append([])
            if line.endswith(":"):
                labels[line[:-1]] = len(groups) - 1
                continue
            groups[-1].append(line)
            if re.match(r"(@\S+ )?(bra|ret|bar\.sync)", line):
                groups.append([])
        registers = [set(re.findall(r"%[a-z]+\d+", " ".join(each))) for each in groups]
        self.stretches = []
        for at, group in enumerate(groups):
            text, condition, target = " ".join(group), None, at + 1
            if jump := group and re.match(r"(?:@(\S+) )?(?:bra\S*\s+(\S+)|ret)", group[-1]):
                group, condition, target = group[:-1], jump[1], labels.get(jump[2], ENDED)
            waits_for = -1 if text.startswith("bar.sync") else 32 * bool(re.search(r"(shfl|vote|mma|warp)\.sync", text))
            steps, written = zip(*map(self._decode, group), strict=True) if group and waits_for >= 0 else ([], [])
            written = sorted(registers[at].intersection(itertools.chain(*written)))
            self.stretches.append(Stretch(steps, written, waits_for, "acquire" in text, condition, target))

    def _operand(self, text, kind):
        dtype = dtype_of(kind)
        if text.startswith("%"):
            return lambda threads: threads[text].view(dtype)
        value = constant(str(self.symbols.get(text, text)), dtype)
        return lambda threads: value.repeat(len(threads.ids))

    def _decode(self, line):
        """A function that carries out one instruction, and the registers that it writes."""
        opcode, *operands = re.findall(r"[^\s,{}|]+", line)
        name, *modes = opcode.split(".")
        if name == "bar":  # within a warp, which runs as one here
            return (lambda threads: None), []
        if name == "trap":
            return (lambda threads: _fail("a trap")), []
        if name in ("ld", "st", "red"):
            return self._decode_access(name, modes, operands)
        if name == "cvta":
            function, kinds = np.asarray, ["u64"]
            if modes[0] == "shared":
                source = self._operand(operands[1], "u64")
                return (lambda threads: threads.set(operands[0], source(threads) + threads["window"])), operands[:1]
        else:
            function, kinds = meaning(opcode)
        results, sources = operands[: -len(kinds)], list(map(self._operand, operands[-len(kinds) :], kinds))

        def step(threads):
            values = function(*[each(threads) for each in sources])
            for result, value in zip(results, values if len(results) > 1 else [values], strict=True):
                threads.set(result, value)

        return step, results

    def _decode_access(self, name, modes, operands):
        place = operands.pop(-1 if name == "ld" else 0)[1:-1]
        dtype, (base, _, offset) = dtype_of(modes[-1]), place.partition("+")
        if "param" in modes:
            at = self.parameters.index(base)
            return (
                lambda threads: threads.set(operands[0], threads.launch.words[at].repeat(len(threads.ids)))
            ), operands
        pointer, size = self._operand(base, "s64"), dtype.itemsize * len(operands)
        values = [
            self._operand(each, modes[-1]) if each[0] != "%" else (lambda threads, each=each: threads[each])
            for each in operands
        ]

        def step(threads):
            memory, addresses = threads.launch.memory, pointer(threads) + int(offset or 0)
            if "shared" in modes:
                assert addresses.min() >= 0 and addresses.max() + size <= threads.launch.shared, "outside shared memory"
                addresses = addresses + threads["window"].view(np.int64)
            else:
                memory.check(addresses, size)
            assert not (addresses % size).any(), "a misaligned address"
            cells, places = memory.bytes.view(dtype), (addresses - memory.base) // dtype.itemsize
            for at, register in enumerate(operands):
                if name == "ld":  # a wider register is filled by extension
                    loaded = cells[places + at]
                    threads.set(register, loaded.astype(f"{dtype.kind}{_bytes(register)}"))
                    continue
                value = values[at](threads)
                value = value.view(f"u{value.itemsize}").astype(f"u{dtype.itemsize}").view(dtype)
                if name == "red":
                    np.add.at(cells, places, value)
                else:
                    cells[places + at] = value

        return step, operands if name == "ld" else []


def _bytes(register):
    return {"%rd": 8, "%rs": 2}.get(register[:3], 4)


def _fail(message):
    raise AssertionError(message)


class Threads(dict):
    """The registers of the threads that are running, fetched when first used."""

    def __init__(self, launch, ids):
        self.launch, self.ids = launch, ids

    def __missing__(self, name):
        if name not in self.launch.registers:  # the compiler may copy a value that is undefined, and never use it
            self.launch.registers[name] = np.ones(len(self.launch.rank), bool if name[1] == "p" else f"u{_bytes(name)}")
        self[name] = self.launch.registers[name][self.ids]
        return self[name]

    def set(self, name, value):
        self[name] = value

    def keep(self, names):
        registers = self.launch.registers
        for name in names:
            value = self[name]
            if name not in registers:
                registers[name] = np.zeros(len(self.launch.rank), value.dtype)
            registers[name].view(value.dtype)[self.ids] = value


class Launch:
    """Some of a grid's blocks, running together."""

    def __init__(self, kernel, memory, words, blocks, grid, threads, dynamic, cooperative):
        self.kernel, self.memory, self.words, self.threads = kernel, memory, words, threads
        self.shared = kernel.shared + dynamic
        self.windows = [memory.allocate(self.shared + 1) for _ in blocks]
        for each in self.windows:
            memory.view(each, self.shared)[:] = 0xFF
        block, thread = np.repeat(blocks, threads), np.tile(np.arange(threads), len(blocks))
        special = {"%tid.x": thread, "%ctaid.x": block, "%nctaid.x": grid, "%dynamic_smem_size": dynamic}
        self.registers = {name: np.full(len(block), value, np.uint32) for name, value in special.items()}
        self.registers["window"] = np.repeat(np.array(self.windows, np.uint64), threads)
        self.rank = LATER * ((thread // 32 + block + 1) % 2 + 2 * (block % 2) * cooperative)

    def run(self):
        rank, idle = self.rank, 0
        while (lowest := rank.min()) < ENDED:
            if lowest >= ASLEEP:
                rank[rank < ENDED] -= ASLEEP
                idle += 1
                assert idle < 100, "threads wait for each other for ever"
                continue
            at, ids = lowest % LATER, np.flatnonzero(rank == lowest)
            stretch = self.kernel.stretches[at]
            if stretch.waits_for < 0:
                idle *= not self._barrier(at, ids)
                continue
            if stretch.waits_for:
                rank[ids] += ASLEEP
                ids = np.flatnonzero((rank == lowest + ASLEEP).reshape(-1, 32).all(1).repeat(32))
                rank[ids] = lowest
            if len(ids):
                self._execute(at, ids)
        for each in self.windows:
            self.memory.free(each)

    def _barrier(self, at, ids):
        rank = self.rank
        rank[ids] += ASLEEP
        arrived = (rank % LATER == at) & (rank // ASLEEP == 1)
        through = arrived.reshape(-1, self.threads).all(1).repeat(self.threads)
        rank[through] += 1 - ASLEEP
        return through.any()

    def _execute(self, at, ids):
        """Go on for as long as these threads stay together within a loop."""
        threads, written, first, stretches = Threads(self, ids), set(), at, self.kernel.stretches
        while True:
            stretch = stretches[at]
            for step in stretch.steps:
                step(threads)
            written.update(stretch.written)
            following = stretch.target
            if stretch.condition:
                jumps = threads[stretch.condition.lstrip("!")] ^ stretch.condition.startswith("!")
                following = (
                    stretch.target
                    if jumps.all()
                    else np.where(jumps, stretch.target, at + 1)
                    if jumps.any()
                    else at + 1
                )
            if stretch.polls or np.ndim(following) or following > at or stretches[following].waits_for:
                break
            at = following
        threads.keep(written)
        self.rank[ids] += following - first + ASLEEP * stretch.polls


def launch(kernel, memory, words, grid, threads, dynamic, cooperative):
    together = grid if cooperative else AT_ONCE
    with np.errstate(all="ignore"):
        for first in reversed(range(0, grid, together)):
            blocks = np.arange(first, min(grid, first + together))
            Launch(kernel, memory, words, blocks, grid, threads, dynamic, cooperative).run()
