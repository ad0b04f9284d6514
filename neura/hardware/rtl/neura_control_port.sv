// The AXI4-Lite slave, and the control bus that it drives inside.
//
// A request is held in a register and goes on the bus in the next cycle, where it stays while
// `bus_waits`. So writes take one cycle each, and a read three. A write goes before a later read.
// Registers have 64 bits, and are written whole, whatever the strobes. On a 32-bit port, a write
// of an upper half is held for the next write of a lower one.
module neura_control_port (
    input logic clk,
    input logic reset,

    input  logic [neura_pkg::CONTROL_ADDRESS_BITS-1:0] s_axil_awaddr,
    input  logic                                       s_axil_awvalid,
    output logic                                       s_axil_awready,
    input  logic [       neura_pkg::CONTROL_WIDTH-1:0] s_axil_wdata,
    input  logic [     neura_pkg::CONTROL_WIDTH/8-1:0] s_axil_wstrb,
    input  logic                                       s_axil_wvalid,
    output logic                                       s_axil_wready,
    output logic [                                1:0] s_axil_bresp,
    output logic                                       s_axil_bvalid,
    input  logic                                       s_axil_bready,
    input  logic [neura_pkg::CONTROL_ADDRESS_BITS-1:0] s_axil_araddr,
    input  logic                                       s_axil_arvalid,
    output logic                                       s_axil_arready,
    output logic [       neura_pkg::CONTROL_WIDTH-1:0] s_axil_rdata,
    output logic [                                1:0] s_axil_rresp,
    output logic                                       s_axil_rvalid,
    input  logic                                       s_axil_rready,

    output logic                              bus_write,
    output logic                              bus_read,
    output logic [ neura_pkg::ARRAY_BITS-1:0] bus_array,
    output logic [neura_pkg::REGION_BITS-1:0] bus_region,
    output logic [  neura_pkg::TILE_BITS-1:0] bus_tile,
    output logic [ neura_pkg::INDEX_BITS-1:0] bus_index,
    output logic [                      63:0] bus_value,
    input  logic                              bus_waits,
    input  logic [                      63:0] bus_answer
);
  localparam int WIDTH = neura_pkg::CONTROL_WIDTH;
  localparam int ADDRESS_BITS = neura_pkg::CONTROL_ADDRESS_BITS;
  localparam logic [1:0] OKAY = 2'b00;

  wire unused_inputs = &{1'b0, s_axil_wstrb, s_axil_awaddr[1:0], s_axil_araddr[1:0]};

  logic [ADDRESS_BITS-1:2] write_address, read_address;
  logic [WIDTH-1:0] write_data;
  logic [31:0] upper_half;
  logic [1:0] responses_owed;
  logic has_write_address, has_write_data, has_read_address, read_waited;

  wire has_write = has_write_address && has_write_data;
  wire writes = has_write && responses_owed != '1 && !read_waited;
  wire writes_upper_half = WIDTH == 32 && write_address[2];
  wire write_ends = writes && !bus_waits;
  wire read_ends = bus_read && !bus_waits;

  assign bus_write = writes && !writes_upper_half;
  assign bus_read = has_read_address && !s_axil_rvalid && (read_waited || !has_write);
  assign {bus_array, bus_region, bus_tile, bus_index} =
      bus_read ? read_address[ADDRESS_BITS-1:3] : write_address[ADDRESS_BITS-1:3];
  assign bus_value = WIDTH == 32 ? {upper_half, write_data[31:0]} : 64'(write_data);

  assign s_axil_awready = !has_write_address || write_ends;
  assign s_axil_wready = !has_write_data || write_ends;
  assign s_axil_arready = !has_read_address;
  assign s_axil_bvalid = responses_owed != '0;
  assign {s_axil_bresp, s_axil_rresp} = {OKAY, OKAY};

  always_ff @(posedge clk) begin
    if (s_axil_awvalid && s_axil_awready) write_address <= s_axil_awaddr[ADDRESS_BITS-1:2];
    if (s_axil_wvalid && s_axil_wready) write_data <= s_axil_wdata;
    if (s_axil_arvalid && s_axil_arready) read_address <= s_axil_araddr[ADDRESS_BITS-1:2];
    if (read_ends)
      s_axil_rdata <= WIDTH'(WIDTH == 32 && read_address[2] ? bus_answer >> 32 : bus_answer);
  end

  always_ff @(posedge clk)
    if (reset) begin
      {has_write_address, has_write_data, has_read_address, read_waited} <= '0;
      {responses_owed, upper_half, s_axil_rvalid} <= '0;
    end else begin
      if (s_axil_awready) has_write_address <= s_axil_awvalid;
      if (s_axil_wready) has_write_data <= s_axil_wvalid;
      if (write_ends) upper_half <= writes_upper_half ? write_data[31:0] : '0;
      responses_owed <= responses_owed + 2'(write_ends) - 2'(s_axil_bvalid && s_axil_bready);
      has_read_address <= has_read_address ? !read_ends : s_axil_arvalid;
      read_waited <= bus_read && bus_waits;
      s_axil_rvalid <= read_ends || (s_axil_rvalid && !s_axil_rready);
    end
endmodule
