/* The driver of a program for OpenEdgeCGRA. It needs no heap and no operating system.
 *
 * Fill in a neura_platform, call neura_open, and then neura_run (in neura_program.h) as often as you
 * like. The array reads and writes the buffers, the arena and the neura_device itself, so keep them
 * in memory that it reaches and that is not cached.
 */
#ifndef NEURA_DRIVER_H
#define NEURA_DRIVER_H

#include "neura_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How the driver reaches the array. Each function is given `context`. */
typedef struct {
  void *context;
  /* Writes word `index` of the context memory. */
  void (*write_context)(void *context, uint32_t index, uint32_t word);
  /* Writes the register that is `offset` bytes into the array's. */
  void (*write_register)(void *context, uint32_t offset, uint32_t value);
  /* Returns 0 once the array has raised its interrupt. Anything else ends the run. */
  int (*wait)(void *context);
  /* The address at which the array sees the memory at `pointer`. */
  uint32_t (*bus_address)(void *context, const void *pointer);
} neura_platform;

/* The driver's state. Only the driver reads its fields. */
typedef struct {
  neura_platform platform;
  neura_status status;
  const char *failed_check;
  const struct neura_context *loaded;
  uint8_t *arena;
  size_t arena_bytes;
  uint64_t nowhere;
  volatile uint32_t block[NEURA_BLOCK_WORDS];
} neura_device;

/* The arena holds the program's globals and allocations, and may be NULL if it has none. Open the
 * device again whenever other code has used the array.
 */
void neura_open(neura_device *device, const neura_platform *platform, void *arena,
                size_t arena_bytes);

/* The source place and the message of the assertion or the view that ended the last run, or NULL. */
const char *neura_failed_check(const neura_device *device);

#ifdef __cplusplus
}
#endif

#endif
