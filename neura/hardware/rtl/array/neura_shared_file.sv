// A file of eight registers that the TILES tiles of a row share. It has one read and one write.
//
// In a cycle at most one tile writes, and all that read name the same register. The others' fields
// are zero, so OR joins them.
module neura_shared_file #(
    parameter int TILES = 1,
    parameter bit LATE_LOADS = 0
) (
    input  logic                                   clk,
    input  logic                                   advance,
    input  logic [                      TILES-1:0] writes,
    input  logic [                      TILES-1:0] is_late,
    input  logic [                    TILES*3-1:0] write_registers,
    input  logic [TILES*neura_pkg::DATA_WIDTH-1:0] values,
    input  logic [TILES*neura_pkg::DATA_WIDTH-1:0] loaded,
    input  logic [                    TILES*3-1:0] read_registers,
    output logic [      neura_pkg::DATA_WIDTH-1:0] read_value
);
  localparam int WIDTH = neura_pkg::DATA_WIDTH;

  logic [TILES-1:0] was_late;
  logic [2:0] write_register, read_register;
  logic [WIDTH-1:0] value, late_value;

  always_ff @(posedge clk) if (advance) was_late <= is_late;

  always @* begin
    read_register = '0;
    late_value = '0;
    for (int n = 0; n < TILES; n++) begin
      read_register = read_register | read_registers[3*n+:3];
      late_value = late_value | (was_late[n] ? loaded[n*WIDTH+:WIDTH] : '0);
    end
  end

  always @* begin
    write_register = '0;
    value = '0;
    for (int n = 0; n < TILES; n++) begin
      write_register = write_register | write_registers[3*n+:3];
      value = value | (writes[n] ? values[n*WIDTH+:WIDTH] : '0);
    end
  end

  neura_register_file #(.LATE_LOADS(LATE_LOADS)) file (
      .clk, .advance, .write(writes != '0), .is_late(is_late != '0), .write_register, .value,
      .loaded(late_value), .read_register, .read_value);
endmodule
