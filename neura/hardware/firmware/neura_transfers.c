/* An array's own memory: transfers to and from it, and the host's accesses to single elements. */
#include "neura_runtime.h"

/* One loop of a transfer. Strides are in bytes. */
typedef struct {
  int64_t trips, home_stride, local_stride;
} loop;

/* Pieces of 2^piece_size bytes, in nested loops of which the innermost is first. */
typedef struct {
  int array, way, piece_size, depth;
  loop loops[NEURA_MAX_RANK + NEURA_DIMENSIONS];
} block;

static void control(neura_device *device, int array, int index, int64_t value) {
  neura_write(device, NEURA_CONTROL(array, index), (uint32_t)value, 0);
}

/* Gives the engine the innermost `depth` loops. The host runs those that it has no room for. */
static void issue(neura_device *device, const block *moved, int depth, int64_t home, int64_t local) {
  struct neura_array *state = &device->arrays[moved->array];
  if (depth > NEURA_DIMENSIONS) {
    const loop *outer = &moved->loops[depth - 1];
    for (int64_t trip = 0; trip < outer->trips; trip++)
      issue(device, moved, depth - 1, home + trip * outer->home_stride,
            local + trip * outer->local_stride);
    return;
  }
  if (state->transfers >= NEURA_QUEUE_DEPTH)
    neura_await_transfer(device, moved->array, state->transfers + 1 - NEURA_QUEUE_DEPTH);
  neura_switch(NEURA_COMPUTING);
  control(device, moved->array, NEURA_REGISTER_HOME_ADDRESS, home);
  control(device, moved->array, NEURA_REGISTER_LOCAL_ADDRESS, local);
  for (int n = 0; n < depth; n++) {
    control(device, moved->array, NEURA_REGISTER_COUNT + n, moved->loops[n].trips);
    control(device, moved->array, NEURA_REGISTER_HOME_STRIDE + n, moved->loops[n].home_stride);
    control(device, moved->array, NEURA_REGISTER_LOCAL_STRIDE + n, moved->loops[n].local_stride);
  }
  control(device, moved->array, NEURA_REGISTER_TRANSFER,
          depth << 3 | moved->piece_size << 1 | moved->way);
  state->transfers++;
}

/* Adds a loop around the others, or lengthens the one that it continues. */
static void enclose(block *moved, loop outer) {
  loop *inner = &moved->loops[moved->depth ? moved->depth - 1 : 0];
  if (outer.trips == 1) return;
  if (moved->depth && outer.home_stride == inner->trips * inner->home_stride &&
      outer.local_stride == inner->trips * inner->local_stride)
    inner->trips *= outer.trips;
  else
    moved->loops[moved->depth++] = outer;
}

/* Whether each two pieces of a row are one aligned piece of twice the size. */
static int pairs_up(const block *moved, int64_t home, int64_t local) {
  const loop *row = &moved->loops[0];
  const int64_t piece = 1 << moved->piece_size;
  int64_t starts = home | local;
  for (int n = 1; n < moved->depth; n++)
    starts |= moved->loops[n].home_stride | moved->loops[n].local_stride;
  return row->home_stride == piece && row->local_stride == piece && row->trips % 2 == 0 &&
         starts % (2 * piece) == 0;
}

/* What all parts of one transfer share. Its elements have `size` bytes.
 * `way` has the bits of TRANSFER that give the direction and the home's memory.
 */
typedef struct {
  int array, way, size;
  int64_t allocation, allocated_bytes;
} transfer;

/* The outermost loop of a box is first. */
static void move_box(neura_device *device, const transfer *whole, int rank, const loop *box,
                     int64_t home, int64_t local) {
  int64_t piece = whole->size < 4 ? whole->size : 4;
  block moved = {whole->array, whole->way, (int)piece / 2, 0, {{0, 0, 0}}};
  enclose(&moved, (loop){whole->size / piece, piece, piece});
  while (rank--) enclose(&moved, box[rank]);
  if (moved.depth == 0) moved.loops[moved.depth++] = (loop){1, piece, piece};
  while (piece < 4 && pairs_up(&moved, home, local)) {
    piece = 1 << ++moved.piece_size;
    moved.loops[0] = (loop){moved.loops[0].trips / 2, piece, piece};
  }
  issue(device, &moved, moved.depth, home, local);
}

/* A view may reach past its allocation. Then only the parts of the box inside that are moved. */
static void move_allocated(neura_device *device, const transfer *whole, int rank, const loop *box,
                           int64_t home, int64_t local) {
  int64_t lowest = home, highest = home;
  for (int n = 0; n < rank; n++)
    *(box[n].home_stride < 0 ? &lowest : &highest) += (box[n].trips - 1) * box[n].home_stride;
  if (lowest >= 0 && highest < whole->allocated_bytes)
    move_box(device, whole, rank, box, whole->allocation + home, local);
  else if (rank > 0)
    for (int64_t trip = 0; trip < box->trips; trip++)
      move_allocated(device, whole, rank - 1, box + 1, home + trip * box->home_stride,
                     local + trip * box->local_stride);
}

/* What lies beyond the home is left out. */
static neura_token move(neura_device *device, transfer whole, const neura_buffer *home,
                        const neura_local *local, int rank, const int64_t *box) {
  const int size = whole.size;
  loop loops[NEURA_MAX_RANK] = {{0, 0, 0}};
  int64_t first_home = home->offset * size, first_local = local->address;
  int is_empty = 0, is_too_large = 0;
  for (int n = 0; n < rank; n++) {
    const int64_t start = box[n], count = box[rank + n], room = home->sizes[n] - start;
    const int64_t skipped = start < 0 ? -start : 0, at = box[2 * rank + n];
    loops[n] = (loop){(count < room ? count : room) - skipped, home->strides[n] * size,
                      local->strides[n] * size};
    is_empty |= loops[n].trips <= 0;
    is_too_large |= at < 0 || count > local->sizes[n] - at;
    if (is_empty) continue;
    first_home += (start + skipped) * loops[n].home_stride;
    first_local += (at + skipped) * loops[n].local_stride;
  }
  if (!is_empty && is_too_large) neura_fail(device, NEURA_OUT_OF_BOUNDS);
  if (!is_empty && !device->status)
    move_allocated(device, &whole, rank, loops, first_home, first_local);
  return neura_token_of(local->array, 0, device->arrays[local->array].transfers);
}

neura_token neura_transfer(neura_device *device, int inward, const neura_buffer *home,
                           const neura_local *local, int rank, int size, const int64_t *box) {
  const transfer whole = {local->array, inward, size, neura_bus_address(device, home),
                          home->elements * size};
  return move(device, whole, home, local, rank, box);
}

neura_token neura_transfer_direct(neura_device *device, int inward, const neura_local *home,
                                  const neura_local *local, int rank, int size,
                                  const int64_t *box) {
  const transfer whole = {local->array, home->array << 6 | 1 << 5 | inward, size, home->address,
                          INT64_MAX};
  neura_buffer layout = {NULL, 0, 0, {0}, {0}};
  for (int n = 0; n < rank; n++) {
    layout.sizes[n] = home->sizes[n];
    layout.strides[n] = home->strides[n];
  }
  return move(device, whole, &layout, local, rank, box);
}

/* Points the window at a piece of the element, and gives the register for that piece. */
static uint32_t window(neura_device *device, const neura_local *local, int64_t offset, int size) {
  control(device, local->array, NEURA_REGISTER_MEMORY_ADDRESS, local->address + offset);
  return NEURA_CONTROL(local->array, size == 1   ? NEURA_REGISTER_MEMORY_BYTE
                                     : size == 2 ? NEURA_REGISTER_MEMORY_HALF
                                                 : NEURA_REGISTER_MEMORY_WORD);
}

uint64_t neura_load_local(neura_device *device, const neura_local *local, int rank, int size,
                          const int64_t *indices) {
  const int64_t at = size * neura_position(device, rank, local->sizes, local->strides, indices);
  uint64_t value = 0;
  neura_switch(NEURA_ACCESSING);
  for (int byte = 0; byte < size; byte += 4)
    value |= neura_read(device, window(device, local, at + byte, size), 0) << 8 * byte;
  neura_switch(NEURA_COMPUTING);
  return value;
}

void neura_store_local(neura_device *device, const neura_local *local, int rank, int size,
                       const int64_t *indices, uint64_t value) {
  const int64_t at = size * neura_position(device, rank, local->sizes, local->strides, indices);
  neura_switch(NEURA_ACCESSING);
  for (int byte = 0; byte < size; byte += 4) {
    neura_write(device, window(device, local, at + byte, size), (uint32_t)(value >> 8 * byte), 0);
    /* Writes are posted. A read comes back only once the piece is in its bank. */
    neura_read(device, NEURA_CONTROL(local->array, NEURA_REGISTER_BUSY), 0);
  }
  neura_switch(NEURA_COMPUTING);
}
