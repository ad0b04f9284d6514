// The `ctlz` unit: counts leading zeros, in one step. Those above the type's width do not count.
module neura_unit_ctlz #(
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
  wire unused_inputs = &{1'b0, opcode == neura_pkg::OP_CTLZ, result_width, b, c};

  logic [$clog2(WIDTH+1)-1:0] zeros;
  logic [WIDTH-1:0] value;

  neura_leading_zeros #(.BITS(WIDTH)) leading (.valid(start), .value(a), .count(zeros));

  always @* begin
    value = '0;
    if (start) value[6:0] = 7'(zeros) - (7'(WIDTH) - width);
  end

  neura_delay #(.WIDTH(WIDTH), .CYCLES(LATENCY - 1)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
