/*
 * ibv_reg_dmabuf_mr() for the stand-in and the provider rig, with the kernel's checks. The real one
 * is an ioctl, which neither has. The file is one of mock.c: it is as long as the dma-buf, and
 * begins with the GPU's address of the dma-buf's first byte.
 */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((visibility("hidden"))) bool has_dmabuf;

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access)
{
	const int allowed = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
			    IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC |
			    IBV_ACCESS_RELAXED_ORDERING;
	struct stat file;
	char *first;

	if (getenv("MOCK_NIC_LACKS_DMABUF")) {
		errno = EOPNOTSUPP;
		return NULL;
	}
	if (fstat(fd, &file) || pread(fd, &first, sizeof(first), 0) != sizeof(first)) {
		errno = EBADF;
		return NULL;
	}
	if ((access & ~allowed) || offset + length > (uint64_t)file.st_size ||
	    (uintptr_t)first + offset != iova) {
		errno = EINVAL;
		return NULL;
	}
	has_dmabuf = true;
	return ibv_reg_mr_iova2(pd, first + offset, length, iova, (unsigned)access);
}
