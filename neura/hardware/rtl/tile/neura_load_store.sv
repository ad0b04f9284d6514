// A tile's memory port, from the address of an access to the value that it loads.
//
// Every access reaches the memory CYCLES_TO_MEMORY cycles after its op starts, which keeps them in
// the program's order. `loaded` has its value in the cycle after that, and is zero otherwise.
module neura_load_store #(
    parameter int CYCLES_TO_MEMORY = 0
) (
    input  logic                                clk,
    input  logic                                reset,
    input  logic                                advance,
    input  logic                                loads,
    input  logic                                stores,
    input  logic                                indexed,
    input  logic [neura_pkg::ADDRESS_WIDTH-1:0] address,
    input  logic [ neura_pkg::TOP_BIT_BITS-1:0] top_bit,
    input  logic [   neura_pkg::DATA_WIDTH-1:0] stored,
    output logic [   neura_pkg::DATA_WIDTH-1:0] loaded,
    output logic                                loaded_indexed,

    output logic                                memory_request,
    output logic                                memory_write,
    output logic [neura_pkg::ADDRESS_WIDTH-1:0] memory_address,
    output logic [ neura_pkg::PORT_WIDTH/8-1:0] memory_strobe,
    output logic [   neura_pkg::PORT_WIDTH-1:0] memory_write_data,
    input  logic [   neura_pkg::PORT_WIDTH-1:0] memory_read_data
);
  localparam int WIDTH = neura_pkg::DATA_WIDTH;
  localparam int TOP_BIT_BITS = neura_pkg::TOP_BIT_BITS;
  localparam int PORT_WIDTH = neura_pkg::PORT_WIDTH;
  localparam int LANE_BITS = $clog2(PORT_WIDTH / 8);

  logic reads, is_indexed;
  logic [TOP_BIT_BITS-1:0] top;
  logic [WIDTH-1:0] value;

  neura_control_delay #(.WIDTH(2), .CYCLES(CYCLES_TO_MEMORY)) request (
      .clk, .reset, .advance, .in({loads, stores}), .out({reads, memory_write}));
  neura_delay #(
      .WIDTH (1 + TOP_BIT_BITS + neura_pkg::ADDRESS_WIDTH + WIDTH),
      .CYCLES(CYCLES_TO_MEMORY)
  ) access (
      .clk, .advance,
      .in ({indexed, top_bit, address, stored}),
      .out({is_indexed, top, memory_address, value})
  );

  // An element takes 1, 2, 4 or 8 bytes. An integer fills them with its sign, but an i1 does not.
  wire [1:0] size = 32'(top) < 8 ? 2'd0 : 32'(top) < 16 ? 2'd1 : 32'(top) < 32 ? 2'd2 : 2'd3;
  wire [WIDTH-1:0] extended = top != '0 && value[top] ? value | {WIDTH{1'b1}} << top : value;

  assign memory_request = reads || memory_write;
  neura_byte_lanes #(.BYTES(PORT_WIDTH / 8)) lanes (
      .first_lane(memory_address[LANE_BITS-1:0]), .size, .element(PORT_WIDTH'(extended)),
      .strobe(memory_strobe), .word(memory_write_data));

  logic answered;
  logic [LANE_BITS-1:0] answer_lane;
  logic [TOP_BIT_BITS-1:0] answer_top;

  always_ff @(posedge clk) begin
    if (reset) answered <= 1'b0;
    else if (advance) answered <= reads;
    if (advance) begin
      answer_lane <= memory_address[LANE_BITS-1:0];
      answer_top <= top;
      loaded_indexed <= is_indexed;
    end
  end

  wire [WIDTH-1:0] mask = ~({{WIDTH - 1{1'b1}}, 1'b0} << answer_top);
  assign loaded = answered ? WIDTH'(memory_read_data >> {answer_lane, 3'b000}) & mask : '0;
endmodule
