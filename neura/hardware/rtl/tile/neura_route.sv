// Chooses what one link or register file is written with: a link, a register or a result.
//
// `is_late` says that the value is that of a load of latency 1. The memory has it only in the next
// cycle, so whoever reads the link or register then takes it from there.
module neura_route (
    input  logic [                    neura_pkg::ROUTE_BITS-1:0] source,
    input  logic [ neura_pkg::PLACES*neura_pkg::DATA_WIDTH-1:0] places,
    input  logic [neura_pkg::RESULTS*neura_pkg::DATA_WIDTH-1:0] results,
    input  logic                                                 first_result_is_late,
    output logic                                                 write,
    output logic                                                 is_late,
    output logic [                    neura_pkg::DATA_WIDTH-1:0] value
);
  localparam int WIDTH = neura_pkg::DATA_WIDTH;
  localparam int ROUTE_BITS = neura_pkg::ROUTE_BITS;
  localparam logic [ROUTE_BITS-1:0] FIRST_RESULT =
      neura_pkg::FIRST_ROUTED_PLACE + ROUTE_BITS'(neura_pkg::PLACES);

  wire [ROUTE_BITS-1:0] place = source - neura_pkg::FIRST_ROUTED_PLACE;
  wire [ROUTE_BITS-1:0] result = source - FIRST_RESULT;

  assign write = source != '0;
  assign is_late = first_result_is_late && source == FIRST_RESULT;
  assign value = !write ? '0
               : source < FIRST_RESULT ? places[place*WIDTH+:WIDTH] : results[result*WIDTH+:WIDTH];
endmodule
