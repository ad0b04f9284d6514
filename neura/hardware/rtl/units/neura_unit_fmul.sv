// The `fmul` unit: a float product. neura_float_multiply does the work.
module neura_unit_fmul #(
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
  wire unused_inputs = &{1'b0, opcode == neura_pkg::OP_FMUL, result_width, c};
  wire single = WIDTH == 32 || width == 7'd32;

  neura_float_multiply #(.WIDTH(WIDTH), .LATENCY(LATENCY)) multiplier (
      .clk, .advance, .start, .single, .a, .b, .result);
endmodule
