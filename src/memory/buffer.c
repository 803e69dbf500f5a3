#include "memory/buffer.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/mman.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/text.h"
#include "kinds.h"
#include "memory/gpu.h"
#include "sources/gpu_path.h"

#define BAR_REMEDY "lower -s, as the GPU's PCIe window (its BAR) may be full; or raise ulimit -l"

/* A GPU pins and exports whole pages, and its allocator aligns to less than one. */
enum { HUGE_PAGE_BYTES = 2 << 20, GPU_PAGE_BYTES = 64 << 10 };
/* An estimate: no driver says what its context takes. */
enum { GPU_CONTEXT_BYTES = 512 << 20 };

static int allocate_on_host(struct rs_buffer *buffer, size_t bytes, const struct rs_flow *flow,
			    struct rs_error *err)
{
	int huge = flow->huge_pages ? MAP_HUGETLB | MAP_HUGE_2MB : 0;
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | huge,
			   -1, 0);

	if (pages == MAP_FAILED && huge)
		return rs_fail(
			err, errno,
			"raise /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages on both "
			"hosts, or leave out --hugepages",
			"cannot get %zu huge pages of 2 MiB: %s", bytes / HUGE_PAGE_BYTES,
			strerror(errno));
	if (pages == MAP_FAILED)
		return rs_out_of_memory(err);
	buffer->allocation = (uintptr_t)pages;
	return 0;
}

static void release_on_host(struct rs_buffer *buffer)
{
	munmap(rs_as_pointer(buffer->allocation), buffer->bytes);
}

static const struct rs_memory_ops host_memory = { .allocate = allocate_on_host,
						  .release = release_on_host };

const struct rs_memory_ops *const rs_memory_kinds[RS_MEMORY_KINDS] = {
	[RS_HOST_MEMORY] = &host_memory,
	[RS_CUDA] = &rs_cuda_memory,
	[RS_ROCM] = &rs_rocm_memory,
};

static size_t bytes_for(const struct rs_flow *flow)
{
	size_t unit = flow->gpu ? GPU_PAGE_BYTES : flow->huge_pages ? HUGE_PAGE_BYTES : 1;

	return roundup(rs_flow_buffer_bytes(flow), unit);
}

int64_t rs_gpu_bytes_needed(const struct rs_flow *flow)
{
	return flow->gpu ? (int64_t)bytes_for(flow) + GPU_PAGE_BYTES + GPU_CONTEXT_BYTES : 0;
}

int rs_buffer_allocate(struct rs_buffer *buffer, const struct rs_flow *flow, struct rs_error *err)
{
	const struct rs_memory_ops *ops = rs_memory_kinds[rs_unpack_gpu(flow->gpu).kind];
	size_t alignment = flow->gpu ? GPU_PAGE_BYTES : 1;
	const char *why;

	*buffer = (struct rs_buffer){ .bytes = bytes_for(flow),
				      .kind = rs_unpack_gpu(flow->gpu).kind,
				      .needs_dmabuf = flow->gpu_dmabuf };
	if (flow->gpu)
		buffer->device = rs_gpu_locate(flow->gpu, &buffer->pci_address, err);
	if (buffer->device < 0 ||
	    ops->allocate(buffer, buffer->bytes + (flow->gpu ? alignment : 0), flow, err))
		return -err->code;
	buffer->address = roundup(buffer->allocation, alignment);
	if (!flow->gpu)
		return 0;
	why = ops->export_dmabuf(buffer);
	buffer->has_dmabuf = !why;
	rs_copy_printable(buffer->why_no_dmabuf, sizeof(buffer->why_no_dmabuf), why);
	return 0;
}

static struct ibv_mr *register_dmabuf(struct rs_buffer *buffer, struct ibv_pd *pd, unsigned access)
{
	/* By name: it is newer than the oldest libibverbs that we run on. */
	struct ibv_mr *(*reg_dmabuf_mr)(struct ibv_pd *, uint64_t, size_t, uint64_t, int, int) =
		dlsym(RTLD_DEFAULT, "ibv_reg_dmabuf_mr");
	struct ibv_mr *mr = reg_dmabuf_mr
				    ? reg_dmabuf_mr(pd, buffer->dmabuf_offset, buffer->bytes,
						    buffer->address, buffer->dmabuf_fd, (int)access)
				    : NULL;

	if (!mr)
		snprintf(buffer->why_no_dmabuf, sizeof(buffer->why_no_dmabuf), "%s: %s",
			 reg_dmabuf_mr ? "the NIC's driver refuses it" : "libibverbs",
			 reg_dmabuf_mr ? strerror(errno) : "it needs rdma-core 34");
	return mr;
}

struct ibv_mr *rs_buffer_register(struct rs_buffer *buffer, struct ibv_pd *pd, unsigned access,
				  const char *port_name, struct rs_error *err)
{
	const struct rs_memory_ops *ops = rs_memory_kinds[buffer->kind];
	bool on_gpu = buffer->kind != RS_HOST_MEMORY;
	struct ibv_mr *mr =
		on_gpu && !buffer->why_no_dmabuf[0] ? register_dmabuf(buffer, pd, access) : NULL;

	if (mr)
		return mr;
	if (on_gpu && buffer->needs_dmabuf) {
		rs_fail(err, EOPNOTSUPP,
			"leave out --gpu-dmabuf, or perftest's dma-buf flag, to use the "
			"peer-memory "
			"module",
			"cannot register GPU memory on %s by dma-buf (%s)", port_name,
			buffer->why_no_dmabuf);
		return NULL;
	}
	mr = ibv_reg_mr_iova2(pd, rs_as_pointer(buffer->address), buffer->bytes, buffer->address,
			      access);
	if (!mr && on_gpu)
		rs_fail(err, errno, errno == ENOMEM ? BAR_REMEDY : ops->registration_remedy,
			"cannot register GPU memory on %s, by dma-buf (%s) or as peer memory (%s)",
			port_name, buffer->why_no_dmabuf, strerror(errno));
	else if (!mr)
		rs_fail(err, errno, RS_MEMLOCK_REMEDY, "cannot register %zu bytes on %s: %s",
			buffer->bytes, port_name, strerror(errno));
	return mr;
}

void rs_buffer_describe(const struct rs_buffer *buffer, const struct rs_source_port *port,
			json_t *facts, const struct rs_notifier *notifier)
{
	const char *kind = rs_memory_kinds[buffer->kind]->name, *why = buffer->why_no_dmabuf;
	struct rs_quantity address = rs_format_pci_address(buffer->pci_address);

	if (buffer->kind == RS_HOST_MEMORY)
		return;
	json_object_update_new(facts, json_pack("{ss si ss}", "gpu_kind", kind, "gpu_index",
						buffer->device, "gpu_registration",
						why[0] ? "peer memory" : "dma-buf"));
	rs_add_gpu_facts(facts, port, address.text);
	rs_notify(notifier, "the buffer is on %s GPU %d (%s), registered %s%s%s", kind,
		  buffer->device, address.text,
		  why[0] ? "as peer memory (no dma-buf: " : "by dma-buf", why, why[0] ? ")" : "");
}

void rs_buffer_free(struct rs_buffer *buffer)
{
	if (buffer->allocation)
		rs_memory_kinds[buffer->kind]->release(buffer);
}
