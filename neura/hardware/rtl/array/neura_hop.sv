// One of the further hops that a value can make in a cycle, at the start of one link.
//
// It shows the link's own register, unless `chosen` has a bit for an incoming link to pass on.
// An array has a layer of these for each hop after the first, and each layer reads only the one
// before. So the wires form no loop, and no path is longer than the hops that are allowed.
module neura_hop #(
    parameter int SOURCES = 1
) (
    input  logic [                      SOURCES-1:0] chosen,
    input  logic [SOURCES*neura_pkg::DATA_WIDTH-1:0] incoming,
    input  logic [        neura_pkg::DATA_WIDTH-1:0] own,
    output logic [        neura_pkg::DATA_WIDTH-1:0] link
);
  localparam int WIDTH = neura_pkg::DATA_WIDTH;

  always @* begin
    link = chosen == '0 ? own : '0;
    for (int n = 0; n < SOURCES; n++) link = link | (chosen[n] ? incoming[n*WIDTH+:WIDTH] : '0);
  end
endmodule
