#include "perftest_output.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "control/client.h"
#include "record/format.h"
#include "record/overwrite.h"
#include "stdio_guard.h"

/* A server for one client refuses the next connection until it has torn down the last. */
#define HANDOVER_NS (2 * RS_SECOND)
#define RETRY_NS (50 * RS_MS)

/* The columns of /proc/stat, up to those that count virtual machines' time again. */
enum { IDLE_COLUMN = 3, IOWAIT_COLUMN = 4, CPU_COLUMNS = 8 };

struct rs_cpu_reading rs_read_cpu(void)
{
	struct rs_cpu_reading reading = { .time_ns = rs_now_ns() };
	char line[256], *at = line + strlen("cpu");
	struct timespec own;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
	reading.own_ns = own.tv_sec * RS_SECOND + own.tv_nsec;
	if (!rs_read_line("/proc/stat", line, sizeof(line)) || strncmp(line, "cpu ", 4) != 0) {
		reading.busy_ticks = reading.all_ticks = NAN;
		return reading;
	}
	for (int column = 0; column < CPU_COLUMNS; column++) {
		double ticks = strtod(at, &at);

		reading.all_ticks += ticks;
		reading.busy_ticks += column == IDLE_COLUMN || column == IOWAIT_COLUMN ? 0 : ticks;
	}
	return reading;
}

/* The stream that @path leads to, as /dev/stdout does; or NULL. */
static FILE *stream_at(const char *path)
{
	if (rs_is_same_file(path, "/proc/self/fd/1"))
		return stdout;
	return rs_is_same_file(path, "/proc/self/fd/2") ? stderr : NULL;
}

/* The regular file that @path is, links to, or will be. Empty for anything else, such as a pipe. */
static struct rs_path file_at(const char *path)
{
	struct rs_path file;
	struct stat status;

	if (!rs_exists(path))
		return rs_path("%s", path);
	if (!realpath(path, file.text) || stat(file.text, &status) != 0 || !S_ISREG(status.st_mode))
		file.text[0] = '\0';
	return file;
}

static int check_writable(const char *path, struct rs_error *err)
{
	struct rs_path file = file_at(path);
	int code = rs_is_folder(path) ? EISDIR : 0;

	if (stream_at(path))
		return 0;
	if (!rs_may_replace_report(file.text))
		return rs_fail(err, EEXIST, "move it away, or give --out_json_file another name",
			       "%s " RS_NOT_OURS, path);
	if (rs_check_other_run(file.text, NULL, err))
		return -err->code;
	if (!code && access(file.text[0] ? rs_parent_of(file.text).text : path, W_OK) != 0)
		code = errno;
	if (!code)
		return 0;
	return rs_refuse(err, "give --out_json_file a file in a folder that you may write to",
			 "cannot write %s: %s", path, strerror(code));
}

static int parse_limit(struct rs_perftest_output *extras, struct rs_error *err)
{
	char *end;
	double limit = strtod(extras->limit, &end);

	if (*end || end == extras->limit || !isfinite(limit) || limit < 0)
		return rs_refuse(err, "give MiB/s, or Gb/s with --report_gbits",
				 "--limit_bw takes a number of 0 or more, not \"%.64s\"",
				 extras->limit);
	extras->limit_gbps = limit / rs_table_bandwidth(&extras->style, 1);
	return 0;
}

int rs_perftest_output_begin(struct rs_perftest_output *extras, const char *outputs,
			     struct rs_error *err)
{
	const char *output = extras->style.output;

	if (output && (strchr(output, ' ') || !rs_has_word(outputs, output)))
		return rs_refuse(err, "for the run's folder, use --out",
				 "--output takes one of: %s; not \"%.64s\"", outputs, output);
	if (extras->limit && parse_limit(extras, err))
		return -err->code;
	if (extras->json && !extras->json_file)
		extras->json_file = "perftest_out.json";
	extras->cpu_before = extras->cpu_at_line = rs_read_cpu();
	return extras->json_file ? check_writable(extras->json_file, err) : 0;
}

static json_t *load_from(const char *folder, const char *name)
{
	return json_load_file(rs_path("%s/%s", folder, name).text, 0, NULL);
}

struct rs_input_options rs_perftest_output_window(const struct rs_perftest_output *extras,
						  const char *folder)
{
	struct rs_input_options read = RS_WHOLE_INPUT;
	double margin_s = rs_seconds(extras->margin_ns), to_s, row_s;
	json_t *manifest;

	if (!extras->margin_ns)
		return read;
	manifest = load_from(folder, RS_RUN_FILE);
	to_s = rs_json_get_figure(manifest, "duration_s") - margin_s;
	row_s = rs_json_get_figure(json_object_get(manifest, "settings"), "interval_s");
	json_decref(manifest);
	if (to_s - margin_s >= row_s) {
		read.input.window = (struct rs_window){ margin_s, round(to_s * 1e6) / 1e6 };
		rs_notify(&rs_to_stderr,
			  "-f: this reports as `analyze --from %.12g --to %.12g` does", margin_s,
			  read.input.window.to_s);
	} else {
		rs_notify(&rs_to_stderr, "-f would leave no row of this run, so all are reported");
	}
	return read;
}

static double busy_percent(const struct rs_cpu_reading *before, const struct rs_cpu_reading *after)
{
	double ticks = after->all_ticks - before->all_ticks;

	return ticks > 0 ? 100 * (after->busy_ticks - before->busy_ticks) / ticks : NAN;
}

static void print_cpu(const struct rs_perftest_output *extras, FILE *out)
{
	const struct rs_cpu_reading *before = &extras->cpu_before, *after = &extras->cpu_after;
	double percent = busy_percent(before, after);

	fprintf(out, "CPU: rocescope used %.2f cores",
		(double)(after->own_ns - before->own_ns) /
			(double)(after->time_ns - before->time_ns));
	if (!isnan(percent))
		fprintf(out, "; this host's CPUs were %.1f%% busy", percent);
	fputc('\n', out);
}

static void print_json(FILE *out, const void *report)
{
	rs_json_print(out, report);
}

static int write_json(const char *path, const json_t *report, struct rs_error *err)
{
	struct rs_path file = file_at(path);

	/* Again, since a run takes time. */
	if (check_writable(path, err))
		return -err->code;
	if (stream_at(path) == stdout) {
		rs_json_print(stdout, report);
		return 0;
	}
	if (file.text[0] && !stream_at(path))
		return rs_json_save(file.text, report, err);
	return rs_output_print_into(path, print_json, report, err);
}

/* A "table" message, for the end @host. Takes ownership of @rows. */
static json_t *part_of(const struct rs_perftest_output *extras, const json_t *manifest,
		       enum rs_host host, json_t *rows, bool last)
{
	json_t *test = rs_table_test(manifest, host);

	json_object_update_new(
		test, json_pack("{sb sb}", "timed", extras->timed, "at_server", host == RS_REMOTE));
	return json_pack("{ss so so sb sb}", "type", "table", "test", test, "rows", rows, "first",
			 !extras->has_lines, "last", last);
}

static void on_line(void *context, const json_t *manifest, double seconds, double gbps,
		    double reverse_gbps)
{
	struct rs_perftest_output *extras = context;
	const struct rs_cpu_reading cpu = rs_read_cpu();
	double bytes = rs_json_get_number(json_object_get(manifest, "settings"), "size_bytes");
	json_t *rows = json_pack("[o]", rs_table_rate_row(bytes, seconds, gbps, reverse_gbps)),
	       *part = part_of(extras, manifest, RS_LOCAL, json_incref(rows), false);

	rs_table_print(rs_output_progress(), &extras->style, part, 0,
		       busy_percent(&extras->cpu_at_line, &cpu));
	extras->cpu_at_line = cpu;
	json_decref(part);
	part = part_of(extras, manifest, RS_REMOTE, rows, false);
	if (!rs_json_get_flag(manifest, "simulated"))
		json_array_append(extras->at_server.parts, part);
	json_decref(part);
	extras->has_lines = true;
	/* As perftest ends in `| head`. With no reader and no folder, the load would serve nobody.
	 */
	if (rs_run_folder_is_temporary() && poll(&(struct pollfd){ .fd = STDOUT_FILENO }, 1, 0) > 0)
		raise(SIGTERM);
}

static void on_size(void *context, const json_t *manifest, const json_t *report)
{
	struct rs_perftest_output *extras = context;
	const struct rs_cpu_reading cpu = rs_read_cpu();
	json_t *part = part_of(extras, manifest, RS_LOCAL,
			       rs_table_rows(manifest, report, RS_LOCAL), false);

	json_object_set_new(part, "first", json_boolean(!extras->printed_sizes));
	rs_table_print(stdout, &extras->style, part, 0, busy_percent(&extras->cpu_at_line, &cpu));
	extras->cpu_at_line = cpu;
	extras->printed_sizes += rs_json_get_length(part, "rows");
	json_decref(part);
}

int rs_perftest_output_begin_client(struct rs_perftest_output *extras, const char *outputs,
				    bool as_perftest, struct rs_load_config *load,
				    struct rs_error *err)
{
	struct rs_session_config *session = &load->session;

	if (extras->style.output && load->json)
		return rs_refuse(err, "use --out_json in place of --json",
				 "--output and --json both want standard output to themselves");
	if (rs_perftest_output_begin(extras, outputs, err))
		return -err->code;
	session->folder = as_perftest && !session->folder ? rs_make_temporary_run_folder(err)
							  : rs_folder_or_default(session->folder);
	if (!session->folder)
		return -err->code;
	session->stop = rs_catch_stop_signals();
	/* Rails have no table. */
	if (as_perftest && load->extras) {
		extras->style.full = !load->json;
		extras->at_server = (struct rs_server_table){ json_array(), .on_size = on_size,
							      .context = extras };
		session->table = &extras->at_server;
	}
	return 0;
}

struct rs_line_listener rs_perftest_output_lines(struct rs_perftest_output *extras)
{
	return (struct rs_line_listener){ on_line, extras };
}

static void on_listening(void *context)
{
	const struct rs_perftest_output *extras = context;

	if (extras->style.full && !extras->style.output)
		rs_table_print_waiting(rs_output_progress());
}

static int on_part(void *context, const json_t *part, struct rs_error *err)
{
	const struct rs_perftest_output *extras = context;
	/* Not measured: this process is not the one that ran the test. */
	const double cpu_percent = 0;
	json_t *json;
	int ret = 0;

	if (!rs_json_get_flag(part, "endless"))
		rs_table_print(rs_output_progress(), &extras->style, part, 0, cpu_percent);
	if (!extras->json_file || !rs_json_get_flag(part, "last"))
		return 0;
	/* By this first key the file is known as ours, which the next run may replace. */
	json = json_pack("{sb}", "simulated", false);
	rs_table_add_results(json, &extras->style, part, cpu_percent);
	if (json_object_get(json, "results"))
		ret = write_json(extras->json_file, json, err);
	json_decref(json);
	return ret;
}

struct rs_table_printer rs_perftest_output_printer(struct rs_perftest_output *extras)
{
	return (struct rs_table_printer){ on_listening, on_part, extras };
}

FILE *rs_perftest_output_print(struct rs_perftest_output *extras, const char *folder)
{
	json_t *report = load_from(folder, RS_REPORT_FILE),
	       *manifest = load_from(folder, RS_RUN_FILE);

	if (!extras->cpu_after.time_ns)
		extras->cpu_after = rs_read_cpu();
	/* A latency sweep has these only in its report. */
	if (!json_object_get(manifest, "settings")) {
		json_object_set(manifest, "settings", json_object_get(report, "settings"));
		json_object_set(manifest, "hosts", json_object_get(report, "hosts"));
	}
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++)
		extras->parts[host] = part_of(extras, manifest, host,
					      rs_table_rows(manifest, report, host), true);
	json_decref(manifest);
	json_decref(report);
	/* Its rows are out already, and the mean of them all would pass for one more. */
	if (extras->endless)
		json_object_set_new(extras->parts[RS_REMOTE], "endless", json_true());
	else
		rs_table_print(stdout, &extras->style, extras->parts[RS_LOCAL],
			       extras->printed_sizes,
			       busy_percent(&extras->cpu_before, &extras->cpu_after));
	if (extras->style.output)
		return NULL;
	return extras->style.full ? stderr : stdout;
}

static int send_table(const struct rs_session_config *session, json_t *part, struct rs_error *err)
{
	struct rs_sample_queue unused = RS_SAMPLE_QUEUE_INIT;
	int64_t deadline_ns = rs_now_ns() + HANDOVER_NS;
	struct rs_client *client;
	json_t *answer;

	while (!(client = rs_client_connect(session->host, session->tcp_port, &unused, err))) {
		if (err->code != EREMOTEIO || rs_now_ns() > deadline_ns)
			return -err->code;
		rs_sleep_ns(RETRY_NS);
	}
	answer = rs_client_ask(client, json_incref(part), "printed", RS_SERVER_SILENCE_NS, err);
	rs_client_close(client);
	rs_sample_destroy(rs_sample_queue_take(&unused));
	if (!answer)
		return -err->code;
	json_decref(answer);
	return 0;
}

/* As in perftest, one size of a sweep that reaches it is enough. */
static int check_limit(const struct rs_perftest_output *extras, struct rs_error *err)
{
	const char *unit = extras->style.gbits ? "Gb/s" : "MiB/s";
	const json_t *row;
	double best_gbps = 0;

	for (size_t i = 0; (row = rs_json_get_item(extras->parts[RS_LOCAL], "rows", i)); i++)
		best_gbps = fmax(best_gbps, rs_table_row_gbps(row));
	if (best_gbps >= extras->limit_gbps)
		return 0;
	return rs_cross_threshold(err, "-w: %.9g %s is below %.9g %s",
				  rs_table_bandwidth(&extras->style, best_gbps), unit,
				  rs_table_bandwidth(&extras->style, extras->limit_gbps), unit);
}

static int write_results(const struct rs_perftest_output *extras, const char *folder,
			 struct rs_error *err)
{
	json_t *report = load_from(folder, RS_REPORT_FILE);
	int ret = 0;

	if (report) {
		rs_table_add_results(report, &extras->style, extras->parts[RS_LOCAL],
				     busy_percent(&extras->cpu_before, &extras->cpu_after));
		ret = write_json(extras->json_file, report, err);
	}
	json_decref(report);
	return ret;
}

int rs_perftest_output_finish(struct rs_perftest_output *extras, const struct rs_load_config *load,
			      int ret, struct rs_error *err)
{
	const struct rs_table_style *style = &extras->style;
	bool measured = !ret || err->threshold_crossed;
	struct rs_error later;

	if (!extras->cpu_after.time_ns)
		extras->cpu_after = rs_read_cpu();
	if (!extras->parts[RS_REMOTE])
		extras->parts[RS_REMOTE] = json_pack("{ss sb}", "type", "table", "last", true);
	json_object_set_new(extras->parts[RS_REMOTE], "failed", json_boolean(!measured));
	/* Before our own file is written, since on a shared folder the server's has the same name.
	 */
	if (extras->at_server.awaited &&
	    send_table(&load->session, extras->parts[RS_REMOTE], &later) && measured)
		rs_notify(&rs_to_stderr, "the server has not printed its table: %s", later.cause);
	if (style->cpu && measured)
		print_cpu(extras, load->json || style->full || style->output ? stderr : stdout);
	fflush(stdout);
	if (extras->json_file && (measured || extras->parts[RS_LOCAL]) &&
	    write_results(extras, load->session.folder, measured ? err : &later) && measured)
		ret = -err->code;
	if (!ret && load->extras && extras->limit)
		ret = check_limit(extras, err);
	if (extras->parts[RS_LOCAL] && rs_run_folder_is_temporary() && !style->output)
		rs_notify(&rs_to_stderr, "--out DIR would keep the recording, and draw it");
	json_decref(extras->parts[RS_LOCAL]);
	json_decref(extras->parts[RS_REMOTE]);
	json_decref(extras->at_server.parts);
	return ret;
}
