/* Which of the files that a command would replace are results of ours, and so may be replaced. */
#pragma once

#include "base/error.h"

#define RS_NOT_OURS "would be overwritten, and is not an earlier result of rocescope"

/*
 * Each of these passes a file that is absent or empty, and fails with EEXIST on someone else's.
 * Call them before anything is written: some files are known only by the one beside them.
 */

/* Checks all that the report on a folder of @kind would write to @folder; with NULL, any kind. */
int rs_check_results(const char *folder, const char *kind, struct rs_error *err);
int rs_check_picture(const char *picture, const char *script, struct rs_error *err);

/* Fails if @file exists in a run's folder other than @folder, which may be NULL. */
int rs_check_other_run(const char *file, const char *folder, struct rs_error *err);

/* Whether @path is absent, empty, or a report.json under any name. */
bool rs_may_replace_report(const char *path);
