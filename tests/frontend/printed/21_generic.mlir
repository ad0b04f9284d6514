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
  ^bb0(%arg15: i32):
    %25 = "arith.trunci"(%arg15) <{overflowFlags = #arith.overflow<none>}> : (i32) -> i8
    %26 = "arith.extsi"(%25) : (i8) -> i32
    "func.return"(%26) : (i32) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<?xi32>, memref<1x2x2xf32>, memref<1x2x2xf32>, index) -> (f32, i32, i32, f32), sym_name = "tour"}> ({
  ^bb0(%arg0: memref<?xi32>, %arg1: memref<1x2x2xf32>, %arg2: memref<1x2x2xf32>, %arg3: index):
    %0 = "index.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 1 : index}> : () -> index
    %2 = "arith.constant"() <{value = 4 : index}> : () -> index
    %3 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %4 = "arith.constant"() <{value = -1.000000e+02 : f32}> : () -> f32
    %5 = "memref.assume_alignment"(%arg0) <{alignment = 4 : i32}> : (memref<?xi32>) -> memref<?xi32>
    %6 = "memref.get_global"() <{name = @bias}> : () -> memref<4xi32>
    %7 = "memref.expand_shape"(%arg0, %arg3) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 4>}> : (memref<?xi32>, index) -> memref<?x4xi32>
    "affine.for"(%arg3) <{lowerBoundMap = #map2, operandSegmentSizes = array<i32: 0, 1, 0>, step = 1 : index, upperBoundMap = #map4}> ({
    ^bb0(%arg13: index):
      "affine.for"() <{lowerBoundMap = #map2, operandSegmentSizes = array<i32: 0, 0, 0>, step = 1 : index, upperBoundMap = #map3}> ({
      ^bb0(%arg14: index):
        "affine.if"(%arg13, %arg14) <{condition = #set}> ({
          %21 = "affine.load"(%7, %arg13, %arg14) <{map = #map}> : (memref<?x4xi32>, index, index) -> i32
          %22 = "affine.load"(%6, %arg14) <{map = #map1}> : (memref<4xi32>, index) -> i32
          %23 = "arith.muli"(%21, %22) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
          %24 = "func.call"(%23) <{callee = @narrow}> : (i32) -> i32
          "affine.store"(%24, %7, %arg13, %arg14) <{map = #map}> : (i32, memref<?x4xi32>, index, index) -> ()
          "affine.yield"() : () -> ()
        }, {
        }) : (index, index) -> ()
        "affine.yield"() : () -> ()
      }) : () -> ()
      "affine.yield"() : () -> ()
    }) : (index) -> ()
    "linalg.batch_matmul"(%arg1, %arg1, %arg2) <{indexing_maps = [#map5, #map6, #map7], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg10: f32, %arg11: f32, %arg12: f32):
      %19 = "arith.mulf"(%arg10, %arg11) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %20 = "arith.addf"(%arg12, %19) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%20) : (f32) -> ()
    }) : (memref<1x2x2xf32>, memref<1x2x2xf32>, memref<1x2x2xf32>) -> ()
    %8:2 = "affine.parallel"() <{lowerBoundsGroups = dense<1> : tensor<1xi32>, lowerBoundsMap = #map2, reductions = [9, 11], steps = [1], upperBoundsGroups = dense<1> : tensor<1xi32>, upperBoundsMap = #map9}> ({
    ^bb0(%arg9: index):
      %17 = "affine.load"(%arg2, %arg9) <{map = #map8}> : (memref<1x2x2xf32>, index) -> f32
      %18 = "affine.load"(%arg0, %arg9) <{map = #map1}> : (memref<?xi32>, index) -> i32
      "affine.yield"(%17, %18) : (f32, i32) -> ()
    }) : () -> (f32, i32)
    %9:2 = "scf.parallel"(%0, %2, %1, %3, %4) <{operandSegmentSizes = array<i32: 1, 1, 1, 2>}> ({
    ^bb0(%arg4: index):
      %10 = "index.add"(%1, %1) : (index, index) -> index
      %11:2 = "affine.delinearize_index"(%arg4, %10, %10) <{static_basis = array<i64: -9223372036854775808, -9223372036854775808>}> : (index, index, index) -> (index, index)
      %12 = "memref.load"(%arg0, %arg4) : (memref<?xi32>, index) -> i32
      %13 = "memref.load"(%arg1, %0, %11#0, %11#1) : (memref<1x2x2xf32>, index, index, index) -> f32
      %14 = "arith.shrsi"(%12, %3) : (i32, i32) -> i32
      "scf.reduce"(%14, %13) ({
      ^bb0(%arg7: i32, %arg8: i32):
        %16 = "arith.addi"(%arg7, %arg8) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
        "scf.reduce.return"(%16) : (i32) -> ()
      }, {
      ^bb0(%arg5: f32, %arg6: f32):
        %15 = "arith.maximumf"(%arg5, %arg6) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
        "scf.reduce.return"(%15) : (f32) -> ()
      }) : (i32, f32) -> ()
    }) : (index, index, index, i32, f32) -> (i32, f32)
    "func.return"(%8#0, %8#1, %9#0, %9#1) : (f32, i32, i32, f32) -> ()
  }) : () -> ()
}) : () -> ()
