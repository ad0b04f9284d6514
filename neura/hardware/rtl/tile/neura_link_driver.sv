// The register at the start of a link. After a late write it shows the loaded value instead.
module neura_link_driver (
    input  logic                             clk,
    input  logic                             advance,
    input  logic                             write,
    input  logic                             is_late,
    input  logic [neura_pkg::DATA_WIDTH-1:0] value,
    input  logic [neura_pkg::DATA_WIDTH-1:0] loaded,
    output logic [neura_pkg::DATA_WIDTH-1:0] link
);
  logic [neura_pkg::DATA_WIDTH-1:0] driven;
  logic was_late;

  always_ff @(posedge clk)
    if (advance && write) begin
      driven   <= value;
      was_late <= is_late;
    end

  assign link = was_late ? loaded : driven;
endmodule
