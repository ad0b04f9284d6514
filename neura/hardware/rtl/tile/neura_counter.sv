// The index of one level of the counter chain, in the iteration that its op belongs to.
//
// The sequencer does not send indices, only which level stepped to begin each iteration, counted
// from 1 for the outermost, and 0 for the first iteration. Levels inside that one start again, and
// those outside it stay.
module neura_counter (
    input  logic [neura_pkg::LEVEL_BITS-1:0] level,
    input  logic [neura_pkg::LEVEL_BITS-1:0] stepped,
    input  logic [neura_pkg::DATA_WIDTH-1:0] start,
    input  logic [neura_pkg::DATA_WIDTH-1:0] step,
    input  logic [neura_pkg::DATA_WIDTH-1:0] last_index,
    output logic [neura_pkg::DATA_WIDTH-1:0] index
);
  assign index = stepped <= level ? start
               : stepped == level + 1'b1 ? last_index + step : last_index;
endmodule
