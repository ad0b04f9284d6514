// The units that round a float to a whole number, in one step. MODE is the unit's name: "floor",
// "ceil", "trunc", "round" (ties away from zero) or "roundeven". OPCODE is its one op.
//
// It works on the packed word. The exponent says which bits lie below the point: clearing them
// rounds towards zero, and setting them and adding one rounds away, carrying into the exponent if
// need be. Large floats, infinities and NaNs have no such bits. Below 1, the result is 0 or 1.
module neura_unit_whole #(
    parameter int WIDTH = 32,
    parameter int LATENCY = 1,
    parameter logic [neura_pkg::OPCODE_BITS-1:0] OPCODE = '0,
    parameter logic [71:0] MODE = "trunc"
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
  localparam int FRACTION = WIDTH == 64 ? 52 : 23;
  localparam int EXPONENT = WIDTH - 1 - FRACTION;

  wire unused_inputs = &{1'b0, opcode == OPCODE, result_width, b, c};
  wire single = WIDTH == 32 || width == 7'd32;

  logic [WIDTH-1:0] sign_bit, fraction_bits, one, below_point, value;
  logic [EXPONENT-1:0] exponent, bias;
  logic negative, odd, half, rest, away;  // `half` is the first bit below the point

  always @* begin
    sign_bit = '0;
    fraction_bits = '0;
    one = '0;
    below_point = '0;
    exponent = '0;
    bias = '0;
    {negative, odd, half, rest, away} = '0;
    value = '0;
    if (start) begin
      sign_bit = WIDTH'(1) << (single ? 31 : WIDTH - 1);
      fraction_bits = ~({WIDTH{1'b1}} << (single ? 23 : FRACTION));
      bias = EXPONENT'(single ? 127 : 1023);
      one = WIDTH'(bias) << (single ? 23 : FRACTION);
      exponent = single ? EXPONENT'(a[30:23]) : a[FRACTION+:EXPONENT];
      negative = |(a & sign_bit);

      if (exponent < bias) begin
        half = exponent == bias - EXPONENT'(1);
        rest = |(a & (half ? fraction_bits : ~sign_bit));
      end else begin
        below_point = fraction_bits >> (exponent - bias);
        // From 1 to 2 this reads the exponent's last bit, which is set just as the hidden bit is.
        odd = |(a & (below_point << 1) & ~below_point);
        half = |(a & below_point & ~(below_point >> 1));
        rest = |(a & (below_point >> 1));
      end

      case (MODE)
        "floor": away = negative && (half || rest);
        "ceil": away = !negative && (half || rest);
        "round": away = half;
        "roundeven": away = half && (rest || odd);
        default: away = 1'b0;
      endcase

      if (exponent < bias) value = (a & sign_bit) | (away ? one : '0);
      else value = away ? (a | below_point) + WIDTH'(1) : a & ~below_point;
    end
  end

  neura_delay #(.WIDTH(WIDTH), .CYCLES(LATENCY - 1)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
