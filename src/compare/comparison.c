/* From rounds to each arm's figures, their differences from the first arm's, and the winner. */
#include "comparison_private.h"

const struct rs_figure rs_figures[] = {
	{ "mean_gbps", "mean", NULL },
	{ "p5_gbps", "5% low", NULL },
	{ "p1_gbps", "1% low", NULL },
	{ "dips_per_min", "dips", "/min" },
	{ "fabric_dips_per_min", NULL, "/min" },
	{ "lost_percent", NULL, "%" },
	{ "cnps_per_s", "CNPs", "/s" },
	{ "pauses_per_s", "pauses", "/s" },
	{ "paused_percent", NULL, "%" },
	{ "losses_per_s", "losses", "/s" },
	{ "rtt_us", "RTT", "us" },
	{ "rtt_p99_us", "RTT 99%", "us" },
	{ 0 },
};

json_t *rs_comparison_create(const char *kind)
{
	return json_pack("{ss sb sn sn sn sn sn s[] s[] s[] s[]}", "kind", kind, "simulated", false,
			 "verdict", "winner", "best_overall", "conclusion", "trade", "commands",
			 "advice", "notes", "arms");
}

static struct rs_running_stats samples_of(const json_t *comparison, size_t arm, const char *key)
{
	struct rs_running_stats samples = { 0 };
	const json_t *round;

	for (size_t i = 0; (round = round_at(comparison, i)); i++)
		if (counts_for(round, arm))
			rs_running_stats_add(&samples, rs_json_get_figure(round, key));
	return samples;
}

struct rs_welch rs_difference_between(const json_t *comparison, size_t base, size_t arm,
				      const char *key)
{
	struct rs_running_stats before = samples_of(comparison, base, key);
	struct rs_running_stats after = samples_of(comparison, arm, key);
	struct rs_welch welch = rs_welch_of(&before, &after, arm_count(comparison) - 1);

	/* A difference in what our own stalls and pacer cost is not caused by the arm's setting. */
	if (strcmp(key, "mean_gbps") == 0) {
		welch.margin += fabs(samples_of(comparison, arm, "own_loss_gbps").mean -
				     samples_of(comparison, base, "own_loss_gbps").mean);
		welch.shown = fabs(welch.difference) > welch.margin;
	}
	return welch;
}

static void set_total(json_t *arm, const json_t *comparison, size_t index, const char *key)
{
	struct rs_running_stats samples = samples_of(comparison, index, key);

	json_object_set_new(arm, key,
			    samples.count
				    ? json_integer(llround(samples.mean * (double)samples.count))
				    : json_null());
}

/* The round whose mean rate is nearest to its arm's represents it in the picture. */
static void count_rounds(const json_t *comparison, size_t index, json_t *arm)
{
	const json_t *round, *typical = NULL;
	json_int_t counted = 0, clean = 0;
	double nearest_gbps = INFINITY;

	for (size_t i = 0; (round = round_at(comparison, i)); i++) {
		double off_gbps = fabs(rs_json_get_figure(round, "mean_gbps") -
				       rs_json_get_figure(arm, "mean_gbps"));

		if (!counts_for(round, index))
			continue;
		counted++;
		clean += rs_json_get_flag(round, "clean");
		if (off_gbps < nearest_gbps) {
			nearest_gbps = off_gbps;
			typical = round;
		}
	}
	json_object_update_new(arm, json_pack("{sI sI sO?}", "rounds", counted, "clean_rounds",
					      clean, "trace", json_object_get(typical, "trace")));
	json_object_set(json_object_get(arm, "trace"), "folder",
			json_object_get(typical, "folder"));
}

static void describe_arm(const json_t *comparison, size_t index, json_t *arm)
{
	for (const struct rs_figure *figure = rs_figures; figure->key; figure++) {
		struct rs_running_stats samples = samples_of(comparison, index, figure->key);

		rs_json_set_number(arm, figure->key, rs_running_stats_mean(&samples));
	}
	rs_json_set_number(arm, "achieved_gbps",
			   rs_json_get_figure(arm, "mean_gbps") /
				   rs_json_get_figure(arm, "payload_share"));
	set_total(arm, comparison, index, "dip_count");
	set_total(arm, comparison, index, "fabric_dip_count");
	count_rounds(comparison, index, arm);
}

static json_t *difference_to_json(struct rs_welch welch)
{
	json_t *json = json_pack("{sb}", "shown", welch.shown);

	rs_json_set_number(json, "difference", welch.difference);
	rs_json_set_number(json, "low", welch.difference - welch.margin);
	rs_json_set_number(json, "high", welch.difference + welch.margin);
	rs_json_set_number(json, "p_value", welch.p_value);
	return json;
}

static const char *verdict_of(struct rs_welch rate)
{
	if (isnan(rate.margin))
		return RS_NOT_TESTED;
	if (!rate.shown)
		return RS_NO_DIFFERENCE;
	return rate.difference > 0 ? RS_FASTER : RS_SLOWER;
}

/* An arm does not end the dips if it may have had none by chance. */
static bool ends_dips(const json_t *base, const json_t *arm)
{
	return !rs_json_text_is(arm, "verdict", RS_NOT_TESTED) &&
	       rs_json_get_count(arm, "clean_rounds") == rs_json_get_count(arm, "rounds") &&
	       rs_json_get_figure(base, "lost_percent") > 0 &&
	       (!rs_json_get_count(base, "clean_rounds") ||
		rs_json_get_flag(difference_in(arm, "fabric_dips_per_min"), "shown"));
}

static void test_arm(const json_t *comparison, size_t index, json_t *arm)
{
	const json_t *base = arm_at(comparison, 0);
	json_t *differences = json_object();
	bool tighter =
		rs_json_get_figure(arm, "limit_gbps") > 0 &&
		!(rs_json_get_figure(base, "limit_gbps") > 0 &&
		  rs_json_get_figure(base, "limit_gbps") <= rs_json_get_figure(arm, "limit_gbps"));

	for (const struct rs_figure *figure = rs_figures; figure->key; figure++)
		json_object_set_new(differences, figure->key,
				    difference_to_json(rs_difference_between(comparison, 0, index,
									     figure->key)));
	json_object_set_new(arm, "differences", differences);
	rs_json_set_text(arm, "verdict",
			 verdict_of(rs_difference_between(comparison, 0, index, "mean_gbps")));
	json_object_set_new(arm, "ends_dips", json_boolean(ends_dips(base, arm)));
	json_object_set_new(arm, "costs_more_than_dips",
			    json_boolean(tighter && rs_json_text_is(arm, "verdict", RS_SLOWER) &&
					 rs_json_get_figure(base, "lost_percent") > 0));
}

/* The best that any arm did. "slower" only if every tested arm was. */
static const char *overall_verdict(const json_t *comparison)
{
	static const char *const verdicts[] = { RS_FASTER, RS_NO_DIFFERENCE, RS_SLOWER };

	for (size_t i = 0; i < RS_COUNT_OF(verdicts); i++)
		for (size_t arm = 1; arm < arm_count(comparison); arm++)
			if (rs_json_text_is(arm_at(comparison, arm), "verdict", verdicts[i]))
				return verdicts[i];
	return RS_NOT_TESTED;
}

static void choose_winner(json_t *comparison)
{
	double best_gbps = -INFINITY;
	size_t winner = 0;
	json_t *arm;

	for (size_t i = 1; (arm = arm_at(comparison, i)); i++) {
		if (rs_json_text_is(arm, "verdict", RS_FASTER) &&
		    rs_json_get_figure(arm, "mean_gbps") > best_gbps) {
			best_gbps = rs_json_get_figure(arm, "mean_gbps");
			winner = i;
		}
	}
	if (!winner)
		return;
	json_object_set_new(comparison, "winner", json_integer((json_int_t)winner));
	for (size_t i = 1; (arm = arm_at(comparison, i)); i++)
		if (i != winner && rs_json_text_is(arm, "verdict", RS_FASTER) &&
		    !rs_difference_between(comparison, winner, i, "mean_gbps").shown)
			json_object_set_new(arm, "ties_with_winner", json_true());
}

void rs_comparison_evaluate(json_t *comparison)
{
	json_t *arm, *round;

	rs_json_set_number(comparison, "confidence", RS_CONFIDENCE);
	for (size_t i = 0; (arm = arm_at(comparison, i)); i++) {
		describe_arm(comparison, i, arm);
		if (i)
			test_arm(comparison, i, arm);
	}
	for (size_t i = 0; (round = round_at(comparison, i)); i++) {
		json_object_del(round, "trace");
		if (rs_json_get_flag(round, "simulated"))
			json_object_set_new(comparison, "simulated", json_true());
	}
	rs_json_set_text(comparison, "verdict", overall_verdict(comparison));
	choose_winner(comparison);
}

struct rs_rate_unit rs_comparison_rate_unit(const json_t *comparison)
{
	double max_gbps = 0;

	for (size_t i = 0; i < arm_count(comparison); i++)
		max_gbps = fmax(max_gbps, rs_json_get_figure(arm_at(comparison, i), "mean_gbps"));
	return max_gbps > 0 && max_gbps < 1 ? (struct rs_rate_unit){ "Mb/s", 1e-3 }
					    : (struct rs_rate_unit){ "Gb/s", 1 };
}
