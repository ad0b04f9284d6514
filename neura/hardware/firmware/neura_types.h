/* How a run ends, and the buffers that it takes. */
#ifndef NEURA_TYPES_H
#define NEURA_TYPES_H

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

/* A strided view of an allocation of `elements` elements. Offsets and strides count elements.
 * Transfers take the cycles that the simulator reports if `data` is a multiple of NEURA_ALIGNMENT.
 */
typedef struct {
  void *data;
  int64_t elements, offset, sizes[NEURA_MAX_RANK], strides[NEURA_MAX_RANK];
} neura_buffer;

/* The row-major array at `data`. */
neura_buffer neura_dense(void *data, int rank, const int64_t *sizes);

#ifdef __cplusplus
}
#endif

#endif
