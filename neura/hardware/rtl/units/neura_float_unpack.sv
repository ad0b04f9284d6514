// Splits a float into its fields. Combinational.
//
// All float circuits share this form. `exponent` is signed, carries the bias of the float's own
// type, and belongs to the top bit of `significand`, which is the hidden bit. A subnormal or zero
// has exponent 1 and that bit clear. A 64-bit circuit has one datapath for both types: an f32
// (`single`) lies at the top of the significand, and only rounding treats it differently.
module neura_float_unpack #(
    parameter int WIDTH = 32,
    // These follow from WIDTH.
    parameter int SCALE = WIDTH == 64 ? 13 : 10,
    parameter int PRECISION = WIDTH == 64 ? 53 : 24
) (
    input  logic valid,
    input  logic single,
    input  logic [WIDTH-1:0] word,
    output logic sign,
    output logic nan,
    output logic infinite,
    output logic [SCALE-1:0] exponent,
    output logic [PRECISION-1:0] significand
);
  logic [PRECISION-2:0] fraction;
  logic special;

  always @* begin
    fraction = '0;
    special = 1'b0;
    sign = 1'b0;
    nan = 1'b0;
    infinite = 1'b0;
    exponent = '0;
    significand = '0;
    if (valid) begin
      if (single) begin
        sign = word[31];
        special = &word[30:23];
        exponent = SCALE'(word[30:23]);
        fraction[PRECISION-2-:23] = word[22:0];
      end else begin
        sign = word[WIDTH-1];
        special = &word[WIDTH-2:PRECISION-1];
        exponent = SCALE'(word[WIDTH-2:PRECISION-1]);
        fraction = word[PRECISION-2:0];
      end
      nan = special && fraction != '0;
      infinite = special && fraction == '0;
      significand = {exponent != '0, fraction};
      exponent = exponent | SCALE'(exponent == '0);
    end
  end
endmodule
