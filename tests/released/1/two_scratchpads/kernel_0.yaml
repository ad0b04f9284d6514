format_version: 1
kernel:
  name: "kernel_0"
  array: 1
  location: "sums.mlir:6:5"
  rec_mii: 1
  res_mii: 1
  optimal: true
  limit: "an iteration starts in every cycle"
  advice: "no II is lower than 1"
  arguments: ["index", "memref<4x5xi32>", "index", "memref<2xi32>", "i32"]
  counters: [["#0", "arg0", "#1"]]
  results: [{type: "i32", initial: "arg4"}]
array_config:
  columns: 3
  rows: 3
  compiled_ii: 1
  cores:
    - column: 0
      row: 0
      core_id: "0"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "COUNTER"
                  id: 0
                  time_step: 0
                  invalid_iterations: 0
                  dst_operands:
                    - operand: "NORTH"
                      color: "RED"
                    - operand: "EAST"
                      color: "RED"
                  type: "index"
                  level: 0
                  location: "sums.mlir:6:5"
    - column: 1
      row: 0
      core_id: "1"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "DIVU"
                  id: 2
                  time_step: 1
                  invalid_iterations: 1
                  src_operands:
                    - operand: "WEST"
                      color: "RED"
                    - operand: "#2"
                      color: "RED"
                  dst_operands:
                    - operand: "NORTH"
                      color: "RED"
                  src_types: ["index", "index"]
                  type: "index"
                  location: "sums.mlir:8:7"
    - column: 0
      row: 1
      core_id: "3"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "LOAD_INDEXED"
                  id: 1
                  time_step: 1
                  invalid_iterations: 1
                  src_operands:
                    - operand: "arg1"
                      color: "RED"
                    - operand: "arg2"
                      color: "RED"
                    - operand: "SOUTH"
                      color: "RED"
                  dst_operands:
                    - operand: "NORTH"
                      color: "RED"
                  src_types: ["buffer", "index", "index"]
                  type: "i32"
                  subscripts: [[0, 1, 0], [0, 0, 1]]
                  location: "sums.mlir:7:7"
                - opcode: "DATA_MOV"
                  id: 6
                  time_step: 1
                  invalid_iterations: 1
                  src_operands:
                    - operand: "SOUTH"
                      color: "RED"
                  dst_operands:
                    - operand: "EAST"
                      color: "RED"
    - column: 1
      row: 1
      core_id: "4"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "LOAD_INDEXED"
                  id: 3
                  time_step: 2
                  invalid_iterations: 2
                  src_operands:
                    - operand: "arg3"
                      color: "RED"
                    - operand: "WEST"
                      color: "RED"
                    - operand: "SOUTH"
                      color: "RED"
                  dst_operands:
                    - operand: "NORTH"
                      color: "RED"
                  src_types: ["buffer", "index", "index"]
                  type: "i32"
                  subscripts: [[0, 1, -2]]
                  location: "sums.mlir:8:7"
    - column: 0
      row: 2
      core_id: "6"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "DATA_MOV"
                  id: 7
                  time_step: 2
                  invalid_iterations: 2
                  src_operands:
                    - operand: "SOUTH"
                      color: "RED"
                  dst_operands:
                    - operand: "EAST"
                      color: "RED"
    - column: 1
      row: 2
      core_id: "7"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "MUL"
                  id: 4
                  time_step: 3
                  invalid_iterations: 3
                  src_operands:
                    - operand: "WEST"
                      color: "RED"
                    - operand: "SOUTH"
                      color: "RED"
                  dst_operands:
                    - operand: "EAST"
                      color: "RED"
                  src_types: ["i32", "i32"]
                  type: "i32"
                  location: "sums.mlir:9:7"
    - column: 2
      row: 2
      core_id: "8"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "ADD"
                  id: 5
                  time_step: 4
                  invalid_iterations: 4
                  src_operands:
                    - operand: "$0"
                      color: "RED"
                      initial: ["arg4"]
                    - operand: "WEST"
                      color: "RED"
                  dst_operands:
                    - operand: "$0"
                      color: "RED"
                    - operand: "result0"
                      color: "RED"
                  src_types: ["i32", "i32"]
                  type: "i32"
                  location: "sums.mlir:10:7"
