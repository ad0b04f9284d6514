// The host's way to single elements of an array's own memory, over the control bus.
//
// The host writes MEMORY_ADDRESS, and then reads or writes the register of the element's size. The
// bus waits until the access has its bank. A read gives the element in its low bits.
module neura_window (
    input logic clk,
    input logic reset,

    input  logic                             write,
    input  logic                             read,
    input  logic [neura_pkg::INDEX_BITS-1:0] bus_index,
    input  logic [                     31:0] bus_value,
    output logic                             waits,
    output logic [                     31:0] answer,
    output logic [                      2:0] bytes_in,
    output logic [                      2:0] bytes_out,

    output logic                                memory_request,
    output logic                                memory_write,
    output logic [neura_pkg::ADDRESS_WIDTH-1:0] memory_address,
    output logic [ neura_pkg::PORT_WIDTH/8-1:0] memory_strobe,
    output logic [   neura_pkg::PORT_WIDTH-1:0] memory_write_data,
    input  logic                                memory_grant,
    input  logic [   neura_pkg::PORT_WIDTH-1:0] memory_read_data
);
  localparam int WIDTH = neura_pkg::PORT_WIDTH;
  localparam int LANE_BITS = $clog2(WIDTH / 8);

  wire is_half = bus_index == neura_pkg::REGISTER_MEMORY_HALF;
  wire is_word = bus_index == neura_pkg::REGISTER_MEMORY_WORD;
  wire is_data = bus_index == neura_pkg::REGISTER_MEMORY_BYTE || is_half || is_word;
  wire [LANE_BITS-1:0] first_lane = memory_address[LANE_BITS-1:0];

  logic arrives;

  always_ff @(posedge clk) begin
    if (write && bus_index == neura_pkg::REGISTER_MEMORY_ADDRESS)
      memory_address <= bus_value[neura_pkg::ADDRESS_WIDTH-1:0];
    arrives <= !reset && read && memory_request && memory_grant;
  end

  neura_byte_lanes #(.BYTES(WIDTH / 8)) lanes (
      .first_lane, .size({is_word, is_half}), .element(WIDTH'(bus_value)),
      .strobe(memory_strobe), .word(memory_write_data));

  wire [31:0] mask = {{16{is_word}}, {8{is_word || is_half}}, 8'hff};
  wire [2:0] bytes = is_word ? 3'd4 : is_half ? 3'd2 : 3'd1;

  assign memory_request = is_data && (write || (read && !arrives));
  assign memory_write = write;
  assign bytes_in = memory_request && memory_grant && write ? bytes : '0;
  assign bytes_out = arrives ? bytes : '0;
  assign waits = is_data && (write ? !memory_grant : read && !arrives);
  assign answer = arrives ? 32'(memory_read_data >> {first_lane, 3'b000}) & mask : '0;
endmodule
