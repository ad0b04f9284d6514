"""Compiles and runs small programs for a target."""

import pytest

from neura.targets.export import TARGETS, export_program
from tests.support import named

both_targets = pytest.mark.parametrize("target", TARGETS)


def export(text, target, name="k.mlir"):
    return export_program(name, TARGETS[target], None, text)


def remarks(exported):
    """Of what was left to the host."""
    return [each.cause for each in exported.diagnostics if "runs on the host" in each.cause]


def run(exported, *arguments, on_array=True):
    """The run, once it equals the reference's."""
    assert not on_array or (exported.kernels and not remarks(exported))
    verdict = exported.reference.check(exported.machine, named(arguments), 1_000_000)
    assert not verdict.differences
    return verdict.run


def elementwise(body, element="i32", result="i32"):
    """A loop that gives `body` the elements %a and %b, and stores its %r."""
    given, made = f"memref<?x{element}>", f"memref<?x{result}>"
    return f"""func.func @f(%as: {given}, %bs: {given}, %rs: {made}, %n: index) {{
      affine.for %i = 0 to %n {{
        %a = affine.load %as[%i] : {given}
        %b = affine.load %bs[%i] : {given}
        {body}
        affine.store %r, %rs[%i] : {made}
      }}
      return
    }}"""
