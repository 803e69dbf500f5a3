/* The figures of a watched port, for each direction. */
#include <math.h>
#include <string.h>

#include "analysis/causes.h"
#include "analysis/job_bursts.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "record/port_bytes.h"
#include "report/ranking.h"
#include "report/sections.h"
#include "sources/host_info.h"

/* Below this, what a port carries besides RDMA is treated as background traffic. */
#define MIN_OTHER_GBPS 1.0
#define STEADY_DUTY_CYCLE 0.8

/* CNPs and pauses that slow our sending are received; those that slow our receiving are sent. */
static const struct {
	const char *key, *title, *cnps, *pauses, *paused_us;
} directions[RS_DIRECTIONS] = {
	{ "sent", "Sent", "local_cnp_handled", "local_pause_rx", "local_pause_rx_us" },
	{ "received", "Received", "local_cnp_sent", "local_pause_tx", "local_pause_tx_us" },
};

static const struct {
	const char *key;
	enum rs_cause cause;
	bool by_function; /* Each function of a port counts its own. */
} faults[] = {
	{ "link_errors", RS_CAUSE_LINK_ERRORS, false },
	{ "loss_events", RS_CAUSE_PACKET_LOSS, true },
	{ "missing_buffers", RS_CAUSE_RECEIVER_NOT_READY, true },
};

struct sum {
	bool read;
	double total, seconds; /* Up to its last reading. */
	double while_measured[RS_DIRECTIONS];
};

struct sums {
	const struct rs_rows *rows;
	bool untimed; /* The rows are snapshots whose distance is unknown. */
	double seconds;
	struct sum columns[RS_MAX_COUNTERS];
};

static void add_row(void *context, const struct rs_row *row)
{
	const double gbps[RS_DIRECTIONS] = { row->gbps, row->reverse_gbps };
	struct sums *sums = context;

	sums->seconds += row->end_s - row->start_s;
	for (size_t i = 0; i < sums->rows->counter_count; i++) {
		struct sum *sum = &sums->columns[i];

		if (isnan(row->rises[i]))
			continue;
		sum->read = true;
		sum->total += row->rises[i];
		sum->seconds = sums->untimed ? NAN : sums->seconds;
		for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++)
			sum->while_measured[direction] +=
				isnan(gbps[direction]) ? 0 : row->rises[i];
	}
}

static struct sum sum_of(const struct sums *sums, const char *column)
{
	for (size_t i = 0; i < sums->rows->counter_count; i++)
		if (sums->columns[i].read && strcmp(sums->rows->counter_names[i], column) == 0)
			return sums->columns[i];
	return (struct sum){ false, NAN, NAN, { NAN, NAN } };
}

static double total_for(const struct sums *sums, enum rs_cause cause)
{
	double total = 0;
	bool known = false;

	for (size_t i = 0; i < sums->rows->counter_count; i++) {
		const struct rs_counter_role *role = rs_role_of(sums->rows->counter_names[i]);
		const struct sum *sum = &sums->columns[i];

		if (!sum->read || role->cause != cause)
			continue;
		total += sum->total;
		known |= sum->total > 0 || !role->partial;
	}
	return known ? total : NAN;
}

static json_t *direction_to_json(const struct sums *sums, enum rs_direction direction,
				 const struct rs_bursts *bursts)
{
	struct sum cnps = sum_of(sums, directions[direction].cnps),
		   paused = sum_of(sums, directions[direction].paused_us);
	struct sum pauses = sum_of(sums, directions[direction].pauses);
	double paused_share = paused.total / 1e6 / paused.seconds;

	/* Priorities that are paused at once are each counted. */
	if (paused_share > 1)
		paused_share = 1;
	return json_pack(
		"{so so so so so so so so so so sb}", "bytes", rs_json_count(bursts->bytes),
		"mean_gbps", rs_json_number(bursts->mean_gbps), "busy_gbps",
		rs_json_number(bursts->busy_gbps), "duty_cycle", rs_json_number(bursts->duty_cycle),
		"cnps", rs_json_count(cnps.total), "cnps_per_gb",
		rs_json_number(bursts->bytes > 0
				       ? cnps.while_measured[direction] / (bursts->bytes / 1e9)
				       : NAN),
		"pauses", rs_json_count(pauses.total), "pauses_per_s",
		rs_json_number(pauses.total / pauses.seconds), "paused_share",
		rs_json_number(paused_share), "paused_s", rs_json_number(paused.total / 1e6),
		"short_bursts", bursts->too_short);
}

/* What the port carried besides the rates, both ways together. NAN unless it is the larger part. */
static double other_gbps(const struct sums *sums, const struct rs_bursts bursts[RS_DIRECTIONS])
{
	struct sum sent = sum_of(sums, "local_port_tx_bytes");
	double port_bytes = sent.total + sum_of(sums, "local_port_rx_bytes").total;
	double port_gbps = port_bytes / rs_bytes_from_gbit(sent.seconds);
	double own_gbps = bursts[RS_SENT].mean_gbps + bursts[RS_RECEIVED].mean_gbps;

	return port_gbps - own_gbps > fmax(own_gbps, MIN_OTHER_GBPS) ? port_gbps - own_gbps : NAN;
}

bool rs_watch_is_shared(const json_t *figures)
{
	return rs_json_get_flag(figures, "shared");
}

bool rs_watch_is_bursty(const json_t *figures)
{
	double duty_cycle = rs_watch_figure(figures, "sent", "duty_cycle");

	return rs_json_get_flag(json_object_get(figures, "sent"), "short_bursts") ||
	       (duty_cycle > 0 && duty_cycle < STEADY_DUTY_CYCLE);
}

json_t *rs_watch_figures(const struct rs_run *run, struct rs_error *err)
{
	struct sums sums = { .rows = rs_series_rows(run->series),
			     .untimed = rs_json_text_is(json_object_get(run->manifest, "log"),
							"clock", "none") };
	struct rs_bursts bursts[RS_DIRECTIONS];
	json_t *figures;
	double others_gbps;
	bool shared;

	if (rs_measure_bursts(sums.rows, bursts, err) ||
	    sums.rows->scan(sums.rows->state, true, add_row, &sums, err))
		return NULL;
	others_gbps = other_gbps(&sums, bursts);
	shared = others_gbps > 0 || rs_has_other_functions(rs_run_host(run, "local"));
	figures = json_pack(
		"{sb so sb}", "shared", shared, "other_gbps", rs_json_number(others_gbps),
		"all_traffic",
		rs_json_get_flag(json_object_get(run->manifest, "byte_counters"), "all_traffic"));
	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++)
		json_object_set_new(figures, directions[direction].key,
				    direction_to_json(&sums, direction, &bursts[direction]));
	for (size_t i = 0; i < RS_COUNT_OF(faults); i++) {
		double total = total_for(&sums, faults[i].cause);
		bool unseen = total == 0 && shared && faults[i].by_function;

		json_object_set_new(figures, faults[i].key, rs_json_count(unseen ? NAN : total));
	}
	if (!figures)
		rs_out_of_memory(err);
	return figures;
}

double rs_watch_figure(const json_t *figures, const char *direction, const char *key)
{
	return rs_json_get_figure(direction ? json_object_get(figures, direction) : figures, key);
}

struct rs_quantity rs_format_figure(double value)
{
	struct rs_quantity out;

	snprintf(out.text, sizeof(out.text), value < 100 ? "%.3g" : "%.0f", value);
	return out;
}

static void print_rate(FILE *out, const json_t *figures, const char *direction)
{
	double busy_gbps = rs_watch_figure(figures, direction, "busy_gbps");
	double duty_cycle = rs_watch_figure(figures, direction, "duty_cycle");

	if (isnan(busy_gbps))
		fputs(isnan(duty_cycle) ? "rate not measured" : "idle", out);
	else if (rs_json_get_flag(json_object_get(figures, direction), "short_bursts"))
		fprintf(out, "at least %s while busy, duty cycle at most %s%% (short bursts)",
			rs_format_rate(busy_gbps).text, rs_format_figure(100 * duty_cycle).text);
	else
		fprintf(out, "%s while busy, duty cycle %s%%", rs_format_rate(busy_gbps).text,
			rs_format_figure(100 * duty_cycle).text);
}

static void print_cnps_and_pauses(FILE *out, const json_t *figures, const char *direction)
{
	double cnps = rs_watch_figure(figures, direction, "cnps");
	double per_gb = rs_watch_figure(figures, direction, "cnps_per_gb");
	double pauses = rs_watch_figure(figures, direction, "pauses");
	double paused_share = rs_watch_figure(figures, direction, "paused_share");

	if (!isnan(per_gb))
		fprintf(out, "; %s CNPs per GB", rs_format_figure(per_gb).text);
	else if (!isnan(cnps))
		fprintf(out, "; %.0f CNPs", cnps);
	else
		fputs("; CNPs not recorded", out);
	if (!isnan(paused_share))
		fprintf(out, "; paused %s%% of the time",
			rs_format_figure(100 * paused_share).text);
	else if (!isnan(rs_watch_figure(figures, direction, "paused_s")))
		fprintf(out, "; paused for %s",
			rs_format_seconds(rs_watch_figure(figures, direction, "paused_s")).text);
	else if (!isnan(pauses))
		fprintf(out, "; %.0f pause frames, of unknown length", pauses);
	else
		fputs("; pauses not recorded", out);
}

void rs_print_watch_directions(FILE *out, const json_t *figures, int indent)
{
	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++) {
		fprintf(out, "%*s%s: ", indent, "", directions[direction].title);
		print_rate(out, figures, directions[direction].key);
		print_cnps_and_pauses(out, figures, directions[direction].key);
		fputc('\n', out);
	}
	if (rs_json_get_flag(figures, "all_traffic"))
		fprintf(out, "%*sThe rates are those of all the port's traffic, not only RDMA.\n",
			indent, "");
	if (rs_watch_figure(figures, NULL, "other_gbps") > 0)
		fprintf(out,
			"%*sThe port also carried %s of other traffic: TCP, or other functions' "
			"RDMA.\n",
			indent, "",
			rs_format_rate(rs_watch_figure(figures, NULL, "other_gbps")).text);
}

void rs_print_watch(FILE *out, const json_t *figures)
{
	rs_print_watch_directions(out, figures, 0);
}
