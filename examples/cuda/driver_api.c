// Plain C that launches one of our kernels with the driver API: driver_api warpsync.ptx

#include <cuda.h>

#include "check.h"
#include "warpsync.h"

enum { CELLS = 10, ITEMS = 100000, BLOCK = 256 };

static warpsync_locked_u64_t cells[CELLS];
static unsigned int keys[ITEMS];
static unsigned long long amounts[ITEMS], expected[CELLS];

static CUdeviceptr upload(const void *data, size_t bytes) {
  CUdeviceptr memory;
  CHECK(cuMemAlloc(&memory, bytes));
  CHECK(cuMemcpyHtoD(memory, data, bytes));
  return memory;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: driver_api warpsync.ptx\n");
    return EXIT_FAILURE;
  }
  CUdevice device;
  CUcontext context;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));

  for (unsigned int item = 0; item < ITEMS; item++) {
    keys[item] = item * item % CELLS;
    amounts[item] = item;
    expected[keys[item]] += item;
  }
  CUdeviceptr cells_at = upload(cells, sizeof cells), keys_at = upload(keys, sizeof keys);
  CUdeviceptr amounts_at = upload(amounts, sizeof amounts);

  CUmodule module;
  CUfunction kernel;
  CHECK(cuModuleLoad(&module, argv[1]));
  CHECK(cuModuleGetFunction(&kernel, module, WARPSYNC_LOCKED_ADD_U64));
  unsigned long long cells_len = CELLS, items_len = ITEMS;
  void *arguments[] = {&cells_at, &cells_len, &keys_at, &items_len, &amounts_at, &items_len};
  CHECK(cuLaunchKernel(kernel, (ITEMS + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1, 0, 0, arguments, 0));
  CHECK(cuMemcpyDtoH(cells, cells_at, sizeof cells));

  int wrong = 0;
  for (int cell = 0; cell < CELLS; cell++) wrong += cells[cell].value != expected[cell];
  printf("%d items added to %d cells, of which %d are wrong\n", ITEMS, CELLS, wrong);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
