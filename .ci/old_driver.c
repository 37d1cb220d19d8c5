/* As much of the CUDA driver as describes one sm_70 card. DRIVER is the version that it reports. */

#include <stddef.h>
#include <stdio.h>

enum { COMPUTE_CAPABILITY_MAJOR = 75 };

int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { return *version = DRIVER, 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char *name, int size, int device) { return snprintf(name, size, "Tesla V100"), 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { return *bytes = (size_t)16 << 30, 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    return *value = attribute == COMPUTE_CAPABILITY_MAJOR ? 7 : 0, 0;
}
