format_version: 1
kernel:
  name: "kernel_0"
  location: "sums.mlir:6:5"
  rec_mii: 1
  res_mii: 1
  optimal: true
  limit: "an iteration starts in every cycle"
  advice: "no II is lower than 1"
  arguments: ["index", "memref<?x6xi32>", "index", "memref<2xi32>", "i32", "index", "i1", "i32"]
  counters: []
  results: [{type: "i32", initial: "arg4"}]
array_config:
  columns: 4
  rows: 4
  compiled_ii: 1
  cores:
    - column: 1
      row: 0
      core_id: "1"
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
                    - operand: "arg1"
                      color: "RED"
                    - operand: "arg2"
                      color: "RED"
                    - operand: "NORTH"
                      color: "RED"
                      initial: ["arg5"]
                    - operand: "EAST"
                      color: "RED"
                      initial: ["arg6"]
                  dst_operands:
                    - operand: "NORTH"
                      color: "RED"
                  src_types: ["buffer", "index", "index", "i1"]
                  type: "i32"
                  guarded: true
                  subscripts: [[0, 1, 0], [0, 0, 1]]
                  location: "sums.mlir:7:7"
    - column: 2
      row: 0
      core_id: "2"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "EXIT"
                  id: 2
                  time_step: 2
                  invalid_iterations: 2
                  src_operands:
                    - operand: "NORTH"
                      color: "RED"
                  src_types: ["i1"]
                  location: "sums.mlir:6:5"
                - opcode: "DATA_MOV"
                  id: 11
                  time_step: 2
                  invalid_iterations: 2
                  src_operands:
                    - operand: "NORTH"
                      color: "RED"
                  dst_operands:
                    - operand: "WEST"
                      color: "RED"
    - column: 0
      row: 1
      core_id: "4"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "MUL"
                  id: 6
                  time_step: 4
                  invalid_iterations: 4
                  src_operands:
                    - operand: "EAST"
                      color: "RED"
                    - operand: "NORTH"
                      color: "RED"
                  dst_operands:
                    - operand: "NORTH"
                      color: "RED"
                  src_types: ["i32", "i32"]
                  type: "i32"
                  location: "sums.mlir:9:7"
    - column: 1
      row: 1
      core_id: "5"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "DIVU"
                  id: 4
                  time_step: 1
                  invalid_iterations: 1
                  src_operands:
                    - operand: "EAST"
                      color: "RED"
                      initial: ["arg5"]
                    - operand: "#2"
                      color: "RED"
                  dst_operands:
                    - operand: "NORTH"
                      color: "RED"
                  src_types: ["index", "index"]
                  type: "index"
                  location: "sums.mlir:8:7"
                - opcode: "DATA_MOV"
                  id: 10
                  time_step: 2
                  invalid_iterations: 2
                  src_operands:
                    - operand: "EAST"
                      color: "RED"
                  dst_operands:
                    - operand: "SOUTH"
                      color: "RED"
                - opcode: "DATA_MOV"
                  id: 15
                  time_step: 3
                  invalid_iterations: 3
                  src_operands:
                    - operand: "SOUTH"
                      color: "RED"
                  dst_operands:
                    - operand: "WEST"
                      color: "RED"
    - column: 2
      row: 1
      core_id: "6"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "ICMP_SLT"
                  id: 1
                  time_step: 1
                  invalid_iterations: 1
                  src_operands:
                    - operand: "NORTH"
                      color: "RED"
                    - operand: "arg0"
                      color: "RED"
                  dst_operands:
                    - operand: "SOUTH"
                      color: "RED"
                    - operand: "NORTH"
                      color: "RED"
                  src_types: ["index", "index"]
                  type: "i1"
                  location: "sums.mlir:6:5"
                - opcode: "DATA_MOV"
                  id: 9
                  time_step: 1
                  invalid_iterations: 1
                  src_operands:
                    - operand: "NORTH"
                      color: "RED"
                  dst_operands:
                    - operand: "WEST"
                      color: "RED"
    - column: 0
      row: 2
      core_id: "8"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "ADD"
                  id: 7
                  time_step: 5
                  invalid_iterations: 5
                  src_operands:
                    - operand: "$0"
                      color: "RED"
                      initial: ["arg7"]
                    - operand: "SOUTH"
                      color: "RED"
                  dst_operands:
                    - operand: "$0"
                      color: "RED"
                    - operand: "NORTH"
                      color: "RED"
                  src_types: ["i32", "i32"]
                  type: "i32"
                  location: "sums.mlir:10:7"
                - opcode: "DATA_MOV"
                  id: 16
                  time_step: 3
                  invalid_iterations: 3
                  src_operands:
                    - operand: "EAST"
                      color: "RED"
                  dst_operands:
                    - operand: "SOUTH"
                      color: "RED"
    - column: 1
      row: 2
      core_id: "9"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "LOAD_INDEXED"
                  id: 5
                  time_step: 2
                  invalid_iterations: 2
                  src_operands:
                    - operand: "arg3"
                      color: "RED"
                    - operand: "NORTH"
                      color: "RED"
                      initial: ["arg5"]
                    - operand: "SOUTH"
                      color: "RED"
                    - operand: "EAST"
                      color: "RED"
                      initial: ["arg6"]
                  dst_operands:
                    - operand: "WEST"
                      color: "RED"
                  src_types: ["buffer", "index", "index", "i1"]
                  type: "i32"
                  guarded: true
                  subscripts: [[0, 1, -2]]
                  location: "sums.mlir:8:7"
                - opcode: "DATA_MOV"
                  id: 17
                  time_step: 3
                  invalid_iterations: 3
                  src_operands:
                    - operand: "EAST"
                      color: "RED"
                  dst_operands:
                    - operand: "NORTH"
                      color: "RED"
    - column: 2
      row: 2
      core_id: "10"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "ADD"
                  id: 0
                  time_step: 0
                  invalid_iterations: 0
                  src_operands:
                    - operand: "$0"
                      color: "RED"
                      initial: ["arg5"]
                    - operand: "#1"
                      color: "RED"
                  dst_operands:
                    - operand: "$0"
                      color: "RED"
                    - operand: "SOUTH"
                      color: "RED"
                    - operand: "NORTH"
                      color: "RED"
                  src_types: ["index", "index"]
                  type: "index"
                  location: "sums.mlir:6:5"
                - opcode: "DATA_MOV"
                  id: 14
                  time_step: 2
                  invalid_iterations: 2
                  src_operands:
                    - operand: "SOUTH"
                      color: "RED"
                  dst_operands:
                    - operand: "WEST"
                      color: "RED"
    - column: 0
      row: 3
      core_id: "12"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "SEL"
                  id: 8
                  time_step: 6
                  invalid_iterations: 6
                  src_operands:
                    - operand: "$16"
                      color: "RED"
                      initial: ["arg6"]
                    - operand: "SOUTH"
                      color: "RED"
                    - operand: "$0"
                      color: "RED"
                      initial: ["arg4"]
                  dst_operands:
                    - operand: "$0"
                      color: "RED"
                    - operand: "result0"
                      color: "RED"
                  src_types: ["i1", "i32", "i32"]
                  type: "i32"
                  location: "sums.mlir:6:5"
                - opcode: "DATA_MOV"
                  id: 19
                  time_step: 5
                  invalid_iterations: 5
                  src_operands:
                    - operand: "EAST"
                      color: "RED"
                  dst_operands:
                    - operand: "$8"
                      color: "RED"
                - opcode: "DATA_MOV"
                  id: 20
                  time_step: 6
                  invalid_iterations: 6
                  src_operands:
                    - operand: "$8"
                      color: "RED"
                  dst_operands:
                    - operand: "$16"
                      color: "RED"
    - column: 1
      row: 3
      core_id: "13"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "DATA_MOV"
                  id: 13
                  time_step: 2
                  invalid_iterations: 2
                  src_operands:
                    - operand: "EAST"
                      color: "RED"
                  dst_operands:
                    - operand: "SOUTH"
                      color: "RED"
                - opcode: "DATA_MOV"
                  id: 18
                  time_step: 4
                  invalid_iterations: 4
                  src_operands:
                    - operand: "SOUTH"
                      color: "RED"
                  dst_operands:
                    - operand: "WEST"
                      color: "RED"
    - column: 2
      row: 3
      core_id: "14"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "DATA_MOV"
                  id: 12
                  time_step: 1
                  invalid_iterations: 1
                  src_operands:
                    - operand: "SOUTH"
                      color: "RED"
                  dst_operands:
                    - operand: "WEST"
                      color: "RED"
