// The `fdiv` unit: fdiv and, unless REMAINDER is 0, frem. neura_float_unpack describes the fields.
//
// It normalizes subnormal operands, divides the significands a bit a step, fits the quotient to the
// exponent's range, and rounds. The other steps get stages of their own once that pays; the
// division gets the rest, up to 32. frem has a far longer division of its own beside it.
module neura_unit_fdiv #(
    parameter int WIDTH = 32,
    parameter int LATENCY = 1,
    parameter bit REMAINDER = 1
) (
    input  logic clk,
    input  logic advance,
    input  logic start,
    input  logic [neura_pkg::OPCODE_BITS-1:0] opcode,
    input  logic [6:0] width,
    input  logic [6:0] result_width,
    input  logic [WIDTH-1:0] a, b, c,
    output logic [WIDTH-1:0] result
);
  localparam int SCALE = WIDTH == 64 ? 13 : 10;  // bits of a signed exponent
  localparam int PRECISION = WIDTH == 64 ? 53 : 24;
  localparam int STEPS = PRECISION + 2;

  localparam int AFTER_NORMALIZE = LATENCY >= 6 ? 1 : 0;
  localparam int AFTER_DIVIDE = LATENCY >= 5 ? 1 : 0;
  localparam int AFTER_FIT = LATENCY >= 3 + (STEPS + 1) / 2 ? 1 : 0;
  localparam int SPARE = LATENCY - AFTER_NORMALIZE - AFTER_DIVIDE - AFTER_FIT;
  localparam int MOST_STAGES = STEPS < 32 ? STEPS : 32;
  localparam int STAGES = SPARE < MOST_STAGES ? SPARE : MOST_STAGES;

  wire unused_inputs = &{1'b0, result_width, c};
  wire single = WIDTH == 32 || width == 7'd32;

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

  logic a_zero, b_zero, wants_remainder, wants_quotient, sign, nan, infinite;
  logic [PRECISION-1:0] dividend;

  always @* begin
    {a_zero, b_zero, wants_remainder, wants_quotient, sign, nan, infinite} = '0;
    dividend = '0;
    if (start) begin
      a_zero = !a_significand[PRECISION-1];
      b_zero = !b_significand[PRECISION-1];
      wants_remainder = REMAINDER && opcode == neura_pkg::OP_FREM;
      wants_quotient = opcode == neura_pkg::OP_FDIV;
      if (wants_remainder) begin
        nan = a_nan || b_nan || a_infinite || b_zero;
        sign = a_sign;
        dividend = a_significand;
      end else begin
        nan = a_nan || b_nan || (a_infinite && b_infinite) || (a_zero && b_zero);
        infinite = a_infinite || b_zero;
        sign = a_sign ^ b_sign;
        dividend = b_infinite ? '0 : a_significand;
      end
      if (nan) sign = a_nan ? a_sign : !b_nan || b_sign;
    end
  end

  // Step 2: divide. The quotient is below 2, so its top bit's exponent is the difference.
  logic divide_quotient, divide_remainder, divide_single;
  logic [2:0] divide_flags;
  logic [SCALE-1:0] upper_exponent, lower_exponent, difference, remainder_exponent;
  logic [PRECISION-1:0] upper, lower, remainder;
  logic [STEPS-1:0] quotient;
  logic [PRECISION:0] left_over;

  neura_delay #(.WIDTH(6 + 2 * SCALE + 2 * PRECISION), .CYCLES(AFTER_NORMALIZE)) to_divide (
      .clk, .advance,
      .in({wants_quotient, wants_remainder, single, {sign, nan, infinite}, a_exponent, b_exponent,
           dividend, b_significand}),
      .out({divide_quotient, divide_remainder, divide_single, divide_flags, upper_exponent,
            lower_exponent, upper, lower}));

  always @* begin
    difference = '0;
    if (divide_quotient)
      difference = upper_exponent - lower_exponent
          + SCALE'(WIDTH == 32 || divide_single ? 127 : 1023);
  end

  neura_long_division #(
      .BITS(PRECISION + 1), .HIGH_BITS(PRECISION - 1), .STEPS(STEPS), .STAGES(STAGES)
  ) divide (
      .clk, .advance, .valid(divide_quotient), .high({2'b0, upper[PRECISION-1:1]}),
      .low({upper[0], {STEPS - 1{1'b0}}}), .divisor({1'b0, lower}), .quotient,
      .remainder(left_over));

  if (REMAINDER) begin : with_remainder
    neura_float_remainder #(.WIDTH(WIDTH), .STAGES(STAGES)) reduce (
        .clk, .advance, .valid(divide_remainder), .dividend_exponent(upper_exponent),
        .divisor_exponent(lower_exponent), .dividend(upper), .divisor(lower),
        .exponent(remainder_exponent), .significand(remainder));
  end else begin : without_remainder
    assign remainder_exponent = '0;
    assign remainder = '0;
  end

  // Steps 3 and 4: fit and round. The division that was not wanted gives zeros.
  logic done;
  logic [3:0] flags;
  logic [SCALE-1:0] quotient_exponent, exponent;
  logic [PRECISION+2:0] significand;

  neura_delay #(.WIDTH(5 + SCALE), .CYCLES(STAGES - 1)) beside_divide (
      .clk, .advance,
      .in({divide_quotient || divide_remainder, {divide_single, divide_flags}, difference}),
      .out({done, flags, quotient_exponent}));

  always @* begin
    exponent = '0;
    significand = '0;
    if (done) begin
      exponent = quotient_exponent | remainder_exponent;
      significand = {quotient, left_over != '0} | {remainder, 3'b0};
    end
  end

  neura_float_finish #(
      .WIDTH(WIDTH), .BEFORE_FIT(AFTER_DIVIDE), .AFTER_FIT(AFTER_FIT), .AFTER_ROUND(SPARE - STAGES)
  ) finish (
      .clk, .advance, .valid(done), .flags, .exponent, .significand, .result);
endmodule
