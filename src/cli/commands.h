/* The commands, and what they share. Each returns 0, or a negative value with @err set. */
#pragma once

#include <signal.h>

#include "base/clock.h"
#include "base/files.h"
#include "options.h"
#include "ports/ports.h"
#include "qos/targets.h"
#include "report/report.h"
#include "thresholds.h"

extern const struct rs_syntax rs_run_syntax;

typedef int rs_command(int argc, char **argv, struct rs_error *err);
rs_command rs_command_serve, rs_command_run, rs_command_watch, rs_command_ab, rs_command_latency,
	rs_command_fleet, rs_command_doctor, rs_command_qos, rs_command_analyze, rs_command_plot,
	rs_command_compare, rs_command_diagnose, rs_command_ticket;

/* `qos restore`. A port that fails does not stop the others from being restored. */
int rs_restore_limits(const struct rs_qos_choice *choice, struct rs_error *err);
/* The same for every port that has a journal. It reports only what it restored. */
void rs_restore_leftovers(const char *sysfs);

/* From now on SIGINT, SIGTERM and SIGHUP set the flag that this returns, and stderr never waits. */
const volatile sig_atomic_t *rs_catch_stop_signals(void);
/* Ctrl-Z sets it too: a paused experiment would leave its limit on. */
void rs_never_pause(void);

/* Empties its cause, so that main() does not print it again. */
void rs_print_error(struct rs_error *err);

/* Prints to standard error. */
extern const struct rs_notifier rs_to_stderr;

/* The options of the commands that read a file. */
struct rs_input_options {
	const char *from, *to; /* NULL if not given. */
	struct rs_string_list columns;
	struct rs_input input;
};

static inline bool rs_has_window(const struct rs_input_options *read)
{
	return read->from || read->to;
}

#define RS_WHOLE_INPUT ((struct rs_input_options){ .input.window = { -INFINITY, INFINITY } })
/* clang-format off */
#define RS_INPUT_OPTIONS(type) \
	{ .heading = "Input" }, \
	{ "from", 0, RS_OPTION_TEXT, offsetof(type, read.from), "TIME", \
	  .help = "leave out the rows up to this time: 90s, 02:30 (UTC) or 2026-01-31T02:30+01:00" }, \
	{ "to", 0, RS_OPTION_TEXT, offsetof(type, read.to), "TIME", \
	  .help = "leave out the rows after this time" }, \
	{ "interval", 0, RS_OPTION_DURATION, offsetof(type, read.input.interval_ns), "TIME", \
	  "length of a row, for a capture or a file without times", .min = RS_US, .max = 3600 * RS_SECOND }, \
	{ "time-column", 0, RS_OPTION_TEXT, offsetof(type, read.input.time_column), "NAME", \
	  .help = "a CSV file's column of times, by name or number, or none" }, \
	{ "time-unit", 0, RS_OPTION_TEXT, offsetof(type, read.input.time_unit), "UNIT", \
	  .help = "its unit, such as s, ms or ns; for dates, day-first or month-first" }, \
	{ "rate-column", 0, RS_OPTION_TEXT, offsetof(type, read.input.rate_column), "NAME", \
	  .help = "a CSV file's column of rates or bytes, by name or number" }, \
	{ "rate-unit", 0, RS_OPTION_TEXT, offsetof(type, read.input.rate_unit), "UNIT", \
	  .help = "its unit, such as Gb/s, MiB/s, bytes or total-bytes" }, \
	{ "link-rate", 0, RS_OPTION_RATE, offsetof(type, read.input.link_bps), "GBPS", \
	  "the link's rate, for a file that lacks it", .min = 1000, .max = RS_MAX_RATE_BPS }
#define RS_SWITCH_OPTIONS(type) \
	{ "with", 0, RS_OPTION_TEXT, offsetof(type, read.input.with), "FILE", \
	  .help = "a switch's counters, as a table or a saved Prometheus reply" }, \
	{ "column", 0, RS_OPTION_TEXTS, offsetof(type, read.columns), "ROLE=NAME", \
	  .help = "what a column is: ecn_marked, pause_tx, drops, queue_bytes, or another known counter" }
#define RS_EVERY_OPTION(type, text) \
	{ "every", 0, RS_OPTION_DURATION, offsetof(type, read.input.every_ns), "TIME", text, \
	  .min = RS_US, .max = RS_YEAR_NS }
/* clang-format on */

/* Sets @read->input.columns from @read->columns. */
int rs_parse_column_roles(struct rs_input_options *read, struct rs_error *err);

/* Completes @read->input from the options around it. */
int rs_finish_input_options(struct rs_input_options *read, struct rs_error *err);

/* Opens and analyses @path as rs_report_open() does, and warns of rows missing or cut off. */
int rs_open_report(const char *path, struct rs_input_options read, const char *folder,
		   struct rs_report *report, struct rs_error *err);

void rs_print_report(const struct rs_report *report, bool json);

struct rs_picture;

/* STEM.png in @folder, with its script beside it. */
struct rs_picture rs_png_in(const char *folder, const char *stem);

/* Writes the report's files and the dashboard. Without gnuplot it warns, and succeeds. */
int rs_save_results(const struct rs_report *report, const char *folder, struct rs_error *err);

/* @folder or, for NULL, a new rocescope-DATE-TIME. That is removed at the end if still empty. */
const char *rs_folder_or_default(const char *folder);
/* A folder that is removed however this process ends. On failure: NULL, with @err set. */
const char *rs_make_temporary_run_folder(struct rs_error *err);
bool rs_run_folder_is_temporary(void);
void rs_release_default_folder(void);

/* The check for --sysfs, where a mistyped path would otherwise only lose the counters. */
int rs_check_sysfs(const char *root, struct rs_error *err);
/* --gpu, whose @text may be NULL, and --gpu-dmabuf. */
int rs_parse_gpu_options(const struct rs_syntax *syntax, const char *text, bool dmabuf,
			 int64_t *gpu, struct rs_error *err);

/* Splits "mlx5_0/1", or "mlx5_0:1", into @device, which @filter then borrows, and its port. */
int rs_parse_remote_dev(const struct rs_syntax *syntax, const char *text,
			char device[RS_DEVICE_NAME_SIZE], struct rs_port_filter *filter,
			struct rs_error *err);
/* For a command whose default is every device: NULL for `-d all`. */
const char *rs_device_unless_all(const char *device);
