/* The picture of a run: a gnuplot script that holds its own data, and gnuplot's drawing of it. */
#pragma once

#include "base/files.h"
#include "report/report.h"

/* "png", "svg" or "pdf", given in any case; NULL for anything else. */
const char *rs_picture_format(const char *name);

struct rs_picture {
	struct rs_path path, script; /* In one folder. */
	const char *format;
};

/* Writes the script, which draws the picture beside itself when it is run. */
int rs_dashboard_write(const struct rs_report *report, const struct rs_picture *picture,
		       struct rs_error *err);

/* Runs that script, for 30 s at most. Fails with ENOENT if there is no gnuplot. */
int rs_dashboard_draw(const struct rs_picture *picture, struct rs_error *err);
/* The same beside a new report. Without gnuplot it warns, and succeeds: the script is there. */
int rs_draw_or_warn(const struct rs_picture *picture, const struct rs_notifier *notifier,
		    struct rs_error *err);
