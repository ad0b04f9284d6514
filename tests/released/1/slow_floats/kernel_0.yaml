format_version: 1
kernel:
  name: "kernel_0"
  location: "kernel.c:3:3"
  rec_mii: 1
  res_mii: 1
  optimal: true
  limit: "an iteration starts in every cycle"
  advice: "no II is lower than 1"
  arguments: ["memref<256xf32>", "f32", "f32"]
  counters: [["#0", "#256", "#1"]]
  results: []
array_config:
  columns: 4
  rows: 4
  compiled_ii: 1
  cores:
    - column: 1
      row: 1
      core_id: "5"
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
                    - operand: "EAST"
                      color: "RED"
                  type: "index"
                  level: 0
                  location: "kernel.c:3:3"
    - column: 2
      row: 1
      core_id: "6"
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
                    - operand: "arg0"
                      color: "RED"
                    - operand: "WEST"
                      color: "RED"
                  dst_operands:
                    - operand: "NORTH"
                      color: "RED"
                  src_types: ["buffer", "index"]
                  type: "f32"
                  subscripts: [[0, 1]]
                  location: "kernel.c:3:59"
                - opcode: "DATA_MOV"
                  id: 4
                  time_step: 1
                  invalid_iterations: 1
                  src_operands:
                    - operand: "WEST"
                      color: "RED"
                  dst_operands:
                    - operand: "EAST"
                      color: "RED"
    - column: 3
      row: 1
      core_id: "7"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "DATA_MOV"
                  id: 5
                  time_step: 2
                  invalid_iterations: 2
                  src_operands:
                    - operand: "WEST"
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
                - opcode: "FMUL_FADD"
                  id: 2
                  time_step: 2
                  invalid_iterations: 2
                  src_operands:
                    - operand: "$0"
                      color: "RED"
                      initial: ["arg2"]
                    - operand: "arg1"
                      color: "RED"
                    - operand: "SOUTH"
                      color: "RED"
                  dst_operands:
                    - operand: "$0"
                      color: "RED"
                    - operand: "EAST"
                      color: "RED"
                  src_types: ["f32", "f32", "f32"]
                  type: "f32"
                  location: "kernel.c:3:43"
    - column: 3
      row: 2
      core_id: "11"
      entries:
        - entry_id: "entry0"
          instructions:
            - index_per_ii: 0
              operations:
                - opcode: "STORE_INDEXED"
                  id: 3
                  time_step: 3
                  invalid_iterations: 3
                  src_operands:
                    - operand: "WEST"
                      color: "RED"
                    - operand: "arg0"
                      color: "RED"
                    - operand: "SOUTH"
                      color: "RED"
                  src_types: ["f32", "buffer", "index"]
                  subscripts: [[0, 1]]
                  location: "kernel.c:3:65"
