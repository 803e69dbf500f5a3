#include "output.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/text.h"
#include "latency/format.h"

static void set_latency(json_t *object, enum rs_op op, const char *key, double trip_ns)
{
	rs_json_set_number(object, key, round(rs_latency_us(op, trip_ns) * 1e4) / 1e4);
}

static json_t *summarize(enum rs_op op, const struct rs_histogram *trips, uint64_t lost)
{
	json_t *json =
		json_pack("{sI sI}", "pings", (json_int_t)trips->count, "lost", (json_int_t)lost);

	set_latency(json, op, "min_us", trips->count ? (double)trips->min_ns : NAN);
	set_latency(json, op, "typical_us", rs_histogram_quantile_ns(trips, 0.5));
	set_latency(json, op, "mean_us", rs_histogram_mean_ns(trips));
	set_latency(json, op, "stdev_us", rs_histogram_deviation_ns(trips));
	set_latency(json, op, "p90_us", rs_histogram_tail_ns(trips, 0.9));
	set_latency(json, op, "p99_us", rs_histogram_tail_ns(trips, 0.99));
	set_latency(json, op, "p99_9_us", rs_histogram_tail_ns(trips, 0.999));
	set_latency(json, op, "p99_99_us", rs_histogram_tail_ns(trips, 0.9999));
	set_latency(json, op, "max_us", trips->count ? (double)trips->max_ns : NAN);
	return json;
}

/* Null if the maximum is no outlier, or has no cause yet. */
static json_t *cause_of_maximum(const struct rs_ping_stats *direction, bool warm_up)
{
	int64_t max_ns = warm_up ? direction->warm_up.max_ns : direction->trips.max_ns;

	for (size_t i = 0; i < direction->kept_count; i++)
		if (direction->kept[i].ping.length_ns == max_ns && !direction->kept[i].ping.lost)
			return json_string(rs_outlier_cause_name(direction->kept[i].cause));
	return json_null();
}

/* For perftest's table, whose mean and deviation lack the two slowest pings, and the rest one. */
static void add_trimmed(json_t *json, enum rs_op op, const struct rs_histogram *trips)
{
	double all = (double)trips->count, count = all > 2 ? all - 2 : all, left = count,
	       sum_ns = 0, squares = 0;
	double max_ns = rs_histogram_quantile_ns(trips, fmin(1, (count + 1) / all));

	for (size_t bin = 0; left > 0 && bin < RS_HISTOGRAM_BINS; bin++) {
		double pings = fmin(left, (double)trips->bins[bin]);
		double middle_ns =
			(double)(rs_histogram_edge_ns(bin) + rs_histogram_edge_ns(bin + 1) - 1) / 2;

		middle_ns = fmin(fmax(middle_ns, (double)trips->min_ns), max_ns);
		sum_ns += pings * middle_ns;
		squares += pings * middle_ns * middle_ns;
		left -= pings;
	}
	set_latency(json, op, "trimmed_mean_us", sum_ns / count);
	set_latency(json, op, "trimmed_stdev_us",
		    count > 0 ? sqrt(fmax(0, squares - sum_ns * sum_ns / count) / count) : NAN);
	set_latency(json, op, "trimmed_max_us", max_ns);
	set_latency(json, op, "trimmed_p99_us",
		    fmin(max_ns, rs_histogram_quantile_ns(trips, 0.99)));
	set_latency(json, op, "trimmed_p99_9_us",
		    fmin(max_ns, rs_histogram_quantile_ns(trips, 0.999)));
}

static json_t *direction_to_json(enum rs_op op, const struct rs_ping_stats *direction)
{
	json_t *json = summarize(op, &direction->trips, direction->lost), *causes = json_object();
	json_t *warm_up = summarize(op, &direction->warm_up, direction->warm_up_lost);
	int64_t threshold_ns = rs_ping_stats_threshold_ns(direction);
	uint64_t examined = 0;

	for (enum rs_outlier_cause cause = 0; cause < RS_OUTLIER_CAUSES; cause++) {
		examined += direction->by_cause[cause];
		json_object_set_new(causes, rs_outlier_cause_name(cause),
				    json_integer((json_int_t)direction->by_cause[cause]));
	}
	json_object_set_new(causes, "not-examined",
			    json_integer((json_int_t)(direction->outliers -
						      MIN(examined, direction->outliers))));
	json_object_set_new(warm_up, "max_cause", cause_of_maximum(direction, true));
	json_object_update_new(json, json_pack("{so sI sf so sI so}", "max_cause",
					       cause_of_maximum(direction, false), "late",
					       (json_int_t)direction->late, "longest_gap_us",
					       (double)direction->longest_gap_ns / 1e3, "warm_up",
					       warm_up, "outlier_count",
					       (json_int_t)direction->outliers, "causes", causes));
	add_trimmed(json, op, &direction->trips);
	set_latency(json, op, "outlier_bar_us", threshold_ns ? (double)threshold_ns : NAN);
	return json;
}

static json_t *gap_to_json(const struct rs_outlier *outlier, enum rs_host host)
{
	const struct rs_outlier_evidence *evidence = &outlier->evidence;
	int64_t remote_ns = host == RS_LOCAL ? evidence->local_gap_ns : evidence->remote_gap_ns;

	if (host == outlier->from)
		return json_real((double)outlier->ping.gap_ns / 1e3);
	return outlier->remote_reported ? json_real((double)remote_ns / 1e3) : json_null();
}

static json_t *outlier_to_json(enum rs_op op, const struct rs_outlier *outlier,
			       int64_t origin_utc_ns)
{
	const struct rs_span *ping = &outlier->ping;
	int64_t start_ns = (ping->end_ns - ping->length_ns) / RS_US * RS_US;
	bool counted = outlier->evidence.fabric_counted;

	return json_pack(
		"{sf ss ss so sf sb ss so so ss? ss?}", "time_s", rs_seconds(start_ns), "utc",
		rs_format_utc(origin_utc_ns + start_ns).text, "from", rs_host_name(outlier->from),
		"latency_us",
		rs_json_number(ping->lost ? NAN : rs_latency_us(op, (double)ping->length_ns)),
		"round_trip_us", (double)ping->length_ns / 1e3, "lost", ping->lost, "cause",
		rs_outlier_cause_name(outlier->cause), "local_gap_us",
		gap_to_json(outlier, RS_LOCAL), "remote_gap_us", gap_to_json(outlier, RS_REMOTE),
		"counter_host", counted ? rs_host_name(outlier->rise.host) : NULL, "counter",
		counted ? outlier->rise.counter : NULL);
}

/* The two directions' lists as one, the worst first. */
static json_t *outliers_to_json(const struct rs_latency_stats *stats, int64_t origin_utc_ns)
{
	const struct rs_ping_stats *local = &stats->from[RS_LOCAL],
				   *remote = &stats->from[RS_REMOTE];
	json_t *list = json_array();

	for (size_t n = 0, f = 0; n < local->kept_count || f < remote->kept_count;) {
		bool is_local = f == remote->kept_count ||
				(n < local->kept_count &&
				 local->kept[n].ping.length_ns >= remote->kept[f].ping.length_ns);

		json_array_append_new(
			list, outlier_to_json(stats->op,
					      is_local ? &local->kept[n++] : &remote->kept[f++],
					      origin_utc_ns));
	}
	return list;
}

json_t *rs_latency_figures(const struct rs_latency_stats *stats, int64_t origin_utc_ns)
{
	struct rs_histogram both = stats->from[RS_LOCAL].trips;
	json_t *json = json_object();

	rs_histogram_merge(&both, &stats->from[RS_REMOTE].trips);
	set_latency(json, stats->op, "typical_us", rs_histogram_quantile_ns(&both, 0.5));
	json_object_set_new(json, "duration_s",
			    json_real(rs_seconds(stats->from[RS_LOCAL].end_ns)));
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++)
		json_object_set_new(json, rs_host_name(host),
				    direction_to_json(stats->op, &stats->from[host]));
	json_object_set_new(json, "counters", rs_counter_events_to_json(&stats->rises));
	json_object_set_new(json, "outliers", outliers_to_json(stats, origin_utc_ns));
	return json;
}

static void write_latency(FILE *out, enum rs_op op, double trip_ns)
{
	if (isnan(trip_ns))
		fputc(',', out);
	else
		fprintf(out, ",%.4f", rs_latency_us(op, trip_ns));
}

void rs_write_latency_row(FILE *out, enum rs_op op, enum rs_host host, const struct rs_slice *slice)
{
	const struct rs_histogram *trips = &slice->trips;

	fprintf(out, "%.6f,%s,%s,%.6f,%" PRIu64 ",%" PRIu64, rs_seconds(slice->end_ns),
		rs_host_name(host), slice->warm_up ? RS_WARM_UP_PHASE : RS_MEASURED_PHASE,
		rs_seconds(slice->start_ns), trips->count, slice->lost);
	write_latency(out, op, trips->count ? (double)trips->min_ns : NAN);
	write_latency(out, op, rs_histogram_quantile_ns(trips, 0.5));
	write_latency(out, op, rs_histogram_mean_ns(trips));
	write_latency(out, op, rs_histogram_tail_ns(trips, 0.99));
	write_latency(out, op, trips->count ? (double)trips->max_ns : NAN);
	fprintf(out, ",%.3f\n", (double)slice->longest_gap_ns / 1e3);
}

void rs_write_rise(void *out, const struct rs_rise *rise)
{
	fprintf(out, "%.6f,%.6f,%s,%s,%" PRIu64 "\n", rs_seconds(rise->until_ns),
		rs_seconds(rise->since_ns), rs_host_name(rise->host), rise->counter, rise->amount);
}

static int by_time(const void *left, const void *right)
{
	double a = json_real_value(json_object_get(*(json_t *const *)left, "time_s"));
	double b = json_real_value(json_object_get(*(json_t *const *)right, "time_s"));

	return (a > b) - (a < b);
}

void rs_write_outliers(FILE *out, const void *figures)
{
	static const char *const keys[] = {
		"time_s", "utc",	  "from",	   "latency_us",   "round_trip_us", "lost",
		"cause",  "local_gap_us", "remote_gap_us", "counter_host", "counter",
	};
	const json_t *list = json_object_get(figures, "outliers");
	const void *sorted[2 * RS_OUTLIERS_KEPT];
	size_t count = json_array_size(list);

	for (size_t i = 0; i < count; i++)
		sorted[i] = json_array_get(list, i);
	qsort(sorted, count, sizeof(*sorted), by_time);
	for (size_t k = 0; k < RS_COUNT_OF(keys); k++)
		fprintf(out, "%s%c", keys[k], k + 1 < RS_COUNT_OF(keys) ? ',' : '\n');
	for (size_t i = 0; i < count; i++)
		rs_write_latency_cells(out, sorted[i], keys, RS_COUNT_OF(keys));
}

static void write_histogram(FILE *out, enum rs_op op, enum rs_host host, const char *phase,
			    const struct rs_histogram *trips)
{
	for (size_t bin = 0; bin < RS_HISTOGRAM_BINS; bin++)
		if (trips->bins[bin])
			fprintf(out, "%s,%s,%.4f,%.4f,%" PRIu64 "\n", rs_host_name(host), phase,
				rs_latency_us(op, (double)rs_histogram_edge_ns(bin)),
				rs_latency_us(op, (double)rs_histogram_edge_ns(bin + 1)),
				trips->bins[bin]);
}

void rs_write_histograms(FILE *out, const void *context)
{
	const struct rs_latency_stats *stats = context;
	const struct rs_ping_stats *from = stats->from;

	fputs("from,phase,least_us,below_us,pings\n", out);
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		write_histogram(out, stats->op, host, RS_WARM_UP_PHASE, &from[host].warm_up);
		write_histogram(out, stats->op, host, RS_MEASURED_PHASE, &from[host].trips);
	}
}

void rs_write_latency_cells(FILE *out, const json_t *object, const char *const *keys, size_t count)
{
	for (size_t k = 0; k < count; k++) {
		const json_t *value = json_object_get(object, keys[k]);

		if (json_is_number(value))
			fprintf(out, "%.14g", json_number_value(value));
		else if (json_is_boolean(value))
			fputc(json_is_true(value) ? '1' : '0', out);
		else
			rs_write_csv_text(out, json_string_value(value));
		fputc(k + 1 < count ? ',' : '\n', out);
	}
}
