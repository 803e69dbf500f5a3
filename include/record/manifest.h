/*
 * A folder's run.json, called its manifest. Only this module writes the file or checks its format
 * version. docs/formats.md has the keys.
 */
#pragma once

#include "base/files.h"
#include "record/format.h"
#include "record/json_file.h"

/* A new object: the versions, @kind, then @keys, which it takes over. NULL if out of memory. */
json_t *rs_manifest_create(const char *kind, json_t *keys);
/* The same, with the status "running" and the present time as its start. */
json_t *rs_manifest_create_running(const char *kind, json_t *keys);
/* Returns @utc_ns as it is stored, in whole microseconds, so that every file's UTC can agree. */
int64_t rs_manifest_set_start(json_t *manifest, int64_t utc_ns);

/* Fails if @folder holds a run, a part of one, or a file that a run would overwrite. */
int rs_check_folder_is_free(const char *folder, struct rs_error *err);
/* Fails with EEXIST: @folder already holds a run, as its file @name shows. */
int rs_folder_is_taken(const char *folder, const char *name, struct rs_error *err);
/* Makes a free @folder and saves @manifest. Of two commands that claim one folder, one fails. */
int rs_manifest_claim(const char *folder, const json_t *manifest, struct rs_error *err);
/* Creates the new file @name in a claimed @folder. On failure: NULL, with @err set. */
FILE *rs_create_run_file(const char *folder, const char *name, struct rs_error *err);
/* Undoes the claim of a folder in which nothing was recorded. */
void rs_manifest_remove(const char *folder);

/* While the status is "running", it reserves disk space for the file's final version. */
int rs_manifest_save(const char *folder, const json_t *manifest, struct rs_error *err);
/* Without waiting for the disk, which all the ranks of a fleet would queue behind. */
int rs_manifest_save_unsynced(const char *folder, const json_t *manifest, struct rs_error *err);
/* With rows that need not fit in memory, as rs_json_print_with_rows() takes them. */
int rs_manifest_save_with_rows(const char *folder, const json_t *manifest, rs_json_item *row_at,
			       const void *rows, struct rs_error *err);

/* Saves the final status. If @ret is a failure, @err keeps its reason and this returns it. */
int rs_manifest_save_status(const char *folder, json_t *manifest, bool interrupted, int ret,
			    struct rs_error *err);
/* The same, and saves the cause of a failure. */
int rs_manifest_finish(const char *folder, json_t *manifest, bool interrupted, int ret,
		       struct rs_error *err);

bool rs_has_manifest(const char *folder);
/* Refuses a later format. @rows may be NULL; see rs_read_json_and_rows(). On failure: NULL. */
json_t *rs_manifest_load(const char *folder, struct rs_stored_rows *rows, struct rs_error *err);
/* Whatever its format; NULL if it cannot be read. For a caller that reports no error. */
json_t *rs_manifest_peek(const char *folder);
bool rs_folder_is_kind(const char *folder, const char *kind);
