#include "stdio_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/clock.h"

/* A reader is waited for one tick at a time. */
enum { TICK_MS = 50, TICKS_AFTER_STOP = 20 };

struct sink {
	int fd;
	bool terminal;
	bool lossy;   /* Waits for one tick only. */
	bool blocked; /* The last write was given up, so the next does not wait. */
	int failure;  /* The first errno. */
};

static struct sink results = { .fd = STDOUT_FILENO }, messages = { .fd = STDERR_FILENO },
		   progress = { .fd = STDOUT_FILENO, .lossy = true };
static FILE *progress_stream;
static const volatile sig_atomic_t *stop_flag;

static bool is_stopping(void)
{
	return stop_flag && *stop_flag;
}

static void on_tick(int number)
{
	(void)number;
}

/*
 * poll() guarantees space for a part only, and O_NONBLOCK would change the descriptor for the shell
 * that shares it. So a timer interrupts the write. Fails with EAGAIN or EINTR if nothing went.
 */
static ssize_t write_for_a_tick(const struct sink *sink, const char *text, size_t size)
{
	const struct timeval tick = { .tv_usec = TICK_MS * 1000L };
	struct itimerval before;
	ssize_t written;

	errno = EAGAIN;
	if (poll(&(struct pollfd){ sink->fd, POLLOUT, 0 }, 1, sink->blocked ? 0 : TICK_MS) <= 0)
		return -1;
	setitimer(ITIMER_REAL, &(struct itimerval){ tick, tick }, &before);
	written = write(sink->fd, text, size);
	setitimer(ITIMER_REAL, &before, NULL);
	return written;
}

static ssize_t write_to_sink(void *context, const char *text, size_t size)
{
	struct sink *sink = context;
	int idle_ticks = 0, code = 0, errno_before = errno;

	sink->blocked &= sink->lossy || is_stopping();
	for (size_t done = 0; done < size && !code;) {
		ssize_t written = write_for_a_tick(sink, text + done, size - done);

		if (written > 0)
			done += (size_t)written;
		else if (errno != EAGAIN && errno != EINTR)
			code = errno;
		else if (sink->lossy || sink->blocked ||
			 (is_stopping() && ++idle_ticks == TICKS_AFTER_STOP))
			code = EAGAIN;
	}
	sink->blocked = code == EAGAIN;
	/* A reader that has left wants no more, and a hangup is one of the ways to end a run. */
	if (!sink->failure && code != EPIPE && !(code == EIO && sink->terminal))
		sink->failure = code;
	errno = errno_before;
	return (ssize_t)size;
}

static FILE *open_stream(struct sink *sink, bool buffered)
{
	FILE *stream = fopencookie(sink, "w", (cookie_io_functions_t){ .write = write_to_sink });

	if (!stream)
		return NULL;
	/* So that fileno() still leads to the terminal and its width. */
	stream->_fileno = sink->fd;
	sink->terminal = isatty(sink->fd);
	setvbuf(stream, NULL, !buffered ? _IONBF : sink->terminal ? _IOLBF : _IOFBF, 0);
	return stream;
}

int rs_output_open(struct rs_error *err)
{
	FILE *out, *errors;

	/* Or the next file or socket would get that number, and our messages with it. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			return rs_fail(err, errno, "leave the standard descriptors open",
				       "cannot open /dev/null: %s", strerror(errno));
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick }, NULL);
	out = open_stream(&results, true);
	errors = open_stream(&messages, false);
	progress_stream = open_stream(&progress, false);
	if (!out || !errors || !progress_stream)
		return rs_out_of_memory(err);
	stdout = out;
	stderr = errors;
	return 0;
}

void rs_output_begin_recording(const volatile sig_atomic_t *stop)
{
	stop_flag = stop;
	messages.lossy = true;
}

FILE *rs_output_progress(void)
{
	return progress_stream;
}

static int check_sink(const struct sink *sink, const char *name, struct rs_error *err)
{
	if (!sink->failure)
		return 0;
	return rs_fail(err, sink->failure, "check where it is sent", "cannot write to %s: %s", name,
		       sink->failure == EAGAIN ? "nothing reads it" : strerror(sink->failure));
}

int rs_output_print_into(const char *path, void (*print)(FILE *out, const void *context),
			 const void *context, struct rs_error *err)
{
	const int flags = O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	struct sink sink = { 0 };
	FILE *out;

	/* ENXIO is a named pipe that has no reader yet. */
	while ((sink.fd = open(path, flags, 0666)) < 0 && errno == ENXIO && !is_stopping())
		rs_sleep_ns(TICK_MS * RS_MS);
	out = sink.fd < 0 ? NULL : open_stream(&sink, true);
	if (out) {
		print(out, context);
		fclose(out);
	} else {
		sink.failure = errno == ENXIO ? EAGAIN : errno;
	}
	if (sink.fd >= 0)
		close(sink.fd);
	return check_sink(&sink, path, err);
}

int rs_output_finish(struct rs_error *err)
{
	fflush(stdout);
	messages.lossy = false;
	return check_sink(&results, "standard output", err);
}
