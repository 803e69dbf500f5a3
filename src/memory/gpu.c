#include "memory/gpu.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "base/thread.h"
#include "kinds.h"
#include "sources/gpu_path.h"
#include "sources/sysfs.h"

/* In the driver's order. */
static int list_gpus(enum rs_memory_kind kind, struct rs_gpu_list *gpus, struct rs_error *err)
{
	const struct rs_memory_ops *ops = rs_memory_kinds[kind];
	int count = ops->start(err);

	if (count < 0)
		return count;
	if (!count)
		return rs_fail(err, ENXIO, NULL, "%s finds none", ops->name);
	for (gpus->count = 0; gpus->count < (size_t)count && gpus->count < RS_MAX_GPUS;) {
		char text[32] = "";
		int64_t address;

		if (!ops->pci_address((int)gpus->count, text, sizeof(text) - 1) ||
		    !rs_parse_pci_address(text, &address))
			return rs_fail(err, EIO, "see the kernel's log (dmesg)",
				       "%s gives no PCI address for GPU %zu", ops->name,
				       gpus->count);
		rs_gpu_list_add(gpus, rs_format_pci_address(address).text);
	}
	return 0;
}

static int explain_no_gpu(const char *why, bool has_library, const char *sysfs,
			  struct rs_error *err)
{
	struct rs_gpu_list on_bus = rs_gpus_on_bus(sysfs);

	if (!on_bus.count)
		return rs_fail(err, ENODEV, "use a host with a GPU, or test from host memory",
			       "the GPU %s missing: the PCI bus has no GPU of NVIDIA or AMD (%s)",
			       has_library ? "is" : "and its driver are both", why);
	return rs_fail(err, ENODEV,
		       has_library
			       ? "load the GPU's kernel module, give a container its device files, "
				 "and check the *_VISIBLE_DEVICES variables"
			       : "install the driver, or add its library's folder to "
				 "LD_LIBRARY_PATH; give a container the host's GPUs",
		       "the GPU's driver is missing%s: there is a GPU at %s (%s)",
		       has_library ? ", or hides it" : "", on_bus.addresses[0], why);
}

/* Settles an RS_ANY_GPU. A library that loads and then fails says more than one that is absent. */
static int start_driver(enum rs_memory_kind *kind, const char *sysfs, struct rs_gpu_list *gpus,
			struct rs_error *err)
{
	struct rs_error attempt;
	char absent[512] = "";
	bool has_library = false;
	int ret = 0;

	for (enum rs_memory_kind each = RS_CUDA; each < RS_MEMORY_KINDS; each++) {
		if (*kind != RS_ANY_GPU && *kind != each)
			continue;
		if (!list_gpus(each, gpus, &attempt)) {
			*kind = each;
			return 0;
		}
		has_library |= attempt.code == ENXIO;
		if (attempt.code == ELIBACC || attempt.code == ENXIO) {
			rs_append(absent, sizeof(absent), "%s%s", absent[0] ? "; " : "",
				  attempt.cause);
		} else if (!ret) {
			*err = attempt;
			ret = -err->code;
		}
	}
	return ret ? ret : explain_no_gpu(absent, has_library, sysfs, err);
}

static int index_in(const struct rs_gpu_list *gpus, int64_t gpu, struct rs_error *err)
{
	struct rs_gpu_choice choice = rs_unpack_gpu(gpu);
	char all[640] = "";

	for (size_t i = 0; i < gpus->count; i++) {
		if (choice.by == RS_GPU_BY_INDEX
			    ? choice.number == (int64_t)i
			    : !strcmp(gpus->addresses[i],
				      rs_format_pci_address(choice.number).text))
			return (int)i;
		rs_append(all, sizeof(all), "%s%zu at %s", i ? ", " : "", i, gpus->addresses[i]);
	}
	return rs_fail(err, ENODEV, "name one of those, or use --gpu nearest",
		       "there is no GPU %s: the driver has %s", rs_format_gpu(gpu).text, all);
}

int rs_gpu_locate(int64_t gpu, int64_t *pci_address, struct rs_error *err)
{
	struct rs_gpu_list gpus = { 0 };
	int index = list_gpus(rs_unpack_gpu(gpu).kind, &gpus, err) ? -err->code
								   : index_in(&gpus, gpu, err);

	if (index >= 0)
		rs_parse_pci_address(gpus.addresses[index], pci_address);
	return index;
}

/* Or mlx5 delivers a small message in its completion, and the CPU copies it to the buffer. */
static void disable_scatter_to_cqe(void)
{
	setenv("MLX5_SCATTER_TO_CQE", "0", 1);
}

/* It holds copies, since a thread that hangs in the driver outlives its caller. */
struct search {
	int64_t gpu;
	struct rs_path sysfs, device;
	struct rs_error err;
};

static void *find(void *context)
{
	struct search *search = context;
	const struct rs_source_port port = { search->sysfs.text, search->device.text, 1, NULL };
	struct rs_gpu_choice choice = rs_unpack_gpu(search->gpu);
	struct rs_gpu_list gpus = { 0 };
	int index;

	if (start_driver(&choice.kind, port.sysfs, &gpus, &search->err))
		return NULL;
	index = choice.by == RS_GPU_NEAREST ? (int)rs_nearest_gpu(&gpus, &port)
					    : index_in(&gpus, search->gpu, &search->err);
	if (index < 0 ||
	    (port.device[0] && rs_memory_kinds[choice.kind]->open(index, &search->err)))
		return NULL;
	rs_parse_pci_address(gpus.addresses[index], &choice.number);
	search->gpu = RS_PACK_GPU(choice.kind, RS_GPU_BY_ADDRESS, choice.number);
	/* The partitions of a GPU may share its address. */
	if (index_in(&gpus, search->gpu, &search->err) != index)
		search->gpu = RS_PACK_GPU(choice.kind, RS_GPU_BY_INDEX, index);
	search->err.code = 0;
	return NULL;
}

int rs_gpu_find(int64_t *gpu, const struct rs_source_port *port, int64_t limit_ns,
		const volatile sig_atomic_t *stop, struct rs_error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int64_t deadline_ns = rs_now_ns() + limit_ns;
	struct search *search = *gpu ? malloc(sizeof(*search)) : NULL;
	pthread_t thread;
	int ret;

	if (!search)
		return *gpu ? rs_out_of_memory(err) : 0;
	*search = (struct search){ *gpu, rs_path("%s", rs_sysfs_root(port->sysfs)),
				   .device = rs_path("%s", port->device) };
	pthread_once(&once, disable_scatter_to_cqe);
	ret = rs_thread_start(&thread, "gpu-start", find, search, &search->err);
	while (!ret && pthread_tryjoin_np(thread, NULL)) {
		if (!*stop && rs_now_ns() < deadline_ns) {
			rs_sleep_ns(RS_MS);
			continue;
		}
		pthread_detach(thread);
		return *stop ? rs_fail(err, EINTR, NULL, "interrupted before any traffic")
			     : rs_fail(err, ETIMEDOUT,
				       "look for the GPU's errors in dmesg; `nvidia-smi -pm 1` "
				       "keeps NVIDIA's driver started",
				       "the GPU's driver did not start within %g s",
				       rs_seconds(limit_ns));
	}
	*gpu = search->gpu;
	*err = search->err;
	free(search);
	return -err->code;
}

int rs_gpu_check(int64_t gpu, const char *sysfs, struct rs_error *err)
{
	struct rs_error *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;

	if (shared == MAP_FAILED)
		return rs_out_of_memory(err);
	rs_fail(shared, EIO, "see the kernel's log (dmesg)",
		"the process that looks for the GPU did not finish");
	child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		rs_gpu_find(&gpu, &(struct rs_source_port){ sysfs, "", 0, NULL }, RS_GPU_START_NS,
			    &(sig_atomic_t){ 0 }, shared);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	*err = *shared;
	munmap(shared, sizeof(*shared));
	return -err->code;
}
