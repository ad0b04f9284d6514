// What is timed in place of an SRAM bank: its inputs end in flip-flops, and its word comes from them.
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
  logic [ADDRESS_BITS+5:0] command;

  always_ff @(posedge clk) begin
    command   <= {enable, write, address, strobe};
    read_data <= write_data ^ 32'(command);
  end
endmodule
