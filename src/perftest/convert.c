/* Turns a log of perftest, nccl-tests or ucx_perftest into a run folder. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "findings.h"
#include "hosts.h"
#include "readers.h"
#include "record/manifest.h"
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
	if (log->rows.count || json_array_size(log->failures))
		return 0;
	if (log->is_bare)
		return rs_refuse(
			err, "run perftest again without --output",
			"%s holds only the bare numbers of perftest's --output, which name "
			"neither size nor unit",
			path);
	if (log->unread_rows)
		return rs_refuse(err, "give its output unchanged, with the line of column names",
				 "%s, line %zu: this result of %s is cut short or changed, and "
				 "there is no other",
				 path, log->first_unread_line, log->tool);
	return 0;
}

static void warn_of_rows(const struct rs_perftest_log *log, const struct rs_input *input)
{
	size_t disagreeing = 0;

	if (log->has_other_tool)
		rs_notify(&input->notifier,
			  "only the results of %s were read; give perftest's a file of their own",
			  log->tool);
	if (log->unread_rows)
		rs_notify(&input->notifier,
			  "rows that are cut short or changed were left out: %zu, from line %zu",
			  log->unread_rows, log->first_unread_line);
	for (size_t i = 0; i < log->rows.count; i++)
		disagreeing += rs_perftest_row_disagrees(rs_perftest_log_row(log, i));
	if (disagreeing)
		rs_notify(
			&input->notifier,
			"in %zu of %zu rows the average is not size x message rate; it is taken as "
			"printed",
			disagreeing, log->rows.count);
}

/* @name is NULL unless the log is one of several. */
static int save(const struct rs_perftest_log *log, const char *name, const struct rs_input *input,
		const char *folder, struct rs_error *err)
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
	rs_json_set_text(manifest, "name", name);
	warn_of_rows(log, input);
	ret = rs_perftest_save_series(log, input, folder, json_object_get(manifest, "settings"),
				      err);
	if (!ret)
		ret = rs_manifest_save_with_rows(folder, manifest, rs_perftest_row_at, log, err);
	json_decref(manifest);
	return ret;
}

static int convert_one(char *text, size_t size, const struct rs_input *input, const char *folder,
		       struct rs_error *err)
{
	struct rs_perftest_log log;
	int ret = rs_perftest_read(text, size, &log, err);

	if (!ret)
		ret = check_is_usable(&log, input->path, err);
	if (!ret)
		ret = save(&log, NULL, input, folder, err);
	rs_perftest_release(&log);
	return ret;
}

/* As a watch of several ports: a run folder for each, and a run.json that lists them. */
static int save_several(const struct rs_queue *logs, const struct rs_input *input,
			const char *parent, struct rs_error *err)
{
	json_t *folders = json_array();
	json_t *manifest = rs_manifest_create(
		"ports", json_pack("{sb so}", "simulated", false, "folders", folders));
	const struct rs_host_log *host;
	int ret = manifest ? 0 : rs_out_of_memory(err);

	for (size_t i = 0; !ret && (host = rs_queue_at(logs, i)); i++) {
		struct rs_path name = rs_path("%zu-%s", i, host->name), folder;

		for (char *at = name.text; *at; at++)
			*at = isalnum(*at) ? *at : '-';
		folder = rs_path("%s/%s", parent, name.text);
		json_array_append_new(folders, json_string(name.text));
		if (rs_check_folder_is_free(folder.text, err) || rs_make_folder(folder.text, err) ||
		    save(&host->log, host->name, input, folder.text, err))
			ret = -err->code;
	}
	if (!ret)
		ret = rs_manifest_save(parent, manifest, err);
	json_decref(manifest);
	return ret;
}

static int convert(const struct rs_input *input, const char *folder, struct rs_error *err)
{
	struct rs_queue logs = RS_QUEUE_OF(struct rs_host_log);
	size_t size = 0;
	char *text = read_file(rs_input_bytes_path(input), &size, err);
	int ret;

	if (!text)
		return -err->code;
	text[size] = '\0';
	ret = rs_read_host_logs(text, size, &logs, err);
	if (!ret)
		ret = logs.count ? save_several(&logs, input, folder, err)
				 : convert_one(text, size, input, folder, err);
	rs_host_logs_free(&logs);
	free(text);
	return ret;
}

const struct rs_converter rs_perftest_converter = { recognizes, convert };
