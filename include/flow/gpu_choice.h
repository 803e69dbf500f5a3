/* Which GPU holds a buffer, as --gpu says it. It is one number, so that it is a flow setting. */
#pragma once

#include <stdint.h>

#include "base/units.h"

/* RS_ANY_GPU is the first kind of which the host has a GPU. */
enum rs_memory_kind { RS_HOST_MEMORY, RS_ANY_GPU, RS_CUDA, RS_ROCM, RS_MEMORY_KINDS };
enum rs_gpu_by { RS_GPU_NEAREST, RS_GPU_BY_INDEX, RS_GPU_BY_ADDRESS };

struct rs_gpu_choice {
	enum rs_memory_kind kind;
	enum rs_gpu_by by;
	int64_t number; /* The driver's index, or the PCI address. */
};

enum { RS_GPU_BY_SHIFT = 48, RS_GPU_KIND_SHIFT = 52 };
#define RS_GPU_NUMBER_MASK ((INT64_C(1) << RS_GPU_BY_SHIFT) - 1)
/* 0 is host memory. */
#define RS_PACK_GPU(kind, by, number)                                                              \
	((int64_t)(kind) << RS_GPU_KIND_SHIFT | (int64_t)(by) << RS_GPU_BY_SHIFT | (number))
#define RS_MAX_PACKED_GPU RS_PACK_GPU(RS_ROCM, RS_GPU_BY_ADDRESS, RS_GPU_NUMBER_MASK)
#define RS_GPU_FORMS "a GPU's number, nearest, or a PCI address such as 0000:17:00.0"

struct rs_gpu_choice rs_unpack_gpu(int64_t packed);

/* "none", or one of RS_GPU_FORMS, which "cuda:" or "rocm:" may precede. */
bool rs_parse_gpu(const char *text, int64_t *packed);
struct rs_quantity rs_format_gpu(int64_t packed);

/* As lspci, nvidia-smi or CUDA print it; and as sysfs does. */
bool rs_parse_pci_address(const char *text, int64_t *address);
struct rs_quantity rs_format_pci_address(int64_t address);
