/* The table of memory kinds. A GPU vendor is one file and one row. */
#pragma once

#include "memory/buffer.h"

struct rs_memory_ops {
	const char *name;
	/* Sets @buffer->allocation to @bytes of zeros. */
	int (*allocate)(struct rs_buffer *buffer, size_t bytes, const struct rs_flow *flow,
			struct rs_error *err);
	void (*release)(struct rs_buffer *buffer);

	/* The rest are a GPU's. This returns how many there are; -ELIBACC without the library. */
	int (*start)(struct rs_error *err);
	bool (*pci_address)(int device, char *text, int size);
	/* Makes the process's context on it, which may take seconds. */
	int (*open)(int device, struct rs_error *err);
	/* Sets the buffer's dmabuf_fd and dmabuf_offset, and returns NULL; or else why it cannot.
	 */
	const char *(*export_dmabuf)(struct rs_buffer *buffer);
	const char *registration_remedy;
};

extern const struct rs_memory_ops rs_cuda_memory, rs_rocm_memory;
/* RS_ANY_GPU has no row. */
extern const struct rs_memory_ops *const rs_memory_kinds[RS_MEMORY_KINDS];

#define RS_GPU_MEMORY_REMEDY "lower -s, or choose a GPU that other programs leave free"

static inline void *rs_as_pointer(uintptr_t address)
{
	return (void *)address; // NOLINT(performance-no-int-to-ptr)
}
