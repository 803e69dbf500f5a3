/* A flow's buffer, in the host's memory or a GPU's, and its registration with a NIC. */
#pragma once

#include <infiniband/verbs.h>
#include <jansson.h>

#include "flow/flow.h"
#include "sources/source.h"

#define RS_MEMLOCK_REMEDY "raise the limit on locked memory (ulimit -l), or lower -s, -q or -t"

struct rs_buffer {
	uintptr_t address; /* The CPU must not touch it unless @kind is RS_HOST_MEMORY. */
	size_t bytes;

	enum rs_memory_kind kind;
	int device; /* The driver's index of the GPU. */
	int64_t pci_address;
	uintptr_t allocation;
	bool has_dmabuf, needs_dmabuf;
	int dmabuf_fd;
	uint64_t dmabuf_offset;
	char why_no_dmabuf[128];
};

/* Zeroed, so a client that reads it learns nothing. @flow's GPU has been through rs_gpu_find(). */
int rs_buffer_allocate(struct rs_buffer *buffer, const struct rs_flow *flow, struct rs_error *err);
/* GPU memory by dma-buf, or else through the peer-memory module. On failure: NULL, with @err set.
 */
struct ibv_mr *rs_buffer_register(struct rs_buffer *buffer, struct ibv_pd *pd, unsigned access,
				  const char *port_name, struct rs_error *err);
/* After its registration has ended. Accepts a buffer of all zeros. */
void rs_buffer_free(struct rs_buffer *buffer);

/*
 * Of a registered buffer on a GPU, adds to a host's @facts: gpu_kind, gpu_index, gpu_registration
 * and those of rs_add_gpu_facts(). It also says them to @notifier. It adds nothing for host memory.
 */
void rs_buffer_describe(const struct rs_buffer *buffer, const struct rs_source_port *port,
			json_t *facts, const struct rs_notifier *notifier);

/* What a process takes of a GPU's memory for @flow, with an allowance for the driver's context. */
int64_t rs_gpu_bytes_needed(const struct rs_flow *flow);
