// The `div` unit: div, rem, divu and remu.
//
// It takes the operands' magnitudes, divides them a bit a step, and gives the quotient or the
// remainder its sign. Taking and giving signs each get a stage once the stages are short enough for
// that to pay; the division gets the rest, up to 32. A zero divisor gives a meaningless number.
module neura_unit_div #(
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
  localparam int AFTER_MAGNITUDES = LATENCY >= 10 ? 1 : 0;
  localparam int AFTER_DIVIDE = LATENCY >= 8 ? 1 : 0;
  localparam int SPARE = LATENCY - AFTER_MAGNITUDES - AFTER_DIVIDE;
  localparam int MOST_STAGES = WIDTH < 32 ? WIDTH : 32;
  localparam int STAGES = SPARE < MOST_STAGES ? SPARE : MOST_STAGES;

  wire unused_inputs = &{1'b0, result_width, c};

  // Step 1: magnitudes.
  logic [WIDTH-1:0] mask, dividend, divisor;
  logic a_negative, b_negative, wants_remainder, negative;

  always @* begin
    mask = '0;
    a_negative = 1'b0;
    b_negative = 1'b0;
    dividend = '0;
    divisor = '0;
    wants_remainder = 1'b0;
    negative = 1'b0;
    if (start) begin
      mask = ~({WIDTH{1'b1}} << width);
      if (opcode == neura_pkg::OP_DIV || opcode == neura_pkg::OP_REM) begin
        a_negative = |(a & ~(mask >> 1));
        b_negative = |(b & ~(mask >> 1));
      end
      dividend = a_negative ? -a & mask : a;
      divisor = b_negative ? -b & mask : b;
      case (opcode)
        neura_pkg::OP_DIV, neura_pkg::OP_DIVU: wants_remainder = 1'b0;
        neura_pkg::OP_REM, neura_pkg::OP_REMU: wants_remainder = 1'b1;
        default: ;
      endcase
      negative = wants_remainder ? a_negative : a_negative != b_negative;
    end
  end

  // Step 2: divide.
  logic [WIDTH-1:0] divide_dividend, divide_divisor, quotient, remainder;
  logic [6:0] divide_width;
  logic divide_valid, divide_wants_remainder, divide_negative;

  neura_delay #(.WIDTH(10 + 2 * WIDTH), .CYCLES(AFTER_MAGNITUDES)) to_divide (
      .clk, .advance,
      .in({start, wants_remainder, negative, width, dividend, divisor}),
      .out({divide_valid, divide_wants_remainder, divide_negative, divide_width, divide_dividend,
            divide_divisor}));

  neura_long_division #(.BITS(WIDTH), .HIGH_BITS(0), .STEPS(WIDTH), .STAGES(STAGES)) divide (
      .clk, .advance, .valid(divide_valid), .high({WIDTH{1'b0}}), .low(divide_dividend),
      .divisor(divide_divisor), .quotient, .remainder);

  // Step 3: sign.
  logic [WIDTH-1:0] sign_quotient, sign_remainder, value;
  logic [6:0] sign_width;
  logic sign_valid, sign_wants_remainder, sign_negative;

  neura_delay #(.WIDTH(10), .CYCLES(STAGES - 1 + AFTER_DIVIDE)) beside_divide (
      .clk, .advance,
      .in({divide_valid, divide_wants_remainder, divide_negative, divide_width}),
      .out({sign_valid, sign_wants_remainder, sign_negative, sign_width}));
  neura_delay #(.WIDTH(2 * WIDTH), .CYCLES(AFTER_DIVIDE)) to_sign (
      .clk, .advance, .in({quotient, remainder}), .out({sign_quotient, sign_remainder}));

  always @* begin
    value = '0;
    if (sign_valid) begin
      value = sign_wants_remainder ? sign_remainder : sign_quotient;
      if (sign_negative) value = -value & ~({WIDTH{1'b1}} << sign_width);
    end
  end

  neura_delay #(.WIDTH(WIDTH), .CYCLES(SPARE - STAGES)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
