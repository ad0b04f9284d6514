// Rounds to the nearest float, ties to even, and packs it into a word: zero unless `valid`.
// Combinational.
//
// The fields are as neura_float_unpack gives them, with two more bits below the significand: the
// next bit, and a sticky one that is set if any after it is. A clear top bit means a subnormal or
// zero. `nan` overrides `infinite`, and gives the quiet NaN of that sign with no payload.
module neura_float_round #(
    parameter int WIDTH = 32,
    // These follow from WIDTH.
    parameter int SCALE = WIDTH == 64 ? 13 : 10,
    parameter int PRECISION = WIDTH == 64 ? 53 : 24
) (
    input  logic valid,
    input  logic single,
    input  logic sign,
    input  logic nan,
    input  logic infinite,
    input  logic [SCALE-1:0] exponent,
    input  logic [PRECISION+1:0] significand,
    output logic [WIDTH-1:0] word
);
  localparam int EXPONENT = WIDTH - PRECISION;
  localparam int SINGLE_LAST = PRECISION + 2 - 24;  // where an f32's significand ends

  logic [SCALE-1:0] field;
  logic up;

  // Rounding up may carry into the exponent, which is right even when it makes an infinity.
  always @* begin
    field = '0;
    up = 1'b0;
    word = '0;
    if (valid) begin
      field = significand[PRECISION+1] ? exponent : '0;
      if (WIDTH == 32 || single) begin
        up = significand[SINGLE_LAST-1]
            && (significand[SINGLE_LAST] || |significand[SINGLE_LAST-2:0]);
        if (nan || infinite || field >= SCALE'(255)) word[31:0] = {sign, 8'hff, nan, 22'b0};
        else word[31:0] = {sign, {field[7:0], significand[PRECISION-:23]} + 31'(up)};
      end else begin
        up = significand[1] && (significand[2] || significand[0]);
        if (nan || infinite || field >= SCALE'({EXPONENT{1'b1}}))
          word = {sign, {EXPONENT{1'b1}}, nan, {PRECISION - 2{1'b0}}};
        else word = {sign, {field[EXPONENT-1:0], significand[PRECISION:2]} + (WIDTH - 1)'(up)};
      end
    end
  end
endmodule
