// Ends the program if a CUDA call fails.

#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>

// Both the runtime and the driver return zero for success.
#define CHECK(call)                                                                        \
  do {                                                                                     \
    int status = (int)(call);                                                              \
    if (status != 0) {                                                                     \
      fprintf(stderr, "%s:%d: %s gave CUDA error %d\n", __FILE__, __LINE__, #call, status); \
      exit(EXIT_FAILURE);                                                                  \
    }                                                                                      \
  } while (0)

#endif
