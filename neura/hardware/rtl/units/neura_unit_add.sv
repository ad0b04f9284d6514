// The `add` unit: add, sub and abs, in one step.
//
// One adder serves all three. It subtracts by adding the complement and a carry, and for abs it
// computes 0 - a while the sign is being found.
module neura_unit_add #(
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
  wire unused_inputs = &{1'b0, result_width, c};

  logic [WIDTH-1:0] mask, left, right, value;
  logic subtract;

  always @* begin
    mask = '0;
    left = '0;
    right = '0;
    subtract = 1'b0;
    value = '0;
    if (start) begin
      mask = ~({WIDTH{1'b1}} << width);
      if (opcode == neura_pkg::OP_ADD || opcode == neura_pkg::OP_SUB) begin
        left = a;
        right = b;
        subtract = opcode == neura_pkg::OP_SUB;
      end else if (opcode == neura_pkg::OP_ABS) begin
        right = a;
        subtract = 1'b1;
      end
      value = (left + (subtract ? ~right : right) + WIDTH'(subtract)) & mask;
      if (opcode == neura_pkg::OP_ABS && (a & ~(mask >> 1)) == '0) value = a;
    end
  end

  neura_delay #(.WIDTH(WIDTH), .CYCLES(LATENCY - 1)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
