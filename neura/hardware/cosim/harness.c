/* The platform of a co-simulation: runs the firmware on the testbench, and collects its figures.
 *
 * The host's memory begins with a `job`. The generated `neura_call` turns its words into the
 * arguments of neura_run, and the results back into words.
 */
#include "neura_runtime.h"
#include "testbench.h"

#define ACTIVITIES 5
#define TALLIES 7

typedef struct {
  uint64_t bitstream, bitstream_bytes, arena, arena_bytes, values;
  uint64_t status, cycles[ACTIVITIES], tallies[NEURA_ARRAYS][TALLIES];
} job;

neura_status neura_call(neura_device *device, uint8_t *memory, uint64_t *values);
extern const int neura_tallied[TALLIES];
void neura_harness(const neura_testbench *given);

static const neura_testbench *bench;
static neura_activity activity;
static uint64_t activity_began;

static job *the_job(void) { return (job *)(void *)bench->memory; }

void neura_switch(neura_activity next) {
  const uint64_t now = bench->count_cycles(1);
  the_job()->cycles[activity] += now - activity_began;
  activity = next;
  activity_began = now;
}

void neura_spend(const neura_device *device, uint64_t cycles) {
  int at_rest = 1;
  for (int array = 0; array < NEURA_ARRAYS; array++) {
    const struct neura_array *state = &device->arrays[array];
    if (state->running || state->transfers != state->transfers_seen_done) at_rest = 0;
  }
  bench->spend(cycles, at_rest);
}

static void write_register(void *context, uint32_t offset, neura_bus_word value) {
  (void)context;
  bench->write(offset, value);
}

static neura_bus_word read_register(void *context, uint32_t offset) {
  (void)context;
  return (neura_bus_word)bench->read(offset);
}

static uint32_t bus_address(void *context, const void *pointer) {
  (void)context;
  return (uint32_t)((const uint8_t *)pointer - bench->memory);
}

void neura_harness(const neura_testbench *given) {
  static const neura_platform platform = {NULL, write_register, read_register, bus_address, NULL};
  static neura_device device;
  uint8_t *memory = given->memory;
  job *work;

  bench = given;
  work = the_job();
  work->status = neura_open(&device, &platform, memory + work->bitstream, work->bitstream_bytes,
                            memory + work->arena, work->arena_bytes);
  if (work->status) return;
  activity_began = bench->count_cycles(1);
  work->status = neura_call(&device, memory, (uint64_t *)(void *)(memory + work->values));
  neura_switch(NEURA_COMPUTING);
  bench->count_cycles(0);
  for (int array = 0; array < NEURA_ARRAYS; array++)
    for (int n = 0; n < TALLIES; n++)
      work->tallies[array][n] = neura_read(&device, NEURA_CONTROL(array, neura_tallied[n]), 1);
}
