"""From the Verilog to a netlist of a library's cells, and that netlist's area, clock and energy."""
