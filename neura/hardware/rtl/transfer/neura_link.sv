// The link between an array's engine and the data port. It adds LATENCY cycles to a round trip.
module neura_link #(
    parameter int LATENCY = 0
) (
    input logic clk,
    input logic reset,

    input  logic                               engine_command_valid,
    output logic                               engine_command_ready,
    input  logic [neura_pkg::COMMAND_BITS-1:0] engine_command,
    input  logic                               engine_beat_valid,
    output logic                               engine_beat_ready,
    input  logic [   neura_pkg::BEAT_BITS-1:0] engine_beat,
    output logic                               engine_response_valid,
    input  logic                               engine_response_ready,
    output logic [   neura_pkg::BUS_WIDTH-1:0] engine_response,

    output logic                               command_valid,
    input  logic                               command_ready,
    output logic [neura_pkg::COMMAND_BITS-1:0] command,
    output logic                               beat_valid,
    input  logic                               beat_ready,
    output logic [   neura_pkg::BEAT_BITS-1:0] beat,
    input  logic                               response_valid,
    output logic                               response_ready,
    input  logic [   neura_pkg::BUS_WIDTH-1:0] response
);
  localparam int THERE = LATENCY / 2;
  localparam int BACK = LATENCY - THERE;

  neura_channel #(.WIDTH(neura_pkg::COMMAND_BITS), .STAGES(THERE)) commands (
      .clk, .reset,
      .in_valid(engine_command_valid), .in_ready(engine_command_ready), .in(engine_command),
      .out_valid(command_valid), .out_ready(command_ready), .out(command));
  neura_channel #(.WIDTH(neura_pkg::BEAT_BITS), .STAGES(THERE)) beats (
      .clk, .reset,
      .in_valid(engine_beat_valid), .in_ready(engine_beat_ready), .in(engine_beat),
      .out_valid(beat_valid), .out_ready(beat_ready), .out(beat));
  neura_channel #(.WIDTH(neura_pkg::BUS_WIDTH), .STAGES(BACK)) responses (
      .clk, .reset,
      .in_valid(response_valid), .in_ready(response_ready), .in(response),
      .out_valid(engine_response_valid), .out_ready(engine_response_ready), .out(engine_response));
endmodule
