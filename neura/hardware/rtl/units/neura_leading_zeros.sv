// Counts the zeros above the highest one of `value`: BITS if it has none. Combinational.
//
// It smears the highest one downwards to isolate it, and then encodes its place: each bit of the
// count is an OR over the places whose distance from the top has that bit.
module neura_leading_zeros #(
    parameter int BITS = 32
) (
    input  logic valid,
    input  logic [BITS-1:0] value,
    output logic [$clog2(BITS+1)-1:0] count
);
  localparam int COUNT = $clog2(BITS + 1);
  localparam int LEVELS = $clog2(BITS);

  function automatic logic [COUNT-1:0] zeros_above(input logic [BITS-1:0] bits);
    logic [BITS-1:0] smeared, highest, without;
    integer level;
    smeared = bits;
    for (level = 0; level < LEVELS; level = level + 1)
      smeared = smeared | (smeared >> (1 << level));
    highest = smeared & ~(smeared >> 1);
    zeros_above = '0;
    without = {BITS{1'b1}};
    for (level = LEVELS - 1; level >= 0; level = level - 1) begin
      without = without ^ (without >> (1 << level));  // places whose distance lacks this bit
      zeros_above = {zeros_above[COUNT-2:0], |(highest & ~without)};
    end
    zeros_above = smeared[0] ? zeros_above : COUNT'(BITS);
  endfunction

  always @* begin
    count = '0;
    if (valid) count = zeros_above(value);
  end
endmodule
