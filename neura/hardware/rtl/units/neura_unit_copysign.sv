// The `copysign` unit: `a` with the sign of `b`, in one step.
module neura_unit_copysign #(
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
  wire unused_inputs = &{1'b0, opcode == neura_pkg::OP_COPYSIGN, result_width, c};
  wire single = WIDTH == 32 || width == 7'd32;

  logic [WIDTH-1:0] sign_bit, value;

  always @* begin
    sign_bit = '0;
    value = '0;
    if (start) begin
      sign_bit = WIDTH'(1) << (single ? 31 : WIDTH - 1);
      value = (a & ~sign_bit) | (b & sign_bit);
    end
  end

  neura_delay #(.WIDTH(WIDTH), .CYCLES(LATENCY - 1)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
