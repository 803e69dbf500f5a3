/*
 * Runs gnuplot on a script of ours. No shell is involved. The picture comes through a pipe and we
 * write the file, because on a full disk gnuplot leaves a part of it and exits with 0.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "report/dashboard.h"

enum { TIMEOUT_MS = 30000, TIMEOUT_AFTER_SIGNAL_MS = 2000, STEP_MS = 10 };
/* The shell's convention. */
enum { CANNOT_RUN_STATUS = 127 };

struct drawing {
	char *bytes;
	size_t size;
	int status; /* gnuplot's, from waitpid(). */
};

static _Noreturn void exec_gnuplot(const char *script, int out)
{
	/* Its own group, so that the Ctrl-C or hangup that ended the run does not end it too. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	/* Without the user's own start-up file, which could change any setting. */
	execlp("gnuplot", "gnuplot", "--default-settings", "-e", "piped = 1", script, NULL);
	_exit(CANNOT_RUN_STATUS);
}

/*
 * False if time runs out. It is counted in steps, so that a pause by Ctrl-Z uses none, and output
 * counts as time too, so that it cannot go on for ever.
 */
static bool collect(pid_t child, int in, FILE *copy, int *status)
{
	struct pollfd wanted = { .fd = in, .events = POLLIN };
	char block[BUFSIZ];

	for (int left_ms = TIMEOUT_MS; left_ms > 0;) {
		int ready = poll(&wanted, 1, STEP_MS);
		ssize_t size = ready > 0 ? read(in, block, sizeof(block)) : 0;

		if (size > 0)
			fwrite(block, 1, (size_t)size, copy);
		else if (ready > 0)
			wanted.fd = -1;
		left_ms -= ready > 0 ? 1 : STEP_MS;
		if (ready < 0)
			left_ms = MIN(left_ms, TIMEOUT_AFTER_SIGNAL_MS);
		if (wanted.fd < 0 && waitpid(child, status, WNOHANG) == child)
			return true;
	}
	return false;
}

/* Returns 0 or an errno value. */
static int run_gnuplot(const char *script, struct drawing *drawing)
{
	FILE *copy = open_memstream(&drawing->bytes, &drawing->size);
	int ends[2] = { -1, -1 };
	pid_t child = copy && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	int code = child < 0 ? errno : 0;

	if (child == 0)
		exec_gnuplot(script, ends[1]);
	close(ends[1]);
	if (!code && !collect(child, ends[0], copy, &drawing->status)) {
		/* Not waited for: one that is stuck in the kernel would not end. */
		kill(-child, SIGKILL);
		code = ETIMEDOUT;
	}
	close(ends[0]);
	if (copy && (ferror(copy) | fclose(copy)) && !code)
		code = ENOMEM;
	if (!code && WIFEXITED(drawing->status) &&
	    WEXITSTATUS(drawing->status) == CANNOT_RUN_STATUS)
		code = ENOENT;
	return code;
}

static void write_picture(FILE *out, const void *context)
{
	const struct drawing *drawing = context;

	fwrite(drawing->bytes, 1, drawing->size, out);
}

int rs_dashboard_draw(const struct rs_picture *picture, struct rs_error *err)
{
	/* A watch draws a picture for each port, and must not wait that long for each. */
	static bool has_hung;
	/* gnuplot would take a path that starts with '-' for an option, or with '<' for a command.
	 */
	struct rs_path script =
		rs_path("%s%s", picture->script.text[0] == '/' ? "" : "./", picture->script.text);
	struct drawing drawing = { 0 };
	int ret, code = has_hung ? ETIMEDOUT : run_gnuplot(script.text, &drawing);

	has_hung = code == ETIMEDOUT;
	if (has_hung)
		ret = rs_fail(err, code, "run the script by hand, here or on another host",
			      "gnuplot did not finish %s in time, and was stopped",
			      picture->script.text);
	else if (code)
		ret = rs_fail(err, code,
			      "install gnuplot (gnuplot-nox on Debian and Ubuntu), or copy the "
			      "script to a host that has it and run it there",
			      "wrote %s, but cannot run gnuplot to draw it: %s",
			      picture->script.text, strerror(code));
	else if (drawing.status || !drawing.size)
		ret = rs_fail(err, EIO, "check that gnuplot is 5.2 or later, with cairo",
			      "gnuplot could not draw %s", picture->path.text);
	else
		ret = rs_replace_file(picture->path.text, write_picture, &drawing, err);
	free(drawing.bytes);
	return ret;
}

int rs_draw_or_warn(const struct rs_picture *picture, const struct rs_notifier *notifier,
		    struct rs_error *err)
{
	int ret = rs_dashboard_draw(picture, err);

	/* An old picture would be mistaken for that of the new report. */
	if (ret)
		unlink(picture->path.text);
	if (ret != -ENOENT)
		return ret;
	rs_notify(notifier, "%s\n  remedy: %s", err->cause, err->remedy);
	*err = (struct rs_error){ 0 };
	return 0;
}
