# The default hardware cost: relative areas, with an integer adder as 1.
# They are estimates of our own, not measurements. docs/explore.md says what each one counts.
format_version: 1

array: 10
tile: 2
register: 0.125
ctrl_mem_item: 0.25
link: 0.5
link_length: 0.25
hop: 0.25
shared_port: 0.25
scratchpad_byte: 0.004
scratchpad_bank: 1
transfer_byte: 0.125

add: 1
mul: 5
div: 10
logic: 0.25
shift: 1
cmp: 0.75
sel: 0.25
type_conv: 2
fadd: 4
fmul: 6
fdiv: 14
fmul_fadd: 4
fadd_fadd: 4
mem: 4
mem_indexed: 3
counter: 2
return: 0.25
function_unit: 8
graph_unit: 0
