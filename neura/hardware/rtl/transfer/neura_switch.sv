// Joins the two ends of a direct transfer, among ENGINES arrays.
//
// There is one such transfer at a time, so OR serves as the multiplexer. The source may read only
// while the target's queue has room for all the steps that are on their way.
module neura_switch #(
    parameter int ENGINES = 1
) (
    input logic clk,
    input logic reset,

    input logic [ENGINES*neura_pkg::ORDER_BITS-1:0] own_order,
    input logic [                      ENGINES-1:0] reads_step,
    input logic [                      ENGINES-1:0] sent_valid,
    input logic [ ENGINES*neura_pkg::STEP_BITS-1:0] sent,
    input logic [                    ENGINES*8-1:0] own_written,

    output logic [neura_pkg::ORDER_BITS-1:0] order,
    output logic                             may_read,
    output logic                             passing_valid,
    output logic [ neura_pkg::STEP_BITS-1:0] passing,
    output logic [                      7:0] written
);
  localparam int ORDER_BITS = neura_pkg::ORDER_BITS;
  localparam int STEP_BITS = neura_pkg::STEP_BITS;
  localparam int HELD_BITS = $clog2(neura_pkg::STEPS_HELD) + 1;

  logic [HELD_BITS-1:0] on_their_way;

  always @* begin
    order = '0;
    for (int n = 0; n < ENGINES; n++) order = order | own_order[n*ORDER_BITS+:ORDER_BITS];
  end

  always @* begin
    passing = '0;
    for (int n = 0; n < ENGINES; n++)
      if (sent_valid[n]) passing = passing | sent[n*STEP_BITS+:STEP_BITS];
  end

  always @* begin
    written = '0;
    for (int n = 0; n < ENGINES; n++) written = written | own_written[n*8+:8];
  end

  assign passing_valid = sent_valid != '0;
  assign may_read = !on_their_way[HELD_BITS-1];

  always_ff @(posedge clk)
    if (reset) on_their_way <= '0;
    else on_their_way <= on_their_way + HELD_BITS'(reads_step != '0) - HELD_BITS'(written != '0);
endmodule
