// The `cmp` unit: compares, minima and maxima of integers and floats, in one step.
//
// One unsigned comparator serves them all. Signs that differ decide a signed or float order by
// themselves, and two negative floats are in the reverse order of their bits. That puts -0.0 below
// 0.0, as minima and maxima want; float compares make the two equal.
module neura_unit_cmp #(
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

  // As floats, which a unit of fewer than 32 bits never gets.
  wire [62:0] a_bits = WIDTH >= 32 ? 63'(a) : '0, b_bits = WIDTH >= 32 ? 63'(b) : '0;

  logic [WIDTH-1:0] below_sign, value;
  logic a_negative, b_negative, a_nan, b_nan;
  logic same, unsigned_less, signed_less, float_below, zeros;
  logic unordered, equal, less, greater;  // exactly one holds of two floats

  always @* begin
    below_sign = '0;
    {a_negative, b_negative, a_nan, b_nan} = '0;
    {same, unsigned_less, signed_less, float_below, zeros} = '0;
    {unordered, equal, less, greater} = '0;
    value = '0;
    if (start) begin
      below_sign = ~({WIDTH{1'b1}} << width) >> 1;
      a_negative = |(a & ~below_sign);
      b_negative = |(b & ~below_sign);
      if (WIDTH <= 32 || width == 7'd32) begin
        a_nan = &a_bits[30:23] && |a_bits[22:0];
        b_nan = &b_bits[30:23] && |b_bits[22:0];
      end else begin
        a_nan = &a_bits[62:52] && |a_bits[51:0];
        b_nan = &b_bits[62:52] && |b_bits[51:0];
      end

      same = a == b;
      unsigned_less = a < b;
      signed_less = a_negative != b_negative ? a_negative : unsigned_less;
      float_below = a_negative && b_negative ? !unsigned_less && !same : signed_less;
      zeros = ((a | b) & below_sign) == '0;

      unordered = a_nan || b_nan;
      equal = !unordered && (same || zeros);
      less = !unordered && !zeros && float_below;
      greater = !unordered && !equal && !less;

      case (opcode)
        neura_pkg::OP_MIN: value = signed_less ? a : b;
        neura_pkg::OP_MAX: value = signed_less ? b : a;
        neura_pkg::OP_MINU: value = unsigned_less ? a : b;
        neura_pkg::OP_MAXU: value = unsigned_less ? b : a;
        neura_pkg::OP_FMIN: value = (unordered ? a_nan : float_below) ? a : b;
        neura_pkg::OP_FMAX: value = (unordered ? b_nan : float_below) ? b : a;
        neura_pkg::OP_FMINNUM: value = (unordered ? !a_nan : float_below) ? a : b;
        neura_pkg::OP_FMAXNUM: value = (unordered ? a_nan : float_below) ? b : a;

        neura_pkg::OP_ICMP_EQ: value[0] = same;
        neura_pkg::OP_ICMP_NE: value[0] = !same;
        neura_pkg::OP_ICMP_SLT: value[0] = signed_less;
        neura_pkg::OP_ICMP_SLE: value[0] = signed_less || same;
        neura_pkg::OP_ICMP_SGT: value[0] = !signed_less && !same;
        neura_pkg::OP_ICMP_SGE: value[0] = !signed_less;
        neura_pkg::OP_ICMP_ULT: value[0] = unsigned_less;
        neura_pkg::OP_ICMP_ULE: value[0] = unsigned_less || same;
        neura_pkg::OP_ICMP_UGT: value[0] = !unsigned_less && !same;
        neura_pkg::OP_ICMP_UGE: value[0] = !unsigned_less;

        neura_pkg::OP_FCMP_OEQ: value[0] = equal;
        neura_pkg::OP_FCMP_OGT: value[0] = greater;
        neura_pkg::OP_FCMP_OGE: value[0] = greater || equal;
        neura_pkg::OP_FCMP_OLT: value[0] = less;
        neura_pkg::OP_FCMP_OLE: value[0] = less || equal;
        neura_pkg::OP_FCMP_ONE: value[0] = less || greater;
        neura_pkg::OP_FCMP_ORD: value[0] = !unordered;
        neura_pkg::OP_FCMP_UEQ: value[0] = unordered || equal;
        neura_pkg::OP_FCMP_UGT: value[0] = unordered || greater;
        neura_pkg::OP_FCMP_UGE: value[0] = !less;
        neura_pkg::OP_FCMP_ULT: value[0] = unordered || less;
        neura_pkg::OP_FCMP_ULE: value[0] = !greater;
        neura_pkg::OP_FCMP_UNE: value[0] = !equal;
        neura_pkg::OP_FCMP_UNO: value[0] = unordered;
        neura_pkg::OP_FCMP_TRUE: value[0] = 1'b1;
        neura_pkg::OP_FCMP_FALSE: value[0] = 1'b0;
        default: ;
      endcase
    end
  end

  neura_delay #(.WIDTH(WIDTH), .CYCLES(LATENCY - 1)) to_result (
      .clk, .advance, .in(value), .out(result));
endmodule
