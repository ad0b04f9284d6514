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

  logic [BITS-1:0] smeared, highest, without;
  integer level;

  always @* begin
    level = 0;
    smeared = '0;
    highest = '0;
    without = '0;
    count = '0;
    if (valid) begin
      smeared = value;
      for (level = 0; level < LEVELS; level = level + 1)
        smeared = smeared | (smeared >> (1 << level));
      highest = smeared & ~(smeared >> 1);
      without = {BITS{1'b1}};
      for (level = LEVELS - 1; level >= 0; level = level - 1) begin
        without = without ^ (without >> (1 << level));  // places whose distance lacks this bit
        count = {count[COUNT-2:0], |(highest & ~without)};
      end
      if (!smeared[0]) count = COUNT'(BITS);
    end
  end
endmodule
