// Unsigned long division of {high, low} by `divisor`, where `high` is less than `divisor`.
//
// Each of STEPS steps brings down the next bit of `low`, and subtracts the divisor if it fits. The
// quotient's bits enter the word that the bits of `low` leave. The steps are shared among STAGES
// stages, at most one for each step, with a register between stages: results take STAGES - 1
// cycles. Early stages take the odd steps, since their remainders may still be narrow.
//
// A remainder with the next bit brought down must fit in BITS.
module neura_long_division #(
    parameter int BITS = 32,
    parameter int HIGH_BITS = 0,  // `high` is zero above these
    parameter int STEPS = 32,
    parameter int STAGES = 1
) (
    input  logic clk,
    input  logic advance,
    input  logic valid,
    input  logic [BITS-1:0] high,
    input  logic [STEPS-1:0] low,
    input  logic [BITS-1:0] divisor,
    output logic [STEPS-1:0] quotient,
    output logic [BITS-1:0] remainder
);
  localparam int EACH = STEPS / STAGES;
  localparam int ODD = STEPS % STAGES;

  for (genvar s = 0; s < STAGES; s++) begin : stage
    localparam int FIRST = s * EACH + (s < ODD ? s : ODD);
    localparam int COUNT = EACH + (s < ODD ? 1 : 0);

    logic active, fits;
    logic [BITS-1:0] by, rest_in, rest, reach;
    logic [STEPS-1:0] digits_in, digits;
    integer step;

    if (s == 0) begin : from_ports
      wire unused_clock = &{1'b0, clk, advance};
      assign active = valid;
      assign by = divisor;
      assign rest_in = high;
      assign digits_in = low;
    end else begin : from_previous
      always_ff @(posedge clk) begin
        if (advance) begin
          active <= stage[s-1].active;
          by <= stage[s-1].by;
          rest_in <= stage[s-1].rest;
          digits_in <= stage[s-1].digits;
        end
      end
    end

    always @* begin
      step = 0;
      reach = '0;
      fits = 1'b0;
      rest = '0;
      digits = '0;
      if (active) begin
        rest = rest_in;
        digits = digits_in;
        for (step = FIRST; step < FIRST + COUNT; step = step + 1) begin
          // The remainder grows by a bit a step. Saying so halves an integer divider.
          reach = ~({BITS{1'b1}} << (HIGH_BITS + step + 1));
          rest = ((rest << 1) | BITS'(digits[STEPS-1])) & reach;
          fits = (by & ~reach) == '0 && rest >= (by & reach);
          rest = fits ? (rest - (by & reach)) & reach : rest;
          digits = {digits[STEPS-2:0], fits};
        end
      end
    end
  end

  assign quotient = stage[STAGES-1].digits;
  assign remainder = stage[STAGES-1].rest;
endmodule
