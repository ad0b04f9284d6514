/* The host's buffers: views, checked accesses, and allocation from the arena. */
#include <string.h>

#include "neura_memory.h"

void neura_fail(neura_device *device, neura_status status) {
  if (device->status == NEURA_OK) device->status = status;
}

void neura_fail_check(neura_device *device, const char *message) {
  if (device->status == NEURA_OK) device->failed_check = message;
  neura_fail(device, NEURA_CHECK_FAILED);
}

const char *neura_failed_check(const neura_device *device) { return device->failed_check; }

/* The arena is a row of blocks. Each begins with this, in NEURA_ALIGNMENT bytes of its own. */
typedef struct {
  size_t bytes; /* With the header. */
  enum { UNUSED, FREEABLE, KEPT } use;
} header;

static header *block_at(neura_device *device, size_t offset) {
  return (header *)(void *)(device->arena + offset);
}

void neura_set_arena(neura_device *device, void *arena, size_t bytes) {
  const size_t padding = (size_t)(0 - (uintptr_t)arena) % NEURA_ALIGNMENT;
  if (arena && bytes > padding) {
    device->arena = (uint8_t *)arena + padding;
    device->arena_bytes = (bytes - padding) / NEURA_ALIGNMENT * NEURA_ALIGNMENT;
  }
}

void neura_clear_arena(neura_device *device) {
  if (device->arena_bytes) *block_at(device, 0) = (header){device->arena_bytes, UNUSED};
}

/* Zeros, in the first gap that is large enough. Neighbouring gaps are joined on the way. */
static void *take(neura_device *device, uint64_t bytes, int is_freeable) {
  const uint64_t needed = ((bytes + NEURA_ALIGNMENT - 1) / NEURA_ALIGNMENT + 1) * NEURA_ALIGNMENT;
  const size_t end = bytes < device->arena_bytes ? device->arena_bytes : 0;
  for (size_t at = 0; at < end; at += block_at(device, at)->bytes) {
    header *block = block_at(device, at);
    if (block->use != UNUSED) continue;
    while (at + block->bytes < end && block_at(device, at + block->bytes)->use == UNUSED)
      block->bytes += block_at(device, at + block->bytes)->bytes;
    if (block->bytes < needed) continue;
    if (block->bytes > needed)
      *block_at(device, at + (size_t)needed) = (header){block->bytes - (size_t)needed, UNUSED};
    *block = (header){(size_t)needed, is_freeable ? FREEABLE : KEPT};
    return memset(device->arena + at + NEURA_ALIGNMENT, 0, (size_t)bytes);
  }
  neura_fail(device, NEURA_OUT_OF_MEMORY);
  return NULL;
}

/* The bytes that a layout needs, or UINT64_MAX if no arena can have them. */
static uint64_t bytes_of(int rank, int size, const int64_t *layout) {
  for (int n = 0; n < rank; n++)
    if (layout[2 + n] < 0) return UINT64_MAX;
  return (uint64_t)layout[0] > UINT32_MAX ? UINT64_MAX : (uint64_t)(layout[0] * size);
}

neura_buffer neura_view(void *data, int rank, const int64_t *layout) {
  neura_buffer view = {data, layout[0], layout[1], {0}, {0}};
  for (int n = 0; n < rank; n++) {
    view.sizes[n] = layout[2 + n];
    view.strides[n] = layout[2 + rank + n];
  }
  return view;
}

neura_buffer neura_view_bytes(neura_device *device, const neura_buffer *bytes, int rank, int size,
                              const int64_t *layout) {
  neura_buffer view = neura_view(bytes->data, rank, layout);
  const uint64_t shift = (uint64_t)layout[0];
  if (shift > (uint64_t)bytes->elements || ((uintptr_t)bytes->data + shift) % (uint64_t)size)
    neura_fail(device, NEURA_CHECK_FAILED);
  view.elements = device->status ? 0 : (bytes->elements - layout[0]) / size;
  if (view.elements) view.data = (uint8_t *)bytes->data + shift;
  return view;
}

neura_buffer neura_dense(void *data, int rank, const int64_t *sizes) {
  neura_buffer dense = {data, 1, 0, {0}, {0}};
  while (rank--) {
    dense.sizes[rank] = sizes[rank];
    dense.strides[rank] = dense.elements;
    dense.elements *= sizes[rank];
  }
  return dense;
}

/* Kernels were compiled for the type, so a buffer of another layout would give wrong results. */
void neura_check_argument(neura_device *device, const neura_buffer *buffer, int rank, int is_dense,
                          const int64_t *type) {
  const neura_buffer dense = neura_dense(NULL, rank, buffer->sizes);
  int64_t lowest = buffer->offset, highest = buffer->offset;
  int has_shape = 1, has_layout = type[0] == NEURA_ANY || type[0] == buffer->offset;
  for (int n = 0; n < rank; n++) {
    const int64_t size = buffer->sizes[n], stride = buffer->strides[n];
    const int64_t wanted = is_dense ? dense.strides[n] : type[1 + rank + n];
    if (size < 0 || (type[1 + n] != NEURA_ANY && type[1 + n] != size)) has_shape = 0;
    if (size > 1 && wanted != NEURA_ANY && wanted != stride) has_layout = 0;
    *(stride < 0 ? &lowest : &highest) += (size - 1) * stride;
  }
  if (lowest < 0 || highest >= buffer->elements || !buffer->data) has_layout = 0;
  if (!has_shape || (dense.elements != 0 && !has_layout)) neura_fail(device, NEURA_BAD_ARGUMENT);
}

neura_buffer neura_allocate(neura_device *device, int rank, int size, const int64_t *layout) {
  return neura_view(take(device, bytes_of(rank, size, layout), 1), rank, layout);
}

/* Zeros in the pool, from the byte that the compiler chose. The first call in a run takes it. */
neura_buffer neura_pooled(neura_device *device, void **pool, uint64_t pool_bytes, uint64_t at,
                          int rank, int size, const int64_t *layout) {
  if (!*pool) *pool = take(device, pool_bytes, 0);
  if (!*pool) return neura_view(NULL, rank, layout);
  return neura_view(memset((uint8_t *)*pool + at, 0, (size_t)(layout[0] * size)), rank, layout);
}

/* Takes the place of the buffer that `kept` points to. */
neura_buffer neura_scratch(neura_device *device, void **kept, int rank, int size,
                           const int64_t *layout) {
  if (*kept) ((header *)(void *)((uint8_t *)*kept - NEURA_ALIGNMENT))->use = UNUSED;
  *kept = take(device, bytes_of(rank, size, layout), 0);
  return neura_view(*kept, rank, layout);
}

/* A global gets its first `contents` at its first use in a run. Zeros follow them. */
neura_buffer neura_global(neura_device *device, void **kept, int rank, int size,
                          const int64_t *layout, const uint8_t *contents, size_t bytes) {
  const uint64_t needed = bytes_of(rank, size, layout);
  if (!*kept) {
    *kept = take(device, needed, 0);
    if (*kept) memcpy(*kept, contents, bytes < needed ? bytes : (size_t)needed);
  }
  return neura_view(*kept, rank, layout);
}

/* Only what neura_allocate gave is freed. */
void neura_free(neura_device *device, const neura_buffer *buffer) {
  for (size_t at = 0; at < device->arena_bytes; at += block_at(device, at)->bytes)
    if (device->arena + at + NEURA_ALIGNMENT == buffer->data &&
        block_at(device, at)->use == FREEABLE)
      block_at(device, at)->use = UNUSED;
}

/* The distance of an element from the first. */
int64_t neura_position(neura_device *device, int rank, const int64_t *sizes, const int64_t *strides,
                       const int64_t *indices) {
  uint64_t position = 0;
  for (int n = 0; n < rank; n++) {
    if (indices[n] < 0 || indices[n] >= sizes[n]) neura_fail(device, NEURA_OUT_OF_BOUNDS);
    position += (uint64_t)indices[n] * (uint64_t)strides[n];
  }
  return device->status ? 0 : (int64_t)position;
}

void *neura_element(neura_device *device, const neura_buffer *buffer, int rank, int size,
                    const int64_t *indices) {
  const uint64_t position =
      (uint64_t)buffer->offset +
      (uint64_t)neura_position(device, rank, buffer->sizes, buffer->strides, indices);
  if (position >= (uint64_t)buffer->elements) neura_fail(device, NEURA_OUT_OF_BOUNDS);
  if (device->status) return &device->nowhere;
  return (uint8_t *)buffer->data + (size_t)position * (size_t)size;
}

uint64_t neura_dimension(neura_device *device, const int64_t *figures, int rank, uint64_t which) {
  if (which < (uint64_t)rank) return (uint64_t)figures[which];
  neura_fail(device, NEURA_CHECK_FAILED);
  return 0;
}
