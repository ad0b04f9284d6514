// A tile's control words, one for each slot. The word of the next cycle is fetched in this one.
//
// The bus writes a word 64 bits at a time, also while a kernel runs from other slots. One write
// clears a slot in every tile.
module neura_control_memory #(
    parameter int SLOTS = 16
) (
    input  logic                              clk,
    input  logic                              clear,
    input  logic                              write,
    input  logic [ neura_pkg::INDEX_BITS-1:0] index,
    input  logic [                      63:0] value,
    input  logic [  neura_pkg::SLOT_BITS-1:0] next_slot,
    output logic [  neura_pkg::WORD_BITS-1:0] next_word
);
  localparam int WORD_BITS = neura_pkg::WORD_BITS;
  localparam int PART_BITS = neura_pkg::PART_BITS;
  localparam int USED_SLOT_BITS = SLOTS > 1 ? $clog2(SLOTS) : 1;

  wire unused_high_bits = &{1'b0, index, value, next_slot};
  wire [USED_SLOT_BITS-1:0] slot = clear ? value[0+:USED_SLOT_BITS]
                                         : index[PART_BITS+:USED_SLOT_BITS];

  for (genvar part = 0; 64 * part < WORD_BITS; part++) begin : parts
    localparam int BITS = WORD_BITS - 64 * part < 64 ? WORD_BITS - 64 * part : 64;
    logic [BITS-1:0] stored[0:SLOTS-1];

    always_ff @(posedge clk)
      if (clear || (write && index[PART_BITS-1:0] == PART_BITS'(part)))
        stored[slot] <= clear ? '0 : value[BITS-1:0];

    assign next_word[64*part+:BITS] = stored[next_slot[USED_SLOT_BITS-1:0]];
  end
endmodule
