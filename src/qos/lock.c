/*
 * The lock is a name in the abstract socket namespace: it needs no file or privilege, dies with its
 * holders, and belongs to a network namespace as the netdev does. Nothing is ever read from it.
 */
#include "lock.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* Time for the watchdog of an experiment that has just died to finish. */
#define TIMEOUT_NS RS_SECOND
#define RETRY_NS (20 * RS_MS)

struct address {
	struct sockaddr_un un;
	socklen_t size;
};

static struct address address_of(const struct rs_nic *nic)
{
	struct address address = { .un.sun_family = AF_UNIX };
	char *name = address.un.sun_path + 1;
	size_t size_left = sizeof(address.un.sun_path) - 1;
	struct stat tree;

	rs_append(name, size_left, "rocescope/limits/");
	if (nic->stand_in && stat(nic->sysfs.text, &tree) == 0)
		rs_append(name, size_left, "%jx:%jx/", (uintmax_t)tree.st_dev,
			  (uintmax_t)tree.st_ino);
	rs_append(name, size_left, "%s", nic->name);
	address.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
	return address;
}

static int fail_with_holder(int fd, const struct address *address, const struct rs_nic *nic,
			    uid_t *user, struct rs_error *err)
{
	struct ucred holder = { .uid = *user };
	socklen_t size = sizeof(holder);
	char who[64] = "";

	if (connect(fd, (const struct sockaddr *)&address->un, address->size) == 0 &&
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &holder, &size) == 0 && holder.pid)
		rs_append(who, sizeof(who), " (process %d, user %u)", holder.pid, holder.uid);
	*user = holder.uid;
	return rs_fail(err, EBUSY, "wait for it, or stop it: it puts its settings back as it ends",
		       "another experiment is running on %s%s", nic->name, who);
}

static int bind_with_retries(int fd, const struct address *address)
{
	int64_t deadline_ns = rs_now_ns() + TIMEOUT_NS;

	while (bind(fd, (const struct sockaddr *)&address->un, address->size) != 0) {
		if (errno != EADDRINUSE || rs_now_ns() > deadline_ns)
			return errno;
		rs_sleep_ns(RETRY_NS);
	}
	/* Only so that others can learn who we are. */
	return listen(fd, SOMAXCONN) == 0 ? 0 : errno;
}

int rs_lock_nic(const struct rs_nic *nic, uid_t *holder, struct rs_error *err)
{
	struct address address = address_of(nic);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int code = fd < 0 ? errno : bind_with_retries(fd, &address);

	if (!code)
		return fd;
	if (fd >= 0 && code == EADDRINUSE)
		fail_with_holder(fd, &address, nic, holder, err);
	else
		rs_fail(err, code, NULL, "cannot lock %s: %s", nic->name, strerror(code));
	if (fd >= 0)
		close(fd);
	return -err->code;
}
