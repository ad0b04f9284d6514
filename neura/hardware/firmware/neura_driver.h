/* The driver of a Neura accelerator. It needs no heap and no operating system.
 *
 * Fill in a neura_platform, call neura_open once, and then neura_run (in neura_program.h) as often
 * as you like. The array must see what the host stores and the other way round, so keep the buffers
 * and the arena in memory that is coherent or not cached. Both sides are little-endian.
 */
#ifndef NEURA_DRIVER_H
#define NEURA_DRIVER_H

#include <stddef.h>
#include <stdint.h>

#include "neura_hardware.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  NEURA_OK,
  NEURA_DAMAGED_BITSTREAM, /* It is cut, changed, or of another format version. */
  NEURA_OTHER_PROGRAM,     /* The bitstream was not compiled with this C program. */
  NEURA_OTHER_HARDWARE,    /* The accelerator is of another architecture. */
  NEURA_BUSY,              /* neura_open found a kernel running. */
  NEURA_GAVE_UP,           /* The platform's gives_up said so. */
  NEURA_BUS_ERROR,         /* The memory answered a transfer with an error. */
  /* After those, reset the accelerator and open it again. These end only the one run: */
  NEURA_BAD_ARGUMENT,      /* A buffer does not have the layout of its type. */
  NEURA_OUT_OF_MEMORY,     /* The arena is too small. */
  NEURA_OUT_OF_BOUNDS,     /* Only the host's own accesses are checked. */
  NEURA_DIVISION_BY_ZERO,  /* Likewise. */
  NEURA_BAD_LOOP,          /* A step is not positive, or a counter has too many trips. */
  NEURA_CHECK_FAILED,      /* An assertion failed, or a view or a size is not what its type says. */
  NEURA_RESULT_LOST        /* Another kernel was launched before a result was read. */
} neura_status;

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

/* A strided view of an allocation of `elements` elements. Offsets and strides count elements.
 * Transfers take the cycles that the simulator reports if `data` is a multiple of NEURA_ALIGNMENT.
 */
typedef struct {
  void *data;
  int64_t elements, offset, sizes[NEURA_MAX_RANK], strides[NEURA_MAX_RANK];
} neura_buffer;

/* The row-major array at `data`. */
neura_buffer neura_dense(void *data, int rank, const int64_t *sizes);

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
