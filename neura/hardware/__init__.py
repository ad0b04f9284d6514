"""The array as hardware: its Verilog, its encoding and its driver."""
