/* On UC and UD each lost message is counted, so the cost of loss is known exactly. */
#include <stdlib.h>

#include "analysis.h"

enum place { FABRIC, BUFFERS, PLACES };

#define MIN_ACCOUNTED_SHARE 0.5
/* A message is missed when a later one comes, which after an outage is at the fall's very end. */
#define LAG_ROWS 3

struct pass {
	const struct rs_findings *findings;
	size_t columns[PLACES], received_column, next_fall;
	double (*lost)[PLACES]; /* Messages: in each fall, and last those outside all. */
};

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	const struct rs_findings *findings = pass->findings;
	size_t at;

	while (pass->next_fall < findings->fall_count &&
	       rs_fall_at(findings, pass->next_fall)->end_s + LAG_ROWS * findings->row_s <
		       row->end_s)
		pass->next_fall++;
	at = pass->next_fall;
	if (at < findings->fall_count && row->end_s <= rs_fall_at(findings, at)->onset_s)
		at = findings->fall_count;
	for (enum place place = 0; place < PLACES; place++)
		if (row->rises[pass->columns[place]] > 0)
			pass->lost[at][place] += row->rises[pass->columns[place]];
}

static size_t worst_column(const struct pass *pass, const double lost[PLACES])
{
	return pass->columns[lost[BUFFERS] > lost[FABRIC] ? BUFFERS : FABRIC];
}

static void attribute_falls(const struct pass *pass, const struct rs_rows *rows, double size_bytes,
			    struct rs_findings *findings)
{
	for (size_t i = 0; i < findings->fall_count; i++) {
		struct rs_dip *fall = rs_fall_at(findings, i);
		const double *lost = pass->lost[i];
		size_t column = worst_column(pass, lost);
		enum rs_cause cause = rs_cause_of_counter(rows->counter_names[column]);

		if ((lost[FABRIC] + lost[BUFFERS]) * size_bytes <=
		    MIN_ACCOUNTED_SHARE * fall->lost_bytes)
			continue;
		findings->evidence[column].adds_up = true;
		fall->cause = cause < fall->cause ? cause : fall->cause;
	}
}

static void add_up_the_rest(const struct pass *pass, struct rs_analysis *analysis)
{
	struct rs_findings *findings = analysis->findings;
	double rest[PLACES] = { 0 }, received = findings->evidence[pass->received_column].total;
	struct rs_evidence *evidence;

	for (size_t i = 0; i <= findings->fall_count; i++)
		for (enum place place = 0; place < PLACES; place++)
			if (i == findings->fall_count ||
			    !(rs_causes[rs_fall_at(findings, i)->cause].flags & RS_DROPS_PACKETS))
				rest[place] += pass->lost[i][place];
	if (received <= 0 || rest[FABRIC] + rest[BUFFERS] == 0)
		return;
	evidence = &findings->evidence[worst_column(pass, rest)];
	analysis->lost_messages.cause = evidence->cause;
	/* By their ratio, since the last row's counts hold what was still queued at the end. */
	analysis->lost_messages.lost_bytes =
		findings->total_bytes * (rest[FABRIC] + rest[BUFFERS]) / received;
}

int rs_attribute_to_losses(struct rs_analysis *analysis, struct rs_error *err)
{
	const struct rs_rows *rows = analysis->rows;
	const struct rs_conditions *conditions = analysis->conditions;
	struct rs_findings *findings = analysis->findings;
	bool local = conditions->reads; /* The counters are the receiver's. */
	struct pass pass = {
		.findings = findings,
		.columns = { rs_find_counter(rows, local, "messages_lost_in_fabric", ""),
			     rs_find_counter(rows, local, "messages_lost_no_buffer", "") },
		.received_column = rs_find_counter(rows, local, "messages_received", ""),
	};
	int ret;

	if (pass.columns[FABRIC] == SIZE_MAX || pass.columns[BUFFERS] == SIZE_MAX ||
	    pass.received_column == SIZE_MAX)
		return 0;
	pass.lost = rs_paged_calloc(findings->fall_count + 1, sizeof(*pass.lost));
	if (!pass.lost)
		return rs_out_of_memory(err);
	ret = rs_scan(analysis, true, add_row, &pass, err);
	attribute_falls(&pass, rows, conditions->size_bytes, findings);
	add_up_the_rest(&pass, analysis);
	rs_paged_free(pass.lost);
	return ret;
}
