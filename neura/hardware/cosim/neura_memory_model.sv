// An ideal memory for an array's ports: the host's, or the array's own. testbench.cpp holds it.
// A read gives its word in the next cycle, as it was before the writes of its own cycle.
module neura_memory_model #(
    parameter int ARRAY = 0,
    parameter int PORTS = 1
) (
    input  logic                                      aclk,
    input  logic                                      aresetn,
    input  logic [                         PORTS-1:0] memory_request,
    input  logic [                         PORTS-1:0] memory_write,
    input  logic [PORTS*neura_pkg::ADDRESS_WIDTH-1:0] memory_address,
    input  logic [ PORTS*neura_pkg::PORT_WIDTH/8-1:0] memory_strobe,
    input  logic [   PORTS*neura_pkg::PORT_WIDTH-1:0] memory_write_data,
    output logic [   PORTS*neura_pkg::PORT_WIDTH-1:0] memory_read_data
);
  localparam int WIDTH = neura_pkg::PORT_WIDTH;
  localparam int BITS = neura_pkg::ADDRESS_WIDTH;

  import "DPI-C" function longint neura_model_read(int array, int address, int bytes);
  import "DPI-C" function void neura_model_write(int array, int address, int bytes, int strobe,
                                                 longint data);

  always_ff @(posedge aclk)
    if (aresetn && memory_request != '0) begin
      for (int n = 0; n < PORTS; n++)
        if (memory_request[n] && !memory_write[n])
          memory_read_data[n*WIDTH+:WIDTH] <=
              WIDTH'(neura_model_read(ARRAY, 32'(memory_address[n*BITS+:BITS]), WIDTH / 8));
      for (int n = 0; n < PORTS; n++)
        if (memory_request[n] && memory_write[n])
          neura_model_write(ARRAY, 32'(memory_address[n*BITS+:BITS]), WIDTH / 8,
                            32'(memory_strobe[n*WIDTH/8+:WIDTH/8]),
                            64'(memory_write_data[n*WIDTH+:WIDTH]));
    end
endmodule
