// The `cttz` unit: counts trailing zeros, in one step.
//
// They are the leading zeros of the bits in reverse. Ones above the type's width end the count.
module neura_unit_cttz #(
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
  wire unused_inputs = &{1'b0, opcode == neura_pkg::OP_CTTZ, result_width, b, c};

  logic [WIDTH-1:0] ended, reversed;
  logic [$clog2(WIDTH+1)-1:0] zeros;
  integer place;

  always @* begin
    place = 0;
    ended = '0;
    reversed = '0;
    if (start) begin
      ended = a | ({WIDTH{1'b1}} << width);
      for (place = 0; place < WIDTH; place = place + 1) reversed[place] = ended[WIDTH-1-place];
    end
  end

  neura_leading_zeros #(.BITS(WIDTH)) leading (.valid(start), .value(reversed), .count(zeros));

  neura_delay #(.WIDTH(WIDTH), .CYCLES(LATENCY - 1)) to_result (
      .clk, .advance, .in(WIDTH'(zeros)), .out(result));
endmodule
