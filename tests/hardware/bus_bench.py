"""Runs inside Icarus: the C driver on cocotbext-axi's models, which pause at random."""

import ctypes
import itertools
import mmap
import os
import random

import cocotb
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

Write = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_uint64)
Read = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint32)
Spend = ctypes.CFUNCTYPE(None, ctypes.c_uint64, ctypes.c_int)
Count = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_int)


class Bench(ctypes.Structure):
    """As in testbench.h."""

    _fields_ = [
        ("memory", ctypes.c_void_p),
        ("write", Write),
        ("read", Read),
        ("spend", Spend),
        ("count_cycles", Count),
    ]


def pause_at_random(model, seed):
    write, read = model.write_if, model.read_if
    channels = (write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel)
    for number, channel in enumerate(channels):
        chance = random.Random(f"{seed} {number}")
        runs = [[chance.random() < 0.4] * chance.choice([1, 1, 2, 9]) for _ in range(97)]
        channel.set_pause_generator(itertools.cycle(itertools.chain(*runs)))


@cocotb.test(timeout_time=400_000, timeout_unit="step")
async def run_the_job(top):
    with open(os.environ["NEURA_MEMORY"], "r+b") as file:
        memory = mmap.mmap(file.fileno(), 0)
    Clock(top.aclk, 2, unit="step").start()
    clocking = {"clock": top.aclk, "reset": top.aresetn, "reset_active_level": False}
    host = AxiLiteMaster(AxiLiteBus.from_prefix(top, "s_axil"), **clocking)
    ram = AxiRam(AxiBus.from_prefix(top, "m_axi"), **clocking, mem=memory)
    pause_at_random(host, "control")
    pause_at_random(ram, "data")
    top.aresetn.value = 0
    await ClockCycles(top.aclk, 2)
    top.aresetn.value = 1
    width, posted = len(top.s_axil_wdata) // 8, []

    async def write(offset, value):
        posted.append(cocotb.start_soon(host.write(offset, value.to_bytes(width, "little"))))

    async def read(offset):
        """Writes overlap each other, and a read waits for them, as device memory does."""
        while posted:
            await posted.pop()
        return int.from_bytes((await host.read(offset, width)).data, "little")

    start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    untimed = Spend(lambda *_: None), Count(lambda _: 0)
    bench = Bench(start, Write(resume(write)), Read(resume(read)), *untimed)
    harness = ctypes.CDLL(os.environ["NEURA_FIRMWARE"]).neura_harness
    await bridge(lambda: harness(ctypes.byref(bench)))()
