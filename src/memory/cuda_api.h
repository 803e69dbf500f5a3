/* What we use of CUDA's driver API. tests/cli/gpu.sh checks it against cuda.h. */
#pragma once

#include <stddef.h>

enum {
	RS_CUDA_ERROR_STUB_LIBRARY = 34,
	RS_CUDA_ERROR_DEVICE_UNAVAILABLE = 46,
	RS_CUDA_ERROR_NO_DEVICE = 100,
	RS_CUDA_ERROR_SYSTEM_NOT_READY = 802,
	RS_CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED = 124,
	RS_CU_POINTER_ATTRIBUTE_SYNC_MEMOPS = 6,
	RS_CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD = 1,
};

struct CUctx_st;

/* Each returns 0 or an error. The names without _v2 exist too, but take 32-bit addresses. */
#define RS_CUDA_CALLS(CALL)                                                                        \
	CALL(cuInit, unsigned flags)                                                               \
	CALL(cuGetErrorName, unsigned error, const char **name)                                    \
	CALL(cuDeviceGetCount, int *count)                                                         \
	CALL(cuDeviceGet, int *device, int index)                                                  \
	CALL(cuDeviceGetPCIBusId, char *text, int size, int device)                                \
	CALL(cuDeviceGetAttribute, int *value, unsigned attribute, int device)                     \
	CALL(cuDevicePrimaryCtxRetain, struct CUctx_st **context, int device)                      \
	CALL(cuCtxSetCurrent, struct CUctx_st *context)                                            \
	CALL(cuCtxSynchronize, void)                                                               \
	CALL(cuMemAlloc_v2, unsigned long long *address, size_t bytes)                             \
	CALL(cuMemsetD8_v2, unsigned long long address, unsigned char value, size_t bytes)         \
	CALL(cuPointerSetAttribute, const void *value, unsigned attribute,                         \
	     unsigned long long address)                                                           \
	CALL(cuMemFree_v2, unsigned long long address)

/* Since CUDA 11.7. */
#define RS_CUDA_OPTIONAL_CALLS(CALL)                                                               \
	CALL(cuMemGetHandleForAddressRange, void *handle, unsigned long long address,              \
	     size_t bytes, unsigned type, unsigned long long flags)
