/* What neura_program.c calls. The first failure is kept in device->status; after it, nothing here
 * touches the accelerator or a buffer, so the program need look only once in each loop.
 */
#ifndef NEURA_RUNTIME_H
#define NEURA_RUNTIME_H

#include "neura_memory.h"

/* What the host is doing, for a co-simulation to count cycles by. */
typedef enum {
  NEURA_COMPUTING,
  NEURA_LAUNCHING,
  NEURA_CONFIGURING,
  NEURA_ACCESSING,
  NEURA_WAITING
} neura_activity;

#ifdef NEURA_COSIMULATION
void neura_spend(const neura_device *device, uint64_t cycles);
void neura_switch(neura_activity activity);
#else
#define neura_spend(device, cycles) ((void)0)
#define neura_switch(activity) ((void)0)
#endif

/* neura_bus.c: registers have 64 bits, of which a 32-bit bus moves the upper only if `wide`. */

void neura_write(neura_device *device, uint32_t address, uint64_t value, int wide);
uint64_t neura_read(neura_device *device, uint32_t address, int wide);
int neura_polls_again(neura_device *device);
uint32_t neura_bus_address(neura_device *device, const neura_buffer *buffer);
uint64_t neura_little_endian(const uint8_t *bytes, int count);

/* A launch or a transfer that can be awaited. 0 is none. */
typedef uint64_t neura_token;
neura_token neura_token_of(int array, int is_launch, uint64_t number);
void neura_await(neura_device *device, neura_token token);
void neura_await_kernel(neura_device *device, int array);
void neura_await_transfer(neura_device *device, int array, uint64_t number);

/* Around a run. It ends, even after a fault of the program, only once the accelerator is idle. */
void neura_begin(neura_device *device, uint32_t program);
neura_status neura_end(neura_device *device);

/* neura_kernels.c. A kernel takes part of the control memory, and of each tile's constants. */

typedef struct {
  uint16_t first, length;
} neura_extent;

typedef struct neura_kernel {
  int array, slots, tiles; /* Its array, and how many slots and tiles that has. */
  uint32_t first_record, records;
  uint64_t start, overhead;
  const neura_extent *extents;
} neura_kernel;

void neura_prepare(neura_device *device, const neura_kernel *kernel);
void neura_pass(neura_device *device, int array, int number, uint64_t value, int bits);
void neura_count(neura_device *device, int array, int level, uint64_t start, uint64_t end,
                 uint64_t step);
neura_token neura_start(neura_device *device, const neura_kernel *kernel);
uint64_t neura_result(neura_device *device, const neura_kernel *kernel, uint32_t address, int bits,
                      uint64_t initial);

/* neura_transfers.c. A local is a buffer in an array's own memory. */

typedef struct {
  int array;
  uint32_t address;
  int64_t sizes[NEURA_MAX_RANK], strides[NEURA_MAX_RANK];
} neura_local;

/* `box` has the starts in the home, the sizes, and the starts in the local. */
neura_token neura_transfer(neura_device *device, int inward, const neura_buffer *home,
                           const neura_local *local, int rank, int size, const int64_t *box);
neura_token neura_transfer_direct(neura_device *device, int inward, const neura_local *home,
                                  const neura_local *local, int rank, int size, const int64_t *box);
uint64_t neura_load_local(neura_device *device, const neura_local *local, int rank, int size,
                          const int64_t *indices);
void neura_store_local(neura_device *device, const neura_local *local, int rank, int size,
                       const int64_t *indices, uint64_t value);

#endif
