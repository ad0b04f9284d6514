/* Loads OpenEdgeCGRA's context memory and launches its kernels. */
#include <string.h>

#include "neura_runtime.h"

enum { ROWS = 4, COLUMNS = 4, LINES = 128, KERNEL_WORDS = 16 };
enum { ID_REGISTER = 4, READ_POINTER = 8, WRITE_POINTER = 12, COLUMN_BYTES = 8 };

void neura_open(neura_device *device, const neura_platform *platform, void *arena,
                size_t arena_bytes) {
  memset(device, 0, sizeof *device);
  device->platform = *platform;
  neura_set_arena(device, arena, arena_bytes);
}

void neura_begin(neura_device *device, uint32_t program) {
  (void)program; /* The kernels are part of the C, so they cannot be another program's. */
  if (device->status >= NEURA_BAD_ARGUMENT) device->status = NEURA_OK;
  device->failed_check = NULL;
  neura_clear_arena(device);
}

neura_status neura_end(neura_device *device) { return device->status; }

uint32_t neura_bus_address(neura_device *device, const volatile void *pointer) {
  if (device->status || !pointer) return 0;
  return device->platform.bus_address(device->platform.context, (const void *)pointer);
}

static void load(neura_device *device, const neura_context *image) {
  const neura_platform *platform = &device->platform;
  for (uint32_t bank = 0; bank < ROWS * LINES; bank += LINES)
    for (uint32_t index = bank; index < bank + image->lines; index++)
      platform->write_context(platform->context, index, image->instructions[index]);
  for (uint32_t id = 0; id < KERNEL_WORDS; id++)
    platform->write_context(platform->context, ROWS * LINES + id, image->kernels[id]);
  device->loaded = image;
}

static void run(neura_device *device, const neura_kernel *kernel) {
  const neura_platform *platform = &device->platform;
  platform->write_register(platform->context, ID_REGISTER, kernel->id);
  if (platform->wait(platform->context)) neura_fail(device, NEURA_GAVE_UP);
}

void neura_launch(neura_device *device, const neura_kernel *kernel, const neura_kernel *flush) {
  const neura_platform *platform = &device->platform;
  const uint32_t block = neura_bus_address(device, device->block);
  if (!device->status && device->loaded != kernel->context) {
    load(device, flush->context);
    run(device, flush);
    if (!device->status) load(device, kernel->context);
  }
  if (device->status) return;
  for (uint32_t column = 0; column < COLUMNS; column++) {
    const uint32_t at = COLUMN_BYTES * column;
    platform->write_register(platform->context, at + READ_POINTER, block + 4 * kernel->reads[column]);
    platform->write_register(platform->context, at + WRITE_POINTER,
                             block + 4 * kernel->writes[column]);
  }
  run(device, kernel);
}
