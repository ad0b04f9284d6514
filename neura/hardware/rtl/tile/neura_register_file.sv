// Eight registers, with one read and one write a cycle.
//
// With LATE_LOADS, a late write gets its value a cycle on, and a read in that cycle bypasses it.
module neura_register_file #(
    parameter bit LATE_LOADS = 0
) (
    input  logic                             clk,
    input  logic                             advance,
    input  logic                             write,
    input  logic                             is_late,
    input  logic [                      2:0] write_register,
    input  logic [neura_pkg::DATA_WIDTH-1:0] value,
    input  logic [neura_pkg::DATA_WIDTH-1:0] loaded,
    input  logic [                      2:0] read_register,
    output logic [neura_pkg::DATA_WIDTH-1:0] read_value
);
  logic [neura_pkg::DATA_WIDTH-1:0] registers[0:7];
  logic was_late;
  logic [2:0] late_register;

  wire awaits_load = LATE_LOADS && was_late;

  always_ff @(posedge clk)
    if (advance) begin
      was_late <= is_late;
      late_register <= write_register;
      if (awaits_load) registers[late_register] <= loaded;
      if (write) registers[write_register] <= value;
    end

  assign read_value = awaits_load && read_register == late_register ? loaded
                                                                    : registers[read_register];
endmodule
