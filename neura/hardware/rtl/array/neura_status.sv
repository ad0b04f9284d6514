// The registers that tell the host what an array is, and what it has done since the reset.
module neura_status (
    input  logic                             clk,
    input  logic                             reset,
    input  logic                             start,
    input  logic                             running,
    input  logic                             stall,
    input  logic [neura_pkg::INDEX_BITS-1:0] bus_index,
    output logic [                     63:0] answer
);
  logic [neura_pkg::TALLY_BITS-1:0] launches, busy_cycles, stall_cycles;

  always_ff @(posedge clk)
    if (reset) {launches, busy_cycles, stall_cycles} <= '0;
    else begin
      if (start) launches <= launches + 1'b1;
      if (running) busy_cycles <= busy_cycles + 1'b1;
      if (running && stall) stall_cycles <= stall_cycles + 1'b1;
    end

  always @*
    case (bus_index)
      neura_pkg::REGISTER_IDENTITY: answer = 64'(neura_pkg::IDENTITY);
      neura_pkg::REGISTER_ABILITIES: answer = 64'(neura_pkg::ABILITIES);
      neura_pkg::REGISTER_BUSY: answer = 64'(running);
      neura_pkg::REGISTER_LAUNCHES: answer = 64'(launches);
      neura_pkg::REGISTER_BUSY_CYCLES: answer = 64'(busy_cycles);
      neura_pkg::REGISTER_STALL_CYCLES: answer = 64'(stall_cycles);
      default: answer = '0;
    endcase
endmodule
