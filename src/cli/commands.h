/* The commands, and what they share. Each returns 0, or a negative value with @err set. */
#ifndef RS_CLI_COMMANDS_H
#define RS_CLI_COMMANDS_H

#include <signal.h>

#include "options.h"
#include "report/report.h"

int rs_command_serve(int argc, char **argv, struct rs_error *err);
int rs_command_run(int argc, char **argv, struct rs_error *err);
int rs_command_analyze(int argc, char **argv, struct rs_error *err);
int rs_command_plot(int argc, char **argv, struct rs_error *err);

/* From now on SIGINT, SIGTERM and SIGHUP set the flag that this returns. */
const volatile sig_atomic_t *rs_catch_stop_signals(void);

void rs_print_error(const struct rs_error *err);

/* --from and --to, for the commands that take a window. */
struct rs_window_options {
	int64_t from_ns, to_ns;
};

/* Late enough for a series whose time_s counts from 1970. */
#define RS_LATEST_NS (INT64_C(1) << 62)
#define RS_WHOLE_SERIES ((struct rs_window_options){ -1, -1 })
#define RS_WINDOW_OPTIONS(type)                                                                    \
	{ "from",                                                                                  \
	  0,                                                                                       \
	  RS_OPTION_DURATION,                                                                      \
	  offsetof(type, window.from_ns),                                                          \
	  "TIME",                                                                                  \
	  "leave out the rows up to this time_s",                                                  \
	  0,                                                                                       \
	  RS_LATEST_NS,                                                                            \
	  NULL },                                                                                  \
	{                                                                                          \
		"to", 0, RS_OPTION_DURATION, offsetof(type, window.to_ns), "TIME",                 \
			"leave out the rows after this time_s", 0, RS_LATEST_NS, NULL              \
	}

/* Opens and analyses @path, and warns of rows that are missing or cut off. */
int rs_open_report(const char *path, struct rs_window_options window, struct rs_report *report,
		   struct rs_error *err);

void rs_print_report(const struct rs_report *report, bool json);

/* Writes the report's files and the dashboard. Without gnuplot it warns, and succeeds. */
int rs_save_results(const struct rs_report *report, const char *folder, struct rs_error *err);

/* The check for --sysfs, where a mistyped path would otherwise only lose the counters. */
int rs_check_sysfs(const char *root, struct rs_error *err);

#endif
