/* The calls of libc and libibverbs that the rig takes over. /dev/zero stands for the device. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "rig.h"

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum { MAX_FDS = 1024, TIMED_CALLS = 61 };

const struct provider *provider;
struct fabric *fabric;

/* Recursive, since a provider may send a command while it posts. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct ibv_context_ops provider_ops;
static void *last_mapping[MAX_FDS];
static _Atomic int waiting_commands;
static bool is_quick;
/* Of a quick NIC, from its first work to its last. */
static double first_work_ns, last_work_ns, worked_ns;

void refuse(const char *format, ...)
{
	char text[200];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fprintf(stderr, "rig: %s\n", text);
	abort();
}

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		refuse("%s is not set", name);
	return value;
}

static void note_work(double start_ns, int weight)
{
	first_work_ns = first_work_ns ? first_work_ns : start_ns;
	last_work_ns = now_ns();
	worked_ns += weight * (last_work_ns - start_ns);
}

static void *spin(void *unused)
{
	for (;;) {
		double start_ns;

		/* Or a command might never get the lock. */
		while (waiting_commands)
			sched_yield();
		pthread_mutex_lock(&lock);
		provider->read_doorbells(NULL);
		start_ns = now_ns();
		if (complete_writes())
			note_work(start_ns, 1);
		run_nic();
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

static void lock_for_command(void)
{
	waiting_commands++;
	pthread_mutex_lock(&lock);
	waiting_commands--;
}

static void write_busy_share(void)
{
	FILE *file = fopen(setting("RIG_QUICK"), "w");

	lock_for_command();
	if (!file || fprintf(file, "%.3f\n", worked_ns / (last_work_ns - first_work_ns)) < 0 ||
	    fclose(file))
		refuse("cannot write RIG_QUICK: %s", strerror(errno));
	pthread_mutex_unlock(&lock);
}

static void start_quick_nic(void)
{
	pthread_t thread;

	if (!provider->skip_writes)
		refuse("RIG_QUICK does not know %s", provider->name);
	is_quick = true;
	if (getenv("RIG_THREAD") && pthread_create(&thread, NULL, spin, NULL))
		refuse("cannot start a thread");
	atexit(write_busy_share);
}

static void start(void)
{
	static const struct provider *const providers[] = { &mlx5_provider, &bnxt_re_provider,
							    NULL };
	int fd = open(setting("RIG_FABRIC"), O_RDWR | O_CREAT, 0600);

	if (fd < 0 || ftruncate(fd, sizeof(*fabric)) ||
	    (fabric = mmap(NULL, sizeof(*fabric), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) ==
		    MAP_FAILED)
		refuse("cannot map RIG_FABRIC: %s", strerror(errno));
	close(fd);
	for (size_t i = 0; providers[i]; i++)
		if (strcmp(providers[i]->name, setting("RIG_PROVIDER")) == 0)
			provider = providers[i];
	if (!provider)
		refuse("there is no provider %s", setting("RIG_PROVIDER"));
	start_nic(strtod(setting("RIG_GBPS"), NULL), getenv("RIG_LOG"), getenv("RIG_PINGS"));
	if (getenv("RIG_QUICK"))
		start_quick_nic();
}

static const char *redirected(const char *path)
{
	return strcmp(path, "/dev/infiniband/uverbs0") == 0 ? "/dev/zero" : path;
}

static bool is_device(int fd)
{
	struct stat status;

	return fd >= 0 && fd < MAX_FDS && fstat(fd, &status) == 0 && S_ISCHR(status.st_mode) &&
	       status.st_rdev == makedev(1, 5);
}

int stat(const char *path, struct stat *status)
{
	return fstatat(AT_FDCWD, redirected(path), status, 0);
}

int open(const char *path, int flags, ...)
{
	va_list arguments;
	mode_t mode;

	va_start(arguments, flags);
	mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
	va_end(arguments);
	return openat(AT_FDCWD, redirected(path), flags, mode);
}

/* Without netlink, libibverbs looks for devices in $SYSFS_PATH. */
int socket(int domain, int type, int protocol)
{
	if (domain != AF_NETLINK || protocol != NETLINK_RDMA)
		return syscall(SYS_socket, domain, type, protocol);
	errno = EPROTONOSUPPORT;
	return -1;
}

void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
	if (!is_device(fd))
		return NEXT(mmap)(address, bytes, protection, flags, fd, offset);
	return last_mapping[fd] = NEXT(mmap)(address, bytes, protection | PROT_READ, flags, fd, 0);
}

/* /dev/zero has no ioctls, so libibverbs writes its commands, and DEVX is not to be had. */
ssize_t write(int fd, const void *buffer, size_t bytes)
{
	int code;

	if (!is_device(fd))
		return NEXT(write)(fd, buffer, bytes);
	lock_for_command();
	code = run_command(buffer);
	pthread_mutex_unlock(&lock);
	errno = code;
	return code ? -1 : (ssize_t)bytes;
}

static int finish_call(const struct ibv_context *context, int result)
{
	static unsigned calls;
	/* Timing every call would cost more than the work. */
	double start_ns = is_quick && ++calls % TIMED_CALLS == 0 ? now_ns() : 0;

	provider->read_doorbells(last_mapping[context->cmd_fd]);
	if (!is_quick || !complete_writes())
		run_nic();
	if (start_ns)
		note_work(start_ns, TIMED_CALLS);
	pthread_mutex_unlock(&lock);
	return result;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **bad)
{
	pthread_mutex_lock(&lock);
	return finish_call(qp->context, provider_ops.post_send(qp, request, bad));
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *request, struct ibv_recv_wr **bad)
{
	pthread_mutex_lock(&lock);
	return finish_call(qp->context, provider_ops.post_recv(qp, request, bad));
}

static int poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *completions)
{
	pthread_mutex_lock(&lock);
	return finish_call(cq->context, provider_ops.poll_cq(cq, room, completions));
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	__typeof__(&ibv_open_device) real = dlvsym(RTLD_NEXT, "ibv_open_device", "IBVERBS_1.1");
	struct ibv_context *context;

	pthread_once(&once, start);
	context = real(device);
	if (!context || (is_quick && getenv("RIG_THREAD")))
		return context;
	pthread_mutex_lock(&lock);
	provider_ops = context->ops;
	pthread_mutex_unlock(&lock);
	context->ops.post_send = post_send;
	context->ops.post_recv = post_recv;
	context->ops.poll_cq = poll_cq;
	return context;
}
