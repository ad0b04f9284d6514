// Walks a descriptor's three nested loops, in chunks of at most MOST pieces.
//
// A chunk is part of one row. If the row is contiguous in the host's memory, a chunk ends at the
// next multiple of MOST pieces there; otherwise it is one piece. MOST is a power of two.
module neura_walker #(
    parameter int MOST = 4
) (
    input logic clk,
    input logic reset,

    // The descriptor, which stays as it is from `start` until the walk is over.
    input logic                                  start,
    input logic [                           1:0] piece_size,  // A piece has 2^piece_size bytes.
    input logic [                          31:0] first_home,
    input logic [  neura_pkg::ADDRESS_WIDTH-1:0] first_local,
    input logic [   3*neura_pkg::COUNT_BITS-1:0] counts,
    input logic [                      3*32-1:0] home_strides,
    input logic [3*neura_pkg::ADDRESS_WIDTH-1:0] local_strides,

    output logic                                valid,
    input  logic                                next,
    output logic [                        31:0] home,
    output logic [neura_pkg::ADDRESS_WIDTH-1:0] local_address,
    output logic [              $clog2(MOST):0] pieces,
    output logic                                ends_run,  // The next chunk does not follow on.
    output logic                                is_last
);
  localparam int LOCAL = neura_pkg::ADDRESS_WIDTH;
  localparam int COUNT = neura_pkg::COUNT_BITS;
  localparam int PIECES = $clog2(MOST) + 1;

  logic [COUNT-1:0] pieces_left, rows_left, planes_left;
  logic [31:0] row_home, plane_home;
  logic [LOCAL-1:0] row_local, plane_local;

  wire contiguous = home_strides[31:0] == 32'd1 << piece_size;
  wire [31:0] room = contiguous ? MOST - (home >> piece_size & MOST - 1) : 1;
  wire ends_row = 32'(pieces_left) <= room;
  wire ends_plane = ends_row && rows_left == 1;

  assign pieces = ends_row ? PIECES'(pieces_left) : PIECES'(room);
  assign ends_run = ends_row || !contiguous;
  assign is_last = ends_plane && planes_left == 1;

  wire [31:0] next_row_home = start ? first_home
                            : ends_plane ? plane_home + home_strides[64+:32]
                            : row_home + home_strides[32+:32];
  wire [LOCAL-1:0] next_row_local = start ? first_local
                                  : ends_plane ? plane_local + local_strides[2*LOCAL+:LOCAL]
                                  : row_local + local_strides[LOCAL+:LOCAL];

  always_ff @(posedge clk) begin
    valid <= !reset && (start || (valid && !(next && is_last)));
    if (start || (next && ends_row)) begin
      {home, row_home} <= {2{next_row_home}};
      {local_address, row_local} <= {2{next_row_local}};
      pieces_left <= counts[0+:COUNT];
      if (start || ends_plane) begin
        {plane_home, plane_local} <= {next_row_home, next_row_local};
        rows_left <= counts[COUNT+:COUNT];
        planes_left <= start ? counts[2*COUNT+:COUNT] : planes_left - 1'b1;
      end else rows_left <= rows_left - 1'b1;
    end else if (next) begin
      home <= home + (contiguous ? 32'(pieces) << piece_size : home_strides[31:0]);
      local_address <= local_address + LOCAL'(pieces) * local_strides[0+:LOCAL];
      pieces_left <= pieces_left - COUNT'(pieces);
    end
  end
endmodule
