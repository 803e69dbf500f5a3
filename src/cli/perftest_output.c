#include "perftest_output.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "record/format.h"
#include "record/overwrite.h"
#include "stdio_guard.h"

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

int rs_perftest_output_begin(struct rs_perftest_output *extras, struct rs_error *err)
{
	if (extras->output && strcmp(extras->output, "bandwidth") != 0 &&
	    strcmp(extras->output, "message_rate") != 0)
		return rs_refuse(err, "for the run's folder, use --out",
				 "--output takes bandwidth or message_rate, not \"%.64s\"",
				 extras->output);
	if (extras->json && !extras->json_file)
		extras->json_file = "perftest_out.json";
	extras->cpu_before = rs_read_cpu();
	return extras->json_file ? check_writable(extras->json_file, err) : 0;
}

static enum rs_bare_unit bandwidth_unit(const struct rs_perftest_output *extras)
{
	return extras->gbits ? RS_BARE_GBPS : RS_BARE_MIBPS;
}

enum rs_bare_unit rs_perftest_output_unit(const struct rs_perftest_output *extras)
{
	if (!extras->output)
		return RS_NOT_BARE;
	return strcmp(extras->output, "bandwidth") == 0 ? bandwidth_unit(extras) : RS_BARE_MPPS;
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

static double host_busy_percent(const struct rs_perftest_output *extras)
{
	const struct rs_cpu_reading *before = &extras->cpu_before, *after = &extras->cpu_after;
	double ticks = after->all_ticks - before->all_ticks;

	return ticks > 0 ? 100 * (after->busy_ticks - before->busy_ticks) / ticks : NAN;
}

static void print_cpu(const struct rs_perftest_output *extras, FILE *out)
{
	const struct rs_cpu_reading *before = &extras->cpu_before, *after = &extras->cpu_after;
	double percent = host_busy_percent(extras);

	fprintf(out, "CPU: rocescope used %.2f cores",
		(double)(after->own_ns - before->own_ns) /
			(double)(after->time_ns - before->time_ns));
	if (!isnan(percent))
		fprintf(out, "; this host's CPUs were %.1f%% busy", percent);
	fputc('\n', out);
}

/* perftest gives the sum of the two directions. */
static double both_ways_gbps(const json_t *report)
{
	return rs_json_get_figure(report, "mean_gbps") +
	       rs_json_get_number(json_object_get(report, "reverse"), "mean_gbps");
}

/* The keys that scripts read from perftest's file. */
static json_t *results_of(const struct rs_perftest_output *extras, double gbps, int64_t size_bytes)
{
	json_t *results = json_pack(
		"{sI so so}", "MsgSize", (json_int_t)size_bytes, "BW_average",
		rs_json_number(rs_in_bare_unit(bandwidth_unit(extras), gbps, size_bytes)),
		"MsgRate", rs_json_number(rs_in_bare_unit(RS_BARE_MPPS, gbps, size_bytes)));

	if (extras->cpu)
		rs_json_set_number(results, "CPU_util", host_busy_percent(extras));
	return results;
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

int rs_perftest_output_finish(const struct rs_perftest_output *extras, const char *folder,
			      bool quiet, struct rs_error *err)
{
	json_t *report = load_from(folder, RS_REPORT_FILE),
	       *manifest = load_from(folder, RS_RUN_FILE);
	int64_t size_bytes =
		rs_json_get_integer(json_object_get(manifest, "settings"), "size_bytes");
	double gbps = both_ways_gbps(report);
	int ret = 0;

	if (extras->cpu)
		print_cpu(extras, quiet || extras->output ? stderr : stdout);
	if (extras->output && !extras->endless && !isnan(gbps))
		printf("%f\n", rs_in_bare_unit(rs_perftest_output_unit(extras), gbps, size_bytes));
	fflush(stdout);
	if (rs_json_text_is(manifest, "kind", "run"))
		json_object_set_new(report, "results", results_of(extras, gbps, size_bytes));
	if (extras->json_file && report)
		ret = write_json(extras->json_file, report, err);
	json_decref(manifest);
	json_decref(report);
	return ret;
}
