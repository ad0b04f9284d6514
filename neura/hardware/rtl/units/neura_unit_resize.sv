// The `type_conv` unit of an array that is too narrow for an f32: the casts that only move bits.
module neura_unit_resize #(
    parameter int WIDTH = 16,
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
  wire unused_inputs = &{1'b0, b, c};

  logic [WIDTH-1:0] mask, value;

  always @* begin
    mask = '0;
    value = '0;
    if (start) begin
      mask = ~({WIDTH{1'b1}} << width);
      value = opcode == neura_pkg::OP_SEXT && |(a & ~(mask >> 1)) ? a | ~mask : a;
      value = value & ~({WIDTH{1'b1}} << result_width);
    end
  end

  neura_delay #(.WIDTH(WIDTH), .CYCLES(LATENCY - 1)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
