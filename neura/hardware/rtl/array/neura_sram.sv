// One bank: a single-port SRAM of 32-bit words, with a write strobe for each byte.
//
// Replace this module with your macro. A read gives its word in the next cycle. Nothing relies on
// `read_data` in any other cycle, or on the contents after power-up.
module neura_sram #(
    parameter int WORDS = 1024,
    parameter int ADDRESS_BITS = 10
) (
    input  logic                    clk,
    input  logic                    enable,
    input  logic                    write,
    input  logic [ADDRESS_BITS-1:0] address,
    input  logic [             3:0] strobe,
    input  logic [            31:0] write_data,
    output logic [            31:0] read_data
);
  logic [31:0] words[0:WORDS-1];

  always_ff @(posedge clk)
    if (enable && write) begin
      if (strobe[0]) words[address][7:0] <= write_data[7:0];
      if (strobe[1]) words[address][15:8] <= write_data[15:8];
      if (strobe[2]) words[address][23:16] <= write_data[23:16];
      if (strobe[3]) words[address][31:24] <= write_data[31:24];
    end else if (enable) read_data <= words[address];
endmodule
