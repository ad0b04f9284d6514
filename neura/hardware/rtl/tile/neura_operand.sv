// Chooses one operand of a tile's op: a constant, the literal, a link or a register.
//
// The operand's entries stand in a row in the constant memory: its values in the first few
// iterations, and then its constant or, for an index, its stride. Which entry to read, and what to
// choose, is worked out while the control word is fetched, and so is ready as the op starts.
module neura_operand (
    input  logic                                               clk,
    input  logic                                               fetch,
    input  logic [                 neura_pkg::SOURCE_BITS-1:0] next_source,
    input  logic [                  neura_pkg::ENTRY_BITS-1:0] next_entry,
    input  logic [                neura_pkg::INITIAL_BITS-1:0] next_initial_count,
    input  logic [                  neura_pkg::ROUND_BITS-1:0] next_iteration,
    input  logic [               neura_pkg::ADDRESS_WIDTH-1:0] literal,
    input  logic [neura_pkg::PLACES*neura_pkg::DATA_WIDTH-1:0] places,
    output logic [                  neura_pkg::ENTRY_BITS-1:0] constant_entry,
    input  logic [                  neura_pkg::DATA_WIDTH-1:0] constant,
    output logic [                  neura_pkg::ENTRY_BITS-1:0] stride_entry,
    output logic                                               routed,
    output logic [                  neura_pkg::DATA_WIDTH-1:0] value
);
  localparam int WIDTH = neura_pkg::DATA_WIDTH;
  localparam int ENTRY_BITS = neura_pkg::ENTRY_BITS;
  localparam int ROUND_BITS = neura_pkg::ROUND_BITS;
  localparam int SOURCE_BITS = neura_pkg::SOURCE_BITS;
  localparam int ENTRIES = neura_pkg::CONSTANTS;

  wire unused_high_bits = &{1'b0, literal};
  wire is_initial = next_iteration < ROUND_BITS'(next_initial_count);
  wire [31:0] last = 32'(next_entry) + 32'(next_initial_count);
  wire [31:0] wanted = is_initial ? 32'(next_entry) + 32'(next_iteration) : last;

  logic takes_constant, takes_literal;
  logic [SOURCE_BITS-1:0] place;

  always_ff @(posedge clk)
    if (fetch) begin
      // The constant memory is a ring.
      stride_entry <= ENTRY_BITS'(last < ENTRIES ? last : last - ENTRIES);
      constant_entry <= ENTRY_BITS'(wanted < ENTRIES ? wanted : wanted - ENTRIES);
      takes_constant <= is_initial || next_source == neura_pkg::FROM_CONSTANT;
      takes_literal <= next_source == neura_pkg::FROM_LITERAL;
      routed <= next_source >= neura_pkg::FIRST_OPERAND_PLACE;
      place <= next_source - neura_pkg::FIRST_OPERAND_PLACE;
    end

  assign value = takes_constant ? constant
               : takes_literal ? WIDTH'($signed(literal)) : places[place*WIDTH+:WIDTH];
endmodule
