// The two ways into an array's own memory from outside: the host's window, and the engine.
// The window has the first of the LANES + 1 memory ports, and so goes before the engine.
// In a direct transfer, `neura_direct` has the engine's ports.
module neura_host_side #(
    parameter int NUMBER = 0,
    parameter int LANES = 4,
    parameter int LINK_LATENCY = 0
) (
    input logic clk,
    input logic reset,

    // Accesses to the array's control region.
    input  logic                             write,
    input  logic                             read,
    input  logic [neura_pkg::INDEX_BITS-1:0] bus_index,
    input  logic [                     31:0] bus_value,
    output logic                             waits,
    output logic [                     63:0] answer,

    // The data port.
    output logic                               wants_port,
    input  logic                               gets_port,
    output logic                               has_port,
    input  logic                               port_failed,
    output logic                               command_valid,
    input  logic                               command_ready,
    output logic [neura_pkg::COMMAND_BITS-1:0] command,
    output logic                               beat_valid,
    input  logic                               beat_ready,
    output logic [   neura_pkg::BEAT_BITS-1:0] beat,
    input  logic                               response_valid,
    output logic                               response_ready,
    input  logic [   neura_pkg::BUS_WIDTH-1:0] response,

    // The switch of direct transfers.
    output logic [neura_pkg::ORDER_BITS-1:0] own_order,
    input  logic [neura_pkg::ORDER_BITS-1:0] order,
    input  logic                             may_read,
    output logic                             reads_step,
    output logic                             sent_valid,
    output logic [ neura_pkg::STEP_BITS-1:0] sent,
    input  logic                             passing_valid,
    input  logic [ neura_pkg::STEP_BITS-1:0] passing,
    output logic [                      7:0] own_written,
    input  logic [                      7:0] written,

    output logic [                               LANES:0] memory_request,
    output logic [                               LANES:0] memory_write,
    output logic [(LANES+1)*neura_pkg::ADDRESS_WIDTH-1:0] memory_address,
    output logic [ (LANES+1)*neura_pkg::PORT_WIDTH/8-1:0] memory_strobe,
    output logic [   (LANES+1)*neura_pkg::PORT_WIDTH-1:0] memory_write_data,
    input  logic [                               LANES:0] memory_grant,
    input  logic [   (LANES+1)*neura_pkg::PORT_WIDTH-1:0] memory_read_data
);
  localparam int LOCAL = neura_pkg::ADDRESS_WIDTH;
  localparam int WIDTH = neura_pkg::PORT_WIDTH;

  logic [31:0] window_answer;
  logic [63:0] engine_answer;
  logic [2:0] window_bytes_in, window_bytes_out;

  assign answer = engine_answer | 64'(window_answer);

  neura_window window (
      .clk, .reset, .write, .read, .bus_index, .bus_value, .waits, .answer(window_answer),
      .bytes_in(window_bytes_in), .bytes_out(window_bytes_out),
      .memory_request(memory_request[0]),
      .memory_write(memory_write[0]),
      .memory_address(memory_address[0+:LOCAL]),
      .memory_strobe(memory_strobe[0+:WIDTH/8]),
      .memory_write_data(memory_write_data[0+:WIDTH]),
      .memory_grant(memory_grant[0]),
      .memory_read_data(memory_read_data[0+:WIDTH])
  );

  logic engine_command_valid, engine_command_ready, engine_beat_valid, engine_beat_ready;
  logic engine_response_valid, engine_response_ready;
  logic [neura_pkg::COMMAND_BITS-1:0] engine_command;
  logic [neura_pkg::BEAT_BITS-1:0] engine_beat;
  logic [neura_pkg::BUS_WIDTH-1:0] engine_response;

  logic [LANES-1:0] engine_request, engine_write, direct_request, direct_write;
  logic [LANES*LOCAL-1:0] engine_address, direct_address;
  logic [LANES*WIDTH/8-1:0] engine_strobe, direct_strobe;
  logic [LANES*WIDTH-1:0] engine_data, direct_data;
  logic is_direct;

  assign memory_request[1+:LANES] = is_direct ? direct_request : engine_request;
  assign memory_write[1+:LANES] = is_direct ? direct_write : engine_write;
  assign memory_address[LOCAL+:LANES*LOCAL] = is_direct ? direct_address : engine_address;
  assign memory_strobe[WIDTH/8+:LANES*WIDTH/8] = is_direct ? direct_strobe : engine_strobe;
  assign memory_write_data[WIDTH+:LANES*WIDTH] = is_direct ? direct_data : engine_data;

  if (neura_pkg::HAS_DIRECT != 0) begin : with_direct
    neura_direct #(.NUMBER(NUMBER), .LANES(LANES), .LINK_LATENCY(LINK_LATENCY)) direct (
        .clk, .reset, .order, .may_read, .reads_step, .sent_valid, .sent, .passing_valid, .passing,
        .own_written, .has_lanes(is_direct),
        .memory_request(direct_request), .memory_write(direct_write),
        .memory_address(direct_address), .memory_strobe(direct_strobe),
        .memory_write_data(direct_data), .memory_grant(memory_grant[1+:LANES]),
        .memory_read_data(memory_read_data[WIDTH+:LANES*WIDTH]));
  end else begin : without_direct
    wire unused_switch = &{1'b0, order, may_read, passing_valid, passing};
    assign {reads_step, sent_valid, sent, own_written, is_direct} = '0;
    assign {direct_request, direct_write, direct_address, direct_strobe, direct_data} = '0;
  end

  neura_engine #(.NUMBER(NUMBER), .LANES(LANES)) engine (
      .clk, .reset, .write, .bus_index, .bus_value, .answer(engine_answer),
      .window_bytes_in, .window_bytes_out,
      .wants_port, .gets_port, .has_port, .port_failed,
      .command_valid(engine_command_valid), .command_ready(engine_command_ready),
      .command(engine_command),
      .beat_valid(engine_beat_valid), .beat_ready(engine_beat_ready), .beat(engine_beat),
      .response_valid(engine_response_valid), .response_ready(engine_response_ready),
      .response(engine_response),
      .own_order, .written,
      .memory_request(engine_request), .memory_write(engine_write),
      .memory_address(engine_address), .memory_strobe(engine_strobe),
      .memory_write_data(engine_data),
      .memory_grant(memory_grant[1+:LANES]),
      .memory_read_data(memory_read_data[WIDTH+:LANES*WIDTH])
  );

  neura_link #(.LATENCY(LINK_LATENCY)) link (
      .clk, .reset,
      .engine_command_valid, .engine_command_ready, .engine_command,
      .engine_beat_valid, .engine_beat_ready, .engine_beat,
      .engine_response_valid, .engine_response_ready, .engine_response,
      .command_valid, .command_ready, .command, .beat_valid, .beat_ready, .beat,
      .response_valid, .response_ready, .response);
endmodule
