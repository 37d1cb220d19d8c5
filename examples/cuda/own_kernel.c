// Plain C that launches the kernel of examples/torch, by its generated header:
//   warpsync ptx --kernels examples/torch/kernels --out DIR
//   cc -I DIR -I CUDA/include own_kernel.c -lcuda -lm && ./a.out DIR/kernels.ptx

#include <cuda.h>
#include <math.h>

#include "check.h"
#include "kernels.h"

enum { ROWS = 3, CLASSES = 1000 };

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: own_kernel kernels.ptx\n");
    return EXIT_FAILURE;
  }
  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuModuleLoad(&module, argv[1]));
  CHECK(cuModuleGetFunction(&kernel, module, cross_entropy_f32_NAME));

  // With equal scores, each loss is the log of the number of classes.
  CUdeviceptr zeroes, losses;
  CHECK(cuMemAlloc(&zeroes, ROWS * CLASSES * sizeof(float)));
  CHECK(cuMemsetD32(zeroes, 0, ROWS * CLASSES));
  CHECK(cuMemAlloc(&losses, ROWS * sizeof(float)));

  cross_entropy_f32_parameters p = {
      .scores = (float *)zeroes, .scores_len = ROWS * CLASSES,
      .labels = (long long *)zeroes, .labels_len = ROWS,
      .losses = (float *)losses, .losses_len = ROWS,
      .classes = CLASSES,
  };
  void *arguments[] = cross_entropy_f32_ARGUMENTS(p);
  unsigned int threads = cross_entropy_f32_MAX_THREADS, shared = cross_entropy_f32_DYNAMIC_SHARED_BYTES(p);
  CHECK(cuLaunchKernel(kernel, ROWS, 1, 1, threads, 1, 1, shared, 0, arguments, 0));

  float found[ROWS];
  CHECK(cuMemcpyDtoH(found, losses, sizeof found));
  printf("the last loss is %f\n", found[ROWS - 1]);
  return fabs(found[ROWS - 1] - log(CLASSES)) < 1e-5 ? EXIT_SUCCESS : EXIT_FAILURE;
}
