// Chooses one operand of a tile's op: a constant, the literal, a link or a register.
//
// The operand's entries stand in a row in the constant memory, from `entry` on: its values in the
// first `initial_count` iterations, and then its constant or, for an index, its stride.
module neura_operand (
    input  logic [                    neura_pkg::SOURCE_BITS-1:0] source,
    input  logic [                     neura_pkg::ENTRY_BITS-1:0] entry,
    input  logic [                   neura_pkg::INITIAL_BITS-1:0] initial_count,
    input  logic [                     neura_pkg::ROUND_BITS-1:0] iteration,
    input  logic [                  neura_pkg::ADDRESS_WIDTH-1:0] literal,
    input  logic [neura_pkg::PLACES*neura_pkg::DATA_WIDTH-1:0]    places,
    output logic [                     neura_pkg::ENTRY_BITS-1:0] constant_entry,
    input  logic [                     neura_pkg::DATA_WIDTH-1:0] constant,
    output logic [                     neura_pkg::ENTRY_BITS-1:0] stride_entry,
    output logic                                                  routed,
    output logic [                     neura_pkg::DATA_WIDTH-1:0] value
);
  localparam int WIDTH = neura_pkg::DATA_WIDTH;
  localparam int ENTRY_BITS = neura_pkg::ENTRY_BITS;
  localparam int ROUND_BITS = neura_pkg::ROUND_BITS;
  localparam int ENTRIES = neura_pkg::CONSTANTS;

  wire is_initial = iteration < ROUND_BITS'(initial_count);
  wire [neura_pkg::SOURCE_BITS-1:0] place = source - neura_pkg::FIRST_OPERAND_PLACE;
  wire [31:0] last = 32'(entry) + 32'(initial_count);
  wire [31:0] wanted = is_initial ? 32'(entry) + 32'(iteration) : last;

  // The constant memory is a ring.
  assign stride_entry = ENTRY_BITS'(last < ENTRIES ? last : last - ENTRIES);
  assign constant_entry = ENTRY_BITS'(wanted < ENTRIES ? wanted : wanted - ENTRIES);
  assign routed = source >= neura_pkg::FIRST_OPERAND_PLACE;
  assign value = is_initial || source == neura_pkg::FROM_CONSTANT ? constant
               : source == neura_pkg::FROM_LITERAL ? WIDTH'($signed(literal))
               : places[place*WIDTH+:WIDTH];
endmodule
