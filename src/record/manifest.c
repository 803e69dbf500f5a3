#include "record/manifest.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/version.h"
#include "record/overwrite.h"

/* Exists only during a claim. Claiming by run.json itself would show readers an empty file. */
#define LOCK_FILE RS_RUN_FILE ".lock"

/* Raised only when an older program would misread a newer folder; additions need no new number. */
enum { FORMAT_VERSION = 1 };
/* What the file gains at the end: the outcome, the counters' sources, and a part for each QP. */
enum { OUTCOME_BYTES = 16384, OUTCOME_BYTES_PER_QP = 96 };

static struct rs_path path_in(const char *folder)
{
	return rs_path("%s/" RS_RUN_FILE, folder);
}

static json_t *merge(json_t *object, json_t *keys)
{
	if (json_object_update_new(object, keys) == 0)
		return object;
	json_decref(object);
	return NULL;
}

json_t *rs_manifest_create(const char *kind, json_t *keys)
{
	return merge(json_pack("{si ss ss}", "format_version", FORMAT_VERSION, "program_version",
			       RS_VERSION, "kind", kind),
		     keys);
}

json_t *rs_manifest_create_running(const char *kind, json_t *keys)
{
	json_t *start = json_pack("{ss ss}", "status", "running", "start_utc",
				  rs_format_utc(rs_utc_now_ns()).text);

	return merge(rs_manifest_create(kind, start), keys);
}

int64_t rs_manifest_set_start(json_t *manifest, int64_t utc_ns)
{
	rs_json_set_text(manifest, "start_utc", rs_format_utc(utc_ns).text);
	return utc_ns - utc_ns % RS_US;
}

int rs_folder_is_taken(const char *folder, const char *name, struct rs_error *err)
{
	return rs_fail(err, EEXIST, "a run is never overwritten: give --out a new folder",
		       "%s already holds a run (it has %s)", folder, name);
}

int rs_check_folder_is_free(const char *folder, struct rs_error *err)
{
	static const char *const names[] = {
		RS_RUN_FILE, RS_SERIES_FILE, RS_READINGS_FILE, RS_EVENTS_FILE, RS_REPORT_FILE,
	};

	for (size_t i = 0; i < RS_COUNT_OF(names); i++)
		if (rs_exists(rs_path("%s/%s", folder, names[i]).text))
			return rs_folder_is_taken(folder, names[i], err);
	return rs_check_results(folder, NULL, err);
}

FILE *rs_create_run_file(const char *folder, const char *name, struct rs_error *err)
{
	const struct rs_path path = rs_path("%s/%s", folder, name);
	FILE *file = fopen(path.text, "wxe");

	if (!file && errno == EEXIST)
		rs_folder_is_taken(folder, name, err);
	else if (!file)
		rs_write_failed(err, errno, path.text);
	return file;
}

int rs_manifest_claim(const char *folder, const json_t *manifest, struct rs_error *err)
{
	FILE *lock =
		rs_make_folder(folder, err) ? NULL : rs_create_run_file(folder, LOCK_FILE, err);
	int ret;

	if (!lock)
		return -err->code;
	fclose(lock);
	ret = rs_check_folder_is_free(folder, err);
	if (!ret)
		ret = rs_manifest_save(folder, manifest, err);
	unlink(rs_path("%s/" LOCK_FILE, folder).text);
	return ret;
}

void rs_manifest_remove(const char *folder)
{
	unlink(path_in(folder).text);
}

struct content {
	const json_t *manifest;
	rs_json_item *row_at; /* NULL without rows. */
	const void *rows;
};

static void write_content(FILE *out, const void *context)
{
	const struct content *content = context;

	if (content->row_at)
		rs_json_print_with_rows(out, content->manifest, content->row_at, content->rows);
	else
		rs_json_print(out, content->manifest);
}

int rs_manifest_save_with_rows(const char *folder, const json_t *manifest, rs_json_item *row_at,
			       const void *rows, struct rs_error *err)
{
	const struct content content = { manifest, row_at, rows };
	off_t qps = rs_json_get_integer(json_object_get(manifest, "settings"), "qps");

	if (!manifest)
		return rs_out_of_memory(err);
	if (!rs_json_text_is(manifest, "status", "running"))
		return rs_replace_file(path_in(folder).text, write_content, &content, err);
	return rs_replace_file_with_reserve(path_in(folder).text, write_content, &content,
					    OUTCOME_BYTES + qps * OUTCOME_BYTES_PER_QP, err);
}

int rs_manifest_save(const char *folder, const json_t *manifest, struct rs_error *err)
{
	return rs_manifest_save_with_rows(folder, manifest, NULL, NULL, err);
}

int rs_manifest_save_unsynced(const char *folder, const json_t *manifest, struct rs_error *err)
{
	const struct rs_path path = path_in(folder), draft = rs_path("%s.part", path.text);

	if (json_dump_file(manifest, draft.text,
			   JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12)) ||
	    rename(draft.text, path.text))
		return rs_write_failed(err, errno, path.text);
	return 0;
}

int rs_manifest_save_status(const char *folder, json_t *manifest, bool interrupted, int ret,
			    struct rs_error *err)
{
	const char *status = interrupted ? "interrupted" : "complete";

	rs_json_set_text(manifest, "status", ret ? "failed" : status);
	if (!ret)
		return rs_manifest_save(folder, manifest, err);
	rs_manifest_save(folder, manifest, &(struct rs_error){ 0 });
	return ret;
}

int rs_manifest_finish(const char *folder, json_t *manifest, bool interrupted, int ret,
		       struct rs_error *err)
{
	if (ret)
		rs_json_set_text(manifest, "failure", err->cause);
	return rs_manifest_save_status(folder, manifest, interrupted, ret, err);
}

bool rs_has_manifest(const char *folder)
{
	return rs_exists(path_in(folder).text);
}

json_t *rs_manifest_load(const char *folder, struct rs_stored_rows *rows, struct rs_error *err)
{
	const struct rs_path path = path_in(folder);
	json_t *manifest = rs_read_json_and_rows(path.text, rows, err);
	json_int_t version = rs_json_get_integer(manifest, "format_version");

	if (version >= 1 && version <= FORMAT_VERSION)
		return manifest;
	if (version > FORMAT_VERSION)
		rs_refuse(err, "use the rocescope that wrote it, or a later one",
			  "%s has format %lld, and this program reads up to %d", path.text, version,
			  FORMAT_VERSION);
	else if (manifest)
		rs_refuse(err, RS_COPY_AGAIN,
			  "%s has no format_version, so rocescope did not write it", path.text);
	if (version < 1 && rs_exists(rs_path("%s/" RS_SERIES_FILE, folder).text))
		snprintf(err->remedy, sizeof(err->remedy),
			 "to do without it, give the path of the " RS_SERIES_FILE " beside it");
	json_decref(manifest);
	return NULL;
}

json_t *rs_manifest_peek(const char *folder)
{
	return rs_read_json(path_in(folder).text, &(struct rs_error){ 0 });
}

bool rs_folder_is_kind(const char *folder, const char *kind)
{
	json_t *manifest = rs_manifest_peek(folder);
	bool is_kind = rs_json_text_is(manifest, "kind", kind);

	json_decref(manifest);
	return is_kind;
}
