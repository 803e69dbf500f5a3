/* What a perftest-style line and perftest's flags ask for: the table, the JSON file and -w. */
#pragma once

#include "live/status_line.h"
#include "load_options.h"
#include "perftest_table.h"
#include "serve/server.h"

struct rs_cpu_reading {
	int64_t time_ns, own_ns;
	double busy_ticks, all_ticks; /* Of the whole host; NAN if they cannot be read. */
};

struct rs_perftest_output {
	struct rs_table_style style;
	int64_t margin_ns;
	const char *json_file, *limit;
	bool json, endless;
	bool timed; /* Latency with -D, which has other columns. */

	double limit_gbps; /* 0 without -w. */
	struct rs_cpu_reading cpu_before, cpu_after, cpu_at_line;
	bool has_lines;	      /* An endless run has printed a row. */
	size_t printed_sizes; /* The rows that a sweep has printed so far. */
	json_t *parts[2];     /* The finished table, by enum rs_host. */
	struct rs_server_table at_server;
};

/* clang-format off */
#define RS_EXTRA_OPTIONS(type) \
	{ .heading = "perftest's output" }, \
	{ "out_json", 0, RS_OPTION_FLAG, offsetof(type, extras.json), \
	  .help = "write the results to perftest_out.json too" }, \
	{ "out_json_file", 0, RS_OPTION_TEXT, offsetof(type, extras.json_file), "FILE", \
	  .help = "or to this file" }, \
	{ "cpu_util", 0, RS_OPTION_FLAG, offsetof(type, extras.style.cpu), \
	  .help = "say how busy this host's CPUs were" }, \
	{ "output", 0, RS_OPTION_TEXT, offsetof(type, extras.style.output), "WHAT", \
	  .help = "print one number only: bandwidth, message_rate or latency" }

#define RS_EXTRA_RATE_OPTIONS(type) \
	{ "report_gbits", 0, RS_OPTION_FLAG, offsetof(type, extras.style.gbits), \
	  .help = "Gb/s, not MiB/s, in the table, --output, --out_json and -w" }, \
	{ "report-both", 0, RS_OPTION_FLAG, offsetof(type, extras.style.each_way), \
	  .help = "with -b, add a table for each direction" }

#define RS_EXTRA_LOAD_OPTIONS(type) \
	{ "run_infinitely", 0, RS_OPTION_FLAG, offsetof(type, extras.endless), \
	  .help = "run until stopped, and print the mean of every -D, or 5 s" }, \
	{ "margin", 'f', RS_OPTION_DURATION, offsetof(type, extras.margin_ns), "TIME", \
	  "leave this much of the start and of the end out of the report", .min = 0, .max = RS_YEAR_NS }, \
	{ "limit_bw", 'w', RS_OPTION_TEXT, offsetof(type, extras.limit), "N", \
	  .help = "exit with 3 unless both directions together reach this" }
/* clang-format on */

/* Checks the flags before any traffic. @outputs are the words that --output may have. */
int rs_perftest_output_begin(struct rs_perftest_output *extras, const char *outputs,
			     struct rs_error *err);
/* The same for a client. It also gives @load its folder, and the flag that stops it. */
int rs_perftest_output_begin_client(struct rs_perftest_output *extras, const char *outputs,
				    bool as_perftest, struct rs_load_config *load,
				    struct rs_error *err);

struct rs_cpu_reading rs_read_cpu(void);

/* These borrow @extras. The first is for --run_infinitely, the second for a server. */
struct rs_line_listener rs_perftest_output_lines(struct rs_perftest_output *extras);
struct rs_table_printer rs_perftest_output_printer(struct rs_perftest_output *extras);

/* The part of the run in @folder that --margin leaves. */
struct rs_input_options rs_perftest_output_window(const struct rs_perftest_output *extras,
						  const char *folder);

/*
 * Prints the table of @folder, which has its report.json. Returns where our own text report goes:
 * stdout, stderr or NULL.
 */
FILE *rs_perftest_output_print(struct rs_perftest_output *extras, const char *folder);

/* Ends a client whose result so far is @ret, and returns its final one. */
int rs_perftest_output_finish(struct rs_perftest_output *extras, const struct rs_load_config *load,
			      int ret, struct rs_error *err);
