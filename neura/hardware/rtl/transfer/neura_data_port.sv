// The AXI4 master that the ENGINES transfer engines share.
//
// One engine has it for a whole descriptor; of those that wait, the first goes next. So reads and
// writes never mix, and one ID serves. `port_failed` stays set after any response but OKAY.
module neura_data_port #(
    parameter int ENGINES = 1
) (
    input logic clk,
    input logic reset,

    input  logic [                        ENGINES-1:0] wants_port,
    output logic [                        ENGINES-1:0] gets_port,
    input  logic [                        ENGINES-1:0] has_port,
    output logic                                       port_failed,
    input  logic [                        ENGINES-1:0] command_valid,
    output logic                                       command_ready,
    input  logic [ENGINES*neura_pkg::COMMAND_BITS-1:0] command,
    input  logic [                        ENGINES-1:0] beat_valid,
    output logic                                       beat_ready,
    input  logic [   ENGINES*neura_pkg::BEAT_BITS-1:0] beat,
    output logic [                        ENGINES-1:0] response_valid,
    input  logic [                        ENGINES-1:0] response_ready,
    output logic [           neura_pkg::BUS_WIDTH-1:0] response,

    output logic                              m_axi_awid,
    output logic [                      31:0] m_axi_awaddr,
    output logic [                       7:0] m_axi_awlen,
    output logic [                       2:0] m_axi_awsize,
    output logic [                       1:0] m_axi_awburst,
    output logic [                       3:0] m_axi_awcache,
    output logic [                       2:0] m_axi_awprot,
    output logic                              m_axi_awvalid,
    input  logic                              m_axi_awready,
    output logic [  neura_pkg::BUS_WIDTH-1:0] m_axi_wdata,
    output logic [neura_pkg::BUS_WIDTH/8-1:0] m_axi_wstrb,
    output logic                              m_axi_wlast,
    output logic                              m_axi_wvalid,
    input  logic                              m_axi_wready,
    input  logic                              m_axi_bid,
    input  logic [                       1:0] m_axi_bresp,
    input  logic                              m_axi_bvalid,
    output logic                              m_axi_bready,
    output logic                              m_axi_arid,
    output logic [                      31:0] m_axi_araddr,
    output logic [                       7:0] m_axi_arlen,
    output logic [                       2:0] m_axi_arsize,
    output logic [                       1:0] m_axi_arburst,
    output logic [                       3:0] m_axi_arcache,
    output logic [                       2:0] m_axi_arprot,
    output logic                              m_axi_arvalid,
    input  logic                              m_axi_arready,
    input  logic                              m_axi_rid,
    input  logic [  neura_pkg::BUS_WIDTH-1:0] m_axi_rdata,
    input  logic [                       1:0] m_axi_rresp,
    input  logic                              m_axi_rlast,
    input  logic                              m_axi_rvalid,
    output logic                              m_axi_rready
);
  localparam int COMMAND_BITS = neura_pkg::COMMAND_BITS;
  localparam int BEAT_BITS = neura_pkg::BEAT_BITS;
  localparam logic [1:0] INCREMENTING = 2'b01;
  localparam logic [3:0] NOT_CACHED = 4'b0011;  // Normal memory, bufferable.
  localparam logic [2:0] UNPRIVILEGED_DATA = 3'b010;  // And not secure.
  localparam logic [1:0] OKAY = 2'b00;

  wire unused_inputs = &{1'b0, m_axi_bid, m_axi_rid, m_axi_rlast};

  // x & -x is the lowest bit that is set.
  assign gets_port = has_port == '0 ? wants_port & -wants_port : '0;

  logic [COMMAND_BITS-1:0] owners_command;
  logic [BEAT_BITS-1:0] owners_beat;

  always @* begin
    owners_command = command[0+:COMMAND_BITS];
    owners_beat = beat[0+:BEAT_BITS];
    for (int n = 0; n < ENGINES; n++)
      if (has_port[n]) begin
        owners_command = command[n*COMMAND_BITS+:COMMAND_BITS];
        owners_beat = beat[n*BEAT_BITS+:BEAT_BITS];
      end
  end

  logic asks, writes, responds;
  logic [3:0] length;

  neura_fifo #(.WIDTH(COMMAND_BITS)) commands (
      .clk, .reset, .in_valid(command_valid != '0), .in_ready(command_ready), .in(owners_command),
      .out_valid(asks), .out_ready(writes ? m_axi_awready : m_axi_arready),
      .out({writes, m_axi_awsize, length, m_axi_awaddr}));

  assign {m_axi_awid, m_axi_awlen, m_axi_awburst} = {1'b0, 8'(length), INCREMENTING};
  assign {m_axi_arid, m_axi_araddr, m_axi_arlen, m_axi_arsize, m_axi_arburst} =
         {m_axi_awid, m_axi_awaddr, m_axi_awlen, m_axi_awsize, m_axi_awburst};
  assign {m_axi_awcache, m_axi_arcache} = {2{NOT_CACHED}};
  assign {m_axi_awprot, m_axi_arprot} = {2{UNPRIVILEGED_DATA}};
  assign m_axi_awvalid = asks && writes;
  assign m_axi_arvalid = asks && !writes;

  neura_fifo #(.WIDTH(BEAT_BITS)) beats (
      .clk, .reset, .in_valid(beat_valid != '0), .in_ready(beat_ready), .in(owners_beat),
      .out_valid(m_axi_wvalid), .out_ready(m_axi_wready),
      .out({m_axi_wlast, m_axi_wstrb, m_axi_wdata}));

  neura_fifo #(.WIDTH(neura_pkg::BUS_WIDTH)) responses (
      .clk, .reset, .in_valid(m_axi_rvalid || m_axi_bvalid), .in_ready(m_axi_rready),
      .in(m_axi_rdata),
      .out_valid(responds), .out_ready((response_ready & has_port) != '0), .out(response));

  assign m_axi_bready = m_axi_rready;
  assign response_valid = responds ? has_port : '0;

  always_ff @(posedge clk)
    if (reset) port_failed <= 1'b0;
    else if ((m_axi_rvalid && m_axi_rresp != OKAY) || (m_axi_bvalid && m_axi_bresp != OKAY))
      port_failed <= 1'b1;
endmodule
