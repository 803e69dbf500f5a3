/*
 * A GPU driver's library, with the calls of CUDA and of ROCm. Its memory faults when the CPU
 * touches it, comes with another program's data, and is aligned as loosely as CUDA's. It aborts if
 * that data could reach a NIC, and on a bad free. With -DWITH_CUDA_H it is compiled against cuda.h.
 *
 *   MOCK_GPUS            the GPUs' PCI addresses, separated by spaces [0000:17:00.0]
 *   MOCK_GPU_BYTES       the largest allocation [1 GiB]
 *   MOCK_GPU_NO_DMABUF   if set, the driver exports no dma-buf
 *   MOCK_GPU_PEERMEM     if set, the kernel can pin the memory, and so the CPU can touch it too
 *   MOCK_GPU_COLD_MS     how long the first context of a process takes
 *   MOCK_GPU_ERROR       what making a context returns
 *   MOCK_GPU_LOG         a file that gets "allocate GPU" and "free GPU"
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef WITH_CUDA_H
#include <cuda.h>
#define CONSTANT(name, value) _Static_assert(name == (value), #name)
#else
#define CONSTANT(name, value) enum { name = (value) }
#endif

CONSTANT(CUDA_ERROR_INVALID_VALUE, 1);
CONSTANT(CUDA_ERROR_OUT_OF_MEMORY, 2);
CONSTANT(CUDA_ERROR_NOT_INITIALIZED, 3);
CONSTANT(CUDA_ERROR_NO_DEVICE, 100);
CONSTANT(CUDA_ERROR_INVALID_CONTEXT, 201);
CONSTANT(CUDA_ERROR_NOT_SUPPORTED, 801);
CONSTANT(CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, 124);
CONSTANT(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, 6);
CONSTANT(CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 1);

enum { MISALIGNMENT = 512, MAX_GPUS = 16 };

struct CUctx_st {
	int gpu;
};

static struct CUctx_st contexts[MAX_GPUS];
static _Thread_local struct CUctx_st *current;
static char addresses[MAX_GPUS][32];
static int gpu_count;
static pid_t started_in;

/* One at a time in each thread, so a leak fails the next. */
static _Thread_local struct {
	char *start;
	size_t bytes;
	enum { DIRTY, ZEROING, ZEROED } state;
} held;

static void require(bool condition, const char *mistake)
{
	if (condition)
		return;
	fprintf(stderr, "mock GPU: %s\n", mistake);
	abort();
}

static void log_call(const char *name)
{
	const char *path = getenv("MOCK_GPU_LOG");
	FILE *log = path ? fopen(path, "ae") : NULL;

	if (!log)
		return;
	fprintf(log, "%s %d\n", name, current->gpu);
	fclose(log);
}

static bool is_held(uintptr_t address, size_t bytes)
{
	return address >= (uintptr_t)held.start &&
	       address + bytes <= (uintptr_t)held.start + held.bytes;
}

static int export_from(char *first, size_t bytes, int *fd)
{
	require(held.state == ZEROED, "memory is exported before it is zeroed");
	if (getenv("MOCK_GPU_NO_DMABUF"))
		return CUDA_ERROR_NOT_SUPPORTED;
	*fd = memfd_create("dma-buf", MFD_CLOEXEC);
	require(write(*fd, &first, sizeof(first)) > 0 && !ftruncate(*fd, (off_t)bytes), "no file");
	return 0;
}

/* Like the real one, it does not work in a child of the process that started it. */
unsigned cuInit(unsigned flags)
{
	const char *list = getenv("MOCK_GPUS");
	int used;

	if (started_in && started_in != getpid())
		return CUDA_ERROR_NOT_INITIALIZED;
	started_in = getpid();
	list = list ? list : "0000:17:00.0";
	if (gpu_count)
		return 0;
	while (gpu_count < MAX_GPUS && sscanf(list, "%31s%n", addresses[gpu_count], &used) == 1) {
		list += used;
		gpu_count++;
	}
	return flags ? CUDA_ERROR_INVALID_VALUE : gpu_count ? 0 : CUDA_ERROR_NO_DEVICE;
}

unsigned cuGetErrorName(unsigned error, const char **name)
{
	*name = error == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : NULL;
	return *name ? 0 : CUDA_ERROR_INVALID_VALUE;
}

unsigned cuDeviceGetCount(int *count)
{
	*count = gpu_count;
	return started_in ? 0 : CUDA_ERROR_NOT_INITIALIZED;
}

unsigned cuDeviceGet(int *device, int index)
{
	*device = index;
	return index >= 0 && index < gpu_count ? 0 : CUDA_ERROR_INVALID_VALUE;
}

unsigned cuDeviceGetPCIBusId(char *text, int size, int device)
{
	snprintf(text, (size_t)size, "%s", addresses[device]);
	return 0;
}

unsigned cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
	*value = !getenv("MOCK_GPU_NO_DMABUF");
	return attribute == CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED ? 0 : CUDA_ERROR_INVALID_VALUE;
}

unsigned cuDevicePrimaryCtxRetain(struct CUctx_st **context, int device)
{
	static atomic_bool warm;
	const char *cold_ms = getenv("MOCK_GPU_COLD_MS"), *error = getenv("MOCK_GPU_ERROR");

	if (cold_ms && !warm)
		usleep((useconds_t)strtoul(cold_ms, NULL, 10) * 1000);
	warm = true;
	contexts[device].gpu = device;
	*context = &contexts[device];
	return error ? (unsigned)strtoul(error, NULL, 10) : 0;
}

unsigned cuCtxSetCurrent(struct CUctx_st *context)
{
	current = context;
	return 0;
}

unsigned cuMemAlloc_v2(unsigned long long *address, size_t bytes)
{
	const char *limit = getenv("MOCK_GPU_BYTES");
	int access = getenv("MOCK_GPU_PEERMEM") ? PROT_READ | PROT_WRITE : PROT_NONE;
	char *pages;

	if (!current)
		return CUDA_ERROR_INVALID_CONTEXT;
	require(!held.start, "the last allocation was not freed");
	if (bytes > (limit ? strtoull(limit, NULL, 10) : 1 << 30))
		return CUDA_ERROR_OUT_OF_MEMORY;
	pages = mmap(NULL, bytes + MISALIGNMENT, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(pages != MAP_FAILED, "no address space");
	held.start = pages + MISALIGNMENT;
	held.bytes = bytes;
	held.state = DIRTY;
	*address = (uintptr_t)held.start;
	log_call("allocate");
	return 0;
}

unsigned cuMemsetD8_v2(unsigned long long address, unsigned char value, size_t bytes)
{
	if (!is_held(address, bytes))
		return CUDA_ERROR_INVALID_VALUE;
	held.state = !value && bytes == held.bytes ? ZEROING : DIRTY;
	return 0;
}

unsigned cuCtxSynchronize(void)
{
	if (held.state == ZEROING)
		held.state = ZEROED;
	return current ? 0 : CUDA_ERROR_INVALID_CONTEXT;
}

unsigned cuPointerSetAttribute(const void *value, unsigned attribute, unsigned long long address)
{
	return attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS && is_held(address, 1)
		       ? 0
		       : CUDA_ERROR_INVALID_VALUE;
}

unsigned cuMemGetHandleForAddressRange(void *handle, unsigned long long address, size_t bytes,
				       unsigned type, unsigned long long flags)
{
	if (type != CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD || flags || !is_held(address, bytes) ||
	    (address | bytes) % (size_t)getpagesize())
		return CUDA_ERROR_INVALID_VALUE;
	return export_from(held.start + (address - (uintptr_t)held.start), bytes, handle);
}

unsigned cuMemFree_v2(unsigned long long address)
{
	require(current && held.start && address == (uintptr_t)held.start, "a bad free");
	require(held.state == ZEROED, "memory was used without being zeroed");
	munmap(held.start - MISALIGNMENT, held.bytes + MISALIGNMENT);
	held.start = NULL;
	log_call("free");
	return 0;
}

/* HIP's errors have CUDA's numbers. */
const char *hipGetErrorName(int error)
{
	return error == CUDA_ERROR_OUT_OF_MEMORY ? "hipErrorOutOfMemory" : "hipErrorUnknown";
}

int hipGetDeviceCount(int *count)
{
	unsigned code = cuInit(0);

	return (int)(code ? code : cuDeviceGetCount(count));
}

int hipDeviceGetPCIBusId(char *text, int size, int device)
{
	return (int)cuDeviceGetPCIBusId(text, size, device);
}

int hipSetDevice(int device)
{
	return (int)cuDevicePrimaryCtxRetain(&current, device);
}

int hipMalloc(void **address, size_t bytes)
{
	unsigned code = cuMemAlloc_v2(&(unsigned long long){ 0 }, bytes);

	*address = held.start;
	return (int)code;
}

int hipMemset(void *address, int value, size_t bytes)
{
	return (int)cuMemsetD8_v2((uintptr_t)address, (unsigned char)value, bytes);
}

int hipDeviceSynchronize(void)
{
	return (int)cuCtxSynchronize();
}

int hipFree(void *address)
{
	return (int)cuMemFree_v2((uintptr_t)address);
}

/* It exports the whole of the pages that hold the allocation. */
int hsa_amd_portable_export_dmabuf(const void *address, size_t bytes, int *fd, uint64_t *offset)
{
	char *first = held.start - MISALIGNMENT;

	*offset = (uint64_t)((const char *)address - first);
	return is_held((uintptr_t)address, bytes)
		       ? export_from(first, held.bytes + MISALIGNMENT, fd)
		       : CUDA_ERROR_INVALID_VALUE;
}

int hsa_amd_portable_close_dmabuf(int fd)
{
	return close(fd);
}
