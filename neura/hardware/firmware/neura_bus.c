/* The control bus: opening the accelerator, accessing its registers, and waiting on them. */
#include <string.h>

#include "neura_runtime.h"

void neura_write(neura_device *device, uint32_t address, uint64_t value, int wide) {
  const neura_platform *platform = &device->platform;
  if (device->status) return;
  if (wide && sizeof(neura_bus_word) == 4)
    platform->write(platform->context, address + 4, (neura_bus_word)(value >> 32));
  platform->write(platform->context, address, (neura_bus_word)value);
}

uint64_t neura_read(neura_device *device, uint32_t address, int wide) {
  const neura_platform *platform = &device->platform;
  uint64_t value;
  if (device->status) return 0;
  value = platform->read(platform->context, address);
  if (wide && sizeof(neura_bus_word) == 4)
    value |= (uint64_t)platform->read(platform->context, address + 4) << 32;
  return value;
}

int neura_polls_again(neura_device *device) {
  const neura_platform *platform = &device->platform;
  if (platform->gives_up && platform->gives_up(platform->context))
    neura_fail(device, NEURA_GAVE_UP);
  return device->status == NEURA_OK;
}

uint32_t neura_bus_address(neura_device *device, const neura_buffer *buffer) {
  if (device->status || !buffer->data) return 0;
  return device->platform.bus_address(device->platform.context, buffer->data);
}

neura_token neura_token_of(int array, int is_launch, uint64_t number) {
  return (2 * number + (uint64_t)is_launch) * NEURA_ARRAYS + (uint64_t)array;
}

void neura_await(neura_device *device, neura_token token) {
  const int array = (int)(token % NEURA_ARRAYS), is_launch = token / NEURA_ARRAYS % 2;
  const uint64_t number = token / NEURA_ARRAYS / 2;
  if (!is_launch)
    neura_await_transfer(device, array, number);
  else if (number == device->arrays[array].launches)
    neura_await_kernel(device, array);
  neura_switch(NEURA_COMPUTING);
}

void neura_await_kernel(neura_device *device, int array) {
  if (device->status || !device->arrays[array].running) return;
  neura_switch(NEURA_WAITING);
  while (neura_read(device, NEURA_CONTROL(array, NEURA_REGISTER_BUSY), 0) &&
         neura_polls_again(device)) {
  }
  device->arrays[array].running = 0;
}

/* TRANSFERS_DONE counts in 31 bits, below a bit that tells of a bus error. */
#define BUS_ERROR 0x80000000u
#define BEHIND 0x40000000u

void neura_await_transfer(neura_device *device, int array, uint64_t number) {
  uint64_t done;
  if (device->status || number <= device->arrays[array].transfers_seen_done) return;
  neura_switch(NEURA_WAITING);
  do {
    done = neura_read(device, NEURA_CONTROL(array, NEURA_REGISTER_TRANSFERS_DONE), 0);
    if (done & BUS_ERROR) neura_fail(device, NEURA_BUS_ERROR);
  } while (((done - number) & BEHIND) && neura_polls_again(device));
  device->arrays[array].transfers_seen_done = number;
}

void neura_begin(neura_device *device, uint32_t program) {
  if (device->status >= NEURA_BAD_ARGUMENT) device->status = NEURA_OK;
  device->failed_check = NULL;
  if (program != device->program) neura_fail(device, NEURA_OTHER_PROGRAM);
  neura_clear_arena(device);
}

neura_status neura_end(neura_device *device) {
  const neura_status outcome = device->status;
  if (outcome >= NEURA_BAD_ARGUMENT) device->status = NEURA_OK;
  for (int array = 0; array < NEURA_ARRAYS; array++) {
    neura_await_kernel(device, array);
    neura_await_transfer(device, array, device->arrays[array].transfers);
  }
  neura_switch(NEURA_COMPUTING);
  neura_fail(device, outcome);
  return device->status;
}

uint64_t neura_little_endian(const uint8_t *bytes, int count) {
  uint64_t value = 0;
  while (count--) value = value << 8 | bytes[count];
  return value;
}

/* The CRC-32 of zlib and Ethernet, a bit at a time, which needs no table. */
static uint32_t checksum(const uint8_t *bytes, size_t count) {
  uint32_t remainder = 0xffffffffu;
  while (count--) {
    remainder ^= *bytes++;
    for (int bit = 0; bit < 8; bit++) remainder = remainder >> 1 ^ (remainder & 1) * 0xedb88320u;
  }
  return ~remainder;
}

static neura_status check_bitstream(const uint8_t *bytes, size_t count) {
  if (count < NEURA_HEADER_BYTES + 4 || memcmp(bytes, NEURA_MAGIC, 8) != 0 ||
      neura_little_endian(bytes + count - 4, 4) != checksum(bytes, count - 4) ||
      neura_little_endian(bytes + 8, 4) != NEURA_FORMAT_VERSION)
    return NEURA_DAMAGED_BITSTREAM;
  if (neura_little_endian(bytes + 12, 4) != NEURA_IDENTITY ||
      neura_little_endian(bytes + 16, 4) != NEURA_PROGRAM || count != NEURA_BITSTREAM_BYTES)
    return NEURA_OTHER_PROGRAM;
  return NEURA_OK;
}

neura_status neura_open(neura_device *device, const neura_platform *platform,
                        const void *bitstream, size_t bitstream_bytes, void *arena,
                        size_t arena_bytes) {
  memset(device, 0, sizeof *device);
  device->platform = *platform;
  device->status = check_bitstream(bitstream, bitstream_bytes);
  if (device->status) return device->status;
  device->program = NEURA_PROGRAM;
  device->records = (const uint8_t *)bitstream + NEURA_HEADER_BYTES;
  neura_set_arena(device, arena, arena_bytes);
  if (neura_read(device, NEURA_CONTROL(0, NEURA_REGISTER_IDENTITY), 0) != NEURA_IDENTITY)
    neura_fail(device, NEURA_OTHER_HARDWARE);
  if (NEURA_ABILITIES & ~neura_read(device, NEURA_CONTROL(0, NEURA_REGISTER_ABILITIES), 0))
    neura_fail(device, NEURA_OTHER_HARDWARE);
  for (int array = 0; array < NEURA_ARRAYS; array++) {
    struct neura_array *state = &device->arrays[array];
    if (neura_read(device, NEURA_CONTROL(array, NEURA_REGISTER_BUSY), 0))
      neura_fail(device, NEURA_BUSY);
    state->transfers = neura_read(device, NEURA_CONTROL(array, NEURA_REGISTER_TRANSFERS_DONE), 0);
    state->transfers_seen_done = state->transfers;
    if (state->transfers & BUS_ERROR) neura_fail(device, NEURA_BUS_ERROR);
  }
  return device->status;
}
