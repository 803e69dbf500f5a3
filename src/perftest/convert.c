/* Turns a log of ib_write_bw or a similar test into a run folder. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "findings.h"
#include "record/manifest.h"
#include "scan.h"
#include "series.h"

enum { MAX_LOG_MIB = 64 };

static bool recognizes(const char *head, size_t size)
{
	char *text = malloc(size + 1);
	struct rs_perftest_log log;
	struct rs_error err;

	if (!text)
		return false;
	rs_perftest_read(memcpy(text, head, size), size, &log, &err);
	rs_perftest_release(&log);
	free(text);
	return log.is_recognized;
}

/* With room for a NUL. On failure: NULL, with @err set. */
static char *read_file(const char *path, size_t *size, struct rs_error *err)
{
	FILE *file = rs_open_regular(path, err);
	struct stat status = { 0 };
	char *text = NULL;

	if (!file)
		return NULL;
	fstat(fileno(file), &status);
	if (status.st_size > (off_t)MAX_LOG_MIB << 20)
		rs_refuse(err, "split the log, or cut out the part in question",
			  "%s is a perftest log of more than %d MiB", path, MAX_LOG_MIB);
	else if (!(text = malloc((size_t)status.st_size + 1)))
		rs_out_of_memory(err);
	else
		*size = fread(text, 1, (size_t)status.st_size, file);
	if (text && ferror(file)) {
		rs_refuse(err, "check the disk", "cannot read %s: %s", path, strerror(errno));
		free(text);
		text = NULL;
	}
	fclose(file);
	return text;
}

static int check_is_usable(const struct rs_perftest_log *log, const char *path,
			   struct rs_error *err)
{
	if (log->row_count || json_array_size(log->failures))
		return 0;
	if (log->is_bare)
		return rs_refuse(
			err, "run perftest again without --output",
			"%s holds only the bare numbers of perftest's --output, which name "
			"neither size nor unit",
			path);
	if (log->unread_rows)
		return rs_refuse(
			err, "give perftest's output unchanged, with its line of #bytes",
			"%s, line %zu: this result of perftest is cut short or changed, and "
			"there is no other",
			path, log->first_unread_line);
	return 0;
}

static void warn_of_rows(const struct rs_perftest_log *log, const struct rs_input *input)
{
	size_t disagreeing = 0;

	if (log->unread_rows)
		rs_notify(&input->notifier,
			  "rows that are cut short or changed were left out: %zu, from line %zu",
			  log->unread_rows, log->first_unread_line);
	for (size_t i = 0; i < log->row_count; i++)
		disagreeing += rs_perftest_row_disagrees(&log->rows[i]);
	if (disagreeing)
		rs_notify(
			&input->notifier,
			"in %zu of %zu rows the average is not size x message rate; it is taken as "
			"printed",
			disagreeing, log->row_count);
}

static int save(const struct rs_perftest_log *log, const struct rs_input *input, const char *folder,
		struct rs_error *err)
{
	json_t *findings = rs_perftest_findings(log, input->interval_ns, err), *manifest;
	int ret;

	if (!findings)
		return -err->code;
	manifest = rs_manifest_create("perftest",
				      json_pack("{sb ss s{} so}", "simulated", false, "bytes_are",
						"payload", "settings", "perftest", findings));
	if (!manifest)
		return rs_out_of_memory(err);
	warn_of_rows(log, input);
	ret = rs_perftest_save_series(log, input, folder, json_object_get(manifest, "settings"),
				      err);
	if (!ret)
		ret = rs_manifest_save_with_rows(folder, manifest, rs_perftest_row_at, log, err);
	json_decref(manifest);
	return ret;
}

static int convert(const struct rs_input *input, const char *folder, struct rs_error *err)
{
	struct rs_perftest_log log;
	size_t size = 0;
	char *text = read_file(rs_input_bytes_path(input), &size, err);
	int ret;

	if (!text)
		return -err->code;
	ret = rs_perftest_read(text, size, &log, err);
	free(text);
	if (!ret)
		ret = check_is_usable(&log, input->path, err);
	if (!ret)
		ret = save(&log, input, folder, err);
	rs_perftest_release(&log);
	return ret;
}

const struct rs_converter rs_perftest_converter = { recognizes, convert };
