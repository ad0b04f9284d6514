// The registers that keep an op's last value: a counter's index, or a result for the host.
//
// They are numbered from 1. An op names its register when it starts, and the number travels beside
// it until its result is there. A counter needs its index again in the next iteration, so that is
// kept at once.
module neura_kept_registers (
    input  logic                                                 clk,
    input  logic                                                 reset,
    input  logic                                                 advance,
    input  logic [                     neura_pkg::KEPT_BITS-1:0] kept,
    input  logic [                       neura_pkg::RESULTS-1:0] starts_result,
    input  logic [neura_pkg::RESULTS*neura_pkg::DATA_WIDTH-1:0]  results,
    input  logic                                                 starts_late_load,
    input  logic [                    neura_pkg::DATA_WIDTH-1:0] loaded,
    input  logic                                                 counts,
    input  logic [                    neura_pkg::DATA_WIDTH-1:0] index,
    output logic [                    neura_pkg::DATA_WIDTH-1:0] last_index,
    input  logic [                     neura_pkg::KEPT_BITS-1:0] host_register,
    output logic [                    neura_pkg::DATA_WIDTH-1:0] host_value
);
  localparam int WIDTH = neura_pkg::DATA_WIDTH;
  localparam int KEPT_BITS = neura_pkg::KEPT_BITS;
  localparam int RESULTS = neura_pkg::RESULTS;
  localparam int REGISTERS = neura_pkg::KEPT_VALUES;

  logic [REGISTERS*WIDTH-1:0] registers;
  logic [RESULTS*KEPT_BITS-1:0] due;
  logic [KEPT_BITS-1:0] late_register;

  for (genvar result = 0; result < RESULTS; result++) begin : beside_op
    neura_control_delay #(
        .WIDTH (KEPT_BITS),
        .CYCLES(32'(neura_pkg::RESULT_LATENCIES[8*result+:8]) - 1)
    ) number (
        .clk, .reset, .advance,
        .in (starts_result[result] && !counts ? kept : {KEPT_BITS{1'b0}}),
        .out(due[result*KEPT_BITS+:KEPT_BITS])
    );
  end

  always_ff @(posedge clk) begin
    late_register <= advance && starts_late_load ? kept : '0;
    if (due != '0 || counts || late_register != '0)
      for (int number = 1; number <= REGISTERS; number++) begin
        for (int result = 0; result < RESULTS; result++)
          if (advance && due[result*KEPT_BITS+:KEPT_BITS] == KEPT_BITS'(number))
            registers[(number-1)*WIDTH+:WIDTH] <= results[result*WIDTH+:WIDTH];
        if (advance && counts && kept == KEPT_BITS'(number))
          registers[(number-1)*WIDTH+:WIDTH] <= index;
        // This does not wait for `advance`, since the load may be the kernel's last op.
        if (late_register == KEPT_BITS'(number)) registers[(number-1)*WIDTH+:WIDTH] <= loaded;
      end
  end

  wire [KEPT_BITS-1:0] counter_position = kept - 1'b1;
  wire [KEPT_BITS-1:0] host_position = host_register - 1'b1;

  assign last_index = registers[counter_position*WIDTH+:WIDTH];
  assign host_value = registers[host_position*WIDTH+:WIDTH];
endmodule
