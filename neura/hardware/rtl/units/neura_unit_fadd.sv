// The `fadd` unit: fadd, fsub, fneg and fabs.
//
// fneg and fabs change the sign bit alone, even of a NaN, so they pass beside the adder.
module neura_unit_fadd #(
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
  wire single = WIDTH == 32 || width == 7'd32;

  logic adds, subtract;
  logic [WIDTH-1:0] sign_bit, copy, late_copy, sum;

  always @* begin
    adds = 1'b0;
    subtract = 1'b0;
    sign_bit = '0;
    copy = '0;
    if (start) begin
      sign_bit = WIDTH'(1) << (single ? 31 : WIDTH - 1);
      case (opcode)
        neura_pkg::OP_FNEG: copy = a ^ sign_bit;
        neura_pkg::OP_FABS: copy = a & ~sign_bit;
        neura_pkg::OP_FADD, neura_pkg::OP_FSUB: adds = 1'b1;
        default: ;
      endcase
      subtract = opcode == neura_pkg::OP_FSUB;
    end
  end

  neura_float_add #(.WIDTH(WIDTH), .LATENCY(LATENCY)) adder (
      .clk, .advance, .start(adds), .single, .subtract, .a, .b, .result(sum));
  neura_delay #(.WIDTH(WIDTH), .CYCLES(LATENCY - 1)) beside_adder (
      .clk, .advance, .in(copy), .out(late_copy));

  assign result = sum | late_copy;
endmodule
