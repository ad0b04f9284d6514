// Makes a product or quotient ready for neura_float_round. Combinational.
//
// `significand` is zero or has its highest one in its top two bits; its last bit is sticky, set if
// any bit from there down is. That one moves to the top, unless the exponent would fall below 1:
// then the significand moves right, as a subnormal's.
module neura_float_fit #(
    parameter int WIDTH = 32,
    // These follow from WIDTH.
    parameter int SCALE = WIDTH == 64 ? 13 : 10,
    parameter int PRECISION = WIDTH == 64 ? 53 : 24
) (
    input  logic valid,
    input  logic [SCALE-1:0] exponent,
    input  logic [PRECISION+2:0] significand,
    output logic [SCALE-1:0] fitted_exponent,
    output logic [PRECISION+1:0] fitted_significand
);
  localparam int BITS = PRECISION + 3;
  localparam int COUNT = $clog2(BITS);

  logic [COUNT-1:0] distance;
  logic [BITS-1:0] moved;
  logic lost;

  always @* begin
    distance = '0;
    moved = '0;
    lost = 1'b0;
    fitted_exponent = '0;
    fitted_significand = '0;
    if (valid) begin
      if (exponent[SCALE-1]) begin
        // The distance is 1 - exponent, or 2 + ~exponent, which needs no adder.
        distance = &exponent[SCALE-1:COUNT] ? ~exponent[COUNT-1:0] : {COUNT{1'b1}};
        moved = (significand >> 2) >> distance;
        lost = |(significand & ~(({BITS{1'b1}} << 2) << distance));
        fitted_exponent = SCALE'(1);
      end else if (exponent == '0) begin
        moved = significand >> 1;
        lost = significand[0];
        fitted_exponent = SCALE'(1);
      end else if (significand[BITS-1] || exponent == SCALE'(1)) begin
        moved = significand;
        fitted_exponent = exponent;
      end else begin
        moved = significand << 1;
        fitted_exponent = exponent - SCALE'(1);
      end
      fitted_significand = {moved[BITS-1:2], |moved[1:0] || lost};
    end
  end
endmodule
