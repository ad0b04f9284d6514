// Delays a control signal by CYCLES advancing edges. Unlike data, it must be zero after a reset.
module neura_control_delay #(
    parameter int WIDTH  = 1,
    parameter int CYCLES = 1
) (
    input  logic             clk,
    input  logic             reset,
    input  logic             advance,
    input  logic [WIDTH-1:0] in,
    output logic [WIDTH-1:0] out
);
  if (CYCLES == 0) begin : direct
    wire unused_clocking = &{1'b0, clk, reset, advance};
    assign out = in;
  end else begin : delayed
    logic [CYCLES*WIDTH-1:0] line;
    wire [(CYCLES+1)*WIDTH-1:0] taps = {line, in};

    always_ff @(posedge clk)
      if (reset) line <= '0;
      else if (advance) line <= taps[CYCLES*WIDTH-1:0];

    assign out = taps[CYCLES*WIDTH+:WIDTH];
  end
endmodule
