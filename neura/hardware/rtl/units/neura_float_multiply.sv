// Multiplies two floats. `result` follows `start` by LATENCY - 1 cycles, and is otherwise zero.
// neura_float_unpack describes the fields.
//
// Four steps: normalize subnormal operands, multiply the significands, fit the product to the
// exponent's range, and round.
module neura_float_multiply #(
    parameter int WIDTH = 32,
    parameter int LATENCY = 1
) (
    input  logic clk,
    input  logic advance,
    input  logic start,
    input  logic single,
    input  logic [WIDTH-1:0] a, b,
    output logic [WIDTH-1:0] result
);
  localparam int SCALE = WIDTH == 64 ? 13 : 10;  // bits of a signed exponent
  localparam int PRECISION = WIDTH == 64 ? 53 : 24;

  localparam int AFTER_NORMALIZE = LATENCY >= 3 ? 1 : 0;
  localparam int AFTER_MULTIPLY = LATENCY >= 2 ? 1 : 0;
  localparam int AFTER_FIT = LATENCY >= 4 ? 1 : 0;
  localparam int AFTER_ROUND = LATENCY > 4 ? LATENCY - 4 : 0;

  // Step 1: normalize.
  logic a_sign, a_nan, a_infinite, b_sign, b_nan, b_infinite;
  logic [SCALE-1:0] a_exponent, b_exponent;
  logic [PRECISION-1:0] a_significand, b_significand;

  neura_float_normalize #(.WIDTH(WIDTH)) normalize_a (
      .valid(start), .single, .word(a), .sign(a_sign), .nan(a_nan), .infinite(a_infinite),
      .exponent(a_exponent), .significand(a_significand));
  neura_float_normalize #(.WIDTH(WIDTH)) normalize_b (
      .valid(start), .single, .word(b), .sign(b_sign), .nan(b_nan), .infinite(b_infinite),
      .exponent(b_exponent), .significand(b_significand));

  logic sign, nan, infinite;

  always @* begin
    {sign, nan, infinite} = '0;
    if (start) begin
      infinite = a_infinite || b_infinite;
      nan = a_nan || b_nan
          || (infinite && !(a_significand[PRECISION-1] && b_significand[PRECISION-1]));
      if (nan) sign = a_nan ? a_sign : !b_nan || b_sign;
      else sign = a_sign ^ b_sign;
    end
  end

  // Step 2: multiply. The product is below 4, so its top bit's exponent is one more than the sum.
  logic multiply_valid, multiply_single;
  logic [2:0] multiply_flags;
  logic [SCALE-1:0] left_exponent, right_exponent, exponent;
  logic [PRECISION-1:0] left, right;
  logic [2*PRECISION-1:0] product;
  logic [PRECISION+2:0] significand;

  neura_delay #(.WIDTH(5 + 2 * SCALE + 2 * PRECISION), .CYCLES(AFTER_NORMALIZE)) to_multiply (
      .clk, .advance,
      .in({start, single, {sign, nan, infinite}, a_exponent, b_exponent, a_significand,
           b_significand}),
      .out({multiply_valid, multiply_single, multiply_flags, left_exponent, right_exponent, left,
            right}));

  always @* begin
    exponent = '0;
    product = '0;
    significand = '0;
    if (multiply_valid) begin
      exponent = left_exponent + right_exponent + SCALE'(1)
          - SCALE'(WIDTH == 32 || multiply_single ? 127 : 1023);
      product = left * right;
      significand = {product[2*PRECISION-1-:PRECISION+2], |product[PRECISION-3:0]};
    end
  end

  // Steps 3 and 4: fit and round.
  neura_float_finish #(
      .WIDTH(WIDTH), .BEFORE_FIT(AFTER_MULTIPLY), .AFTER_FIT(AFTER_FIT), .AFTER_ROUND(AFTER_ROUND)
  ) finish (
      .clk, .advance, .valid(multiply_valid), .flags({multiply_single, multiply_flags}), .exponent,
      .significand, .result);
endmodule
