/* A CUDA driver with no GPU behind it. Memory is the host's, and kernels do nothing.
 *
 * It notes each call, and fails the one that it is told to. MOCK_VERSION, MOCK_CARDS, MOCK_MAJOR,
 * MOCK_POOLS and MOCK_INIT give its version, its cards' number and generation, whether they have pools of memory,
 * and the status of cuInit. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NOT_FOUND = 500, NOT_READY = 600, INVALID_PTX = 218, OPTIMIZATION_LEVEL = 7, MAJOR = 75, MOST_SHARED = 97 };
enum { POOLS = 115, ORDINAL = 9, RANGE_START = 11, RANGE_SIZE = 12, ERROR_LOG = 5 };

static char calls[1 << 18];
static const char *failing = "";
static int countdown, failure, sticky, stuck, handles, pool_ordinal, shared_limit = 48 << 10;
static size_t stack_limit = 1024;
static uint64_t fault_variable;
static uint32_t watch[8 * 1024];
static int resets, capturing, hangs, running, optimized, loaded_bytes;
static __thread void *current;
/* What the graph that is being captured keeps. */
static struct { void (*release)(void *); void *data; } kept[64];
static int kept_count;

/* Fails the nth call from now whose name has this in it, and with `stays` all later ones. */
void mock_fail(const char *name, int nth, int status, int stays) {
    failing = name, countdown = nth, failure = status, sticky = stays, stuck = 0, calls[0] = 0;
}
const char *mock_calls(void) { return calls; }
void mock_set_resets(int count) { resets = count; }
void mock_set_capturing(int is) { capturing = is; }
/* Destroys the captured graph. */
void mock_set_released(int unused) { while (kept_count) kept_count--, kept[kept_count].release(kept[kept_count].data); }
/* From the next launch on, nothing ends but the work of a stream with a priority. */
void mock_set_hangs(int does) { hangs = does; }
int mock_optimized(void) { return optimized; }
int mock_loaded_bytes(void) { return loaded_bytes; }
int mock_handles(void) { return handles; }
int mock_shared_limit(void) { return shared_limit; }
int mock_stack_limit(void) { return (int)stack_limit; }
void mock_set_pool_ordinal(int ordinal) { pool_ordinal = ordinal; }

static int status_of(const char *name) {
    size_t end = strlen(calls);
    /* These would never return. */
    const char *blocking[] = {"Synchronize", "Free_v2", "FreeHost", "Unload", "Load", "HostAlloc"};
    for (int at = 0; running && at < 6; at++) if (strstr(name, blocking[at])) abort();
    snprintf(calls + end, sizeof calls - end, "%s ", name);
    if (stuck) return failure;
    if (!strstr(name, failing) || --countdown != 0) return 0;
    return stuck = sticky, failure;
}

static int setting(const char *name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }
static void *make(size_t bytes) { return handles++, memset(aligned_alloc(256, bytes + 256 - bytes % 256), 0, bytes); }
static void unmake(void *it) { handles--, free(it); }
static void repeat(char *to, const void *value, size_t size, size_t count) {
    while (count--) memcpy(to + count * size, value, size);
}

int cuGetErrorName(int status, const char **text) {
    static __thread char name[32];
    return snprintf(name, sizeof name, "MOCK_ERROR_%d", status), *text = name, status > 999;
}
int cuGetErrorString(int status, const char **text) { return *text = "it was told to fail", status > 999; }

/* A call that fails has no effect. */
#define CALL(name, parameters, ...) \
    int name parameters { int status = status_of(#name); if (!status) { __VA_ARGS__; } return status; }

CALL(cuInit, (unsigned flags), status = setting("MOCK_INIT", 0))
CALL(cuDriverGetVersion, (int *version), *version = setting("MOCK_VERSION", 13000))
CALL(cuDeviceGetCount, (int *count), *count = setting("MOCK_CARDS", 2))
CALL(cuDeviceGet, (int *card, int ordinal), *card = ordinal)
CALL(cuDeviceGetName, (char *name, int size, int card), snprintf(name, size, "Mock %d", card))
CALL(cuDeviceTotalMem_v2, (size_t *bytes, int card), *bytes = 1 << 30)
CALL(cuDeviceGetAttribute, (int *value, int attribute, int card),
     *value = attribute == POOLS ? setting("MOCK_POOLS", 1) : attribute == MAJOR ? setting("MOCK_MAJOR", 9) : attribute == MOST_SHARED ? 200000 : 2)

CALL(cuDevicePrimaryCtxRetain, (void **context, int card), handles++, *context = (char *)1 + card)
CALL(cuDevicePrimaryCtxRelease_v2, (int card), handles--)
CALL(cuDevicePrimaryCtxSetFlags_v2, (int card, unsigned flags))
CALL(cuCtxGetCurrent, (void **context), *context = current)
CALL(cuCtxSetCurrent, (void *context), current = context)
CALL(cuCtxGetDevice, (int *card), *card = (int)((intptr_t)current - 1))
CALL(cuCtxGetId, (void *context, uint64_t *id), *id = resets)
CALL(cuCtxGetLimit, (size_t *bytes, int limit), *bytes = stack_limit)
CALL(cuCtxSetLimit, (int limit, size_t bytes), stack_limit = bytes)

CALL(cuStreamCreateWithPriority, (void **stream, unsigned flags, int priority), *stream = make(1), **(char **)stream = priority < 0)
CALL(cuStreamGetCtx, (void *stream, void **context), *context = current)
CALL(cuStreamQuery, (char *stream), status = running && !*stream ? NOT_READY : 0)
CALL(cuStreamWaitEvent, (void *stream, void *event, unsigned flags))
CALL(cuStreamSynchronize, (void *stream))
CALL(cuStreamDestroy_v2, (void *stream), unmake(stream))
CALL(cuEventCreate, (void **event, unsigned flags), *event = make(1))
CALL(cuEventRecord, (char *event, void *stream), *event = running)
CALL(cuEventQuery, (char *event), status = *event ? NOT_READY : 0)
CALL(cuEventSynchronize, (void *event))
CALL(cuEventElapsedTime, (float *milliseconds, void *start, void *end), *milliseconds = 250)
CALL(cuEventDestroy_v2, (void *event), unmake(event))

/* A graph's copies are made when they are captured, and its replays do nothing. */
CALL(cuThreadExchangeStreamCaptureMode, (int *mode))
CALL(cuStreamBeginCapture_v2, (void *stream, int mode))
CALL(cuStreamEndCapture, (void *stream, void **graph), *graph = make(1))
CALL(cuStreamGetCaptureInfo, (void *stream, int *is, uint64_t *id), *is = capturing, *id = 1)
CALL(cuStreamGetCaptureInfo_v2, (void *stream))
CALL(cuGraphInstantiate_v2, (void **ready), *ready = make(1))
CALL(cuGraphLaunch, (void *ready, void *stream), running = hangs)
CALL(cuGraphDestroy, (void *graph), unmake(graph))
CALL(cuGraphExecDestroy, (void *ready), unmake(ready))
CALL(cuUserObjectCreate, (void **object, void *data, void (*release)(void *)),
     kept[kept_count].data = data, kept[kept_count++].release = release)
CALL(cuUserObjectRelease, (void *object))
CALL(cuGraphRetainUserObject, (void *graph))

CALL(cuMemPoolCreate, (void **pool), *pool = make(1))
CALL(cuMemPoolSetAttribute, (void *pool))
CALL(cuMemPoolTrimTo, (void *pool))
CALL(cuMemPoolDestroy, (void *pool), unmake(pool))
CALL(cuMemAllocFromPoolAsync, (void **address, size_t bytes), *address = make(bytes))
CALL(cuMemFreeAsync, (void *address), unmake(address))
CALL(cuMemGetInfo_v2, (size_t *free), *free = 1 << 20)
CALL(cuMemAlloc_v2, (void **address, size_t bytes), *address = make(bytes))
CALL(cuMemFree_v2, (void *address), unmake(address))
CALL(cuMemHostAlloc, (void **address, size_t bytes, unsigned flags), *address = make(bytes))
CALL(cuMemHostRegister_v2, (void *address, size_t bytes, unsigned flags), handles++)
CALL(cuMemHostUnregister, (void *address), handles--)
CALL(cuMemHostGetDevicePointer_v2, (void **address, void *host, unsigned flags), *address = host)
CALL(cuMemFreeHost, (void *address), unmake(address))
CALL(cuMemcpyHtoDAsync_v2, (void *to, void *from, size_t bytes, void *stream), memcpy(to, from, bytes))
CALL(cuMemcpyDtoHAsync_v2, (void *to, void *from, size_t bytes, void *stream), memcpy(to, from, bytes))
CALL(cuMemcpyDtoDAsync_v2, (void *to, void *from, size_t bytes, void *stream), memcpy(to, from, bytes))
CALL(cuMemsetD8Async, (char *to, uint8_t value, size_t count, void *stream), repeat(to, &value, 1, count))
CALL(cuMemsetD16Async, (char *to, uint16_t value, size_t count, void *stream), repeat(to, &value, 2, count))
CALL(cuMemsetD32Async, (char *to, uint32_t value, size_t count, void *stream), repeat(to, &value, 4, count))

/* Every address starts 64 bytes of a stream-ordered pool, which has a GPU and no context. */
CALL(cuPointerGetAttribute, (void *value, int attribute, uint64_t address),
     if (attribute == ORDINAL) *(int *)value = pool_ordinal;
     else *(uint64_t *)value = attribute == RANGE_START ? address : attribute == RANGE_SIZE ? 64 : 0)

/* A module is how its text begins: "broken", or the bytes of stack that it needs. */
static int load(size_t **module, const char *text, unsigned count, int *options, char **values) {
    optimized = !count || options[count - 1] != OPTIMIZATION_LEVEL, loaded_bytes = strlen(text);
    if (strncmp(text, "broken", 6) != 0) return *module = make(sizeof **module), **module = atoi(text), 0;
    while (count--) if (options[count] == ERROR_LOG) strcpy(values[count], "line 1; fatal: it is broken");
    return INVALID_PTX;
}
CALL(cuModuleLoadDataEx, (size_t **module, const char *text, unsigned count, int *options, char **values),
     status = load(module, text, count, options, values))
CALL(cuModuleUnload, (void *module), unmake(module))
CALL(cuModuleGetFunction, (void **function, void *module, const char *name), *function = module)
CALL(cuModuleGetGlobal_v2, (void **address, size_t *bytes, size_t *module, const char *name),
     if (strcmp(name, "warpsync_fault_record") == 0) *address = &fault_variable, *bytes = 8;
     else if (strcmp(name, "warpsync_stack") == 0 && *module) *bytes = *module;
     /* Five threads answer in the first row. */
     else if (strcmp(name, "warpsync_watch") == 0) *address = watch, watch[8] = 5, watch[9] = 2, watch[12] = 7;
     else status = NOT_FOUND)
CALL(cuFuncGetAttribute, (int *value, int attribute, void *function), *value = shared_limit)
CALL(cuFuncSetAttribute, (void *function, int attribute, int value), shared_limit = value)
CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks, void *function, int threads, size_t shared), *blocks = 1)
CALL(cuLaunchKernel, (void *function), running = hangs)
CALL(cuOccupancyMaxActiveClusters, (int *clusters), *clusters = 5)
/* It takes only what lets a launch start early, in CUDA's layout. */
struct config { unsigned shape[6], shared; void *stream; struct { int id, pad, value; } *attributes; unsigned count; };
CALL(cuLaunchKernelEx, (struct config *it), status = !(it->count == 1 && it->attributes->id == 6 && it->attributes->value == 1))
CALL(cuLaunchCooperativeKernel, (void *function))
