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

/* Widest first: traffic of any kind and priority takes a share of the last hop. */
static const struct byte_columns {
	const char *received, *sent;
} byte_columns[] = {
	{ "remote_port_rx_bytes", "local_port_tx_bytes" },
	{ "remote_prio?_rx_bytes", "local_prio?_tx_bytes" },
	{ "remote_rx_bytes", "local_tx_bytes" },
};

struct staleness {
	bool matches[RS_MAX_COUNTERS];
	size_t count;
	double last_rise_s, longest_s;
};

static void find_stale_readings(void *context, const struct rs_row *row)
{
	struct staleness *stale = context;
	double rise = NAN;

	for (size_t i = 0; i < stale->count; i++)
		if (stale->matches[i])
			rise = fmax(rise, row->rises[i]);
	if (rise > 0)
		stale->last_rise_s = row->end_s;
	else if (rise == 0)
		stale->longest_s = fmax(stale->longest_s, row->end_s - stale->last_rise_s);
}

/* How long the columns that match @pattern were seen to stand still; INFINITY if they never rose.
 */
static double unchanged_s(const struct rs_rows *rows, const char *pattern)
{
	struct staleness stale = { .count = rows->counter_count };

	for (size_t i = 0; i < stale.count; i++)
		stale.matches[i] = fnmatch(pattern, rows->counter_names[i], 0) == 0;
	if (rows->scan(rows->state, true, find_stale_readings, &stale, &(struct rs_error){ 0 }))
		return INFINITY;
	return stale.last_rise_s > 0 ? stale.longest_s : INFINITY;
}

struct rs_byte_counters rs_byte_counters_of(const struct rs_observation *loaded)
{
	const struct rs_rows *rows = rs_series_rows(loaded->report.run.series);

	for (size_t i = 0; i < RS_COUNT_OF(byte_columns); i++) {
		const struct byte_columns *columns = &byte_columns[i];
		double seconds = fmax(unchanged_s(rows, columns->received),
				      unchanged_s(rows, columns->sent));

		if (isfinite(seconds))
			return (struct rs_byte_counters){ columns->received, columns->sent,
							  seconds };
	}
	return (struct rs_byte_counters){ 0 };
}

double rs_foreign_gbps(const struct rs_observation *seen, const struct rs_byte_counters *counters,
		       double from_s)
{
	const struct rs_rows *rows = rs_series_rows(seen->report.run.series);
	struct rates rates = { .count = rows->counter_count, .from_s = from_s };
	double gbps;

	if (!counters->received ||
	    rows->scan(rows->state, true, add_rises, &rates, &(struct rs_error){ 0 }))
		return NAN;
	gbps = gbps_of(rows, &rates, counters->received) - gbps_of(rows, &rates, counters->sent);
	return gbps < 0 ? 0 : gbps;
}
