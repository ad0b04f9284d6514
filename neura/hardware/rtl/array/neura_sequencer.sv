// Runs a modulo schedule: begins an iteration every II cycles, and moves the others a stage on.
//
// A round is II cycles. New iterations stop with the last of the counter chain, or after an exit.
// The run ends when the latest iteration is as old as the schedule is long. `stall` holds it all.
module neura_sequencer #(
    parameter int SLOTS = 16
) (
    input logic clk,
    input logic reset,

    input logic                             start,
    input logic                             write_trips,
    input logic [neura_pkg::INDEX_BITS-1:0] bus_index,
    input logic [                     63:0] bus_value,

    input  logic stall,
    input  logic exit,
    output logic running,
    output logic advance,

    output logic                                               fetch,
    output logic [                   neura_pkg::SLOT_BITS-1:0] next_slot,
    output logic [                  neura_pkg::ROUND_BITS-1:0] next_round,  // It saturates.
    output logic [                      neura_pkg::STAGES-1:0] stage_active,
    output logic [neura_pkg::STAGES*neura_pkg::LEVEL_BITS-1:0] stage_stepped
);
  localparam int SLOT_BITS = neura_pkg::SLOT_BITS;
  localparam int LEVEL_BITS = neura_pkg::LEVEL_BITS;
  localparam int LENGTH_BITS = neura_pkg::LENGTH_BITS;
  localparam int STAGES = neura_pkg::STAGES;

  // The fields of START.
  logic [SLOT_BITS-1:0] start_slot, start_last_phase;
  logic [LEVEL_BITS-1:0] start_levels;
  logic [LENGTH_BITS-1:0] start_last_age;

  wire unused_high_bits = &{1'b0, bus_value};
  assign {start_last_age, start_levels, start_last_phase, start_slot} =
      bus_value[LENGTH_BITS+LEVEL_BITS+2*SLOT_BITS-1:0];

  logic [SLOT_BITS-1:0] first_slot, slot, last_phase, phase;
  logic [LENGTH_BITS-1:0] last_age, age;
  logic [neura_pkg::ROUND_BITS-1:0] round;
  logic [LEVEL_BITS-1:0] stepping;
  logic stopped, is_empty, is_last;

  wire round_ends = phase == last_phase;
  wire goes_on = !stopped && !exit && !is_last;
  wire begins_iteration = advance && round_ends && goes_on;
  wire run_ends = advance && age == last_age && !goes_on;

  neura_counter_chain chain (
      .clk, .write_trips, .written_level(bus_index),
      .written_trips(bus_value[neura_pkg::TALLY_BITS-1:0]),
      .start, .start_levels, .is_empty, .step(begins_iteration), .stepping, .is_last);

  // The control memory is a ring, so a kernel's slots may wrap round its end. A start comes only
  // while nothing runs, so what is fetched need not wait for the bus to be decoded.
  assign advance = running && !stall;
  assign fetch = start || advance;
  assign next_slot = !running ? start_slot
                   : round_ends ? first_slot
                   : slot == SLOT_BITS'(SLOTS - 1) ? '0 : slot + 1'b1;
  assign next_round = !running ? '0 : round_ends && round != '1 ? round + 1'b1 : round;

  always_ff @(posedge clk)
    if (reset || run_ends) begin
      running <= 1'b0;
      stage_active <= '0;
    end else if (start) begin
      running <= !is_empty;
      stage_active <= STAGES'(!is_empty);
    end else if (advance && round_ends) stage_active <= {stage_active[STAGES-2:0], goes_on};

  always_ff @(posedge clk) begin
    if (fetch) {slot, round} <= {next_slot, next_round};
    if (start) begin
      {first_slot, last_phase, last_age} <= {start_slot, start_last_phase, start_last_age};
      {phase, age, stopped, stage_stepped[LEVEL_BITS-1:0]} <= '0;
    end else if (advance) begin
      phase <= round_ends ? '0 : phase + 1'b1;
      age <= begins_iteration ? '0 : age + 1'b1;
      stopped <= !goes_on;
      if (round_ends) stage_stepped <= {stage_stepped[(STAGES-1)*LEVEL_BITS-1:0], stepping};
    end
  end
endmodule
