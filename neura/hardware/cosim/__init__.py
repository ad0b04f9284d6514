"""Runs a bundle's firmware against the Verilog, on Verilator."""
