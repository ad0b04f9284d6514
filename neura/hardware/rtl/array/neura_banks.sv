// SRAM banks that interleave by 32-bit word, and the crossbar from PORTS word-wide ports to them.
//
// Each bank serves one port a cycle. Of the first KERNEL_PORTS, reads go before writes, so that a
// load sees what was there before a store of its own cycle. The other ports follow in their order.
// A granted read has its word in the next cycle.
module neura_banks #(
    parameter int BYTES = 16384,
    parameter int BANKS = 16,
    parameter int PORTS = 2,
    parameter int KERNEL_PORTS = 1
) (
    input  logic                                          clk,
    input  logic [                             PORTS-1:0] request,
    input  logic [                             PORTS-1:0] write,
    input  logic [PORTS*(neura_pkg::ADDRESS_WIDTH-2)-1:0] word_address,
    input  logic [                           PORTS*4-1:0] strobe,
    input  logic [                          PORTS*32-1:0] write_data,
    output logic [                             PORTS-1:0] grant,
    output logic [                          PORTS*32-1:0] read_data
);
  localparam int WORD_BITS = neura_pkg::ADDRESS_WIDTH - 2;
  localparam int ROWS = ((BYTES - 1) / 4) / BANKS + 1;
  localparam int ROW_BITS = ROWS > 1 ? $clog2(ROWS) : 1;
  localparam int BANK_BITS = BANKS > 1 ? $clog2(BANKS) : 1;

  logic [PORTS*BANK_BITS-1:0] bank_of, bank_granted;
  logic [PORTS*ROW_BITS-1:0] row_of;
  logic [BANKS*32-1:0] bank_data;
  logic [BANKS-1:0] taken;

  for (genvar n = 0; n < PORTS; n++) begin : port
    wire [31:0] word = 32'(word_address[n*WORD_BITS+:WORD_BITS]);
    wire [BANK_BITS-1:0] answering = bank_granted[n*BANK_BITS+:BANK_BITS];

    assign bank_of[n*BANK_BITS+:BANK_BITS] = BANK_BITS'(word % BANKS);
    assign row_of[n*ROW_BITS+:ROW_BITS] = ROW_BITS'(word / BANKS);
    assign read_data[n*32+:32] = bank_data[answering*32+:32];
  end

  always_ff @(posedge clk) bank_granted <= bank_of;

  wire [PORTS-1:0] goes_first = request & ~write & ~({PORTS{1'b1}} << KERNEL_PORTS);
  wire [PORTS-1:0] goes_second = request & ~goes_first;

  always @* begin
    taken = '0;
    grant = '0;
    for (int n = 0; n < PORTS; n++)
      if (goes_first[n]) begin
        grant[n] = !taken[bank_of[n*BANK_BITS+:BANK_BITS]];
        taken = taken | BANKS'(1) << bank_of[n*BANK_BITS+:BANK_BITS];
      end
    for (int n = 0; n < PORTS; n++)
      if (goes_second[n]) begin
        grant[n] = !taken[bank_of[n*BANK_BITS+:BANK_BITS]];
        taken = taken | BANKS'(1) << bank_of[n*BANK_BITS+:BANK_BITS];
      end
  end

  for (genvar b = 0; b < BANKS; b++) begin : bank
    logic writes;
    logic [ROW_BITS-1:0] row;
    logic [3:0] bytes;
    logic [31:0] value;

    // At most one port is granted this bank, so OR serves as the multiplexer.
    always @* begin
      {writes, row, bytes, value} = '0;
      for (int n = 0; n < PORTS; n++)
        if (grant[n] && bank_of[n*BANK_BITS+:BANK_BITS] == BANK_BITS'(b)) begin
          writes = writes | write[n];
          row = row | row_of[n*ROW_BITS+:ROW_BITS];
          bytes = bytes | strobe[n*4+:4];
          value = value | write_data[n*32+:32];
        end
    end

    neura_sram #(.WORDS(ROWS), .ADDRESS_BITS(ROW_BITS)) sram (
        .clk, .enable(taken[b]), .write(writes), .address(row), .strobe(bytes),
        .write_data(value), .read_data(bank_data[b*32+:32]));
  end
endmodule
