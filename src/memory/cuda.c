/* The memory of NVIDIA's GPUs, through the driver's library, which is loaded at run time. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/units.h"
#include "cuda_api.h"
#include "kinds.h"

#define LIBRARY "libcuda.so.1"

#define FIELD(name, ...) unsigned (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
static struct {
	RS_CUDA_CALLS(FIELD) RS_CUDA_OPTIONAL_CALLS(FIELD)
} cuda;

static const char *error_name(unsigned code)
{
	const char *name = NULL;

	return cuda.cuGetErrorName(code, &name) || !name ? "an unknown error" : name;
}

/* nvidia-smi works in the first two cases. */
static const char *remedy_for(unsigned code)
{
	if (code == RS_CUDA_ERROR_SYSTEM_NOT_READY)
		return "a host with NVSwitches needs `sudo systemctl start nvidia-fabricmanager`";
	if (code == RS_CUDA_ERROR_DEVICE_UNAVAILABLE)
		return "its compute mode may admit one process, and each end of each flow is one: "
		       "see `nvidia-smi -q -d COMPUTE`";
	return "check that `nvidia-smi` works here, and shows free memory";
}

static struct rs_error load_error;

#define LOAD(name, ...) cuda.name = dlsym(library, #name);
#define REQUIRE(name, ...) missing = cuda.name ? missing : #name;

static void load(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	const char *missing = NULL;

	if (!library) {
		rs_fail(&load_error, ELIBACC, NULL, "%s", dlerror());
		return;
	}
	RS_CUDA_CALLS(LOAD);
	RS_CUDA_OPTIONAL_CALLS(LOAD);
	RS_CUDA_CALLS(REQUIRE);
	if (missing)
		rs_fail(&load_error, ENOSYS, "upgrade NVIDIA's driver", LIBRARY " lacks %s",
			missing);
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
	code = cuda.cuInit(0);
	if (!code)
		code = cuda.cuDeviceGetCount(&count);
	if (code == RS_CUDA_ERROR_STUB_LIBRARY)
		return rs_fail(err, ENODEV,
			       "install NVIDIA's driver, and take CUDA's stubs folder out of "
			       "LD_LIBRARY_PATH",
			       "the GPU's driver is missing: " LIBRARY " is only CUDA's stub");
	if (code && code != RS_CUDA_ERROR_NO_DEVICE)
		return rs_fail(err, EIO, remedy_for(code), "the CUDA driver does not start: %s",
			       error_name(code));
	return count;
}

static bool pci_address(int index, char *text, int size)
{
	int device;

	return !cuda.cuDeviceGet(&device, index) && !cuda.cuDeviceGetPCIBusId(text, size, device);
}

/* The context stays until the process ends: each step of a sweep would wait for a new one. */
static unsigned use_device(int index)
{
	struct CUctx_st *context;
	int device;
	unsigned code = cuda.cuDeviceGet(&device, index);

	if (!code)
		code = cuda.cuDevicePrimaryCtxRetain(&context, device);
	return code ? code : cuda.cuCtxSetCurrent(context);
}

static int open_device(int index, struct rs_error *err)
{
	unsigned code = use_device(index);

	return code ? rs_fail(err, EIO, remedy_for(code), "CUDA cannot use GPU %d: %s", index,
			      error_name(code))
		    : 0;
}

static int allocate(struct rs_buffer *buffer, size_t bytes, const struct rs_flow *flow,
		    struct rs_error *err)
{
	unsigned long long address = 0;
	unsigned code = use_device(buffer->device);

	if (!code)
		code = cuda.cuMemAlloc_v2(&address, bytes);
	buffer->allocation = code ? 0 : address;
	if (!code)
		code = cuda.cuMemsetD8_v2(address, 0, bytes);
	/* The zeroing is asynchronous. */
	if (!code)
		code = cuda.cuCtxSynchronize();
	/* The peer-memory module expects it. */
	if (!code)
		code = cuda.cuPointerSetAttribute(&(unsigned){ 1 },
						  RS_CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address);
	return code ? rs_fail(err, ENOMEM, RS_GPU_MEMORY_REMEDY, "cannot get %s on GPU %s: %s",
			      rs_format_bytes((double)bytes).text, rs_format_gpu(flow->gpu).text,
			      error_name(code))
		    : 0;
}

static const char *export_dmabuf(struct rs_buffer *buffer)
{
	int device, supported = 0;
	unsigned code;

	if (!cuda.cuMemGetHandleForAddressRange)
		return "it needs the driver of CUDA 11.7";
	if (cuda.cuDeviceGet(&device, buffer->device) ||
	    cuda.cuDeviceGetAttribute(&supported, RS_CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED,
				      device) ||
	    !supported)
		return "the GPU's driver does not offer it";
	code = cuda.cuMemGetHandleForAddressRange(&buffer->dmabuf_fd, buffer->address,
						  buffer->bytes,
						  RS_CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0);
	return code ? error_name(code) : NULL;
}

static void release(struct rs_buffer *buffer)
{
	if (buffer->has_dmabuf)
		close(buffer->dmabuf_fd);
	use_device(buffer->device);
	cuda.cuMemFree_v2(buffer->allocation);
}

const struct rs_memory_ops rs_cuda_memory = {
	.name = "CUDA",
	.allocate = allocate,
	.release = release,
	.start = start,
	.pci_address = pci_address,
	.open = open_device,
	.export_dmabuf = export_dmabuf,
	.registration_remedy = "for dma-buf, use NVIDIA's open kernel driver and Linux 5.12 or "
			       "later; or else `sudo modprobe nvidia-peermem`",
};
