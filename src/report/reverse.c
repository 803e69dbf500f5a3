/* The other direction of -b goes through the same analysis, as a series of its own. */
#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "flow.h"

struct row_forwarder {
	rs_row_visitor *visit;
	void *context;
};

static void swap_row(void *context, const struct rs_row *row)
{
	const struct row_forwarder *row_forwarder = context;
	struct rs_row swapped = *row;

	swapped.gbps = row->reverse_gbps;
	swapped.reverse_gbps = row->gbps;
	/* In a folder without that column, stall_us is of both hosts. */
	if (!isnan(row->receiver_stall_us)) {
		swapped.stall_us = row->receiver_stall_us;
		swapped.receiver_stall_us = row->stall_us;
	}
	row_forwarder->visit(row_forwarder->context, &swapped);
}

static int scan_swapped(void *state, bool with_rises, rs_row_visitor *visit, void *context,
			struct rs_error *err)
{
	const struct rs_rows *rows = rs_series_rows(state);

	return rows->scan(rows->state, with_rises, swap_row,
			  &(struct row_forwarder){ visit, context }, err);
}

int rs_analyze_reverse(struct rs_report *report, struct rs_error *err)
{
	const struct rs_conditions conditions = rs_conditions_of_direction(&report->run, true);
	struct rs_rows rows = *rs_series_rows(report->run.series);
	int ret;

	if (!rs_json_get_flag(json_object_get(report->run.manifest, "settings"), "both_ways"))
		return 0;
	report->reverse = calloc(1, sizeof(*report->reverse));
	if (!report->reverse)
		return rs_out_of_memory(err);
	rows.state = report->run.series;
	rows.scan = scan_swapped;
	ret = rs_analyze(&rows, &conditions, report->reverse, err);
	if (!ret || !err->bad_input || rs_run_setting(&report->run, "messages") < 1)
		return ret;
	/* With -n, that direction finished before these rows, so none of them has a rate for it. */
	rs_findings_release(report->reverse);
	free(report->reverse);
	report->reverse = NULL;
	*err = (struct rs_error){ 0 };
	return 0;
}

struct rs_report rs_reversed(const struct rs_report *report)
{
	struct rs_report reversed = { .run = report->run, .findings = *report->reverse };

	reversed.run.conditions = rs_conditions_of_direction(&report->run, true);
	return reversed;
}
