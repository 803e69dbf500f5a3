#include "observation.h"

#include <fnmatch.h>

#include "base/text.h"
#include "base/units.h"

static void find_peak(void *context, const struct rs_row *row)
{
	struct rs_observation *seen = context;

	seen->peak_gbps = fmax(seen->peak_gbps, row->gbps);
}

int rs_observe(const char *folder, struct rs_observation *seen, struct rs_error *err)
{
	const struct rs_input input = { .path = folder, .window = { -INFINITY, INFINITY } };
	const struct rs_rows *rows;

	*seen = (struct rs_observation){ 0 };
	if (rs_report_open(&input, NULL, &seen->report, err)) {
		err->bad_input = false;
		return -err->code;
	}
	rows = rs_series_rows(seen->report.run.series);
	if (rs_report_save(&seen->report, folder, err) ||
	    rows->scan(rows->state, false, find_peak, seen, err)) {
		rs_report_close(&seen->report);
		return -err->code;
	}
	for (size_t i = 0; seen->report.findings.evidence && i < rows->counter_count; i++) {
		const struct rs_evidence *evidence = &seen->report.findings.evidence[i];

		if (evidence->cause < RS_FABRIC_CAUSE_COUNT)
			seen->counts[evidence->cause] =
				fmax(seen->counts[evidence->cause], evidence->total);
	}
	return 0;
}

double rs_congestion_count(const struct rs_observation *seen)
{
	return seen->counts[RS_CAUSE_ECN_CONGESTION] + seen->counts[RS_CAUSE_PFC_BACKPRESSURE] +
	       seen->counts[RS_CAUSE_PACKET_LOSS];
}

struct rates {
	size_t count;
	double from_s;
	/* Of each counter: its first and last reading from then on, and its rise between them. */
	double first_s[RS_MAX_COUNTERS], last_s[RS_MAX_COUNTERS], rise[RS_MAX_COUNTERS];
};

static void add_rises(void *context, const struct rs_row *row)
{
	struct rates *rates = context;

	for (size_t i = 0; row->end_s > rates->from_s && i < rates->count; i++) {
		if (isnan(row->rises[i]))
			continue;
		if (rates->last_s[i] > 0)
			rates->rise[i] += row->rises[i];
		else
			rates->first_s[i] = row->end_s;
		rates->last_s[i] = row->end_s;
	}
}

/* The sum over the columns that match @pattern; NAN if none was read twice. */
static double gbps_of(const struct rs_rows *rows, const struct rates *rates, const char *pattern)
{
	double gbps = NAN;

	for (size_t i = 0; i < rates->count; i++)
		if (fnmatch(pattern, rows->counter_names[i], 0) == 0 &&
		    rates->last_s[i] > rates->first_s[i])
			gbps = fmax(0, gbps) +
			       rates->rise[i] /
				       rs_bytes_from_gbit(rates->last_s[i] - rates->first_s[i]);
	return gbps;
}

double rs_foreign_gbps(const struct rs_observation *seen, double from_s)
{
	/* Widest first: traffic of any kind and priority takes a share of the last hop. */
	static const struct {
		const char *received, *sent;
	} pairs[] = {
		{ "remote_port_rx_bytes", "local_port_tx_bytes" },
		{ "remote_prio?_rx_bytes", "local_prio?_tx_bytes" },
		{ "remote_rx_bytes", "local_tx_bytes" },
	};
	const struct rs_rows *rows = rs_series_rows(seen->report.run.series);
	struct rates rates = { .count = rows->counter_count, .from_s = from_s };

	if (rows->scan(rows->state, true, add_rises, &rates, &(struct rs_error){ 0 }))
		return NAN;
	for (size_t i = 0; i < RS_COUNT_OF(pairs); i++) {
		double gbps = gbps_of(rows, &rates, pairs[i].received) -
			      gbps_of(rows, &rates, pairs[i].sent);

		if (!isnan(gbps))
			return fmax(0, gbps);
	}
	return NAN;
}
