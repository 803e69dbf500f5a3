/* What we use of ROCm. tests/cli/gpu.sh checks it against ROCm's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { RS_HIP_ERROR_NO_DEVICE = 100 };

#define RS_HIP_CALLS(CALL)                                                                         \
	CALL(const char *, hipGetErrorName, unsigned error)                                        \
	CALL(unsigned, hipGetDeviceCount, int *count)                                              \
	CALL(unsigned, hipDeviceGetPCIBusId, char *text, int size, int device)                     \
	CALL(unsigned, hipSetDevice, int device)                                                   \
	CALL(unsigned, hipMalloc, void **address, size_t bytes)                                    \
	CALL(unsigned, hipMemset, void *address, int value, size_t bytes)                          \
	CALL(unsigned, hipDeviceSynchronize, void)                                                 \
	CALL(unsigned, hipFree, void *address)

/* Older releases lack these. */
#define RS_HSA_CALLS(CALL)                                                                         \
	CALL(unsigned, hsa_amd_portable_export_dmabuf, const void *address, size_t bytes, int *fd, \
	     uint64_t *offset)                                                                     \
	CALL(unsigned, hsa_amd_portable_close_dmabuf, int fd)
