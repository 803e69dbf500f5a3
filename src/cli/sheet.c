/* The folder of `fleet --pattern all-pairs`, for that command, `analyze` and `plot`. */
#include "fleet/sheet.h"

#include "base/json.h"
#include "fleet/pairs_folder.h"
#include "record/wall_clock.h"
#include "run_kinds.h"

static json_t *open_sheet(const char *folder, struct rs_input_options read, struct rs_error *err)
{
	if (rs_finish_input_options(&read, err))
		return NULL;
	if (!rs_has_clock_window(&read.input) && isinf(read.input.window.from_s) &&
	    isinf(read.input.window.to_s))
		return rs_sheet_open(folder, err);
	rs_refuse(err, "leave them out, or give the folder of a retest",
		  "--from and --to take a series, and %s holds only the figures of pairs", folder);
	return NULL;
}

static int show_sheet(const char *folder, const struct rs_show_options *show, struct rs_error *err)
{
	json_t *sheet;
	int ret;

	if (rs_has_thresholds(show->thresholds))
		return rs_refuse(err, "leave the option out: the status is 3 unless all ports pass",
				 "%s holds an all-pairs run, which has criteria of its own in "
				 "place of --fail-*",
				 folder);
	sheet = open_sheet(folder, show->read, err);
	if (!sheet)
		return -err->code;
	ret = rs_show_report(&rs_all_pairs_kind, folder, sheet, show, err);
	if (!ret && !rs_json_text_is(sheet, "verdict", "pass"))
		ret = rs_cross_threshold(err, "%zu of %zu ports did not pass",
					 rs_json_get_count(sheet, "failed_ports") +
						 rs_json_get_count(sheet, "untested_ports"),
					 rs_json_get_length(sheet, "ports"));
	json_decref(sheet);
	return ret;
}

const struct rs_kind rs_all_pairs_kind = {
	.name = RS_ALL_PAIRS_NAME,
	.stem = RS_SHEET_STEM,
	.is_pdf = true,
	.open = open_sheet,
	.print = rs_sheet_print,
	.write_script = rs_sheet_write_script,
	.save_tables = rs_sheet_save_tables,
	.show = show_sheet,
};
