/*
 * Runs gnuplot on a script of ours. No shell is involved. The picture comes through a pipe and we
 * write the file, because on a full disk gnuplot leaves a part of it and exits with 0.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/subprocess.h"
#include "report/dashboard.h"

enum { TIMEOUT_MS = 30000 };

/* Returns 0 or an errno value. */
static int run_gnuplot(const char *script, struct rs_subprocess_output *drawing)
{
	/* Without the user's own start-up file, which could change any setting. */
	const char *const argv[] = { "gnuplot", "--default-settings", "-e", "piped = 1", script,
				     NULL };

	return rs_subprocess_run(&(struct rs_subprocess){ argv, .timeout_ms = TIMEOUT_MS },
				 drawing);
}

static void write_picture(FILE *out, const void *context)
{
	const struct rs_subprocess_output *drawing = context;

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
	struct rs_subprocess_output drawing = { 0 };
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
