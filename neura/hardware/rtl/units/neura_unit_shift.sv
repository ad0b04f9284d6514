// The `shift` unit: shl, lshr and ashr, in one step.
//
// A count of the type's width or more shifts every bit out. An arithmetic shift is a logical one
// that then fills the vacated bits with the sign.
module neura_unit_shift #(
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
  localparam int COUNT = $clog2(WIDTH);

  wire unused_inputs = &{1'b0, result_width, c};

  logic [WIDTH-1:0] mask, kept, value;

  always @* begin
    mask = '0;
    kept = '0;
    value = '0;
    if (start) begin
      mask = ~({WIDTH{1'b1}} << width);
      if (b[WIDTH-1:COUNT] == '0) begin
        case (opcode)
          neura_pkg::OP_SHL: value = (a << b[COUNT-1:0]) & mask;
          neura_pkg::OP_LSHR, neura_pkg::OP_ASHR: value = a >> b[COUNT-1:0];
          default: ;
        endcase
        kept = mask >> b[COUNT-1:0];
      end
      if (opcode == neura_pkg::OP_ASHR && |(a & ~(mask >> 1))) value = value | (mask & ~kept);
    end
  end

  neura_delay #(.WIDTH(WIDTH), .CYCLES(LATENCY - 1)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
