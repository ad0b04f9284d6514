"""Runs a network as the front end reads it, which takes no search."""

import numpy as np
import torch

from neura.files import Preprocessing
from neura.frontend.context import make_context
from neura.frontend.parser import parse_program
from neura.passes.generate_code import reference_bundle
from neura.sim.machine import Machine


def sample(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def read(path, *defines):
    return parse_program(make_context(), "", str(path), None, Preprocessing(defines))


def run(module, *inputs):
    """The first result."""
    machine = Machine(reference_bundle(make_context(), module))
    return machine.run([np.asarray(each) for each in inputs]).outputs["result0"]


def count(module, *names):
    return sum(op.name in names for op in module.walk())


def save(module, inputs, path, **options):
    torch.export.save(torch.export.export(module, tuple(inputs), **options), path)
    return path
