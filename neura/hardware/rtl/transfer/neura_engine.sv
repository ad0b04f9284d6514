// An array's transfer engine: moves strided blocks between the host's memory and the array's own.
//
// It works through its descriptors in order, and has the data port to itself during each. Two
// walkers go over a block: one runs ahead and asks for bursts of up to 16 beats, and the other
// follows with the beats. A beat has up to LANES pieces, so narrow pieces make narrow bursts.
//
// If the home is an array's memory, it only gives the order, which `neura_direct` carries out.
module neura_engine #(
    parameter int NUMBER = 0,
    parameter int LANES = 4
) (
    input logic clk,
    input logic reset,

    input  logic                             write,
    input  logic [neura_pkg::INDEX_BITS-1:0] bus_index,
    input  logic [                     31:0] bus_value,
    output logic [                     63:0] answer,
    input  logic [                      2:0] window_bytes_in,  // They count with the engine's.
    input  logic [                      2:0] window_bytes_out,

    // The link to the data port. A response is a beat that was read, or the end of a write burst.
    output logic                                wants_port,
    input  logic                                gets_port,
    output logic                                has_port,
    input  logic                                port_failed,
    output logic                                command_valid,
    input  logic                                command_ready,
    output logic [ neura_pkg::COMMAND_BITS-1:0] command,
    output logic                                beat_valid,
    input  logic                                beat_ready,
    output logic [    neura_pkg::BEAT_BITS-1:0] beat,
    input  logic                                response_valid,
    output logic                                response_ready,
    input  logic [    neura_pkg::BUS_WIDTH-1:0] response,

    output logic [neura_pkg::ORDER_BITS-1:0] own_order,
    input  logic [                      7:0] written,

    output logic [                         LANES-1:0] memory_request,
    output logic [                         LANES-1:0] memory_write,
    output logic [LANES*neura_pkg::ADDRESS_WIDTH-1:0] memory_address,
    output logic [ LANES*neura_pkg::PORT_WIDTH/8-1:0] memory_strobe,
    output logic [   LANES*neura_pkg::PORT_WIDTH-1:0] memory_write_data,
    input  logic [                         LANES-1:0] memory_grant,
    input  logic [   LANES*neura_pkg::PORT_WIDTH-1:0] memory_read_data
);
  localparam int LOCAL = neura_pkg::ADDRESS_WIDTH;
  localparam int BUS_WIDTH = neura_pkg::BUS_WIDTH;
  localparam int TALLY_BITS = neura_pkg::TALLY_BITS;
  localparam int LANE_SHIFT = $clog2(LANES);
  localparam int BURST_BEATS = 16;
  localparam int BEATS_HELD = 4;

  logic queued, done, inward, direct;
  logic [neura_pkg::ARRAY_BITS-1:0] far_array;
  logic [1:0] piece_size;
  logic [31:0] first_home;
  logic [LOCAL-1:0] first_local;
  logic [3*neura_pkg::COUNT_BITS-1:0] counts;
  logic [3*32-1:0] home_strides;
  logic [3*LOCAL-1:0] local_strides;

  neura_descriptor_queue descriptors (
      .clk, .reset, .write, .bus_index, .bus_value, .valid(queued), .done, .inward, .direct,
      .far_array, .piece_size, .first_home, .first_local, .counts, .home_strides, .local_strides);

  assign wants_port = queued && !has_port;
  always_ff @(posedge clk) has_port <= !reset && (gets_port || (has_port && !done));

  // The order of a direct transfer has the target's end, and then the source's.

  logic order_starts;

  wire orders = has_port && direct;
  wire starts = gets_port && !direct;
  wire [neura_pkg::ARRAY_BITS+4*LOCAL-1:0] near = {
    neura_pkg::ARRAY_BITS'(NUMBER), local_strides, first_local
  };
  wire [neura_pkg::ARRAY_BITS+4*LOCAL-1:0] far = {
    far_array, home_strides[64+:LOCAL], home_strides[32+:LOCAL], home_strides[0+:LOCAL],
    first_home[0+:LOCAL]
  };

  always_ff @(posedge clk) order_starts <= gets_port;
  assign own_order =
      orders ? {order_starts, piece_size, counts, inward ? {near, far} : {far, near}} : '0;

  // The bursts. None crosses a multiple of its greatest size, and so none crosses 4 KiB.

  logic [31:0] burst_home;
  logic [$clog2(BURST_BEATS*LANES):0] burst_pieces;
  logic [LOCAL-1:0] unused_burst_local;
  logic unused_burst_ends_run, unused_burst_is_last;

  neura_walker #(.MOST(BURST_BEATS * LANES)) bursts (
      .clk, .reset, .start(starts), .piece_size, .first_home, .first_local, .counts,
      .home_strides, .local_strides, .valid(command_valid), .next(command_valid && command_ready),
      .home(burst_home), .local_address(unused_burst_local), .pieces(burst_pieces),
      .ends_run(unused_burst_ends_run), .is_last(unused_burst_is_last));

  wire [31:0] last_piece = (burst_home >> piece_size & LANES - 1) + 32'(burst_pieces) - 1;
  wire [2:0] beat_size = 3'(piece_size) + 3'(LANE_SHIFT);

  assign command = {!inward, beat_size, 4'(last_piece >> LANE_SHIFT), burst_home};

  // The beats.

  logic stepping, complete, ends_run, is_last;
  logic [31:0] home;
  logic [LOCAL-1:0] local_address;
  logic [LANE_SHIFT:0] pieces;
  logic [BUS_WIDTH-1:0] beat_out;
  logic [BUS_WIDTH/8-1:0] beat_strobe;
  logic [$clog2(BEATS_HELD):0] beats_begun;  // Read from the banks, and not yet sent.

  // A step has no time to read the queue before it asks for its banks, so it works from copies.
  logic step_inward;
  logic [1:0] step_size;
  logic [31:0] home_step;
  logic [LOCAL-1:0] local_step;

  always_ff @(posedge clk)
    {step_inward, step_size, home_step, local_step} <=
        {inward, piece_size, home_strides[31:0], local_strides[LOCAL-1:0]};

  neura_walker #(.MOST(LANES)) steps (
      .clk, .reset, .start(starts), .piece_size(step_size), .first_home, .first_local, .counts,
      .home_strides({home_strides[3*32-1:32], home_step}),
      .local_strides({local_strides[3*LOCAL-1:LOCAL], local_step}),
      .valid(stepping), .next(complete), .home, .local_address, .pieces, .ends_run, .is_last);

  neura_lanes #(.LANES(LANES)) lanes (
      .clk, .reset,
      .step(stepping && (step_inward ? response_valid : 32'(beats_begun) < BEATS_HELD)),
      .inward(step_inward), .piece_size(step_size), .first_byte(home[$clog2(BUS_WIDTH/8)-1:0]),
      .local_address, .local_stride(local_step), .pieces, .complete,
      .beat_in(response), .beat_out, .beat_strobe,
      .memory_request, .memory_write, .memory_address, .memory_strobe, .memory_write_data,
      .memory_grant, .memory_read_data
  );

  logic beat_is_whole, beat_ends_burst, unused_room;
  logic [31:0] open_bursts;

  wire reads_beat = complete && !inward;
  wire opens_burst = command_valid && command_ready && !inward;
  wire closes_burst = has_port && response_valid && !inward;

  always_ff @(posedge clk) begin
    beat_ends_burst <= ends_run || (home >> piece_size) / LANES % BURST_BEATS == BURST_BEATS - 1;
    if (reset) {beat_is_whole, beats_begun, open_bursts} <= '0;
    else begin
      beat_is_whole <= reads_beat;
      beats_begun <= beats_begun + 3'(reads_beat) - 3'(beat_valid && beat_ready);
      open_bursts <= open_bursts + 32'(opens_burst) - 32'(closes_burst);
    end
  end

  neura_fifo #(.WIDTH(neura_pkg::BEAT_BITS), .DEPTH(BEATS_HELD)) outgoing (
      .clk, .reset, .in_valid(beat_is_whole), .in_ready(unused_room),
      .in({beat_ends_burst, beat_strobe, beat_out}),
      .out_valid(beat_valid), .out_ready(beat_ready), .out(beat));

  assign response_ready = has_port && (!inward || complete);
  assign done = has_port && (direct ? written[7]
                           : inward ? complete && is_last
                           : closes_burst && open_bursts == 1 && !command_valid);

  // What the host can read.

  logic [30:0] transfers_done;
  logic [TALLY_BITS-1:0] transfer_cycles, bytes_in, bytes_out, direct_bytes;

  wire [6:0] bytes = 7'(pieces) << piece_size;
  logic [6:0] new_bytes_in, new_bytes_out;  // They are counted a cycle late.

  always_ff @(posedge clk)
    if (reset) begin
      {transfers_done, transfer_cycles, bytes_in, bytes_out, direct_bytes} <= '0;
      {new_bytes_in, new_bytes_out} <= '0;
    end else begin
      new_bytes_in <= 7'(window_bytes_in) + (complete && inward ? bytes : '0);
      new_bytes_out <= 7'(window_bytes_out) + (reads_beat ? bytes : '0);
      if (done) transfers_done <= transfers_done + 1'b1;
      if (gets_port || has_port) transfer_cycles <= transfer_cycles + 1'b1;
      bytes_in <= bytes_in + TALLY_BITS'(new_bytes_in);
      bytes_out <= bytes_out + TALLY_BITS'(new_bytes_out);
      if (orders) direct_bytes <= direct_bytes + TALLY_BITS'(written[6:0]);
    end

  always @*
    case (bus_index)
      neura_pkg::REGISTER_TRANSFERS_DONE: answer = 64'({port_failed, transfers_done});
      neura_pkg::REGISTER_TRANSFER_CYCLES: answer = 64'(transfer_cycles);
      neura_pkg::REGISTER_BYTES_IN: answer = 64'(bytes_in);
      neura_pkg::REGISTER_BYTES_OUT: answer = 64'(bytes_out);
      neura_pkg::REGISTER_DIRECT_BYTES: answer = 64'(direct_bytes);
      default: answer = '0;
    endcase
endmodule
