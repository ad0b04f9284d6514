// Delays a value by CYCLES edges of `clk` with `advance` high. With none it is a wire.
module neura_delay #(
    parameter int WIDTH = 1,
    parameter int CYCLES = 1
) (
    input  logic clk,
    input  logic advance,
    input  logic [WIDTH-1:0] in,
    output logic [WIDTH-1:0] out
);
  if (CYCLES == 0) begin : direct
    wire unused_clock = &{1'b0, clk, advance};
    assign out = in;
  end else if (CYCLES == 1) begin : once
    always_ff @(posedge clk) if (advance) out <= in;
  end else begin : chain
    logic [WIDTH*(CYCLES-1)-1:0] held;
    always_ff @(posedge clk) if (advance) {out, held} <= {held, in};
  end
endmodule
