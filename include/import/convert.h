/* Turns a capture, a benchmark's output or a counter log into a run folder. */
#pragma once

#include "base/scratch_folder.h"
#include "record/input.h"

struct rs_imported {
	struct rs_input_file *file;
	struct rs_path folder;
	struct rs_scratch_folder scratch;
};

/*
 * Opens @input's file and converts it, into @folder or, with NULL, a temporary one. It sets
 * @input's `file` and `converted`, which last until @imported is released, as it must be even after
 * a failure. A folder, a table of one rate, and an input that was already imported are not
 * converted.
 */
int rs_import(struct rs_input *input, const char *folder, struct rs_imported *imported,
	      struct rs_error *err);
void rs_imported_release(struct rs_imported *imported);
