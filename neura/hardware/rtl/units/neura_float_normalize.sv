// Splits a float as neura_float_unpack does, and shifts a subnormal's highest one to the top of
// the significand, which takes its exponent below 1. Only a zero has the top bit clear.
// Combinational.
module neura_float_normalize #(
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
  logic [SCALE-1:0] raw_exponent;
  logic [PRECISION-1:0] raw_significand;
  logic [$clog2(PRECISION+1)-1:0] zeros;

  neura_float_unpack #(.WIDTH(WIDTH)) unpack (
      .valid, .single, .word, .sign, .nan, .infinite, .exponent(raw_exponent),
      .significand(raw_significand));
  neura_leading_zeros #(.BITS(PRECISION)) leading (.valid, .value(raw_significand), .count(zeros));

  always @* begin
    exponent = '0;
    significand = '0;
    if (valid) begin
      exponent = raw_exponent - SCALE'(zeros);
      significand = raw_significand << zeros;
    end
  end
endmodule
