// The `logic` unit: and, or and xor, in one step.
module neura_unit_logic #(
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
  wire unused_inputs = &{1'b0, width, result_width, c};

  logic [WIDTH-1:0] value;

  always @* begin
    value = '0;
    if (start) begin
      case (opcode)
        neura_pkg::OP_AND: value = a & b;
        neura_pkg::OP_OR: value = a | b;
        neura_pkg::OP_XOR: value = a ^ b;
        default: ;
      endcase
    end
  end

  neura_delay #(.WIDTH(WIDTH), .CYCLES(LATENCY - 1)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
