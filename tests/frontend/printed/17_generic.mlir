#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0) -> (d0)>
#map2 = affine_map<() -> (0)>
#map3 = affine_map<() -> (4)>
#map4 = affine_map<()[s0] -> (s0)>
#map5 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map6 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map7 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map8 = affine_map<(d0) -> (0, d0, d0)>
#map9 = affine_map<() -> (2)>
#set = affine_set<(d0, d1) : (d1 - d0 >= 0)>
"builtin.module"() ({
  "memref.global"() <{constant, initial_value = dense<[5, -6, 7, -8]> : tensor<4xi32>, sym_name = "bias", sym_visibility = "private", type = memref<4xi32>}> : () -> ()
  "func.func"() <{function_type = (i32) -> i32, sym_name = "narrow", sym_visibility = "private"}> ({
  ^bb0(%arg0: i32):
    %0 = "arith.trunci"(%arg0) : (i32) -> i8
    %1 = "arith.extsi"(%0) : (i8) -> i32
    "func.return"(%1) : (i32) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<?xi32>, memref<1x2x2xf32>, memref<1x2x2xf32>, index) -> (f32, i32, i32, f32), sym_name = "tour"}> ({
  ^bb0(%arg0: memref<?xi32>, %arg1: memref<1x2x2xf32>, %arg2: memref<1x2x2xf32>, %arg3: index):
    %0 = "index.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 1 : index}> : () -> index
    %2 = "arith.constant"() <{value = 4 : index}> : () -> index
    %3 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %4 = "arith.constant"() <{value = -1.000000e+02 : f32}> : () -> f32
    "memref.assume_alignment"(%arg0) <{alignment = 4 : i32}> : (memref<?xi32>) -> ()
    %5 = "memref.get_global"() <{name = @bias}> : () -> memref<4xi32>
    %6 = "memref.expand_shape"(%arg0) <{reassociation = [[0, 1]]}> : (memref<?xi32>) -> memref<?x4xi32>
    "affine.for"(%arg3) ({
    ^bb0(%arg4: index):
      "affine.for"() ({
      ^bb0(%arg5: index):
        "affine.if"(%arg4, %arg5) ({
          %9 = "affine.load"(%6, %arg4, %arg5) {map = #map} : (memref<?x4xi32>, index, index) -> i32
          %10 = "affine.load"(%5, %arg5) {map = #map1} : (memref<4xi32>, index) -> i32
          %11 = "arith.muli"(%9, %10) : (i32, i32) -> i32
          %12 = "func.call"(%11) <{callee = @narrow}> : (i32) -> i32
          "affine.store"(%12, %6, %arg4, %arg5) {map = #map} : (i32, memref<?x4xi32>, index, index) -> ()
          "affine.yield"() : () -> ()
        }, {
        }) {condition = #set} : (index, index) -> ()
        "affine.yield"() : () -> ()
      }) {lower_bound = #map2, step = 1 : index, upper_bound = #map3} : () -> ()
      "affine.yield"() : () -> ()
    }) {lower_bound = #map2, step = 1 : index, upper_bound = #map4} : (index) -> ()
    "linalg.batch_matmul"(%arg1, %arg1, %arg2) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg4: f32, %arg5: f32, %arg6: f32):
      %9 = "arith.mulf"(%arg4, %arg5) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %10 = "arith.addf"(%arg6, %9) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%10) : (f32) -> ()
    }) {linalg.memoized_indexing_maps = [#map5, #map6, #map7]} : (memref<1x2x2xf32>, memref<1x2x2xf32>, memref<1x2x2xf32>) -> ()
    %7:2 = "affine.parallel"() <{lowerBoundsGroups = dense<1> : tensor<1xi32>, lowerBoundsMap = #map2, reductions = [9, 11], steps = [1], upperBoundsGroups = dense<1> : tensor<1xi32>, upperBoundsMap = #map9}> ({
    ^bb0(%arg4: index):
      %9 = "affine.load"(%arg2, %arg4) {map = #map8} : (memref<1x2x2xf32>, index) -> f32
      %10 = "affine.load"(%arg0, %arg4) {map = #map1} : (memref<?xi32>, index) -> i32
      "affine.yield"(%9, %10) : (f32, i32) -> ()
    }) : () -> (f32, i32)
    %8:2 = "scf.parallel"(%0, %2, %1, %3, %4) <{operandSegmentSizes = array<i32: 1, 1, 1, 2>}> ({
    ^bb0(%arg4: index):
      %9 = "index.add"(%1, %1) : (index, index) -> index
      %10:2 = "affine.delinearize_index"(%arg4, %9, %9) : (index, index, index) -> (index, index)
      %11 = "memref.load"(%arg0, %arg4) : (memref<?xi32>, index) -> i32
      %12 = "memref.load"(%arg1, %0, %10#0, %10#1) : (memref<1x2x2xf32>, index, index, index) -> f32
      %13 = "arith.shrsi"(%11, %3) : (i32, i32) -> i32
      "scf.reduce"(%13) ({
      ^bb0(%arg5: i32, %arg6: i32):
        %14 = "arith.addi"(%arg5, %arg6) : (i32, i32) -> i32
        "scf.reduce.return"(%14) : (i32) -> ()
      }) : (i32) -> ()
      "scf.reduce"(%12) ({
      ^bb0(%arg5: f32, %arg6: f32):
        %14 = "arith.maxf"(%arg5, %arg6) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
        "scf.reduce.return"(%14) : (f32) -> ()
      }) : (f32) -> ()
      "scf.yield"() : () -> ()
    }) : (index, index, index, i32, f32) -> (i32, f32)
    "func.return"(%7#0, %7#1, %8#0, %8#1) : (f32, i32, i32, f32) -> ()
  }) : () -> ()
}) : () -> ()
