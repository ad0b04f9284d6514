"""The custom syntax that replaces xDSL's own, by the name of the operation."""

from neura.dialects import arith, memref, scf

SYNTAX = arith.SYNTAX | memref.SYNTAX | scf.SYNTAX
