/* What neura_program.c calls. After the first failure, nothing here touches the array. */
#ifndef NEURA_RUNTIME_H
#define NEURA_RUNTIME_H

#include "neura_memory.h"

#define neura_spend(device, cycles) ((void)0)

/* An image of the context memory, which uses so many `lines` of each row's bank. */
typedef struct neura_context {
  const uint32_t *instructions, *kernels;
  uint32_t lines;
} neura_context;

/* `reads` and `writes` are where in the block each column's pointers start. */
typedef struct {
  const neura_context *context;
  uint32_t id, reads[4], writes[4];
} neura_kernel;

void neura_begin(neura_device *device, uint32_t program);
neura_status neura_end(neura_device *device);
uint32_t neura_bus_address(neura_device *device, const volatile void *pointer);
/* Runs a kernel to its end. If its image is not loaded, `flush` first makes the columns forget. */
void neura_launch(neura_device *device, const neura_kernel *kernel, const neura_kernel *flush);

#endif
