/* The results that perftest's flags ask for, beside our own report. */
#pragma once

#include "commands.h"
#include "live/status_line.h"

struct rs_cpu_reading {
	int64_t time_ns, own_ns;
	double busy_ticks, all_ticks; /* Of the whole host; NAN if they cannot be read. */
};

struct rs_perftest_output {
	int64_t margin_ns;
	const char *json_file, *output;
	bool json, gbits, cpu, endless;

	struct rs_cpu_reading cpu_before, cpu_after;
};

/* clang-format off */
#define RS_EXTRA_OPTIONS(type) \
	{ .heading = "perftest's output" }, \
	{ "out_json", 0, RS_OPTION_FLAG, offsetof(type, extras.json), \
	  .help = "write the report to perftest_out.json too" }, \
	{ "out_json_file", 0, RS_OPTION_TEXT, offsetof(type, extras.json_file), "FILE", \
	  .help = "or to this file" }, \
	{ "cpu_util", 0, RS_OPTION_FLAG, offsetof(type, extras.cpu), \
	  .help = "say how busy this host's CPUs were" }

#define RS_EXTRA_RATE_OPTIONS(type) \
	{ "run_infinitely", 0, RS_OPTION_FLAG, offsetof(type, extras.endless), \
	  .help = "run until stopped, and print the mean of every -D, or 5 s" }, \
	{ "margin", 'f', RS_OPTION_DURATION, offsetof(type, extras.margin_ns), "TIME", \
	  "leave this much of the start and of the end out of the report", .min = 0, .max = RS_YEAR_NS }, \
	{ "output", 0, RS_OPTION_TEXT, offsetof(type, extras.output), "WHAT", \
	  .help = "print one number only: bandwidth (MiB/s) or message_rate (Mpps)" }, \
	{ "report_gbits", 0, RS_OPTION_FLAG, offsetof(type, extras.gbits), \
	  .help = "Gb/s in --output and --out_json too" }
/* clang-format on */

/* Checks them before any traffic. */
int rs_perftest_output_begin(struct rs_perftest_output *extras, struct rs_error *err);

struct rs_cpu_reading rs_read_cpu(void);

/* What --output prints. */
enum rs_bare_unit rs_perftest_output_unit(const struct rs_perftest_output *extras);

/* The part of the run in @folder that --margin leaves. */
struct rs_input_options rs_perftest_output_window(const struct rs_perftest_output *extras,
						  const char *folder);

/*
 * Once @folder has its report.json and @extras its cpu_after. With @quiet, standard output is for
 * a program, and takes no sentence.
 */
int rs_perftest_output_finish(const struct rs_perftest_output *extras, const char *folder,
			      bool quiet, struct rs_error *err);
