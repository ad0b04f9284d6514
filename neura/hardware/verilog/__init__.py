"""Writes the Verilog that depends on the architecture. The rest is in `../rtl`, written by hand."""
