#include "memory/gpu.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "kinds.h"
#include "sources/gpu_path.h"

/* In the driver's order. */
static int list_gpus(enum rs_memory_kind kind, struct rs_gpu_list *gpus, struct rs_error *err)
{
	const struct rs_memory_ops *ops = rs_memory_kinds[kind];
	int count = ops->start(err);

	if (count < 0)
		return count;
	if (!count)
		return rs_fail(err, ENODEV,
			       "check that the GPU's kernel module is loaded, that a container has "
			       "its device files, and that no *_VISIBLE_DEVICES variable hides it",
			       "the GPU is missing: %s's library is installed, but finds none",
			       ops->name);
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

static int explain_no_library(const char *why, const char *sysfs, struct rs_error *err)
{
	struct rs_gpu_list on_bus = rs_gpus_on_bus(sysfs);

	if (!on_bus.count)
		return rs_fail(err, ENODEV, "use a host with a GPU, or test from host memory",
			       "the GPU and its driver are both missing: the PCI bus has no GPU of "
			       "NVIDIA or AMD (%s)",
			       why);
	return rs_fail(err, ENODEV,
		       "install the driver, or add its library's folder to LD_LIBRARY_PATH; give a "
		       "container the host's GPUs",
		       "the GPU's driver is missing: there is a GPU at %s, but no library (%s)",
		       on_bus.addresses[0], why);
}

/* Settles an RS_ANY_GPU. A library that loads and then fails says more than one that is absent. */
static int start_driver(enum rs_memory_kind *kind, const char *sysfs, struct rs_gpu_list *gpus,
			struct rs_error *err)
{
	struct rs_error attempt;
	char absent[512] = "";
	int ret = 0;

	for (enum rs_memory_kind each = RS_CUDA; each < RS_MEMORY_KINDS; each++) {
		if (*kind != RS_ANY_GPU && *kind != each)
			continue;
		if (!list_gpus(each, gpus, &attempt)) {
			*kind = each;
			return 0;
		}
		if (attempt.code == ELIBACC) {
			rs_append(absent, sizeof(absent), "%s%s", absent[0] ? "; " : "",
				  attempt.cause);
		} else if (!ret) {
			*err = attempt;
			ret = -err->code;
		}
	}
	return ret ? ret : explain_no_library(absent, sysfs, err);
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

int rs_gpu_index(int64_t gpu, struct rs_error *err)
{
	struct rs_gpu_list gpus = { 0 };

	return list_gpus(rs_unpack_gpu(gpu).kind, &gpus, err) ? -err->code
							      : index_in(&gpus, gpu, err);
}

/* Or mlx5 delivers a small message in its completion, and the CPU copies it to the buffer. */
static void disable_scatter_to_cqe(void)
{
	setenv("MLX5_SCATTER_TO_CQE", "0", 1);
}

int rs_gpu_find(int64_t *gpu, const struct rs_source_port *port, struct rs_error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct rs_gpu_choice choice = rs_unpack_gpu(*gpu);
	struct rs_gpu_list gpus = { 0 };
	int index;

	if (!*gpu)
		return 0;
	pthread_once(&once, disable_scatter_to_cqe);
	if (start_driver(&choice.kind, port->sysfs, &gpus, err))
		return -err->code;
	index = choice.by == RS_GPU_NEAREST ? (int)rs_nearest_gpu(&gpus, port)
					    : index_in(&gpus, *gpu, err);
	if (index < 0)
		return index;
	rs_parse_pci_address(gpus.addresses[index], &choice.number);
	*gpu = RS_PACK_GPU(choice.kind, RS_GPU_BY_ADDRESS, choice.number);
	return 0;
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
		if (!rs_gpu_find(&gpu, &(struct rs_source_port){ sysfs, "", 0, NULL }, shared))
			shared->code = 0;
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	*err = *shared;
	munmap(shared, sizeof(*shared));
	return -err->code;
}
