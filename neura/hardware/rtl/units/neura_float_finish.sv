// The last two steps of a product or quotient: neura_float_fit, which describes the inputs, and
// neura_float_round. Registers stand before, between and after them, as the parameters say.
module neura_float_finish #(
    parameter int WIDTH = 32,
    parameter int BEFORE_FIT = 0,
    parameter int AFTER_FIT = 0,
    parameter int AFTER_ROUND = 0,
    // These follow from WIDTH.
    parameter int SCALE = WIDTH == 64 ? 13 : 10,
    parameter int PRECISION = WIDTH == 64 ? 53 : 24
) (
    input  logic clk,
    input  logic advance,
    input  logic valid,
    input  logic [3:0] flags,  // {single, sign, nan, infinite}
    input  logic [SCALE-1:0] exponent,
    input  logic [PRECISION+2:0] significand,
    output logic [WIDTH-1:0] result
);
  logic fit_valid;
  logic [3:0] fit_flags;
  logic [SCALE-1:0] fit_exponent, fitted_exponent;
  logic [PRECISION+2:0] fit_significand;
  logic [PRECISION+1:0] fitted_significand;

  neura_delay #(.WIDTH(5 + SCALE + PRECISION + 3), .CYCLES(BEFORE_FIT)) to_fit (
      .clk, .advance,
      .in({valid, flags, exponent, significand}),
      .out({fit_valid, fit_flags, fit_exponent, fit_significand}));

  neura_float_fit #(.WIDTH(WIDTH)) fit (
      .valid(fit_valid), .exponent(fit_exponent), .significand(fit_significand), .fitted_exponent,
      .fitted_significand);

  logic round_valid, round_single, round_sign, round_nan, round_infinite;
  logic [SCALE-1:0] round_exponent;
  logic [PRECISION+1:0] round_significand;
  logic [WIDTH-1:0] value;

  neura_delay #(.WIDTH(5 + SCALE + PRECISION + 2), .CYCLES(AFTER_FIT)) to_round (
      .clk, .advance,
      .in({fit_valid, fit_flags, fitted_exponent, fitted_significand}),
      .out({round_valid, round_single, round_sign, round_nan, round_infinite, round_exponent,
            round_significand}));

  neura_float_round #(.WIDTH(WIDTH)) round (
      .valid(round_valid), .single(round_single), .sign(round_sign), .nan(round_nan),
      .infinite(round_infinite), .exponent(round_exponent), .significand(round_significand),
      .word(value));

  neura_delay #(.WIDTH(WIDTH), .CYCLES(AFTER_ROUND)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
