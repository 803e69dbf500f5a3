/* --every: the figures of each stretch of a series, from one pass over its rows. */
#include <stdlib.h>

#include "analysis/stats.h"
#include "base/json.h"
#include "base/random.h"
#include "base/units.h"
#include "report/long_run.h"

/* Dips closer than this share of the shortest period are one group, and one cycle. */
#define MIN_CYCLE_SHARE 0.6
enum { MAX_CYCLES_SAMPLED = 1024, MAX_COUNTERS = 32 };

double rs_local_period_s(const struct rs_findings *findings, double to_s, size_t *next)
{
	const struct rs_period *period = &findings->period;
	double shortest_s = fmin(period->period_s, fmin(period->drift_s.from, period->drift_s.to));
	double cycles_s[MAX_CYCLES_SAMPLED], last_s = NAN;
	struct rs_random random = { 0 };
	uint64_t seen = 0;

	for (; *next < findings->fall_count && rs_fall_at(findings, *next)->onset_s < to_s;
	     ++*next) {
		const struct rs_dip *dip = rs_fall_at(findings, *next);
		double cycle_s = dip->onset_s - last_s;

		if (!rs_is_typical(findings, dip) || cycle_s < MIN_CYCLE_SHARE * shortest_s)
			continue;
		last_s = dip->onset_s;
		if (!isnan(cycle_s))
			rs_reservoir_add(&random, cycles_s, MAX_CYCLES_SAMPLED, &seen, cycle_s);
	}
	return seen ? rs_median(cycles_s, rs_reservoir_count(seen, MAX_CYCLES_SAMPLED)) : NAN;
}

struct sums {
	double start_s, end_s;
	double seconds, gbit, lowest_gbps, rtt_sum_us, rtts;
	double rises[MAX_COUNTERS]; /* NAN if it was not read. */
};

struct pass {
	const struct rs_report *report;
	int64_t every_ns;
	bool by_clock;
	size_t counters[MAX_COUNTERS], counter_count;
	struct sums open;
	size_t next_fall;
	json_t *list;
};

/* The flow's counters that rose and have a cause. */
static void choose_counters(struct pass *pass)
{
	const struct rs_rows *rows = rs_series_rows(pass->report->run.series);
	const struct rs_evidence *evidence = pass->report->findings.evidence;

	for (size_t i = 0; i < rows->counter_count && pass->counter_count < MAX_COUNTERS; i++)
		if (evidence[i].total > 0 && evidence[i].use != RS_OTHER_DIRECTION &&
		    rs_has_cause(rows->counter_names[i]))
			pass->counters[pass->counter_count++] = i;
}

static void close_stretch(struct pass *pass)
{
	const struct rs_report *report = pass->report;
	const struct rs_findings *findings = &report->findings;
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	const struct sums *sums = &pass->open;
	size_t first = pass->next_fall, dips = 0;
	double period_s = rs_local_period_s(findings, sums->end_s, &pass->next_fall);
	json_t *counters = json_object();

	for (size_t i = first; i < pass->next_fall; i++)
		dips += !rs_fall_at(findings, i)->lasting;
	for (size_t i = 0; i < pass->counter_count; i++)
		json_object_set_new(counters, rows->counter_names[pass->counters[i]],
				    rs_json_count(sums->rises[i]));
	json_array_append_new(
		pass->list,
		json_pack("{sf so ss? sf so so sI so so so}", "time_s", sums->start_s, "utc",
			  rs_utc_to_json(&report->run, sums->start_s), "clock",
			  pass->by_clock
				  ? rs_format_wall_clock(&report->run.clock, sums->start_s).text
				  : NULL,
			  "length_s", sums->end_s - sums->start_s, "mean_gbps",
			  rs_json_number(sums->gbit / sums->seconds), "min_gbps",
			  rs_json_number(sums->lowest_gbps), "dip_count", (json_int_t)dips,
			  "period_s", rs_json_number(findings->period.pattern ? period_s : NAN),
			  "rtt_us", rs_json_number(sums->rtt_sum_us / sums->rtts), "counters",
			  counters));
}

/* Stretches end on the hour, or whatever is round, by the clock if the report shows it. */
static void open_stretch(struct pass *pass, double start_s)
{
	const struct rs_wall_clock *clock = &pass->report->run.clock;
	double every_s = rs_seconds(pass->every_ns);
	/* Less than half a row would be a stretch without one. */
	double after_s = start_s + pass->report->findings.row_s / 2;

	pass->open = (struct sums){
		.start_s = start_s,
		.end_s = pass->by_clock ? rs_next_round_time_s(clock, after_s, pass->every_ns)
					: ceil(after_s / every_s) * every_s,
		.lowest_gbps = NAN,
	};
	for (size_t i = 0; i < pass->counter_count; i++)
		pass->open.rises[i] = NAN;
}

/* The last stretch takes what is left, so a damaged list of clock steps cannot add rows. */
static void advance_to(struct pass *pass, double time_s)
{
	while (time_s >= pass->open.end_s && json_array_size(pass->list) <= RS_MAX_STRETCHES) {
		close_stretch(pass);
		open_stretch(pass, pass->open.end_s);
	}
}

/* A row counts where its middle is. */
static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	struct sums *sums = &pass->open;
	double length_s = row->end_s - row->start_s;

	advance_to(pass, row->start_s + length_s / 2);
	if (!isnan(row->gbps)) {
		sums->seconds += length_s;
		sums->gbit += row->gbps * length_s;
		sums->lowest_gbps = fmin(sums->lowest_gbps, row->gbps);
	}
	if (row->rtt_us > 0) {
		sums->rtt_sum_us += row->rtt_us;
		sums->rtts++;
	}
	for (size_t i = 0; i < pass->counter_count; i++)
		if (!isnan(row->rises[pass->counters[i]]))
			sums->rises[i] = fmax(sums->rises[i], 0) + row->rises[pass->counters[i]];
}

json_t *rs_stretches_of(const struct rs_report *report, int64_t every_ns, struct rs_error *err)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	double every_s = rs_seconds(every_ns), span_s = findings->end_s - findings->start_s;
	struct pass pass = { .report = report,
			     .every_ns = every_ns,
			     .by_clock = rs_shows_clock(report) && every_ns >= RS_SECOND };

	if (every_s < 0.99 * findings->row_s) {
		rs_refuse(err, "give a longer time",
			  "--every %s is shorter than a row, which is %s",
			  rs_format_seconds(every_s).text, rs_format_seconds(findings->row_s).text);
		return NULL;
	}
	if (span_s / every_s > RS_MAX_STRETCHES) {
		rs_refuse(err, "give a longer time, or narrow the series with --from and --to",
			  "--every %s makes %.0f rows of %s, and the limit is %d",
			  rs_format_seconds(every_s).text, ceil(span_s / every_s),
			  rs_format_seconds(span_s).text, RS_MAX_STRETCHES);
		return NULL;
	}
	choose_counters(&pass);
	pass.list = json_array();
	open_stretch(&pass, findings->start_s);
	if (rows->scan(rows->state, true, add_row, &pass, err)) {
		json_decref(pass.list);
		return NULL;
	}
	pass.open.end_s = findings->end_s;
	close_stretch(&pass);
	return pass.list;
}
