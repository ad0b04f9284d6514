// Carries out one step of a transfer: moves the pieces of one beat of the data bus.
//
// Each of the LANES pieces has a memory port, and asks until it is granted its bank. The step is
// complete once all were. On the way out, the beat is whole in the cycle after that.
module neura_lanes #(
    parameter int LANES = 4
) (
    input logic clk,
    input logic reset,

    input  logic                                   step,
    input  logic                                   inward,
    input  logic [                            1:0] piece_size,
    input  logic [$clog2(neura_pkg::BUS_WIDTH/8)-1:0] first_byte,  // Within the beat.
    input  logic [   neura_pkg::ADDRESS_WIDTH-1:0] local_address,
    input  logic [   neura_pkg::ADDRESS_WIDTH-1:0] local_stride,
    input  logic [                $clog2(LANES):0] pieces,
    output logic                                   complete,

    input  logic [  neura_pkg::BUS_WIDTH-1:0] beat_in,
    output logic [  neura_pkg::BUS_WIDTH-1:0] beat_out,
    output logic [neura_pkg::BUS_WIDTH/8-1:0] beat_strobe,

    output logic [                         LANES-1:0] memory_request,
    output logic [                         LANES-1:0] memory_write,
    output logic [LANES*neura_pkg::ADDRESS_WIDTH-1:0] memory_address,
    output logic [ LANES*neura_pkg::PORT_WIDTH/8-1:0] memory_strobe,
    output logic [   LANES*neura_pkg::PORT_WIDTH-1:0] memory_write_data,
    input  logic [                         LANES-1:0] memory_grant,
    input  logic [   LANES*neura_pkg::PORT_WIDTH-1:0] memory_read_data
);
  localparam int LOCAL = neura_pkg::ADDRESS_WIDTH;
  localparam int WIDTH = neura_pkg::PORT_WIDTH;
  localparam int BUS_WIDTH = neura_pkg::BUS_WIDTH;
  localparam int BYTE_BITS = $clog2(BUS_WIDTH / 8);
  localparam int LANE_BITS = $clog2(WIDTH / 8);
  localparam int PIECES = $clog2(LANES) + 1;

  logic [LANES-1:0] served, arrives;
  logic [LANES*32-1:0] read_pieces;
  logic [BYTE_BITS-1:0] read_first_byte;
  logic [PIECES-1:0] read_count;

  wire [LANES-1:0] granted = memory_request & memory_grant;
  wire [BUS_WIDTH-1:0] written_pieces = beat_in >> {first_byte, 3'b000};
  wire [31:0] piece_mask = {{16{piece_size[1]}}, {8{piece_size != '0}}, 8'hff};

  assign complete = step && granted == memory_request;
  assign memory_write = {LANES{inward}};

  always_ff @(posedge clk) begin
    served <= reset || complete ? '0 : served | granted;
    arrives <= granted;
    read_first_byte <= first_byte;
    read_count <= pieces;
  end

  for (genvar n = 0; n < LANES; n++) begin : lane
    wire [LOCAL-1:0] address = local_address + LOCAL'(n) * local_stride;
    wire [31:0] written = 32'(written_pieces >> (8 * n << piece_size));

    assign memory_request[n] = step && PIECES'(n) < pieces && !served[n];
    assign memory_address[n*LOCAL+:LOCAL] = address;
    neura_byte_lanes #(.BYTES(WIDTH / 8)) bytes (
        .first_lane(address[LANE_BITS-1:0]), .size(piece_size), .element(WIDTH'(written)),
        .strobe(memory_strobe[n*WIDTH/8+:WIDTH/8]), .word(memory_write_data[n*WIDTH+:WIDTH]));

    logic [LANE_BITS-1:0] read_lane;
    logic [31:0] arrived;

    wire [31:0] arriving = 32'(memory_read_data[n*WIDTH+:WIDTH] >> {read_lane, 3'b000});
    wire [31:0] piece = arrives[n] ? arriving : arrived;

    always_ff @(posedge clk) begin
      read_lane <= address[LANE_BITS-1:0];
      arrived   <= piece;
    end

    assign read_pieces[n*32+:32] = PIECES'(n) < read_count ? piece & piece_mask : '0;
  end

  logic [BUS_WIDTH-1:0] packed_pieces;

  always @* begin
    packed_pieces = '0;
    for (int n = 0; n < LANES; n++)
      packed_pieces = packed_pieces | BUS_WIDTH'(read_pieces[n*32+:32]) << (8 * n << piece_size);
  end

  assign beat_out = packed_pieces << {read_first_byte, 3'b000};
  assign beat_strobe =
      ~({BUS_WIDTH / 8{1'b1}} << (32'(read_count) << piece_size)) << read_first_byte;
endmodule
