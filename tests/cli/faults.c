/*
 * For LD_PRELOAD. While the file "stepped" exists, the wall clock is an hour ahead. While the file
 * "slow-disk" exists, fdatasync() does not return; it makes "waiting" meanwhile. While the file
 * "short-waits" exists, poll() does not wait. While the file "slow-stop" exists, a server takes
 * 0.3 s to receive a "stop".
 */
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int ret = (int)syscall(SYS_clock_gettime, clock_id, tp);

	if (clock_id == CLOCK_REALTIME && access("stepped", F_OK) == 0)
		tp->tv_sec += 3600;
	return ret;
}

int fdatasync(int fildes)
{
	while (access("slow-disk", F_OK) == 0) {
		close(creat("waiting", 0600));
		usleep(10000);
	}
	return 0;
}

int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
	struct timespec span = { timeout / 1000, timeout % 1000 * 1000000L };

	if (access("short-waits", F_OK) == 0)
		return ppoll(fds, nfds, &(struct timespec){ 0 }, NULL);
	return ppoll(fds, nfds, timeout < 0 ? NULL : &span, NULL);
}

ssize_t recv(int fd, void *buf, size_t n, int flags)
{
	ssize_t count = recvfrom(fd, buf, n, flags, NULL, NULL);

	if (count > 0 && memmem(buf, (size_t)count, "\"stop\"", strlen("\"stop\"")) &&
	    access("slow-stop", F_OK) == 0)
		usleep(300000);
	return count;
}
