// One tile. In each cycle it starts an op, and routes values between its links and registers.
//
// UNITS has a bit for each unit that it has, and FILES counts its files of 8 registers. An op runs
// only while its stage holds an iteration. Routes need no such test: what they carry outside the
// iterations, nobody uses.
module neura_tile #(
    parameter logic [neura_pkg::UNIT_KINDS-1:0] UNITS = '1,
    parameter int FILES = 1,
    parameter int SHARED_FILES = 0,
    parameter int SHARED_PORTS = SHARED_FILES > 0 ? SHARED_FILES : 1,
    parameter int SLOTS = 16,
    parameter int CYCLES_TO_MEMORY = 0
) (
    input logic clk,
    input logic reset,

    // The control bus. A write with `selected` low counts only if it is for every tile.
    input  logic                              selected,
    input  logic                              bus_write,
    input  logic [neura_pkg::REGION_BITS-1:0] bus_region,
    input  logic [ neura_pkg::INDEX_BITS-1:0] bus_index,
    input  logic [                      63:0] bus_value,
    output logic [ neura_pkg::DATA_WIDTH-1:0] kept_value,

    // The sequencer.
    input  logic                                               advance,
    input  logic                                               fetch,
    input  logic [                   neura_pkg::SLOT_BITS-1:0] next_slot,
    input  logic [                  neura_pkg::ROUND_BITS-1:0] next_round,
    input  logic [                      neura_pkg::STAGES-1:0] stage_active,
    input  logic [neura_pkg::STAGES*neura_pkg::LEVEL_BITS-1:0] stage_stepped,
    output logic                                               exit,

    input  logic [neura_pkg::LINKS*neura_pkg::DATA_WIDTH-1:0] links_in,
    output logic [neura_pkg::LINKS*neura_pkg::DATA_WIDTH-1:0] links_out,
    // For each link, its route's source if that is to be passed on within the cycle: see neura_hop.
    output logic [neura_pkg::LINKS*neura_pkg::ROUTE_BITS-1:0] passes,

    // The files that its row shares, which it numbers after its own: see neura_shared_file.
    output logic [                      SHARED_PORTS-1:0] shared_writes,
    output logic [                      SHARED_PORTS-1:0] shared_is_late,
    output logic [                    SHARED_PORTS*3-1:0] shared_write_registers,
    output logic [                    SHARED_PORTS*3-1:0] shared_read_registers,
    output logic [SHARED_PORTS*neura_pkg::DATA_WIDTH-1:0] shared_values,
    output logic [             neura_pkg::DATA_WIDTH-1:0] shared_loaded,
    input  logic [SHARED_PORTS*neura_pkg::DATA_WIDTH-1:0] shared_reads,

    output logic                                memory_request,
    output logic                                memory_write,
    output logic [neura_pkg::ADDRESS_WIDTH-1:0] memory_address,
    output logic [ neura_pkg::PORT_WIDTH/8-1:0] memory_strobe,
    output logic [   neura_pkg::PORT_WIDTH-1:0] memory_write_data,
    input  logic [   neura_pkg::PORT_WIDTH-1:0] memory_read_data
);
  localparam int WIDTH = neura_pkg::DATA_WIDTH;
  localparam int CONSTANT_WIDTH = neura_pkg::CONSTANT_WIDTH;
  localparam int LINKS = neura_pkg::LINKS;
  localparam int MOST_FILES = neura_pkg::PLACES - LINKS;
  localparam int OPERANDS = neura_pkg::OPERANDS;
  localparam int RESULTS = neura_pkg::RESULTS;
  localparam int ROUTE_BITS = neura_pkg::ROUTE_BITS;
  localparam int SOURCE_BITS = neura_pkg::SOURCE_BITS;
  localparam int ENTRY_BITS = neura_pkg::ENTRY_BITS;
  localparam int INITIAL_BITS = neura_pkg::INITIAL_BITS;
  localparam int LEVEL_BITS = neura_pkg::LEVEL_BITS;
  localparam int ROUND_BITS = neura_pkg::ROUND_BITS;

  localparam bit HAS_MEM = (UNITS & neura_pkg::UNIT_MEM) != '0;
  localparam bit HAS_MEM_INDEXED = (UNITS & neura_pkg::UNIT_MEM_INDEXED) != '0;
  localparam bit HAS_COUNTER = (UNITS & neura_pkg::UNIT_COUNTER) != '0;
  localparam bit HAS_RETURN = (UNITS & neura_pkg::UNIT_RETURN) != '0;
  localparam bit MEM_IS_LATE = HAS_MEM && neura_pkg::LATENCY_MEM == 1;
  localparam bit MEM_INDEXED_IS_LATE = HAS_MEM_INDEXED && neura_pkg::LATENCY_MEM_INDEXED == 1;

  // The control word. Its fields are fetched a cycle early, and the operands use theirs at once.

  logic [neura_pkg::WORD_BITS-1:0] next_word;
  logic [LINKS*ROUTE_BITS-1:0] link_source, next_link_source;
  logic [LINKS-1:0] link_pass, next_link_pass;
  logic [MOST_FILES*ROUTE_BITS-1:0] file_source, next_file_source;
  logic [MOST_FILES*3-1:0] file_write, next_file_write, file_read, next_file_read;
  logic [neura_pkg::OPCODE_BITS-1:0] opcode, next_opcode;
  logic [neura_pkg::STAGE_BITS-1:0] stage, next_stage;
  logic [neura_pkg::TOP_BIT_BITS-1:0] top_bit, next_top_bit;
  logic guarded, next_guarded;
  logic [neura_pkg::KEPT_BITS-1:0] kept, next_kept;
  logic [neura_pkg::ADDRESS_WIDTH-1:0] literal, next_literal;
  logic [OPERANDS*SOURCE_BITS-1:0] next_source;
  logic [OPERANDS*ENTRY_BITS-1:0] next_entry;
  logic [OPERANDS*INITIAL_BITS-1:0] next_initial;

  wire written = bus_write && selected;

  neura_control_memory #(.SLOTS(SLOTS)) control_memory (
      .clk,
      .clear(bus_write && bus_region == neura_pkg::REGION_CONTROL
                       && bus_index == neura_pkg::REGISTER_CLEAR),
      .write(written && bus_region == neura_pkg::REGION_WORD),
      .index(bus_index), .value(bus_value), .next_slot, .next_word
  );
  neura_control_word fields (
      .word(next_word), .link_source(next_link_source), .file_source(next_file_source),
      .file_write(next_file_write), .file_read(next_file_read), .opcode(next_opcode),
      .stage(next_stage), .top_bit(next_top_bit), .guarded(next_guarded), .kept(next_kept),
      .operand_source(next_source), .operand_entry(next_entry), .operand_initial(next_initial),
      .literal(next_literal), .link_pass(next_link_pass));

  always_ff @(posedge clk)
    if (fetch) begin
      {link_source, link_pass, file_source} <= {next_link_source, next_link_pass, next_file_source};
      {file_write, file_read} <= {next_file_write, next_file_read};
      {opcode, stage, top_bit} <= {next_opcode, next_stage, next_top_bit};
      {guarded, kept, literal} <= {next_guarded, next_kept, next_literal};
    end

  // The operands. `places` are the incoming links, and then what each register file reads.

  logic [MOST_FILES*WIDTH-1:0] file_values;
  logic [OPERANDS*ENTRY_BITS-1:0] constant_entries, stride_entries;
  logic [OPERANDS*CONSTANT_WIDTH-1:0] constants, strides;
  logic [OPERANDS*WIDTH-1:0] operands;
  logic [OPERANDS-1:0] routed;
  logic [CONSTANT_WIDTH-1:0] base;
  logic [ENTRY_BITS-1:0] base_entry;

  wire [neura_pkg::PLACES*WIDTH-1:0] places = {file_values, links_in};
  wire [ROUND_BITS-1:0] next_iteration = next_round - ROUND_BITS'(next_stage);
  wire [ENTRY_BITS-1:0] first_entry = next_entry[ENTRY_BITS-1:0];

  always_ff @(posedge clk)
    if (fetch)
      base_entry <= first_entry == '0 ? ENTRY_BITS'(neura_pkg::CONSTANTS - 1) : first_entry - 1'b1;

  neura_constant_memory #(
      .READS(2 * OPERANDS + 1),
      .WHOLE_READS(OPERANDS),
      .SHORT_BITS(HAS_MEM || HAS_MEM_INDEXED ? neura_pkg::ADDRESS_WIDTH : 0)
  ) constant_memory (
      .clk,
      .write_constant(written && bus_region == neura_pkg::REGION_CONSTANT),
      .write_binding(written && bus_region == neura_pkg::REGION_BINDING),
      .write_launch_value(bus_write && bus_region == neura_pkg::REGION_LAUNCH_VALUE),
      .index(bus_index), .value(bus_value),
      .read_entries({base_entry, stride_entries, constant_entries}),
      .read_values({base, strides, constants})
  );

  for (genvar n = 0; n < OPERANDS; n++) begin : operand
    neura_operand choice (
        .next_source(next_source[n*SOURCE_BITS+:SOURCE_BITS]),
        .next_entry(next_entry[n*ENTRY_BITS+:ENTRY_BITS]),
        .next_initial_count(next_initial[n*INITIAL_BITS+:INITIAL_BITS]),
        .clk, .fetch, .next_iteration, .literal, .places,
        .constant_entry(constant_entries[n*ENTRY_BITS+:ENTRY_BITS]),
        .constant(WIDTH'(constants[n*CONSTANT_WIDTH+:CONSTANT_WIDTH])),
        .stride_entry(stride_entries[n*ENTRY_BITS+:ENTRY_BITS]),
        .routed(routed[n]),
        .value(operands[n*WIDTH+:WIDTH])
    );
  end

  wire [WIDTH-1:0] a = operands[0+:WIDTH], b = operands[WIDTH+:WIDTH], c = operands[2*WIDTH+:WIDTH];

  // The op. One whose guard is false does not start, so its result is zero.

  wire active = stage_active[stage];
  wire start = active && (!guarded || operands[(OPERANDS-1)*WIDTH]);
  wire counts = HAS_COUNTER && start && opcode == neura_pkg::OP_COUNTER;

  logic [RESULTS-1:0] result_of_opcode;
  logic [RESULTS*WIDTH-1:0] unit_results, results;
  logic [WIDTH-1:0] last_index, index, counted, loaded, plain_load, indexed_load;
  logic starts_late_load;

  neura_units #(.UNITS(UNITS)) units (
      .clk, .advance, .start, .opcode, .width(7'(top_bit) + 7'd1), .result_width(literal[6:0]),
      .a, .b, .c, .result_of_opcode, .results(unit_results));

  neura_counter counter (
      .level(literal[LEVEL_BITS-1:0]), .stepped(stage_stepped[stage*LEVEL_BITS+:LEVEL_BITS]),
      .start(a), .step(b), .last_index, .index);
  neura_delay #(.WIDTH(WIDTH), .CYCLES(neura_pkg::LATENCY_COUNTER - 1)) counting (
      .clk, .advance, .in(counts ? index : {WIDTH{1'b0}}), .out(counted));

  neura_control_delay #(.CYCLES(neura_pkg::LATENCY_RETURN - 1)) exiting (
      .clk, .reset, .advance,
      .in(HAS_RETURN && start && opcode == neura_pkg::OP_EXIT && !a[0]), .out(exit));

  if (HAS_MEM || HAS_MEM_INDEXED) begin : memory
    localparam int ANSWERED = CYCLES_TO_MEMORY + 2;
    localparam int PLAIN_REST = neura_pkg::LATENCY_MEM - ANSWERED;
    localparam int INDEXED_REST = neura_pkg::LATENCY_MEM_INDEXED - ANSWERED;

    wire indexed = opcode == neura_pkg::OP_LOAD_INDEXED || opcode == neura_pkg::OP_STORE_INDEXED;
    wire loads = start && (opcode == neura_pkg::OP_LOAD || opcode == neura_pkg::OP_LOAD_INDEXED);
    wire stores = start && (opcode == neura_pkg::OP_STORE || opcode == neura_pkg::OP_STORE_INDEXED);
    // A store's first operand is its value, and a guard is the last.
    wire [OPERANDS-1:0] is_index = routed & ~{guarded, {OPERANDS - 2{1'b0}}, stores};
    wire unused_high_bits = &{1'b0, base};

    logic [neura_pkg::ADDRESS_WIDTH-1:0] address;
    logic loaded_indexed;

    neura_address addressing (
        .accesses(loads || stores), .base(base[neura_pkg::ADDRESS_WIDTH-1:0]), .offset(literal),
        .is_index, .operands, .strides, .address);
    neura_load_store #(.CYCLES_TO_MEMORY(CYCLES_TO_MEMORY)) port (
        .clk, .reset, .advance, .loads, .stores, .indexed, .address, .top_bit, .stored(a), .loaded,
        .loaded_indexed, .memory_request, .memory_write, .memory_address, .memory_strobe,
        .memory_write_data, .memory_read_data);

    // A load waits out the rest of its latency. One of latency 1 has none: see neura_route.
    assign starts_late_load = loads && (indexed ? MEM_INDEXED_IS_LATE : MEM_IS_LATE);
    neura_delay #(.WIDTH(WIDTH), .CYCLES(PLAIN_REST > 0 ? PLAIN_REST : 0)) plain_rest (
        .clk, .advance, .out(plain_load),
        .in(HAS_MEM && !MEM_IS_LATE && !loaded_indexed ? loaded : {WIDTH{1'b0}}));
    neura_delay #(.WIDTH(WIDTH), .CYCLES(INDEXED_REST > 0 ? INDEXED_REST : 0)) indexed_rest (
        .clk, .advance, .out(indexed_load),
        .in(HAS_MEM_INDEXED && !MEM_INDEXED_IS_LATE && loaded_indexed ? loaded : {WIDTH{1'b0}}));
  end else begin : no_memory
    wire unused_access = &{1'b0, base, strides, routed, memory_read_data, operands};
    assign {starts_late_load, loaded, plain_load, indexed_load} = '0;
    assign {memory_request, memory_write, memory_address, memory_strobe, memory_write_data} = '0;
  end

  // A result for each latency, since ops of different latencies can end in one cycle.

  for (genvar n = 0; n < RESULTS; n++) begin : result
    localparam int LATENCY = 32'(neura_pkg::RESULT_LATENCIES[8*n+:8]);

    assign results[n*WIDTH+:WIDTH] = unit_results[n*WIDTH+:WIDTH]
        | (LATENCY == 1 && start && opcode == neura_pkg::OP_MOV ? a : '0)
        | (LATENCY == neura_pkg::LATENCY_COUNTER ? counted : '0)
        | (LATENCY == neura_pkg::LATENCY_MEM ? plain_load : '0)
        | (LATENCY == neura_pkg::LATENCY_MEM_INDEXED ? indexed_load : '0);
  end

  logic [WIDTH-1:0] host_value;

  neura_kept_registers kept_registers (
      .clk, .reset, .advance, .kept,
      .starts_result(active ? result_of_opcode : {RESULTS{1'b0}}), .results,
      .starts_late_load, .loaded, .counts, .index, .last_index,
      .host_register(bus_index[neura_pkg::KEPT_BITS-1:0]), .host_value
  );
  assign kept_value = selected ? host_value : '0;

  // The routes.

  for (genvar n = 0; n < LINKS; n++) begin : link
    logic write, is_late;
    logic [WIDTH-1:0] value;

    neura_route route (
        .source(link_source[n*ROUTE_BITS+:ROUTE_BITS]), .places, .results,
        .first_result_is_late(starts_late_load), .write, .is_late, .value);
    neura_link_driver driver (
        .clk, .advance, .write, .is_late, .value, .loaded, .link(links_out[n*WIDTH+:WIDTH]));
    assign passes[n*ROUTE_BITS+:ROUTE_BITS] =
        link_pass[n] ? link_source[n*ROUTE_BITS+:ROUTE_BITS] : '0;
  end

  for (genvar n = 0; n < MOST_FILES; n++) begin : file
    if (n < FILES) begin : present
      logic write, is_late;
      logic [WIDTH-1:0] value;

      neura_route route (
          .source(file_source[n*ROUTE_BITS+:ROUTE_BITS]), .places, .results,
          .first_result_is_late(starts_late_load), .write, .is_late, .value);
      neura_register_file #(.LATE_LOADS(MEM_IS_LATE || MEM_INDEXED_IS_LATE)) register_file (
          .clk, .advance, .write, .is_late, .write_register(file_write[3*n+:3]), .value, .loaded,
          .read_register(file_read[3*n+:3]), .read_value(file_values[n*WIDTH+:WIDTH]));
    end else if (n < FILES + SHARED_FILES) begin : shared
      localparam int PORT = n - FILES;

      neura_route route (
          .source(file_source[n*ROUTE_BITS+:ROUTE_BITS]), .places, .results,
          .first_result_is_late(starts_late_load), .write(shared_writes[PORT]),
          .is_late(shared_is_late[PORT]), .value(shared_values[PORT*WIDTH+:WIDTH]));
      assign shared_write_registers[3*PORT+:3] = file_write[3*n+:3];
      assign shared_read_registers[3*PORT+:3] = file_read[3*n+:3];
      assign file_values[n*WIDTH+:WIDTH] = shared_reads[PORT*WIDTH+:WIDTH];
    end else begin : absent
      wire unused_fields =
          &{1'b0, file_source[n*ROUTE_BITS+:ROUTE_BITS], file_write[3*n+:3], file_read[3*n+:3]};
      assign file_values[n*WIDTH+:WIDTH] = '0;
    end
  end

  assign shared_loaded = SHARED_FILES > 0 ? loaded : '0;
  if (SHARED_FILES == 0) begin : unshared
    wire unused_reads = &{1'b0, shared_reads};
    assign {shared_writes, shared_is_late, shared_write_registers, shared_read_registers} = '0;
    assign shared_values = '0;
  end
endmodule
