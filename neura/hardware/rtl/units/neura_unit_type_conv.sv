// The `type_conv` unit: every cast. neura_float_unpack describes a float's fields.
//
// Four steps. The first turns the operand into a sign, a magnitude, and the unbiased exponent of
// the magnitude's top bit. The second counts its leading zeros. The third shifts it: left to make a
// float, right to make an integer. The last rounds the float, or gives the integer its sign and
// saturates it. Casts that only move bits are done in the first step, and pass as a magnitude.
// So are those between f32 and a half float, for which a width of 8 stands for bf16.
module neura_unit_type_conv #(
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
  localparam int SCALE = WIDTH == 64 ? 13 : 10;  // bits of a signed exponent
  localparam int PRECISION = WIDTH == 64 ? 53 : 24;
  localparam int COUNT = $clog2(WIDTH + 1);

  localparam int AFTER_SPLIT = LATENCY >= 3 ? 1 : 0;
  localparam int AFTER_COUNT = LATENCY == 2 || LATENCY >= 4 ? 1 : 0;
  localparam int AFTER_SHIFT = LATENCY >= 3 ? 1 : 0;
  localparam int AFTER_FINISH = LATENCY > 4 ? LATENCY - 4 : 0;

  // What an op makes.
  localparam logic [1:0] BITS = 2'd0, FLOAT = 2'd1, SIGNED = 2'd2, UNSIGNED = 2'd3;

  wire unused_inputs = &{1'b0, b, c};
  wire single = WIDTH == 32 || width == 7'd32;

  // Step 1: split.
  logic a_sign, a_nan, a_infinite;
  logic [SCALE-1:0] a_exponent;
  logic [PRECISION-1:0] a_significand;

  neura_float_unpack #(.WIDTH(WIDTH)) unpack (
      .valid(start), .single, .word(a), .sign(a_sign), .nan(a_nan), .infinite(a_infinite),
      .exponent(a_exponent), .significand(a_significand));

  wire widens_half = start && opcode == neura_pkg::OP_FPEXT && width <= 7'd16;
  wire narrows_to_half = start && opcode == neura_pkg::OP_FPTRUNC && result_width <= 7'd16;
  wire casts_half = widens_half || narrows_to_half;
  logic [31:0] half_cast;

  neura_half_cast halves (
      .widens(widens_half), .narrows(narrows_to_half),
      .brain((widens_half ? width : result_width) == 7'd8), .a(a[31:0]), .result(half_cast));

  logic [1:0] makes;
  logic negative, sign, nan, infinite;
  logic [SCALE-1:0] exponent;
  logic [WIDTH-1:0] mask, magnitude;

  always @* begin
    makes = BITS;
    {negative, sign, nan, infinite} = '0;
    exponent = '0;
    mask = '0;
    magnitude = '0;
    if (casts_half) begin
      magnitude = WIDTH'(half_cast);
    end else if (start) begin
      mask = ~({WIDTH{1'b1}} << width);
      negative = |(a & ~(mask >> 1));
      case (opcode)
        neura_pkg::OP_SEXT: magnitude = negative ? a | ~mask : a;
        neura_pkg::OP_ZEXT, neura_pkg::OP_TRUNC, neura_pkg::OP_BITCAST: magnitude = a;
        neura_pkg::OP_SITOFP, neura_pkg::OP_UITOFP: begin
          makes = FLOAT;
          sign = negative && opcode == neura_pkg::OP_SITOFP;
          exponent = SCALE'(WIDTH - 1);
          magnitude = sign ? -a & mask : a;
        end
        neura_pkg::OP_FPTOSI, neura_pkg::OP_FPTOUI, neura_pkg::OP_FPEXT,
        neura_pkg::OP_FPTRUNC: begin
          if (opcode == neura_pkg::OP_FPTOSI) makes = SIGNED;
          else if (opcode == neura_pkg::OP_FPTOUI) makes = UNSIGNED;
          else makes = FLOAT;
          sign = a_sign;
          nan = a_nan;
          infinite = a_infinite;
          exponent = a_exponent - SCALE'(single ? 127 : 1023);
          magnitude = {a_significand, {WIDTH - PRECISION{1'b0}}};
        end
        default: ;
      endcase
    end
  end

  // Step 2: count.
  logic count_valid;
  logic [1:0] count_makes;
  logic [2:0] count_flags;
  logic [6:0] count_width;
  logic [SCALE-1:0] count_exponent;
  logic [WIDTH-1:0] count_magnitude;
  logic [COUNT-1:0] zeros;

  neura_delay #(.WIDTH(13 + SCALE + WIDTH), .CYCLES(AFTER_SPLIT)) to_count (
      .clk, .advance,
      .in({start, makes, {sign, nan, infinite}, narrows_to_half ? 7'd16 : result_width, exponent,
           magnitude}),
      .out({count_valid, count_makes, count_flags, count_width, count_exponent, count_magnitude}));

  neura_leading_zeros #(.BITS(WIDTH)) leading (
      .valid(count_makes == FLOAT), .value(count_magnitude), .count(zeros));

  // Step 3: shift.
  logic shift_valid, saturates;
  logic [1:0] shift_makes;
  logic [2:0] shift_flags;
  logic [6:0] shift_width;
  logic [SCALE-1:0] shift_exponent, biased;
  logic [WIDTH-1:0] shift_magnitude, shifted;
  logic [COUNT-1:0] shift_zeros;

  neura_delay #(.WIDTH(13 + SCALE + COUNT + WIDTH), .CYCLES(AFTER_COUNT)) to_shift (
      .clk, .advance,
      .in({count_valid, count_makes, count_flags, count_width, count_exponent, zeros,
           count_magnitude}),
      .out({shift_valid, shift_makes, shift_flags, shift_width, shift_exponent, shift_zeros,
            shift_magnitude}));

  always @* begin
    saturates = 1'b0;
    biased = '0;
    shifted = '0;
    if (shift_valid) begin
      if (shift_makes == BITS) begin
        shifted = shift_magnitude;
      end else if (shift_makes == FLOAT) begin
        shifted = shift_magnitude << shift_zeros;
        biased = shift_exponent - SCALE'(shift_zeros)
            + SCALE'(WIDTH == 32 || shift_width == 7'd32 ? 127 : 1023);
      end else if (!shift_exponent[SCALE-1]) begin
        // The complement is WIDTH - 1 - exponent, for any exponent that does not saturate.
        shifted = shift_magnitude >> ~shift_exponent[COUNT-2:0];
        saturates = shift_exponent + SCALE'(shift_makes == SIGNED) >= SCALE'(shift_width);
      end
    end
  end

  // Step 4: finish.
  logic finish_valid, finish_sign, finish_nan, finish_infinite, finish_saturates;
  logic [1:0] finish_makes;
  logic [6:0] finish_width;
  logic [SCALE-1:0] finish_exponent, round_exponent;
  logic [WIDTH-1:0] finish_magnitude, result_mask, whole, rounded;
  logic [PRECISION+1:0] round_significand;

  neura_delay #(.WIDTH(14 + SCALE + WIDTH), .CYCLES(AFTER_SHIFT)) to_finish (
      .clk, .advance,
      .in({shift_valid, shift_makes, shift_flags, saturates, shift_width, biased, shifted}),
      .out({finish_valid, finish_makes, finish_sign, finish_nan, finish_infinite, finish_saturates,
            finish_width, finish_exponent, finish_magnitude}));

  wire rounds = finish_makes == FLOAT;
  wire [PRECISION:0] kept = finish_magnitude[WIDTH-1-:PRECISION+1];
  wire sticky = |finish_magnitude[WIDTH-PRECISION-2:0];

  // Only a cast between f32 and f64 can make a subnormal.
  if (WIDTH == 64) begin : with_subnormals
    neura_float_fit #(.WIDTH(WIDTH)) fit (
        .valid(rounds), .exponent(finish_exponent), .significand({kept, sticky, 1'b0}),
        .fitted_exponent(round_exponent), .fitted_significand(round_significand));
  end else begin : without_subnormals
    assign round_exponent = finish_exponent;
    assign round_significand = {kept, sticky};
  end

  neura_float_round #(.WIDTH(WIDTH)) round (
      .valid(rounds), .single(finish_width == 7'd32), .sign(finish_sign), .nan(finish_nan),
      .infinite(finish_infinite), .exponent(round_exponent), .significand(round_significand),
      .word(rounded));

  always @* begin
    result_mask = '0;
    whole = '0;
    if (finish_valid && !rounds) begin
      result_mask = ~({WIDTH{1'b1}} << finish_width);
      if (finish_nan || (finish_sign && finish_makes == UNSIGNED)) whole = '0;
      else if (!finish_saturates) whole = finish_sign ? -finish_magnitude : finish_magnitude;
      else if (finish_makes == UNSIGNED) whole = result_mask;
      else whole = finish_sign ? ~(result_mask >> 1) : result_mask >> 1;
      whole = whole & result_mask;
    end
  end

  neura_delay #(.WIDTH(WIDTH), .CYCLES(AFTER_FINISH)) to_result (
      .clk, .advance, .in(whole | rounded), .out(result));
endmodule
