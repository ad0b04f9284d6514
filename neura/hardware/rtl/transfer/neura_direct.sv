// Array NUMBER's part in a direct transfer: it reads the source, writes the target, or both.
//
// Every array sees the `order` of the engine that has the data port. Each end walks the block by
// itself, in steps of DIRECT_LANES pieces. The steps cross LINK_LATENCY registers between each end
// and the switch, and wait in a queue at the target. Within one array they go straight there.
// It borrows the engine's memory ports, which are idle while another has the data port.
module neura_direct #(
    parameter int NUMBER = 0,
    parameter int LANES = 4,
    parameter int LINK_LATENCY = 0
) (
    input logic clk,
    input logic reset,

    // The switch.
    input  logic [neura_pkg::ORDER_BITS-1:0] order,
    input  logic                             may_read,
    output logic                             reads_step,
    output logic                             sent_valid,
    output logic [ neura_pkg::STEP_BITS-1:0] sent,
    input  logic                             passing_valid,
    input  logic [ neura_pkg::STEP_BITS-1:0] passing,
    output logic [                      7:0] own_written,  // A step: if it is the last; its bytes.

    output logic                                      has_lanes,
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
  localparam int STEP_BITS = neura_pkg::STEP_BITS;
  localparam int MOST = STEP_BITS / 32;
  localparam int END_BITS = neura_pkg::ARRAY_BITS + 4 * LOCAL;
  localparam int PORT_BITS = LANES * (2 + LOCAL + WIDTH / 8 + WIDTH);

  logic starts, arrived_valid;
  logic [1:0] piece_size;
  logic [3*neura_pkg::COUNT_BITS-1:0] counts;
  logic [2*END_BITS-1:0] ends;
  logic [STEP_BITS-1:0] arrived;

  assign {starts, piece_size, counts, ends} = order;

  // Side 0 reads, and side 1 writes.
  for (genvar n = 0; n < 2; n++) begin : side
    logic [neura_pkg::ARRAY_BITS-1:0] array;
    logic [LOCAL-1:0] first, address;
    logic [3*LOCAL-1:0] strides;
    logic walking, step, complete, is_last, unused_ends_run;
    logic [$clog2(MOST):0] pieces;
    logic [31:0] unused_home;
    logic [BUS_WIDTH-1:0] beat;
    logic [BUS_WIDTH/8-1:0] unused_strobe;
    logic [LANES-1:0] request, write;
    logic [LANES*LOCAL-1:0] addresses;
    logic [LANES*WIDTH/8-1:0] strobe;
    logic [LANES*WIDTH-1:0] data;

    assign {array, strides, first} = ends[n*END_BITS+:END_BITS];
    wire is_here = array == neura_pkg::ARRAY_BITS'(NUMBER);
    wire [PORT_BITS-1:0] ports = {request, write, addresses, strobe, data};

    // A home in which every row starts at 0 and is contiguous makes every step a full one.
    neura_walker #(.MOST(MOST)) walker (
        .clk, .reset, .start(starts && is_here), .piece_size, .first_home(32'd0),
        .first_local(first), .counts, .home_strides(96'd1 << piece_size), .local_strides(strides),
        .valid(walking), .next(complete), .home(unused_home), .local_address(address), .pieces,
        .ends_run(unused_ends_run), .is_last);

    neura_lanes #(.LANES(LANES)) lanes (
        .clk, .reset, .step, .inward(n == 1), .piece_size, .first_byte($clog2(BUS_WIDTH / 8)'(0)),
        .local_address(address), .local_stride(strides[0+:LOCAL]),
        .pieces(($clog2(LANES) + 1)'(pieces)), .complete,
        .beat_in(BUS_WIDTH'(arrived)), .beat_out(beat), .beat_strobe(unused_strobe),
        .memory_request(request), .memory_write(write), .memory_address(addresses),
        .memory_strobe(strobe), .memory_write_data(data), .memory_grant, .memory_read_data);
  end

  wire unused_of_sides = &{1'b0, side[0].is_last, side[0].beat, side[1].beat};

  assign side[1].step = side[1].walking && arrived_valid;
  assign side[0].step = side[0].walking && may_read && !side[1].step;
  assign reads_step = side[0].complete;
  assign own_written = side[1].complete ? {side[1].is_last, 7'(side[1].pieces) << piece_size} : '0;
  assign has_lanes = side[0].step || side[1].step;
  assign {memory_request, memory_write, memory_address, memory_strobe, memory_write_data} =
      side[1].step ? side[1].ports : side[0].ports;

  // Nothing on the way can hold a step up, since the switch keeps the queue from overflowing.

  logic step_is_whole, received_valid;
  logic [STEP_BITS-1:0] received;
  logic [2:0] unused_room;

  wire stays = side[0].is_here && side[1].is_here;
  wire [STEP_BITS-1:0] read = side[0].beat[STEP_BITS-1:0];

  always_ff @(posedge clk) step_is_whole <= !reset && reads_step;

  neura_channel #(.WIDTH(STEP_BITS), .STAGES(LINK_LATENCY)) to_switch (
      .clk, .reset, .in_valid(step_is_whole && !stays), .in_ready(unused_room[0]), .in(read),
      .out_valid(sent_valid), .out_ready(1'b1), .out(sent));
  neura_channel #(.WIDTH(STEP_BITS), .STAGES(LINK_LATENCY)) from_switch (
      .clk, .reset, .in_valid(passing_valid && side[1].is_here), .in_ready(unused_room[1]),
      .in(passing), .out_valid(received_valid), .out_ready(1'b1), .out(received));
  neura_fifo #(.WIDTH(STEP_BITS), .DEPTH(neura_pkg::STEPS_HELD)) queue (
      .clk, .reset, .in_valid(stays ? step_is_whole : received_valid), .in_ready(unused_room[2]),
      .in(stays ? read : received),
      .out_valid(arrived_valid), .out_ready(side[1].complete), .out(arrived));
endmodule
