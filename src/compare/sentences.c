/* A comparison's result in sentences: one for the whole, a few for each arm, and the caveats. */
#include "analysis/welch.h"
#include "base/units.h"
#include "comparison_private.h"

enum { MAX_INVALID_LISTED = 5 };

static const char *name_of(const json_t *arm)
{
	return rs_json_get_text(arm, "name");
}

/* "1.16% more than unchanged (95% interval +1.1 to +1.2%)" */
static void say_gain(struct rs_line *line, const json_t *base, const json_t *arm, bool interval)
{
	const json_t *rate = difference_in(arm, "mean_gbps");
	double percent = 100 / rs_json_get_figure(base, "mean_gbps"),
	       gain_gbps = rs_json_get_figure(rate, "difference");
	double margin = (rs_json_get_figure(rate, "high") - gain_gbps) * percent;
	int decimals = margin < 1 || isnan(margin) ? 2 : 1;

	if (isfinite(percent))
		RS_SAY(*line, "%.*f%%", decimals, fabs(gain_gbps * percent));
	else
		RS_SAY(*line, "%s", rs_format_rate(fabs(gain_gbps)).text);
	RS_SAY(*line, " %s than %.64s", gain_gbps < 0 ? "less" : "more", name_of(base));
	if (interval && isfinite(margin))
		RS_SAY(*line, " (%.0f%% interval %+.*f to %+.*f%%)", 100 * RS_CONFIDENCE, decimals,
		       rs_json_get_figure(rate, "low") * percent, decimals,
		       rs_json_get_figure(rate, "high") * percent);
}

/* Most rounds of the first arm ended while a queue was still filling, before any dip. */
static bool ended_too_soon(const json_t *comparison)
{
	size_t rounds = rs_json_get_count(arm_at(comparison, 0), "rounds"), filling = 0;
	const json_t *round;

	for (size_t i = 0; (round = round_at(comparison, i)); i++)
		filling += counts_for(round, 0) && rs_json_get_flag(round, "climbs") &&
			   rs_json_get_flag(round, "clean");
	return 2 * filling > rounds;
}

static void say_dips(struct rs_line *line, const json_t *base, const json_t *arm)
{
	const json_t *dips = difference_in(arm, "fabric_dips_per_min");
	double lost = rs_json_get_figure(base, "lost_percent") / 100;

	if (rs_json_get_flag(arm, "ends_dips"))
		RS_SAY(*line, " It ends the dips.");
	else if (rs_json_get_flag(dips, "shown"))
		RS_SAY(*line, " It has %s dips.",
		       rs_json_get_figure(dips, "difference") < 0 ? "fewer, but still some,"
								  : "more");
	else if (lost > 0 &&
		 rs_json_get_count(arm, "clean_rounds") < rs_json_get_count(arm, "rounds"))
		RS_SAY(*line, " It does not end the dips.");
	if (rs_json_get_flag(arm, "costs_more_than_dips"))
		RS_SAY(*line, " The limit costs more than the dips did.");
	else if (lost == 0 && rs_json_get_figure(arm, "limit_gbps") > 0)
		RS_SAY(*line, " These rounds had no dips to fix.");
}

static struct rs_line conclude_arm(const json_t *comparison, const json_t *arm)
{
	const json_t *base = arm_at(comparison, 0);
	struct rs_line line = { "" };

	if (!rs_json_get_count(arm, "rounds") || !rs_json_get_count(base, "rounds")) {
		RS_SAY(line, "Not tested: %.64s has no valid round.",
		       name_of(rs_json_get_count(arm, "rounds") ? base : arm));
		return line;
	}
	if (rs_json_text_is(arm, "verdict", RS_NO_DIFFERENCE))
		RS_SAY(line, "No difference shown: it carried ");
	else
		RS_SAY(line, rs_json_text_is(arm, "verdict", RS_NOT_TESTED)
				     ? "Not tested: it carried "
				     : "It carries ");
	say_gain(&line, base, arm, true);
	RS_SAY(line, ".");
	if (rs_json_text_is(arm, "verdict", RS_NOT_TESTED))
		return line;
	say_dips(&line, base, arm);
	if (rs_json_get_flag(arm, "ties_with_winner"))
		RS_SAY(line, " No difference from the best arm is shown.");
	return line;
}

/* The first arm after the base that has this flag, or NULL. */
static const json_t *arm_that(const json_t *comparison, const char *key)
{
	const json_t *arm;

	for (size_t i = 1; (arm = arm_at(comparison, i)) && !rs_json_get_flag(arm, key); i++)
		;
	return arm;
}

static void say_too_few(struct rs_line *line, const json_t *comparison)
{
	const json_t *best = arm_at(comparison, 1), *arm;
	size_t left_out = rs_json_get_length(comparison, "rounds");

	for (size_t i = 0; (arm = arm_at(comparison, i)); i++)
		left_out -= rs_json_get_count(arm, "rounds");
	for (size_t i = 2; (arm = arm_at(comparison, i)); i++)
		if (rs_json_get_figure(arm, "mean_gbps") > rs_json_get_figure(best, "mean_gbps"))
			best = arm;
	if (!isnan(rs_json_get_figure(difference_in(best, "mean_gbps"), "difference"))) {
		RS_SAY(*line, "%.64s carried ", name_of(best));
		say_gain(line, arm_at(comparison, 0), best, false);
		RS_SAY(*line, ". ");
	}
	RS_SAY(*line, "Too few %s for a test, which needs %d in each arm.",
	       rs_json_text_is(comparison, "kind", "ab") ? "rounds" : "runs",
	       RS_MIN_ROUNDS_TO_TEST);
	if (left_out)
		RS_SAY(*line, " The notes say why %zu of the %zu were left out.", left_out,
		       rs_json_get_length(comparison, "rounds"));
}

static void say_untested(struct rs_line *line, const json_t *comparison)
{
	const char *outcome = rs_json_get_text(json_object_get(comparison, "search"), "outcome");

	if (outcome[0])
		RS_SAY(*line, "%s", outcome);
	else if (arm_count(comparison) > 1)
		say_too_few(line, comparison);
	else if (rs_json_text_is(comparison, "kind", "compare"))
		RS_SAY(*line, "The runs have the same settings, so they are rounds of one arm.");
	else
		RS_SAY(*line, "Only the unchanged host was measured.");
}

static struct rs_line conclude(const json_t *comparison, const json_t *winner)
{
	const json_t *base = arm_at(comparison, 0),
		     *without_dips = arm_that(comparison, "ends_dips");
	struct rs_line line = { "" };

	if (winner) {
		RS_SAY(line,
		       rs_json_get_length(winner, "worse_on") ? "Arm %.64s is fastest: it carries "
							      : "Arm %.64s is best: it carries ",
		       name_of(winner));
		say_gain(&line, base, winner, false);
		RS_SAY(line, rs_json_get_flag(winner, "ends_dips") ? ", and ends the dips." : ".");
	} else if (!rs_json_text_is(comparison, "verdict", RS_NOT_TESTED) &&
		   ended_too_soon(comparison)) {
		RS_SAY(line,
		       "Too short to tell: the round trip of %.64s climbs, and no dip had come "
		       "yet. Run again with a longer -D.",
		       name_of(base));
	} else if (rs_json_text_is(comparison, "verdict", RS_NO_DIFFERENCE)) {
		RS_SAY(line, "No difference shown: no arm is proved to carry more than %.64s.",
		       name_of(base));
		if (without_dips)
			RS_SAY(line, " %.64s ends the dips.", name_of(without_dips));
	} else if (rs_json_text_is(comparison, "verdict", RS_SLOWER) &&
		   rs_json_get_length(base, "worse_on")) {
		RS_SAY(line, "Arm %.64s is fastest%s.", name_of(base),
		       arm_that(comparison, "costs_more_than_dips")
			       ? ": the limit costs more than the dips did"
			       : "");
	} else if (rs_json_text_is(comparison, "verdict", RS_SLOWER)) {
		RS_SAY(line, "Keep %.64s: %s.", name_of(base),
		       arm_that(comparison, "costs_more_than_dips")
			       ? "the limit costs more than the dips did"
			       : "it carries the most");
	} else {
		say_untested(&line, comparison);
	}
	return line;
}

static void note_rounds(json_t *notes, const json_t *comparison)
{
	size_t invalid = 0, stalls = 0;
	const json_t *round;

	for (size_t i = 0; (round = round_at(comparison, i)); i++) {
		if (rs_json_get_flag(round, "counted"))
			stalls += rs_json_get_count(round, "dip_count") -
				  rs_json_get_count(round, "fabric_dip_count");
		else if (++invalid <= MAX_INVALID_LISTED)
			rs_add_sentence(notes, "%s is left out: %s",
					rs_json_get_text(round, "folder"),
					rs_json_get_text(round, "why"));
	}
	if (invalid > MAX_INVALID_LISTED)
		rs_add_sentence(notes, "%zu more rounds are left out; " RS_ROUNDS_FILE " says why",
				invalid - MAX_INVALID_LISTED);
	if (stalls)
		rs_add_sentence(notes,
				"rocescope's own stalls, not the fabric, caused %zu of the dips "
				"that are counted",
				stalls);
}

static void note_design(json_t *notes, const json_t *comparison)
{
	if (rs_json_text_is(comparison, "status", "failed"))
		rs_add_sentence(notes, "the experiment ended early: %s",
				rs_json_get_text(comparison, "failure"));
	else if (rs_json_text_is(comparison, "status", "interrupted"))
		rs_add_sentence(notes, "the experiment was interrupted");
	else if (rs_json_text_is(comparison, "status", "running"))
		rs_add_sentence(notes, "the experiment is still going on, or was killed");
	if (json_object_get(json_object_get(comparison, "differing_settings"), "bytes_are"))
		rs_add_sentence(notes, "the runs count different bytes, such as payload, or the "
				       "port's with their headers: those rates do not compare");
	if (rs_json_get_flag(comparison, "confounded"))
		rs_add_sentence(notes, "the arms differ in more than their limits, so no gain or "
				       "loss can be attributed to a limit");
	if (rs_json_text_is(comparison, "kind", "compare") &&
	    !rs_json_text_is(comparison, "verdict", RS_NOT_TESTED) &&
	    !rs_json_get_flag(comparison, "simulated"))
		rs_add_sentence(notes,
				"unless these runs were interleaved, a change in the fabric over "
				"time would look the same. `rocescope ab` shuffles its rounds");
}

static void label_simulation(json_t *comparison)
{
	const json_t *round;
	bool all = true;

	if (!rs_json_get_flag(comparison, "simulated") ||
	    strstr(rs_json_get_text(comparison, "origin"), "SIMULATED"))
		return;
	for (size_t i = 0; (round = round_at(comparison, i)); i++)
		all = all && !json_is_false(json_object_get(round, "simulated"));
	rs_json_set_text(comparison, "origin",
			 all ? "SIMULATED: no NIC was measured."
			     : "SIMULATED in part: not every run measured a NIC.");
}

void rs_comparison_conclude(json_t *comparison)
{
	size_t index = rs_json_get_count(comparison, "winner");
	const json_t *winner = index ? arm_at(comparison, index) : NULL;
	json_t *notes = json_object_get(comparison, "notes"), *arm;

	label_simulation(comparison);
	rs_comparison_weigh(comparison);
	rs_json_set_text(comparison, "conclusion", conclude(comparison, winner).text);
	for (size_t i = 1; (arm = arm_at(comparison, i)); i++)
		rs_json_set_text(arm, "conclusion", conclude_arm(comparison, arm).text);
	note_design(notes, comparison);
	note_rounds(notes, comparison);
	rs_comparison_advise(comparison, winner);
}

struct rs_line rs_comparison_design(const json_t *comparison)
{
	double settle_s = rs_json_get_figure(json_object_get(comparison, "settings"), "settle_s");
	double shortest_s = INFINITY, longest_s = 0;
	struct rs_line line = { "" };
	const json_t *round;
	size_t counted = 0;

	for (size_t i = 0; (round = round_at(comparison, i)); i++) {
		if (!rs_json_get_flag(round, "counted"))
			continue;
		counted++;
		shortest_s = fmin(shortest_s, rs_json_get_figure(round, "seconds"));
		longest_s = fmax(longest_s, rs_json_get_figure(round, "seconds"));
	}
	if (!counted)
		return line;
	RS_SAY(line, "%zu %s%s of ", counted,
	       rs_json_text_is(comparison, "kind", "ab") ? "round" : "run", counted > 1 ? "s" : "");
	if (shortest_s < 0.99 * longest_s)
		RS_SAY(line, "%s to ", rs_format_seconds(shortest_s).text);
	RS_SAY(line, "%s", rs_format_seconds(longest_s).text);
	if (settle_s > 0)
		RS_SAY(line, ", after %s of warm-up", rs_format_seconds(settle_s).text);
	RS_SAY(line, ". Rates are of payload, and limits are on the wire.");
	return line;
}
