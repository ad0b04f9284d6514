// One channel of the link between an array and the data port: STAGES register slices in a row.
module neura_channel #(
    parameter int WIDTH  = 1,
    parameter int STAGES = 1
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
  wire [STAGES:0] valid, ready;
  wire [WIDTH-1:0] data[0:STAGES];
  wire unused_without_stages = &{1'b0, clk, reset};

  assign valid[0] = in_valid;
  assign in_ready = ready[0];
  assign data[0]  = in;

  for (genvar n = 0; n < STAGES; n++) begin : stage
    neura_fifo #(.WIDTH(WIDTH), .DEPTH(2)) slice (
        .clk, .reset, .in_valid(valid[n]), .in_ready(ready[n]), .in(data[n]),
        .out_valid(valid[n+1]), .out_ready(ready[n+1]), .out(data[n+1]));
  end

  assign out_valid = valid[STAGES];
  assign ready[STAGES] = out_ready;
  assign out = data[STAGES];
endmodule
