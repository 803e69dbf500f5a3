/* From a run folder to the figures of a round. */
#include "base/units.h"
#include "comparison_private.h"
#include "report/explanation.h"

/* About what the dips of a clock mismatch cost, and so the gain that an experiment must resolve. */
#define MAX_OWN_LOSS_SHARE 0.01

int rs_round_open(const struct rs_input *input, struct rs_report *report, struct rs_error *err)
{
	if (rs_report_open(input, NULL, report, err))
		return -err->code;
	if (report->run.series && report->findings.rows)
		return 0;
	rs_report_close(report);
	return rs_refuse(err, "`rocescope analyze` reports on it", "%s holds no rates to compare",
			 input->path);
}

static int open_after_warm_up(const char *folder, double settle_s, struct rs_report *report,
			      struct rs_error *err)
{
	const struct rs_input input = {
		.path = folder,
		.window = { settle_s > 0 ? settle_s : -INFINITY, INFINITY },
	};

	return rs_round_open(&input, report, err);
}

/* Several columns count the same CNPs. This takes the nearest to the sender's rate limiter. */
static double total_cnps(const struct rs_report *report)
{
	static const struct {
		bool sender;
		const char *counter;
	} columns[] = {
		{ true, "cnp_handled" },
		{ false, "cnp_sent" },
		{ true, "capture_cnp" },
		{ false, "capture_cnp" },
	};
	double total = NAN;

	for (size_t i = 0; i < RS_COUNT_OF(columns) && isnan(total); i++)
		total = rs_total_at(report, columns[i].sender, columns[i].counter);
	return total;
}

/* What the sender had to repair; failing that, the gaps that the receiver saw. */
static double total_losses(const struct rs_report *report)
{
	static const char *const repairs[] = { "seq_nak", "implied_nak", "ack_timeout",
					       "retransmit" };
	double total = NAN;

	for (size_t i = 0; i < RS_COUNT_OF(repairs); i++) {
		double count = rs_total_at(report, true, repairs[i]);

		if (!isnan(count))
			total = fmax(total, 0) + count;
	}
	/* UC and UD repair nothing. */
	total = fmax(total, rs_total_at(report, false, "messages_lost_in_fabric"));
	return isnan(total) ? rs_total_at(report, false, "out_of_seq") : total;
}

static double missed_pace_gbps(const struct rs_conditions *conditions, const struct rs_round *round)
{
	double limit_gbps = conditions->limit_gbps * rs_payload_share(conditions);
	/* The round may end just before a message completes. */
	double message_gbps = conditions->size_bytes / rs_bytes_from_gbit(round->seconds);
	double without_dips_gbps = round->mean_gbps / (1 - fmax(0, round->lost_share));

	if (limit_gbps > 0 && limit_gbps < conditions->pace_gbps)
		return 0;
	return fmax(0, conditions->pace_gbps - message_gbps - without_dips_gbps);
}

static bool invalidates(const struct rs_round *round, double lost_gbps)
{
	return lost_gbps > MAX_OWN_LOSS_SHARE * (round->mean_gbps + lost_gbps);
}

static void measure_own_losses(const struct rs_report *report, struct rs_round *round)
{
	round->stalled_gbps = report->findings.by_cause[RS_CAUSE_HOST_STALL].lost_bytes /
			      rs_bytes_from_gbit(round->seconds);
	round->missed_gbps = missed_pace_gbps(&report->run.conditions, round);
	round->stalled = invalidates(round, round->stalled_gbps);
	if (round->stalled)
		rs_append(round->spoiled, sizeof(round->spoiled),
			  "rocescope's own stalls cost it %s; use a less busy host or core",
			  rs_format_rate(round->stalled_gbps).text);
	else if (invalidates(round, round->missed_gbps))
		rs_append(
			round->spoiled, sizeof(round->spoiled),
			"it fell %s short of the pacer's rate, and no fabric counter explains that",
			rs_format_rate(round->missed_gbps).text);
}

static int measure(const struct rs_report *report, struct rs_round *round, struct rs_error *err)
{
	if (rs_round_of(rs_series_rows(report->run.series), &report->findings, round, err))
		return -err->code;
	measure_own_losses(report, round);
	round->cnps = total_cnps(report);
	round->pauses = rs_total_at(report, true, "pause_rx");
	round->paused_us = rs_total_at(report, true, "pause_rx_us");
	return 0;
}

int rs_round_read(const char *folder, double settle_s, struct rs_round *round, struct rs_error *err)
{
	struct rs_report report;
	int ret = open_after_warm_up(folder, settle_s, &report, err);

	if (ret)
		return ret;
	ret = measure(&report, round, err);
	rs_report_close(&report);
	return ret;
}

static json_t *trace_to_json(const double *gbps)
{
	json_t *list = json_array();

	for (size_t i = 0; i < RS_TRACE_SLICES; i++)
		json_array_append_new(list, rs_json_number(gbps[i]));
	return list;
}

int rs_round_describe(const struct rs_report *report, json_t *json, struct rs_error *err)
{
	struct rs_round round;

	if (measure(report, &round, err))
		return -err->code;
	json_object_update_new(json, json_pack("{sb ss sI sI sb s{so so so}}", "simulated",
					       rs_run_is_simulated(&report->run), "cause",
					       rs_cause_name(round.cause), "dip_count",
					       (json_int_t)round.dips, "fabric_dip_count",
					       (json_int_t)round.fabric_dips, "clean",
					       round.mean_gbps > 0 && !round.fabric_dips &&
						       !round.lasting && !round.unsteady,
					       "trace", "seconds", rs_json_number(round.seconds),
					       "lowest_gbps", trace_to_json(round.lowest_gbps),
					       "highest_gbps", trace_to_json(round.highest_gbps)));
	leave_out(json, round.spoiled);
	rs_json_set_number(json, "own_loss_gbps", fmax(round.stalled_gbps, round.missed_gbps));
	rs_json_set_number(json, "seconds", round.seconds);
	rs_json_set_number(json, "mean_gbps", round.mean_gbps);
	rs_json_set_number(json, "p5_gbps", round.p5_gbps);
	rs_json_set_number(json, "p1_gbps", round.p1_gbps);
	rs_json_set_number(json, "dips_per_min", 60 * (double)round.dips / round.seconds);
	rs_json_set_number(json, "fabric_dips_per_min",
			   60 * (double)round.fabric_dips / round.seconds);
	rs_json_set_number(json, "lost_percent", 100 * round.lost_share);
	rs_json_set_number(json, "cnps_per_s", round.cnps / round.seconds);
	rs_json_set_number(json, "pauses_per_s", round.pauses / round.seconds);
	rs_json_set_number(json, "paused_percent", 100 * round.paused_us / 1e6 / round.seconds);
	rs_json_set_number(json, "losses_per_s", total_losses(report) / round.seconds);
	rs_json_set_number(json, "rtt_us", round.rtt_us);
	rs_json_set_number(json, "rtt_p99_us", round.rtt_p99_us);
	rs_json_set_number(json, "period_s", round.period_s);
	json_object_set_new(json, "climbs", json_boolean(rs_round_climbs(&round)));
	rs_json_set_number(json, "climb_us", round.climb_us);
	rs_json_set_number(json, "climb_error_us", round.climb_error_us);
	return 0;
}

int rs_round_describe_folder(const char *folder, double settle_s, json_t *round,
			     struct rs_error *err)
{
	struct rs_report report;
	int ret = open_after_warm_up(folder, settle_s, &report, err);

	if (ret)
		return ret;
	ret = rs_round_describe(&report, round, err);
	rs_report_close(&report);
	return ret;
}
