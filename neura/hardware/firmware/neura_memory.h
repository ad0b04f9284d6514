/* The part of the runtime that touches no accelerator: failures, the arena and buffers. */
#ifndef NEURA_MEMORY_H
#define NEURA_MEMORY_H

#include "neura_driver.h"

void neura_fail(neura_device *device, neura_status status);
void neura_fail_check(neura_device *device, const char *message);

void neura_set_arena(neura_device *device, void *arena, size_t bytes);
void neura_clear_arena(neura_device *device);

/* A layout is the number of elements, the offset, the sizes and the strides. */

/* `type` has the offset, the sizes and the strides, with NEURA_ANY for those that it leaves open. */
#define NEURA_ANY INT64_MIN
void neura_check_argument(neura_device *device, const neura_buffer *buffer, int rank, int is_dense,
                          const int64_t *type);
neura_buffer neura_view(void *data, int rank, const int64_t *layout);
/* Here the layout begins with a shift in bytes, in place of the number of elements. */
neura_buffer neura_view_bytes(neura_device *device, const neura_buffer *bytes, int rank, int size,
                              const int64_t *layout);
neura_buffer neura_allocate(neura_device *device, int rank, int size, const int64_t *layout);
neura_buffer neura_pooled(neura_device *device, void **pool, uint64_t pool_bytes, uint64_t at,
                          int rank, int size, const int64_t *layout);
neura_buffer neura_scratch(neura_device *device, void **kept, int rank, int size,
                           const int64_t *layout);
neura_buffer neura_global(neura_device *device, void **kept, int rank, int size,
                          const int64_t *layout, const uint8_t *contents, size_t bytes);
void neura_free(neura_device *device, const neura_buffer *buffer);
int64_t neura_position(neura_device *device, int rank, const int64_t *sizes, const int64_t *strides,
                       const int64_t *indices);
void *neura_element(neura_device *device, const neura_buffer *buffer, int rank, int size,
                    const int64_t *indices);
uint64_t neura_dimension(neura_device *device, const int64_t *figures, int rank, uint64_t which);

#endif
