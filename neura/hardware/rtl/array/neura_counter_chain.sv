// Counts a kernel's iterations through `levels` nested loops, of which level 0 is the outermost.
module neura_counter_chain (
    input  logic                             clk,
    input  logic                             write_trips,
    input  logic [neura_pkg::INDEX_BITS-1:0] written_level,
    input  logic [neura_pkg::TALLY_BITS-1:0] written_trips,
    input  logic                             start,
    input  logic [neura_pkg::LEVEL_BITS-1:0] start_levels,
    output logic                             is_empty,  // A level of `start_levels` has no trips.
    input  logic                             step,
    output logic [neura_pkg::LEVEL_BITS-1:0] stepping,  // The level that would step, plus 1.
    output logic                             is_last
);
  localparam int DEPTH = neura_pkg::COUNTER_DEPTH;
  localparam int LEVEL_BITS = neura_pkg::LEVEL_BITS;
  localparam int INDEX_BITS = neura_pkg::INDEX_BITS;

  logic [LEVEL_BITS-1:0] levels;
  logic [DEPTH-1:0] has_no_trips, has_more;

  always_ff @(posedge clk) if (start) levels <= start_levels;

  for (genvar n = 0; n < DEPTH; n++) begin : level
    logic [neura_pkg::TALLY_BITS-1:0] trips, left;

    always_ff @(posedge clk) begin
      if (write_trips && written_level == INDEX_BITS'(n)) trips <= written_trips;
      if (start || (step && stepping <= LEVEL_BITS'(n))) left <= trips;
      else if (step && stepping == LEVEL_BITS'(n + 1)) left <= left - 1'b1;
    end

    assign has_no_trips[n] = LEVEL_BITS'(n) < start_levels && trips == '0;
    assign has_more[n] = LEVEL_BITS'(n) < levels && left != 1;
  end

  always @* begin
    stepping = '0;
    for (int n = 0; n < DEPTH; n++) if (has_more[n]) stepping = LEVEL_BITS'(n + 1);
  end

  assign is_empty = has_no_trips != '0;
  assign is_last  = levels != '0 && has_more == '0;
endmodule
