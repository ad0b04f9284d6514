// An array's scratchpad. Its first TILE_PORTS ports are the tiles', and the rest the host's side.
//
// The array stalls until the banks have served every access of its cycle. A tile then has its data
// for the whole of its next cycle, however long that stalls. The other ports get the banks that
// the tiles leave: they ask until they are granted, and have their data in the clock cycle after.
// A port of 64 bits is two words, each of which takes a bank if it has a strobe.
module neura_scratchpad #(
    parameter int BYTES = 16384,
    parameter int BANKS = 16,
    parameter int PORTS = 2,
    parameter int TILE_PORTS = 1
) (
    input  logic                                      clk,
    input  logic                                      reset,
    input  logic                                      advance,
    output logic                                      stall,
    input  logic [                         PORTS-1:0] request,
    input  logic [                         PORTS-1:0] write,
    input  logic [PORTS*neura_pkg::ADDRESS_WIDTH-1:0] address,
    input  logic [ PORTS*neura_pkg::PORT_WIDTH/8-1:0] strobe,
    input  logic [   PORTS*neura_pkg::PORT_WIDTH-1:0] write_data,
    output logic [              PORTS-TILE_PORTS-1:0] grant,
    output logic [   PORTS*neura_pkg::PORT_WIDTH-1:0] read_data
);
  localparam int ADDRESS_WIDTH = neura_pkg::ADDRESS_WIDTH;
  localparam int WORD_BITS = ADDRESS_WIDTH - 2;
  localparam int HALVES = neura_pkg::PORT_WIDTH / 32;
  localparam logic [WORD_BITS-1:0] HALF_MASK = WORD_BITS'(HALVES - 1);
  localparam int WORDS = PORTS * HALVES;
  localparam int TILE_WORDS = TILE_PORTS * HALVES;

  logic [WORDS-1:0] word_request, word_write, word_grant, word_waits;
  logic [WORDS*WORD_BITS-1:0] word_address;
  logic [WORDS*32-1:0] word_data;
  logic cycle_is_new;

  wire unused_low_bits = &{1'b0, address};
  wire unused_without_tile_ports = &{1'b0, reset, cycle_is_new};

  neura_banks #(.BYTES(BYTES), .BANKS(BANKS), .PORTS(WORDS), .KERNEL_PORTS(TILE_WORDS)) banks (
      .clk, .request(word_request), .write(word_write), .word_address, .strobe, .write_data,
      .grant(word_grant), .read_data(word_data));

  always_ff @(posedge clk) cycle_is_new <= advance;

  for (genvar n = 0; n < WORDS; n++) begin : word
    localparam int PORT = n / HALVES;
    wire wanted = request[PORT] && (HALVES == 1 || strobe[n*4+:4] != '0);

    assign word_write[n] = write[PORT];
    assign word_address[n*WORD_BITS+:WORD_BITS] =
        address[PORT*ADDRESS_WIDTH+2+:WORD_BITS] & ~HALF_MASK | WORD_BITS'(n % HALVES);

    if (n < TILE_WORDS) begin : of_tile
      logic served, arrives;
      logic [31:0] arrived, shown;

      always_ff @(posedge clk) begin
        served  <= !reset && !advance && (served || word_grant[n]);
        arrives <= word_grant[n];
        if (arrives) arrived <= word_data[n*32+:32];
        shown <= read_data[n*32+:32];
      end

      assign word_request[n] = wanted && !served;
      assign word_waits[n] = word_request[n] && !word_grant[n];
      assign read_data[n*32+:32] = !cycle_is_new ? shown : arrives ? word_data[n*32+:32] : arrived;
    end else begin : of_host
      assign word_request[n] = wanted;
      assign word_waits[n] = 1'b0;
      assign read_data[n*32+:32] = word_data[n*32+:32];
    end
  end

  for (genvar n = TILE_PORTS; n < PORTS; n++) begin : host_port
    assign grant[n-TILE_PORTS] = word_grant[n*HALVES+:HALVES] != '0;
  end

  assign stall = word_waits != '0;
endmodule
