// The `fmul_fadd` unit: (a * b) + c, rounding after each.
//
// A multiplier and an adder in a row, with a register between them. Each has half of the stages,
// and the multiplier takes an odd one.
module neura_unit_fmul_fadd #(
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
  localparam int BETWEEN = LATENCY >= 2 ? 1 : 0;
  localparam int FIRST = LATENCY - LATENCY / 2;
  localparam int SECOND = LATENCY >= 2 ? LATENCY / 2 : 1;

  wire unused_inputs = &{1'b0, opcode == neura_pkg::OP_FMUL_FADD, result_width};
  wire single = WIDTH == 32 || width == 7'd32;

  logic second_valid, second_single;
  logic [WIDTH-1:0] partial, second_partial, second_c;

  neura_float_multiply #(.WIDTH(WIDTH), .LATENCY(FIRST)) first (
      .clk, .advance, .start, .single, .a, .b, .result(partial));

  neura_delay #(.WIDTH(2 + WIDTH), .CYCLES(FIRST - 1 + BETWEEN)) beside_first (
      .clk, .advance, .in({start, single, c}), .out({second_valid, second_single, second_c}));
  neura_delay #(.WIDTH(WIDTH), .CYCLES(BETWEEN)) to_second (
      .clk, .advance, .in(partial), .out(second_partial));

  neura_float_add #(.WIDTH(WIDTH), .LATENCY(SECOND)) second (
      .clk, .advance, .start(second_valid), .single(second_single), .subtract(1'b0),
      .a(second_partial), .b(second_c), .result);
endmodule
