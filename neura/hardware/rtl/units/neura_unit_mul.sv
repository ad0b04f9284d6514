// The `mul` unit: the low bits of an integer product.
//
// Two steps: multiply `a` by each quarter of `b`, then add the four partial products. A quarter's
// product needs only the bits that land within WIDTH.
module neura_unit_mul #(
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
  localparam int QUARTER = WIDTH / 4;
  localparam int AFTER_MULTIPLY = LATENCY >= 2 ? 1 : 0;

  wire unused_inputs = &{1'b0, opcode == neura_pkg::OP_MUL, result_width, c};

  // Step 1: multiply.
  logic [4*QUARTER-1:0] part0, sum_part0;
  logic [3*QUARTER-1:0] part1, sum_part1;
  logic [2*QUARTER-1:0] part2, sum_part2;
  logic [QUARTER-1:0] part3, sum_part3;
  logic [6:0] sum_width;
  logic sum_valid;

  always @* begin
    part0 = '0;
    part1 = '0;
    part2 = '0;
    part3 = '0;
    if (start) begin
      part0 = a * b[0+:QUARTER];
      part1 = a[3*QUARTER-1:0] * b[QUARTER+:QUARTER];
      part2 = a[2*QUARTER-1:0] * b[2*QUARTER+:QUARTER];
      part3 = a[QUARTER-1:0] * b[3*QUARTER+:QUARTER];
    end
  end

  neura_delay #(.WIDTH(8 + 10 * QUARTER), .CYCLES(AFTER_MULTIPLY)) to_sum (
      .clk, .advance,
      .in({start, width, part0, part1, part2, part3}),
      .out({sum_valid, sum_width, sum_part0, sum_part1, sum_part2, sum_part3}));

  // Step 2: sum.
  logic [WIDTH-1:0] value;

  always @* begin
    value = '0;
    if (sum_valid) begin
      value = sum_part0 + {sum_part1, {QUARTER{1'b0}}} + {sum_part2, {2 * QUARTER{1'b0}}}
          + {sum_part3, {3 * QUARTER{1'b0}}};
      value = value & ~({WIDTH{1'b1}} << sum_width);
    end
  end

  neura_delay #(.WIDTH(WIDTH), .CYCLES(LATENCY - 1 - AFTER_MULTIPLY)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
