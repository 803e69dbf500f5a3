#include "folder.h"

#include <errno.h>
#include <unistd.h>

#include "latency/format.h"

static struct rs_path file_in(const char *folder, const char *name)
{
	return rs_path("%s/%s", folder, name);
}

int rs_latency_folder_open(struct rs_latency_folder *folder, struct rs_error *err)
{
	if (json_object_update_new(folder->manifest,
				   rs_manifest_create_running(RS_LATENCY_KIND, json_object())))
		return rs_out_of_memory(err);
	if (rs_manifest_claim(folder->path, folder->manifest, err))
		return -err->code;
	folder->rows = rs_create_run_file(folder->path, RS_LATENCY_FILE, err);
	folder->rises =
		folder->rows ? rs_create_run_file(folder->path, RS_COUNTER_EVENTS_FILE, err) : NULL;
	if (folder->rises) {
		fputs(RS_LATENCY_HEADER, folder->rows);
		fputs(RS_COUNTER_EVENTS_HEADER, folder->rises);
		return 0;
	}
	/* Nothing was recorded, and these would make the folder look taken. */
	if (folder->rows)
		unlink(file_in(folder->path, RS_LATENCY_FILE).text);
	rs_manifest_remove(folder->path);
	return -err->code;
}

int rs_latency_folder_begin(struct rs_latency_folder *folder, int64_t utc_ns, struct rs_error *err)
{
	folder->origin_utc_ns = rs_manifest_set_start(folder->manifest, utc_ns);
	return rs_manifest_save(folder->path, folder->manifest, err);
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
