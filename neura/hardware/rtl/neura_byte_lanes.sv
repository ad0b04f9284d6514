// Puts an element of 2^size bytes in its lanes of a memory word, and gives their strobes.
// The element is aligned, so it lies within the word.
module neura_byte_lanes #(
    parameter int BYTES = 4
) (
    input  logic [$clog2(BYTES)-1:0] first_lane,
    input  logic [              1:0] size,
    input  logic [      8*BYTES-1:0] element,
    output logic [        BYTES-1:0] strobe,
    output logic [      8*BYTES-1:0] word
);
  assign strobe = ~({BYTES{1'b1}} << (4'd1 << size)) << first_lane;
  assign word   = element << {first_lane, 3'b000};
endmodule
