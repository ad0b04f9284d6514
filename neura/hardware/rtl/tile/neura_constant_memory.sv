// A tile's constants and launch values, with READS read ports. The first WHOLE_READS give an
// operand, and the rest the low SHORT_BITS of an entry, for an address.
//
// An entry is either written with a constant, or bound to the number of a launch value. A launch
// value is written once, to all tiles, and every entry that is bound to it takes it. Number 0 is
// no launch value.
module neura_constant_memory #(
    parameter int READS = 1,
    parameter int WHOLE_READS = 1,
    parameter int SHORT_BITS = 0
) (
    input  logic                                        clk,
    input  logic                                        write_constant,
    input  logic                                        write_binding,
    input  logic                                        write_launch_value,
    input  logic [           neura_pkg::INDEX_BITS-1:0] index,
    input  logic [                                63:0] value,
    input  logic [     READS*neura_pkg::ENTRY_BITS-1:0] read_entries,
    output logic [ READS*neura_pkg::CONSTANT_WIDTH-1:0] read_values
);
  localparam int WIDTH = neura_pkg::CONSTANT_WIDTH;
  localparam int ENTRIES = neura_pkg::CONSTANTS;
  localparam int ENTRY_BITS = neura_pkg::ENTRY_BITS;
  localparam int BINDING_BITS = neura_pkg::BINDING_BITS;

  wire unused_high_bits = &{1'b0, index, value};
  wire [ENTRY_BITS-1:0] written = index[ENTRY_BITS-1:0];

  logic [ENTRIES*WIDTH-1:0] contents;
  logic [BINDING_BITS-1:0] bindings[0:ENTRIES-1];

  always_ff @(posedge clk) begin
    if (write_constant || write_binding)
      bindings[written] <= write_binding ? value[BINDING_BITS-1:0] : '0;
    if (write_constant || write_launch_value)
      for (int entry = 0; entry < ENTRIES; entry++)
        if (write_constant ? written == ENTRY_BITS'(entry)
                           : bindings[entry] == index[BINDING_BITS-1:0])
          contents[entry*WIDTH+:WIDTH] <= value[WIDTH-1:0];
  end

  for (genvar port = 0; port < READS; port++) begin : ports
    wire [ENTRY_BITS-1:0] entry = read_entries[port*ENTRY_BITS+:ENTRY_BITS];
    localparam int BITS = port < WHOLE_READS ? neura_pkg::DATA_WIDTH : SHORT_BITS;
    wire [WIDTH-1:0] mask = ~({WIDTH{1'b1}} << BITS);

    assign read_values[port*WIDTH+:WIDTH] = contents[entry*WIDTH+:WIDTH] & mask;
  end
endmodule
