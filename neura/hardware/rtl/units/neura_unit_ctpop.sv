// The `ctpop` unit: counts the ones, in one step.
module neura_unit_ctpop #(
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
  wire unused_inputs = &{1'b0, opcode == neura_pkg::OP_CTPOP, width, result_width, b, c};

  logic [6:0] ones;
  integer place;

  always @* begin
    place = 0;
    ones = '0;
    if (start) for (place = 0; place < WIDTH; place = place + 1) ones = ones + 7'(a[place]);
  end

  neura_delay #(.WIDTH(WIDTH), .CYCLES(LATENCY - 1)) to_result (
      .clk, .advance, .in(WIDTH'(ones)), .out(result));
endmodule
