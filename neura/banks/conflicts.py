"""Which accesses of a kernel would meet in a bank, once their buffers are laid out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from neura.analysis.placement import local_of
from neura.arch.transfers import WORD_BYTES
from neura.banks.traces import SAMPLES, Numbers, Trace, traces
from neura.dataflow.graph import KernelGraph
from neura.isa.types import byte_size
from neura.mapper.graph import CERTAIN, Conflicts, Mapping


def words_of(trace: Trace, strides: Sequence[int], size: int, address: int = 0) -> Numbers:
    """The first word of each sampled access to a buffer whose elements have `size` bytes."""
    factors = np.array((1,) if trace.flat else strides, np.int64)
    return (address + size * np.tensordot(factors, trace.subscripts, 1)) // WORD_BYTES


def words_in(size: int) -> int:
    return max(size // WORD_BYTES, 1)


class BankUse:
    """The banks that each access of a kernel takes, by stage, in a sample of its rounds.

    Accesses to a buffer that has no place yet are left out.
    """

    def __init__(self, graph: KernelGraph, banks: int, stages: int) -> None:
        nodes, rows = [], []
        for trace in traces(graph, stages):
            if (local := local_of(trace.buffer)) and local.start is not None:
                size = byte_size(local.layout.element)
                first = words_of(trace, local.element_strides, size, local.start)
                beyond = (np.arange(banks) - first[..., None]) % banks
                nodes.append(trace.node)
                rows.append((beyond < words_in(size)) & trace.active[..., None])
        self.nodes = tuple(nodes)
        self.takes: NDArray[np.bool_] = np.array(rows, bool).reshape(
            len(rows), stages, SAMPLES, banks
        )

    def least_cycles(self) -> float:
        """What an iteration takes at least, because each bank serves one word a cycle."""
        return int(self.takes[:, 0].sum()) / (SAMPLES * int(self.takes.shape[-1]))

    def stalls(self, mapping: Mapping) -> float:
        """The cycles that an iteration waits for banks, on average."""
        _, stages, *rest = self.takes.shape
        load = np.zeros((mapping.ii, *rest), np.int16)
        for node, takes in zip(self.nodes, self.takes):
            stage, slot = divmod(mapping.placements[node].time, mapping.ii)
            load[slot] += takes[min(stage, stages - 1)]
        return int(np.maximum(load.max(2) - 1, 0).sum()) / SAMPLES

    def conflicts(self) -> Conflicts:
        """For the mapper: how likely each two accesses are to meet, if they share a cycle."""
        count, stages = self.takes.shape[:2]
        rows = self.takes.reshape(count, stages, -1).astype(np.float32)  # Counts stay exact.
        later = np.stack([rows[:, stage] @ rows[:, 0].T for stage in range(stages)], 2)
        words = self.takes[:, 0].sum(2).max(1, initial=1)
        chances = later.astype(np.int64) * CERTAIN // SAMPLES
        chances //= np.minimum.outer(words, words)[..., None]
        chances[..., -1] = chances.sum(2) // stages  # The last stands for all that are further.
        table = np.concatenate([chances.transpose(1, 0, 2)[..., :0:-1], chances], 2)
        return Conflicts(self.nodes, stages - 1, table.astype(np.uint8).tobytes())
