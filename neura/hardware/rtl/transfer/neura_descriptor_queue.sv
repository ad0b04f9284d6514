// The registers in which the host describes a transfer, and the queue of those that it has issued.
//
// A write to TRANSFER issues what the other registers hold. Its bit 0 is set for a transfer into
// the array, bits 2:1 have the pieces' size, and bits 4:3 the number of dimensions. Bit 5 is set if
// the home is an array's memory, whose number follows from bit 6. The host must not issue more than
// the queue holds.
module neura_descriptor_queue (
    input logic clk,
    input logic reset,

    input logic                             write,
    input logic [neura_pkg::INDEX_BITS-1:0] bus_index,
    input logic [                     31:0] bus_value,

    output logic                                  valid,
    input  logic                                  done,
    output logic                                  inward,
    output logic                                  direct,
    output logic [     neura_pkg::ARRAY_BITS-1:0] far_array,
    output logic [                           1:0] piece_size,
    output logic [                          31:0] first_home,
    output logic [  neura_pkg::ADDRESS_WIDTH-1:0] first_local,
    output logic [   3*neura_pkg::COUNT_BITS-1:0] counts,
    output logic [                      3*32-1:0] home_strides,
    output logic [3*neura_pkg::ADDRESS_WIDTH-1:0] local_strides
);
  localparam int LOCAL = neura_pkg::ADDRESS_WIDTH;
  localparam int COUNT = neura_pkg::COUNT_BITS;
  localparam int INDEX_BITS = neura_pkg::INDEX_BITS;

  logic [31:0] new_home;
  logic [LOCAL-1:0] new_local;
  logic [3*COUNT-1:0] new_counts;
  logic [3*32-1:0] new_home_strides;
  logic [3*LOCAL-1:0] new_local_strides;
  logic unused_room;

  always_ff @(posedge clk)
    if (write) begin
      if (bus_index == neura_pkg::REGISTER_HOME_ADDRESS) new_home <= bus_value;
      if (bus_index == neura_pkg::REGISTER_LOCAL_ADDRESS) new_local <= bus_value[LOCAL-1:0];
    end

  for (genvar n = 0; n < 3; n++) begin : dimension
    logic [COUNT-1:0] count;
    logic [31:0] home_stride;
    logic [LOCAL-1:0] local_stride;

    always_ff @(posedge clk)
      if (write) begin
        if (bus_index == neura_pkg::REGISTER_COUNT + INDEX_BITS'(n)) count <= bus_value[COUNT-1:0];
        if (bus_index == neura_pkg::REGISTER_HOME_STRIDE + INDEX_BITS'(n)) home_stride <= bus_value;
        if (bus_index == neura_pkg::REGISTER_LOCAL_STRIDE + INDEX_BITS'(n))
          local_stride <= bus_value[LOCAL-1:0];
      end

    assign new_counts[n*COUNT+:COUNT] = 2'(n) < bus_value[4:3] ? count : 1;
    assign new_home_strides[n*32+:32] = home_stride;
    assign new_local_strides[n*LOCAL+:LOCAL] = local_stride;
  end

  logic asks_direct;

  assign direct = neura_pkg::HAS_DIRECT != 0 && asks_direct;

  neura_fifo #(
      .WIDTH(neura_pkg::ARRAY_BITS + 4 + 4 * 32 + 4 * LOCAL + 3 * COUNT),
      .DEPTH(neura_pkg::QUEUE_DEPTH)
  ) queue (
      .clk, .reset,
      .in_valid(write && bus_index == neura_pkg::REGISTER_TRANSFER), .in_ready(unused_room),
      .in({bus_value[5+:1+neura_pkg::ARRAY_BITS], bus_value[2:0], new_home, new_local, new_counts,
           new_home_strides, new_local_strides}),
      .out_valid(valid), .out_ready(done),
      .out({far_array, asks_direct, piece_size, inward, first_home, first_local, counts,
            home_strides, local_strides})
  );
endmodule
