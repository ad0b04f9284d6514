// A queue with valid and ready on both sides. DEPTH is a power of two, from 2.
//
// No output depends on an input in the same cycle. So one of depth 2 is a register slice: it adds
// a cycle, and still passes a value in every cycle.
module neura_fifo #(
    parameter int WIDTH = 1,
    parameter int DEPTH = 2
) (
    input  logic             clk,
    input  logic             reset,
    input  logic             in_valid,
    output logic             in_ready,
    input  logic [WIDTH-1:0] in,
    output logic             out_valid,
    input  logic             out_ready,
    output logic [WIDTH-1:0] out
);
  localparam int BITS = $clog2(DEPTH);

  logic [WIDTH-1:0] entries[0:DEPTH-1];
  logic [BITS:0] head, tail;  // The extra bit tells a full queue from an empty one.

  always_ff @(posedge clk) begin
    if (in_valid && in_ready) entries[tail[BITS-1:0]] <= in;
    if (reset) {head, tail} <= '0;
    else begin
      if (in_valid && in_ready) tail <= tail + 1'b1;
      if (out_valid && out_ready) head <= head + 1'b1;
    end
  end

  assign in_ready = tail != {~head[BITS], head[BITS-1:0]};
  assign out_valid = tail != head;
  assign out = entries[head[BITS-1:0]];
endmodule
