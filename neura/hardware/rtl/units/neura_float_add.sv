// Adds or subtracts two floats. `result` follows `start` by LATENCY - 1 cycles, and is otherwise
// zero. neura_float_unpack describes the fields.
//
// Six steps: order the operands by magnitude, align the smaller with the larger, add, count the
// sum's leading zeros, shift them out, and round. Three bits below the significand, the last one
// sticky, are enough to round as if the sum were exact. A signal that has passed a place for a
// register is named after the step that reads it.
module neura_float_add #(
    parameter int WIDTH = 32,
    parameter int LATENCY = 1
) (
    input  logic clk,
    input  logic advance,
    input  logic start,
    input  logic single,
    input  logic subtract,
    input  logic [WIDTH-1:0] a, b,
    output logic [WIDTH-1:0] result
);
  localparam int SCALE = WIDTH == 64 ? 13 : 10;  // bits of a signed exponent
  localparam int PRECISION = WIDTH == 64 ? 53 : 24;
  localparam int ALIGNED = PRECISION + 3;
  localparam int SUM = ALIGNED + 1;
  localparam int COUNT = $clog2(SUM + 1);

  localparam int AFTER_ORDER = LATENCY >= 4 ? 1 : 0;
  localparam int AFTER_ALIGN = LATENCY == 3 || LATENCY >= 5 ? 1 : 0;
  localparam int AFTER_ADD = LATENCY == 2 || LATENCY >= 4 ? 1 : 0;
  localparam int AFTER_COUNT = LATENCY == 3 || LATENCY >= 6 ? 1 : 0;
  localparam int AFTER_SHIFT = LATENCY >= 4 ? 1 : 0;
  localparam int AFTER_ROUND = LATENCY > 6 ? LATENCY - 6 : 0;

  // Step 1: order.
  logic a_sign, a_nan, a_infinite, b_sign, b_nan, b_infinite;
  logic [SCALE-1:0] a_exponent, b_exponent;
  logic [PRECISION-1:0] a_significand, b_significand;

  neura_float_unpack #(.WIDTH(WIDTH)) unpack_a (
      .valid(start), .single, .word(a), .sign(a_sign), .nan(a_nan), .infinite(a_infinite),
      .exponent(a_exponent), .significand(a_significand));
  neura_float_unpack #(.WIDTH(WIDTH)) unpack_b (
      .valid(start), .single, .word(b), .sign(b_sign), .nan(b_nan), .infinite(b_infinite),
      .exponent(b_exponent), .significand(b_significand));

  logic swap, opposed, sign, nan, infinite;
  logic [SCALE-1:0] exponent, gap;
  logic [COUNT-1:0] distance;
  logic [PRECISION-1:0] larger, smaller;

  always @* begin
    {swap, opposed, sign, nan, infinite} = '0;
    exponent = '0;
    gap = '0;
    distance = '0;
    larger = '0;
    smaller = '0;
    if (start) begin
      swap = a_exponent == b_exponent ? a_significand < b_significand : a_exponent < b_exponent;
      larger = swap ? b_significand : a_significand;
      smaller = swap ? a_significand : b_significand;
      exponent = a_exponent < b_exponent ? b_exponent : a_exponent;
      gap = a_exponent < b_exponent ? b_exponent - a_exponent : a_exponent - b_exponent;
      distance = gap[SCALE-1:COUNT] == '0 ? gap[COUNT-1:0] : {COUNT{1'b1}};

      opposed = a_sign ^ b_sign ^ subtract;
      infinite = a_infinite || b_infinite;
      nan = a_nan || b_nan || (a_infinite && b_infinite && opposed);
      if (nan) sign = a_nan ? a_sign : !b_nan || b_sign;
      else if (opposed && a_exponent == b_exponent && a_significand == b_significand) sign = 1'b0;
      else sign = swap ? b_sign ^ subtract : a_sign;
    end
  end

  // Step 2: align. The flags are what only rounding needs.
  logic align_valid, align_opposed;
  logic [3:0] align_flags;
  logic [SCALE-1:0] align_exponent;
  logic [COUNT-1:0] align_distance;
  logic [PRECISION-1:0] align_larger, align_smaller;
  logic [ALIGNED-1:0] aligned;

  neura_delay #(.WIDTH(6 + SCALE + COUNT + 2 * PRECISION), .CYCLES(AFTER_ORDER)) to_align (
      .clk, .advance,
      .in({start, opposed, {single, sign, nan, infinite}, exponent, distance, larger, smaller}),
      .out({align_valid, align_opposed, align_flags, align_exponent, align_distance, align_larger,
            align_smaller}));

  always @* begin
    aligned = '0;
    if (align_valid)
      aligned = ({align_smaller, 3'b0} >> align_distance)
          | ALIGNED'(|({align_smaller, 3'b0} & ~({ALIGNED{1'b1}} << align_distance)));
  end

  // Step 3: add. The sum's top bit is for a carry, so its exponent is one more.
  logic add_valid, add_opposed;
  logic [3:0] add_flags;
  logic [SCALE-1:0] add_exponent;
  logic [PRECISION-1:0] add_larger;
  logic [ALIGNED-1:0] add_smaller;
  logic [SUM-1:0] sum;

  neura_delay #(.WIDTH(6 + SCALE + PRECISION + ALIGNED), .CYCLES(AFTER_ALIGN)) to_add (
      .clk, .advance,
      .in({align_valid, align_opposed, align_flags, align_exponent, align_larger, aligned}),
      .out({add_valid, add_opposed, add_flags, add_exponent, add_larger, add_smaller}));

  always @* begin
    sum = '0;
    if (add_valid)
      sum = {1'b0, add_larger, 3'b0} + ({1'b0, add_smaller} ^ {SUM{add_opposed}})
          + SUM'(add_opposed);
  end

  // Step 4: count. A one planted where the exponent would be 1 keeps a subnormal sum subnormal.
  logic count_valid;
  logic [3:0] count_flags;
  logic [SCALE-1:0] count_exponent;
  logic [SUM-1:0] count_sum, limited;
  logic [COUNT-1:0] zeros;

  neura_delay #(.WIDTH(5 + SCALE + SUM), .CYCLES(AFTER_ADD)) to_count (
      .clk, .advance,
      .in({add_valid, add_flags, add_exponent, sum}),
      .out({count_valid, count_flags, count_exponent, count_sum}));

  always @* begin
    limited = '0;
    if (count_valid) limited = count_sum | ({1'b1, {SUM - 1{1'b0}}} >> count_exponent);
  end

  neura_leading_zeros #(.BITS(SUM)) leading (.valid(count_valid), .value(limited), .count(zeros));

  // Step 5: shift.
  logic shift_valid;
  logic [3:0] shift_flags;
  logic [SCALE-1:0] shift_exponent, normal_exponent;
  logic [SUM-1:0] shift_sum, shifted;
  logic [COUNT-1:0] shift_zeros;
  logic [PRECISION+1:0] normal_significand;

  neura_delay #(.WIDTH(5 + SCALE + COUNT + SUM), .CYCLES(AFTER_COUNT)) to_shift (
      .clk, .advance,
      .in({count_valid, count_flags, count_exponent, zeros, count_sum}),
      .out({shift_valid, shift_flags, shift_exponent, shift_zeros, shift_sum}));

  always @* begin
    shifted = '0;
    normal_exponent = '0;
    normal_significand = '0;
    if (shift_valid) begin
      shifted = shift_sum << shift_zeros;
      normal_exponent = shift_exponent + SCALE'(1) - SCALE'(shift_zeros);
      normal_significand = {shifted[SUM-1:3], |shifted[2:0]};
    end
  end

  // Step 6: round.
  logic round_valid, round_single, round_sign, round_nan, round_infinite;
  logic [SCALE-1:0] round_exponent;
  logic [PRECISION+1:0] round_significand;
  logic [WIDTH-1:0] value;

  neura_delay #(.WIDTH(5 + SCALE + PRECISION + 2), .CYCLES(AFTER_SHIFT)) to_round (
      .clk, .advance,
      .in({shift_valid, shift_flags, normal_exponent, normal_significand}),
      .out({round_valid, round_single, round_sign, round_nan, round_infinite, round_exponent,
            round_significand}));

  neura_float_round #(.WIDTH(WIDTH)) round (
      .valid(round_valid), .single(round_single), .sign(round_sign), .nan(round_nan),
      .infinite(round_infinite), .exponent(round_exponent), .significand(round_significand),
      .word(value));

  neura_delay #(.WIDTH(WIDTH), .CYCLES(AFTER_ROUND)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
