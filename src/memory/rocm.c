/* The memory of AMD's GPUs, through ROCm's libraries, which are loaded at run time. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "kinds.h"
#include "rocm_api.h"

#define LIBRARY "libamdhip64.so"
#define DRIVER_REMEDY "check that `rocminfo` works here"

#define FIELD(type, name, ...) type (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
static struct {
	RS_HIP_CALLS(FIELD) RS_HSA_CALLS(FIELD)
} rocm;

static struct rs_error load_error;

#define LOAD(type, name, ...) rocm.name = dlsym(library, #name);
#define REQUIRE(type, name, ...) missing = rocm.name ? missing : #name;

static void load(void)
{
	/* The name without a version comes only with the development package. */
	static const char *const names[] = { LIBRARY ".7", LIBRARY ".6", LIBRARY ".5", LIBRARY,
					     "/opt/rocm/lib/libamdhip64.so" };
	const char *missing = NULL;
	void *library = NULL;

	for (size_t i = 0; i < RS_COUNT_OF(names) && !(library = dlopen(names[i], RTLD_NOW)); i++) {
		const char *why = dlerror();

		/* Of one that is there, the error has its path, or a library that it needs. */
		if (!load_error.code || strncmp(why, names[i], strlen(names[i])) != 0)
			rs_fail(&load_error, ELIBACC, NULL, "%s", why);
	}
	if (!library)
		return;
	load_error.code = 0;
	RS_HIP_CALLS(LOAD);
	/* HIP's library depends on HSA's, so its handle finds these too. */
	RS_HSA_CALLS(LOAD);
	RS_HIP_CALLS(REQUIRE);
	if (missing)
		rs_fail(&load_error, ENOSYS, "upgrade ROCm", LIBRARY " lacks %s", missing);
}

static int start(struct rs_error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	unsigned code;
	int count = 0;

	pthread_once(&once, load);
	if (load_error.code) {
		*err = load_error;
		return -err->code;
	}
	code = rocm.hipGetDeviceCount(&count);
	if (code && code != RS_HIP_ERROR_NO_DEVICE)
		return rs_fail(err, EIO, DRIVER_REMEDY, "the ROCm driver does not start: %s",
			       rocm.hipGetErrorName(code));
	return code ? 0 : count;
}

static bool pci_address(int device, char *text, int size)
{
	return !rocm.hipDeviceGetPCIBusId(text, size, device);
}

static int open_device(int device, struct rs_error *err)
{
	unsigned code = rocm.hipSetDevice(device);

	return code ? rs_fail(err, EIO, DRIVER_REMEDY, "ROCm cannot use GPU %d: %s", device,
			      rocm.hipGetErrorName(code))
		    : 0;
}

static int allocate(struct rs_buffer *buffer, size_t bytes, const struct rs_flow *flow,
		    struct rs_error *err)
{
	void *address = NULL;
	unsigned code = rocm.hipSetDevice(buffer->device);

	if (!code)
		code = rocm.hipMalloc(&address, bytes);
	buffer->allocation = code ? 0 : (uintptr_t)address;
	if (!code)
		code = rocm.hipMemset(address, 0, bytes);
	/* The zeroing is asynchronous. */
	if (!code)
		code = rocm.hipDeviceSynchronize();
	return code ? rs_fail(err, ENOMEM, RS_GPU_MEMORY_REMEDY, "cannot get %s on GPU %s: %s",
			      rs_format_bytes((double)bytes).text, rs_format_gpu(flow->gpu).text,
			      rocm.hipGetErrorName(code))
		    : 0;
}

static const char *export_dmabuf(struct rs_buffer *buffer)
{
	if (!rocm.hsa_amd_portable_export_dmabuf || !rocm.hsa_amd_portable_close_dmabuf)
		return "this release of ROCm lacks it";
	return rocm.hsa_amd_portable_export_dmabuf(rs_as_pointer(buffer->address), buffer->bytes,
						   &buffer->dmabuf_fd, &buffer->dmabuf_offset)
		       ? "the GPU's driver does not offer it"
		       : NULL;
}

static void release(struct rs_buffer *buffer)
{
	if (buffer->has_dmabuf)
		rocm.hsa_amd_portable_close_dmabuf(buffer->dmabuf_fd);
	rocm.hipFree(rs_as_pointer(buffer->allocation));
}

const struct rs_memory_ops rs_rocm_memory = {
	.name = "ROCm",
	.allocate = allocate,
	.release = release,
	.start = start,
	.pci_address = pci_address,
	.open = open_device,
	.export_dmabuf = export_dmabuf,
	.registration_remedy = "for dma-buf, use a kernel with CONFIG_PCI_P2PDMA and "
			       "CONFIG_DMABUF_MOVE_NOTIFY; or else the NIC vendor's driver, which "
			       "has peer memory",
};
