// The `fma` unit: a * b + c, rounded once. neura_float_unpack describes the fields.
//
// Seven steps: normalize subnormal operands, multiply exactly, align the term of lesser exponent
// with the other, add, shift out the sum's leading zeros, fit it to the exponent's range, and
// round. Both terms are as wide as the product, with three more bits of which the last is sticky.
module neura_unit_fma #(
    parameter int WIDTH = 32,
    parameter int LATENCY = 1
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
  localparam int TERM = 2 * PRECISION + 3;
  localparam int SUM = TERM + 1;
  localparam int COUNT = $clog2(SUM + 1);

  localparam int AFTER_NORMALIZE = LATENCY >= 4 ? 1 : 0;
  localparam int AFTER_MULTIPLY = LATENCY >= 3 ? 1 : 0;
  localparam int AFTER_ALIGN = LATENCY == 2 || LATENCY >= 6 ? 1 : 0;
  localparam int AFTER_ADD = LATENCY >= 3 ? 1 : 0;
  localparam int AFTER_SHIFT = LATENCY >= 5 ? 1 : 0;
  localparam int AFTER_FIT = LATENCY >= 7 ? 1 : 0;
  localparam int AFTER_ROUND = LATENCY > 7 ? LATENCY - 7 : 0;

  wire unused_inputs = &{1'b0, opcode == neura_pkg::OP_FMA, result_width};
  wire single = WIDTH == 32 || width == 7'd32;

  // Step 1: normalize.
  logic a_sign, a_nan, a_infinite, b_sign, b_nan, b_infinite, c_sign, c_nan, c_infinite;
  logic [SCALE-1:0] a_exponent, b_exponent, c_exponent;
  logic [PRECISION-1:0] a_significand, b_significand, c_significand;

  neura_float_normalize #(.WIDTH(WIDTH)) normalize_a (
      .valid(start), .single, .word(a), .sign(a_sign), .nan(a_nan), .infinite(a_infinite),
      .exponent(a_exponent), .significand(a_significand));
  neura_float_normalize #(.WIDTH(WIDTH)) normalize_b (
      .valid(start), .single, .word(b), .sign(b_sign), .nan(b_nan), .infinite(b_infinite),
      .exponent(b_exponent), .significand(b_significand));
  neura_float_normalize #(.WIDTH(WIDTH)) normalize_c (
      .valid(start), .single, .word(c), .sign(c_sign), .nan(c_nan), .infinite(c_infinite),
      .exponent(c_exponent), .significand(c_significand));

  logic product_zero, product_infinite, opposed, sign, nan, infinite;

  // `sign` is the product's, unless the result is a NaN or an infinity: then it is final.
  always @* begin
    {product_zero, product_infinite, opposed, sign, nan, infinite} = '0;
    if (start) begin
      product_zero = !a_significand[PRECISION-1] || !b_significand[PRECISION-1];
      product_infinite = a_infinite || b_infinite;
      infinite = product_infinite || c_infinite;
      sign = a_sign ^ b_sign;
      nan = a_nan || b_nan || c_nan
          || (product_infinite && (product_zero || (c_infinite && sign != c_sign)));
      if (nan) sign = a_nan ? a_sign : b_nan ? b_sign : !c_nan || c_sign;
      else if (c_infinite) sign = c_sign;
      else if (!infinite) opposed = sign != c_sign;
    end
  end

  // Step 2: multiply, and meanwhile compare exponents. A zero is always the lesser term.
  logic multiply_valid, multiply_single, multiply_zero, addend_leads;
  logic [3:0] multiply_flags;
  logic [SCALE-1:0] left_exponent, right_exponent, addend_exponent, exponent, gap;
  logic [PRECISION-1:0] left, right, addend;
  logic [2*PRECISION-1:0] product;
  logic [COUNT-1:0] distance;

  neura_delay #(.WIDTH(7 + 3 * SCALE + 3 * PRECISION), .CYCLES(AFTER_NORMALIZE)) to_multiply (
      .clk, .advance,
      .in({start, single, product_zero, {opposed, sign, nan, infinite}, a_exponent, b_exponent,
           c_exponent, a_significand, b_significand, c_significand}),
      .out({multiply_valid, multiply_single, multiply_zero, multiply_flags, left_exponent,
            right_exponent, addend_exponent, left, right, addend}));

  always @* begin
    product = '0;
    exponent = '0;
    gap = '0;
    addend_leads = 1'b0;
    distance = '0;
    if (multiply_valid) begin
      product = left * right;
      exponent = left_exponent + right_exponent + SCALE'(1)
          - SCALE'(WIDTH == 32 || multiply_single ? 127 : 1023);
      gap = exponent - addend_exponent;
      addend_leads = multiply_zero || (addend[PRECISION-1] && gap[SCALE-1]);
      if (addend_leads) exponent = addend_exponent;
      if (gap[SCALE-1]) gap = -gap;
      distance = gap[SCALE-1:COUNT] == '0 ? gap[COUNT-1:0] : {COUNT{1'b1}};
    end
  end

  // Step 3: align.
  logic align_valid, align_single, align_swap;
  logic [3:0] align_flags;
  logic [SCALE-1:0] align_exponent;
  logic [COUNT-1:0] align_distance;
  logic [2*PRECISION-1:0] align_product;
  logic [PRECISION-1:0] align_addend;
  logic [TERM-1:0] greater, lesser;

  neura_delay #(.WIDTH(7 + SCALE + COUNT + 3 * PRECISION), .CYCLES(AFTER_MULTIPLY)) to_align (
      .clk, .advance,
      .in({multiply_valid, multiply_single, addend_leads, multiply_flags, exponent, distance,
           product, addend}),
      .out({align_valid, align_single, align_swap, align_flags, align_exponent, align_distance,
            align_product, align_addend}));

  always @* begin
    greater = '0;
    lesser = '0;
    if (align_valid) begin
      greater = align_swap ? {align_addend, {PRECISION + 3{1'b0}}} : {align_product, 3'b0};
      lesser = align_swap ? {align_product, 3'b0} : {align_addend, {PRECISION + 3{1'b0}}};
      lesser = (lesser >> align_distance) | TERM'(|(lesser & ~({TERM{1'b1}} << align_distance)));
    end
  end

  // Step 4: add. The term of lesser exponent may still be the larger.
  logic add_valid, add_single, add_swap, add_opposed, add_sign, add_nan, add_infinite, sum_sign;
  logic [SCALE-1:0] add_exponent;
  logic [TERM-1:0] add_greater, add_lesser;
  logic [SUM-1:0] sum;

  neura_delay #(.WIDTH(7 + SCALE + 2 * TERM), .CYCLES(AFTER_ALIGN)) to_add (
      .clk, .advance,
      .in({align_valid, align_single, align_swap, align_flags, align_exponent, greater, lesser}),
      .out({add_valid, add_single, add_swap, add_opposed, add_sign, add_nan, add_infinite,
            add_exponent, add_greater, add_lesser}));

  always @* begin
    sum = '0;
    sum_sign = 1'b0;
    if (add_valid) begin
      if (!add_opposed) begin
        sum = SUM'(add_greater) + SUM'(add_lesser);
        sum_sign = add_sign;
      end else if (add_greater < add_lesser) begin
        sum = {1'b0, add_lesser - add_greater};
        sum_sign = add_sign == add_swap;
      end else begin
        sum = {1'b0, add_greater - add_lesser};
        sum_sign = add_sign != add_swap && add_greater != add_lesser;
      end
    end
  end

  // Step 5: shift. The sum's top bit is for a carry, so its exponent is one more.
  logic shift_valid;
  logic [3:0] shift_flags;
  logic [SCALE-1:0] shift_exponent, normal_exponent;
  logic [SUM-1:0] shift_sum, shifted;
  logic [COUNT-1:0] zeros;
  logic [PRECISION+2:0] normal_significand;

  neura_delay #(.WIDTH(5 + SCALE + SUM), .CYCLES(AFTER_ADD)) to_shift (
      .clk, .advance,
      .in({add_valid, {add_single, sum_sign, add_nan, add_infinite}, add_exponent, sum}),
      .out({shift_valid, shift_flags, shift_exponent, shift_sum}));

  neura_leading_zeros #(.BITS(SUM)) leading (.valid(shift_valid), .value(shift_sum), .count(zeros));

  always @* begin
    shifted = '0;
    normal_exponent = '0;
    normal_significand = '0;
    if (shift_valid) begin
      shifted = shift_sum << zeros;
      normal_exponent = shift_exponent + SCALE'(1) - SCALE'(zeros);
      normal_significand = {shifted[SUM-1-:PRECISION+2], |shifted[SUM-PRECISION-3:0]};
    end
  end

  // Steps 6 and 7: fit and round.
  neura_float_finish #(
      .WIDTH(WIDTH), .BEFORE_FIT(AFTER_SHIFT), .AFTER_FIT(AFTER_FIT), .AFTER_ROUND(AFTER_ROUND)
  ) finish (
      .clk, .advance, .valid(shift_valid), .flags(shift_flags), .exponent(normal_exponent),
      .significand(normal_significand), .result);
endmodule
