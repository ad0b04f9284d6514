/* The driver of a Neura accelerator. It needs no heap and no operating system.
 *
 * Fill in a neura_platform, call neura_open once, and then neura_run (in neura_program.h) as often
 * as you like. The array must see what the host stores and the other way round, so keep the buffers
 * and the arena in memory that is coherent or not cached. Both sides are little-endian.
 */
#ifndef NEURA_DRIVER_H
#define NEURA_DRIVER_H

#include "neura_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How the driver reaches the accelerator. Each function is given `context`. */
typedef struct {
  void *context;
  /* Access the control bus, `offset` bytes into the accelerator's addresses, in program order. */
  void (*write)(void *context, uint32_t offset, neura_bus_word value);
  neura_bus_word (*read)(void *context, uint32_t offset);
  /* The address at which the accelerator sees the memory at `pointer`. */
  uint32_t (*bus_address)(void *context, const void *pointer);
  /* Optional. Called between two polls of a register; anything but 0 ends the run. */
  int (*gives_up)(void *context);
} neura_platform;

/* The driver's state. Only the driver reads its fields. */
typedef struct {
  neura_platform platform;
  neura_status status;
  const char *failed_check;
  uint32_t program;
  const uint8_t *records;
  uint8_t *arena;
  size_t arena_bytes;
  uint64_t nowhere;
  struct neura_array {
    uint64_t launches, transfers, transfers_seen_done;
    int running, had_no_trips;
    const struct neura_kernel *latest, *resident[NEURA_SLOTS];
  } arrays[NEURA_ARRAYS];
} neura_device;

/* Checks the bitstream and the accelerator. The bitstream must stay where it is while `device` is
 * in use. The arena holds the program's globals and allocations, and may be NULL if it has none.
 */
neura_status neura_open(neura_device *device, const neura_platform *platform,
                        const void *bitstream, size_t bitstream_bytes, void *arena,
                        size_t arena_bytes);

/* The source place and the message of the assertion or the view that ended the last run, or NULL. */
const char *neura_failed_check(const neura_device *device);

#ifdef __cplusplus
}
#endif

#endif
