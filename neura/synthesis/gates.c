/* One cycle of a flat netlist. Each bit of a net's byte belongs to another run.
 *
 * `spent` gathers the energy of the outputs that change: by part, and by the set of runs that see
 * the change. FUNCTIONS has a `case` for each function of a gate. */
#include <stdint.h>

#include "functions.h"

#define I(n) nets[gate[3 + n]]

void cycle(int64_t count, const int32_t *gate, const float *energies, uint8_t *nets, double *spent) {
  for (int64_t n = 0; n < count; n++, gate += COLUMNS) {
    uint8_t value = 0;
    switch (gate[0]) { FUNCTIONS }
    const uint8_t changed = value ^ nets[gate[2]];
    if (changed) {
      nets[gate[2]] = value;
      spent[256 * gate[1] + changed] += energies[n];
    }
  }
}
