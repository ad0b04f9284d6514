/* Loading kernels from the bitstream, launching them, and collecting their results. */
#include "neura_runtime.h"

static int covers(neura_extent extent, int place, int ring) {
  return (place - extent.first + ring) % ring < extent.length;
}

static int overwrites(const neura_kernel *kernel, const neura_kernel *other) {
  for (int n = 0; n <= kernel->tiles; n++) {
    const neura_extent mine = kernel->extents[n], theirs = other->extents[n];
    const int ring = n == 0 ? kernel->slots : NEURA_CONSTANTS;
    if (mine.length && theirs.length &&
        (covers(mine, theirs.first, ring) || covers(theirs, mine.first, ring)))
      return 1;
  }
  return 0;
}

/* A resident kernel is listed under its first slot. */
static void configure(neura_device *device, const neura_kernel *kernel) {
  const neura_kernel **resident = device->arrays[kernel->array].resident;
  const uint8_t *record = device->records + (size_t)kernel->first_record * NEURA_RECORD_BYTES;
  neura_switch(NEURA_CONFIGURING);
  for (int slot = 0; slot < kernel->slots; slot++)
    if (resident[slot] && overwrites(kernel, resident[slot])) resident[slot] = NULL;
  resident[kernel->extents[0].first] = kernel;
  for (uint32_t n = 0; n < kernel->records; n++, record += NEURA_RECORD_BYTES) {
    const uint64_t value = neura_little_endian(record + 4, 8);
    neura_write(device, (uint32_t)neura_little_endian(record, 4), value, value >> 32 != 0);
  }
}

/* Leaves the array idle, with the kernel resident. It loads beside a running one where it can. */
void neura_prepare(neura_device *device, const neura_kernel *kernel) {
  struct neura_array *state = &device->arrays[kernel->array];
  if (device->status) return;
  if (state->resident[kernel->extents[0].first] != kernel) {
    if (state->running && overwrites(kernel, state->latest))
      neura_await_kernel(device, kernel->array);
    configure(device, kernel);
  }
  neura_await_kernel(device, kernel->array);
  neura_switch(NEURA_LAUNCHING);
  neura_spend(device, kernel->overhead);
  state->had_no_trips = 0;
}

void neura_pass(neura_device *device, int array, int number, uint64_t value, int bits) {
  const uint32_t address = NEURA_ADDRESS(array, NEURA_REGION_LAUNCH_VALUE, number);
  neura_write(device, address, value, bits > 32);
}

void neura_count(neura_device *device, int array, int level, uint64_t start, uint64_t end,
                 uint64_t step) {
  struct neura_array *state = &device->arrays[array];
  uint64_t trips = 0;
  if (!state->had_no_trips) {
    if ((int64_t)step <= 0)
      neura_fail(device, NEURA_BAD_LOOP);
    else if ((int64_t)start < (int64_t)end)
      trips = (end - start - 1) / step + 1;
  }
  if (trips >> NEURA_TALLY_BITS) neura_fail(device, NEURA_BAD_LOOP);
  state->had_no_trips = trips == 0;
  neura_write(device, NEURA_ADDRESS(array, NEURA_REGION_TRIPS, level), trips, 1);
}

neura_token neura_start(neura_device *device, const neura_kernel *kernel) {
  struct neura_array *state = &device->arrays[kernel->array];
  neura_write(device, NEURA_CONTROL(kernel->array, NEURA_REGISTER_START), kernel->start,
              kernel->start >> 32 != 0);
  neura_switch(NEURA_COMPUTING);
  state->running = 1;
  state->latest = kernel;
  return neura_token_of(kernel->array, 1, ++state->launches);
}

uint64_t neura_result(neura_device *device, const neura_kernel *kernel, uint32_t address, int bits,
                      uint64_t initial) {
  const struct neura_array *state = &device->arrays[kernel->array];
  uint64_t value;
  if (state->latest != kernel) neura_fail(device, NEURA_RESULT_LOST);
  neura_switch(NEURA_LAUNCHING);
  value = neura_read(device, address, bits > 32);
  neura_switch(NEURA_COMPUTING);
  return state->had_no_trips ? initial : value;
}
