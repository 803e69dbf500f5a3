#include "folder.h"

#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/version.h"
#include "latency/format.h"
#include "record/format.h"
#include "record/run_writer.h"

static struct rs_path file_in(const char *folder, const char *name)
{
	return rs_path("%s/%s", folder, name);
}

/* Exclusively, so that of two runs started on one folder only one gets it. */
static FILE *create(const char *folder, const char *name, struct rs_error *err)
{
	FILE *file = fopen(file_in(folder, name).text, "wxe");

	if (!file && errno == EEXIST)
		rs_fail(err, EEXIST, "a run is never overwritten: give --out a new folder",
			"%s already holds %s", folder, name);
	else if (!file)
		rs_write_failed(err, errno, file_in(folder, name).text);
	return file;
}

int rs_latency_claim(const char *folder, json_t *manifest, struct rs_error *err)
{
	FILE *claim;

	if (rs_check_folder_is_free(folder, err) || rs_make_folder(folder, err) ||
	    !(claim = create(folder, RS_RUN_FILE, err)))
		return -err->code;
	fclose(claim);
	json_object_update_new(manifest,
			       json_pack("{si ss ss ss ss}", "format_version", RS_FORMAT_VERSION,
					 "program_version", RS_VERSION, "kind", RS_LATENCY_KIND,
					 "status", "running", "start_utc",
					 rs_format_utc(rs_utc_now_ns()).text));
	if (!rs_json_save(file_in(folder, RS_RUN_FILE).text, manifest, err))
		return 0;
	unlink(file_in(folder, RS_RUN_FILE).text);
	return -err->code;
}

int rs_latency_conclude(const char *folder, json_t *manifest, bool interrupted, int ret,
			struct rs_error *err)
{
	const char *status = interrupted ? "interrupted" : "complete";
	struct rs_error later;
	int saved;

	json_object_set_new(manifest, "status", json_string(ret ? "failed" : status));
	if (ret)
		json_object_set_new(manifest, "failure", rs_json_text(err->cause));
	saved = rs_json_save(file_in(folder, RS_RUN_FILE).text, manifest, ret ? &later : err);
	return ret ? ret : saved;
}

int rs_latency_folder_open(struct rs_latency_folder *folder, struct rs_error *err)
{
	if (rs_latency_claim(folder->path, folder->manifest, err))
		return -err->code;
	folder->rows = create(folder->path, RS_LATENCY_FILE, err);
	folder->rises = folder->rows ? create(folder->path, RS_COUNTER_EVENTS_FILE, err) : NULL;
	if (folder->rises) {
		fputs(RS_LATENCY_HEADER, folder->rows);
		fputs(RS_COUNTER_EVENTS_HEADER, folder->rises);
		return 0;
	}
	/* Nothing was recorded, and these would make the folder look taken. */
	if (folder->rows)
		unlink(file_in(folder->path, RS_LATENCY_FILE).text);
	unlink(file_in(folder->path, RS_RUN_FILE).text);
	return -err->code;
}

int rs_latency_folder_begin(struct rs_latency_folder *folder, int64_t utc_ns, struct rs_error *err)
{
	/* Whole microseconds, as run.json has it, so that every file's UTC agrees. */
	folder->origin_utc_ns = utc_ns - utc_ns % RS_US;
	json_object_set_new(folder->manifest, "start_utc", json_string(rs_format_utc(utc_ns).text));
	return rs_json_save(file_in(folder->path, RS_RUN_FILE).text, folder->manifest, err);
}

static int flush(FILE *file, const char *path, bool durably, struct rs_error *err)
{
	if (fflush(file) != 0 || (durably && fdatasync(fileno(file)) != 0))
		return rs_write_failed(err, errno, path);
	return ferror(file) ? rs_write_failed(err, EIO, path) : 0;
}

static int replace_files(const struct rs_latency_folder *folder,
			 const struct rs_latency_stats *stats, struct rs_error *err)
{
	json_t *figures = rs_latency_figures(stats, folder->origin_utc_ns);
	bool failed = rs_json_save(file_in(folder->path, RS_FIGURES_FILE).text, figures, err) ||
		      rs_replace_file(file_in(folder->path, RS_OUTLIERS_FILE).text,
				      rs_write_outliers, figures, err) ||
		      rs_replace_file(file_in(folder->path, RS_HISTOGRAM_FILE).text,
				      rs_write_histograms, stats, err);

	json_decref(figures);
	return failed ? -err->code : 0;
}

int rs_latency_folder_flush(struct rs_latency_folder *folder, const struct rs_latency_stats *stats,
			    struct rs_error *err)
{
	/* The figures first: they are small, and may still fit where the rows no longer do. */
	if ((stats && replace_files(folder, stats, err)) ||
	    flush(folder->rows, file_in(folder->path, RS_LATENCY_FILE).text, stats, err) ||
	    flush(folder->rises, file_in(folder->path, RS_COUNTER_EVENTS_FILE).text, stats, err))
		return -err->code;
	return 0;
}

void rs_latency_folder_close(struct rs_latency_folder *folder)
{
	if (folder->rows)
		fclose(folder->rows);
	if (folder->rises)
		fclose(folder->rises);
}
