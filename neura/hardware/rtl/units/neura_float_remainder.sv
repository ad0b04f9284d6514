// The exact remainder of two normalized floats' magnitudes, normalized in turn.
//
// It is long division that keeps no quotient, with a step for each place from the dividend's
// exponent down to the divisor's. A pipeline must have the steps of the widest gap, 277 for f32 and
// 2,098 for f64, which is why it is huge. They are shared among STAGES stages with a register
// between stages: results take STAGES - 1 cycles.
module neura_float_remainder #(
    parameter int WIDTH = 32,
    parameter int STAGES = 1,
    // These follow from WIDTH.
    parameter int SCALE = WIDTH == 64 ? 13 : 10,
    parameter int PRECISION = WIDTH == 64 ? 53 : 24
) (
    input  logic clk,
    input  logic advance,
    input  logic valid,
    input  logic [SCALE-1:0] dividend_exponent, divisor_exponent,
    input  logic [PRECISION-1:0] dividend, divisor,
    output logic [SCALE-1:0] exponent,
    output logic [PRECISION-1:0] significand
);
  localparam int STEPS = WIDTH == 64 ? 2098 : 277;
  localparam int EACH = (STEPS + STAGES - 1) / STAGES;

  // The remainder has the lesser exponent. It is kept doubled, ready for the next step, so a
  // dividend that enters as it is stands one place high until its first step.
  logic [SCALE-1:0] gap, steps, lesser_exponent;
  logic [PRECISION:0] first_rest;

  always @* begin
    gap = '0;
    steps = '0;
    lesser_exponent = '0;
    first_rest = '0;
    if (valid) begin
      gap = dividend_exponent - divisor_exponent;
      steps = gap[SCALE-1] ? '0 : gap + SCALE'(1);
      lesser_exponent = gap[SCALE-1] ? dividend_exponent : divisor_exponent;
      first_rest = gap[SCALE-1] ? {dividend, 1'b0} : {1'b0, dividend};
    end
  end

  for (genvar s = 0; s < STAGES; s++) begin : stage
    logic active;
    logic [SCALE-1:0] wanted, scale;
    logic [PRECISION-1:0] by;
    logic [PRECISION:0] rest_in, rest;
    integer step;

    if (s == 0) begin : from_ports
      wire unused_clock = &{1'b0, clk, advance};
      assign active = valid;
      assign wanted = steps;
      assign scale = lesser_exponent;
      assign by = divisor;
      assign rest_in = first_rest;
    end else begin : from_previous
      always_ff @(posedge clk) begin
        if (advance) begin
          active <= stage[s-1].active;
          wanted <= stage[s-1].wanted;
          scale <= stage[s-1].scale;
          by <= stage[s-1].by;
          rest_in <= stage[s-1].rest;
        end
      end
    end

    always @* begin
      step = 0;
      rest = '0;
      if (active) begin
        rest = rest_in;
        for (step = s * EACH; step < (s + 1) * EACH; step = step + 1)
          rest = SCALE'(step) >= wanted ? rest
              : (rest >= {1'b0, by} ? rest - {1'b0, by} : rest) << 1;
      end
    end
  end

  wire done = stage[STAGES-1].active;
  wire [PRECISION-1:0] remainder = stage[STAGES-1].rest[PRECISION:1];
  logic [$clog2(PRECISION+1)-1:0] zeros;

  neura_leading_zeros #(.BITS(PRECISION)) leading (.valid(done), .value(remainder), .count(zeros));

  always @* begin
    exponent = '0;
    significand = '0;
    if (done) begin
      exponent = stage[STAGES-1].scale - SCALE'(zeros);
      significand = remainder << zeros;
    end
  end
endmodule
