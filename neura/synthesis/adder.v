// Yosys's carry unit as a Sklansky prefix adder, which has half the levels of its default.
(* techmap_celltype = "$lcu" *)
module _80_neura_carries (P, G, CI, CO);
  parameter WIDTH = 2;

  input [WIDTH-1:0] P, G;
  input CI;
  output [WIDTH-1:0] CO;

  wire [1023:0] _TECHMAP_DO_ = "proc; opt -fast";

  integer span, n;
  reg [WIDTH-1:0] propagates, generates;

  always @* begin
    propagates = P;
    generates = G;
    generates[0] = G[0] | P[0] & CI;
    for (span = 1; span < WIDTH; span = 2 * span)
      for (n = 0; n < WIDTH; n = n + 1)
        if (n & span) begin
          generates[n] = generates[n] | propagates[n] & generates[(n&~(span-1))-1];
          propagates[n] = propagates[n] & propagates[(n&~(span-1))-1];
        end
  end

  assign CO = generates;
endmodule
