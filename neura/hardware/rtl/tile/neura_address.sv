// The address of a load or a store: base + offset + the sum of each index times its stride.
// Everything is in bytes and wraps at the address width, so negative figures need no care. An index
// that is shorter than an address is extended by its sign.
module neura_address (
    input  logic                                                    accesses,
    input  logic [                     neura_pkg::ADDRESS_WIDTH-1:0] base,
    input  logic [                     neura_pkg::ADDRESS_WIDTH-1:0] offset,
    input  logic [                          neura_pkg::OPERANDS-1:0] is_index,
    input  logic [    neura_pkg::OPERANDS*neura_pkg::DATA_WIDTH-1:0] operands,
    input  logic [neura_pkg::OPERANDS*neura_pkg::CONSTANT_WIDTH-1:0] strides,
    output logic [                     neura_pkg::ADDRESS_WIDTH-1:0] address
);
  localparam int WIDTH = neura_pkg::DATA_WIDTH;
  localparam int BITS = neura_pkg::ADDRESS_WIDTH;

  wire unused_high_bits = &{1'b0, operands, strides};

  always @* begin
    address = base + offset;
    for (int operand = 0; operand < neura_pkg::OPERANDS; operand++)
      address = address + (accesses && is_index[operand]
          ? BITS'($signed(operands[operand*WIDTH+:WIDTH]))
            * strides[operand*neura_pkg::CONSTANT_WIDTH+:BITS] : {BITS{1'b0}});
  end
endmodule
