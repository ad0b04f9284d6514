/* What the testbench gives to the program that it loads. */
#ifndef NEURA_TESTBENCH_H
#define NEURA_TESTBENCH_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  /* The host's memory. A bus address is an offset into it. */
  uint8_t *memory;
  /* Each of these takes the cycles that it would. */
  void (*write)(uint32_t offset, uint64_t value);
  uint64_t (*read)(uint32_t offset);
  /* Lets cycles pass. If `at_rest`, the circuit is known to do nothing in them. */
  void (*spend)(uint64_t cycles, int at_rest);
  /* Cycles count, from 0, only between a call with 1 and one with 0. It returns how many did. */
  uint64_t (*count_cycles)(int counting);
} neura_testbench;

#endif
