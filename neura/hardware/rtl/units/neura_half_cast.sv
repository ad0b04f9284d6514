// The casts between f32 and the half floats, f16 and, if `brain`, bf16.
//
// Widening is exact, and a NaN keeps its bits. Narrowing rounds to nearest even; a NaN keeps its
// top bits, and is made quiet.
module neura_half_cast (
    input  logic        widens,
    input  logic        narrows,
    input  logic        brain,
    input  logic [31:0] a,
    output logic [31:0] result
);
  localparam logic [7:0] REBIAS = 8'd112;  // 127 - 15

  logic [3:0] zeros;

  neura_leading_zeros #(.BITS(10)) leading (.valid(widens), .value(a[9:0]), .count(zeros));

  wire [9:0] normalized = a[9:0] << zeros << 1;
  wire [7:0] exponent = a[30:23];
  wire nan = exponent == '1 && a[22:0] != '0;

  // What narrowing keeps, then the first bit that it drops, and then the rest.
  logic [14:0] kept;
  logic half, rest;
  logic [35:0] shifted;

  always @* begin
    {kept, half, rest, shifted} = '0;
    if (narrows) begin
      if (brain) {kept, half, rest} = {a[30:15], a[14:0] != '0};
      else if (exponent > REBIAS + 8'd30) kept = {5'h1f, nan ? a[22:13] : 10'd0};
      else if (exponent > REBIAS)
        {kept, half, rest} = {5'(exponent - REBIAS), a[22:12], a[11:0] != '0};
      else if (exponent > REBIAS - 8'd11) begin
        shifted = {1'b1, a[22:0], 12'd0} >> 4'(REBIAS - exponent);
        {kept, half, rest} = {5'd0, shifted[35:25], shifted[24:0] != '0};
      end
    end
  end

  always @* begin
    result = '0;
    if (narrows) begin
      result[15] = a[31];
      // A carry out of the fraction raises the exponent, up to infinity.
      if (nan) result[14:0] = kept | (brain ? 15'h40 : 15'h200);
      else result[14:0] = kept + 15'(half && (rest || kept[0]));
    end else if (widens) begin
      result[31] = a[15];
      if (brain) result[30:16] = a[14:0];
      else if (a[14:10] == '1) result[30:13] = {8'hff, a[9:0]};
      else if (a[14:10] != '0) result[30:13] = {8'(a[14:10]) + REBIAS, a[9:0]};
      else if (a[9:0] != '0) result[30:13] = {REBIAS - 8'(zeros), normalized};
    end
  end
endmodule
