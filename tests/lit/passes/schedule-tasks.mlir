// schedule-tasks transforms and fuses tasks, and leaves a schedule's placing on them as attributes.
// RUN: echo 'directives: [{do: fuse, loops: [b.i, c.j]}, {do: tile, loops: [b.i], sizes: [4]},' > %t.yaml
// RUN: echo '  {do: on_array, stage: d, arrays: [2]}, {do: transfer_at, loop: d.k}]' >> %t.yaml
// RUN: echo 'format_version: 1' >> %t.yaml
// RUN: echo 'estimates: {d: [100]}' >> %t.yaml
// RUN: neura-opt %s --architecture-spec=quad_4x4 -p 'convert-affine-to-taskflow,schedule-tasks{schedule=%t.yaml}' | filecheck %s

// CHECK:      neura.schedule = "{{.*}}{do: fuse, loops: [b.i, c.j]}
// CHECK:      func.func @three({{.*}} attributes {neura.estimates = {arg2 = array<i64: 100>}}
// The first two tasks are one, whose loops have their names.
// CHECK-NOT:  @Task_0
// CHECK:      %[[OUT:[^,]+]], %{{.+}} = taskflow.task @Task_1 {{.*}}write_memrefs(%b, %c : {{.*}}stage = "c"
// CHECK:      loop_name = "b.i_inner"
// CHECK:      loop_name = "b.i_outer"
// The third is as it was, and still follows it.
// CHECK:      taskflow.task @Task_2 read_memrefs(%[[OUT]] :
// CHECK-SAME: {arrays = array<i64: 2>, directed_at = {{.*}}, stage = "d", transfer_at = ["d.k"]}
// CHECK-NOT:  neura.
// CHECK:      affine.for
func.func @three(%b: memref<8xi32>, %c: memref<8xi32>, %d: memref<?xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %b[%i] : memref<8xi32> }
  affine.for %j = 0 to 8 { affine.store %x, %c[%j] : memref<8xi32> }
  affine.for %k = 0 to 8 {
    %v = affine.load %b[%k] : memref<8xi32>
    affine.store %v, %d[%k] : memref<?xi32>
  }
  return
}
