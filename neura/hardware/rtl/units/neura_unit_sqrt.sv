// The `sqrt` unit: a float's square root. neura_float_unpack describes the fields.
//
// It normalizes a subnormal operand, finds the significand's root a bit a step, and rounds. A step
// brings down two bits of the radicand, and subtracts 4 * root + 1 from the remainder if that fits.
// Normalizing and rounding get stages of their own once that pays; the steps share the rest, up to
// 32. Early stages take the odd steps, since their remainders are still narrow.
module neura_unit_sqrt #(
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
  localparam int STEPS = PRECISION + 1;
  localparam int BITS = PRECISION + 3;  // of a remainder with two bits brought down

  localparam int AFTER_NORMALIZE = LATENCY >= 6 ? 1 : 0;
  localparam int AFTER_ROOT = LATENCY >= 8 ? 1 : 0;
  localparam int SPARE = LATENCY - AFTER_NORMALIZE - AFTER_ROOT;
  localparam int MOST_STAGES = STEPS < 32 ? STEPS : 32;
  localparam int STAGES = SPARE < MOST_STAGES ? SPARE : MOST_STAGES;
  localparam int EACH = STEPS / STAGES;
  localparam int ODD = STEPS % STAGES;

  wire unused_inputs = &{1'b0, opcode == neura_pkg::OP_SQRT, result_width, b, c};
  wire single = WIDTH == 32 || width == 7'd32;

  // Step 1: normalize. Halving the exponent leaves its odd bit to the radicand, which is below 4.
  logic sign, a_nan, infinite, nan;
  logic [SCALE-1:0] a_exponent, doubled;
  logic [PRECISION-1:0] a_significand;
  logic [PRECISION:0] radicand;

  neura_float_normalize #(.WIDTH(WIDTH)) normalize (
      .valid(start), .single, .word(a), .sign, .nan(a_nan), .infinite, .exponent(a_exponent),
      .significand(a_significand));

  always @* begin
    nan = 1'b0;
    doubled = '0;
    radicand = '0;
    if (start) begin
      nan = a_nan || (sign && a_significand[PRECISION-1]);
      doubled = a_exponent + SCALE'(single ? 127 : 1023);
      radicand = doubled[0] ? {a_significand, 1'b0} : {1'b0, a_significand};
    end
  end

  // Step 2: the root.
  logic root_valid;
  logic [PRECISION:0] root_radicand;

  neura_delay #(.WIDTH(2 + PRECISION), .CYCLES(AFTER_NORMALIZE)) to_root (
      .clk, .advance, .in({start, radicand}), .out({root_valid, root_radicand}));

  for (genvar s = 0; s < STAGES; s++) begin : stage
    localparam int FIRST = s * EACH + (s < ODD ? s : ODD);
    localparam int COUNT = EACH + (s < ODD ? 1 : 0);

    logic active, fits;
    logic [BITS-1:0] rest_in, rest;
    logic [PRECISION:0] digits_in, digits, root_in, root;
    integer step;

    if (s == 0) begin : from_normalize
      assign active = root_valid;
      assign digits_in = root_radicand;
      assign rest_in = '0;
      assign root_in = '0;
    end else begin : from_previous
      always_ff @(posedge clk) begin
        if (advance) begin
          active <= stage[s-1].active;
          digits_in <= stage[s-1].digits;
          rest_in <= stage[s-1].rest;
          root_in <= stage[s-1].root;
        end
      end
    end

    always @* begin
      step = 0;
      fits = 1'b0;
      digits = '0;
      rest = '0;
      root = '0;
      if (active) begin
        digits = digits_in;
        rest = rest_in;
        root = root_in;
        for (step = FIRST; step < FIRST + COUNT; step = step + 1) begin
          rest = (rest << 2) | BITS'(digits[PRECISION-:2]);
          digits = digits << 2;
          fits = rest >= {root, 2'b01};
          // A remainder is at most twice the root. Saying so halves the circuit.
          rest = (fits ? rest - {root, 2'b01} : rest) & ~({BITS{1'b1}} << (step + 2));
          root = {root[PRECISION-1:0], fits};
        end
      end
    end
  end

  // Step 3: round.
  logic round_valid, round_single, round_sign, round_nan, round_infinite;
  logic [SCALE-1:0] round_exponent;
  logic [PRECISION+1:0] round_significand;
  logic [WIDTH-1:0] value;

  neura_delay #(.WIDTH(5 + SCALE), .CYCLES(AFTER_NORMALIZE + STAGES - 1 + AFTER_ROOT)) beside_root (
      .clk, .advance,
      .in({start, single, sign, nan, infinite, doubled >> 1}),
      .out({round_valid, round_single, round_sign, round_nan, round_infinite, round_exponent}));
  neura_delay #(.WIDTH(PRECISION + 2), .CYCLES(AFTER_ROOT)) to_round (
      .clk, .advance, .in({stage[STAGES-1].root, stage[STAGES-1].rest != '0}),
      .out(round_significand));

  neura_float_round #(.WIDTH(WIDTH)) round (
      .valid(round_valid), .single(round_single), .sign(round_sign), .nan(round_nan),
      .infinite(round_infinite), .exponent(round_exponent), .significand(round_significand),
      .word(value));

  neura_delay #(.WIDTH(WIDTH), .CYCLES(SPARE - STAGES)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
