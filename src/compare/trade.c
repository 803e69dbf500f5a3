/* Weighs round trip, pauses and loss beside the rate: is one arm best on all, or is there a trade?
 */
#include "comparison_private.h"

static const struct criterion {
	const char *key, *words, *unit;
	/* A smaller difference does not count, however well it is measured. */
	double min_ratio, min_difference;
} criteria[] = {
	{ "mean_gbps", NULL, NULL, 1 + RS_MIN_DIFFERENCE, 0 },
	{ "rtt_us", "round trip", " us", 1.1, 0.5 },
	{ "pauses_per_s", "pauses", "/s", 1.25, 0 },
	{ "paused_percent", "paused time", "%", 1.25, 0.01 },
	{ "losses_per_s", "packet loss", "/s", 1.25, 0 },
};

#define RATE (&criteria[0])
#define CRITERIA_END (criteria + RS_COUNT_OF(criteria))

static double figure_of(const json_t *comparison, size_t arm, const struct criterion *criterion)
{
	return rs_json_get_figure(arm_at(comparison, arm), criterion->key);
}

/* With too few rounds for a test, the figures alone decide, and the sentence says so. */
static bool beats(const json_t *comparison, size_t arm, size_t other,
		  const struct criterion *criterion)
{
	double higher = figure_of(comparison, criterion == RATE ? arm : other, criterion);
	double lower = figure_of(comparison, criterion == RATE ? other : arm, criterion);
	struct rs_welch welch;

	if (!(higher > criterion->min_ratio * lower && higher - lower > criterion->min_difference))
		return false;
	welch = rs_difference_between(comparison, other, arm, criterion->key);
	return welch.shown ||
	       (isnan(welch.margin) && rs_json_text_is(comparison, "verdict", RS_NOT_TESTED));
}

/* The best of the arms that beat @arm, or @arm itself if none does. */
static size_t best_rival(const json_t *comparison, size_t arm, const struct criterion *criterion)
{
	double sign = criterion == RATE ? 1 : -1;
	size_t best = arm;

	for (size_t rival = 0; rival < arm_count(comparison); rival++)
		if (sign * figure_of(comparison, rival, criterion) >
			    sign * figure_of(comparison, best, criterion) &&
		    beats(comparison, rival, arm, criterion))
			best = rival;
	return best;
}

static const char *name_at(const json_t *comparison, size_t arm)
{
	return rs_json_get_text(arm_at(comparison, arm), "name");
}

/* Those of @arm's figures that are worse than a rival's: "3.6 times the round trip of 399 (...)".
 */
static void say_costs(struct rs_line *line, const json_t *comparison, size_t arm, size_t preferred)
{
	const char *separator = "", *previous = "";

	for (const struct criterion *criterion = criteria; criterion < CRITERIA_END; criterion++) {
		size_t rival = beats(comparison, preferred, arm, criterion)
				       ? preferred
				       : best_rival(comparison, arm, criterion);
		double own = figure_of(comparison, arm, criterion),
		       other = figure_of(comparison, rival, criterion);

		/* Pauses and paused time say the same. */
		if (criterion == RATE || !beats(comparison, rival, arm, criterion) ||
		    strncmp(previous, criterion->key, strlen("pause")) == 0)
			continue;
		if (other > 0)
			RS_SAY(*line, "%s%.1f times the %s of %.40s (%.*f%s against %.*f)",
			       separator, own / other, criterion->words, name_at(comparison, rival),
			       own < 100 ? 2 : 0, own, criterion->unit, own < 100 ? 2 : 0, other);
		else
			RS_SAY(*line, "%s%s (%.*f%s) where %.40s has none", separator,
			       criterion->words, own < 100 ? 2 : 0, own, criterion->unit,
			       name_at(comparison, rival));
		separator = ", and ";
		previous = criterion->key;
	}
}

static void say_trade(struct rs_line *line, const json_t *comparison, size_t fastest)
{
	size_t rival = fastest;

	for (const struct criterion *criterion = criteria; criterion < CRITERIA_END; criterion++)
		if (rival == fastest)
			rival = best_rival(comparison, fastest, criterion);
	RS_SAY(*line, "No arm is best on all. %.40s carries ", name_at(comparison, fastest));
	if (beats(comparison, fastest, rival, RATE) && figure_of(comparison, rival, RATE) > 0)
		RS_SAY(*line, "the most, %.2f%% more than %.40s",
		       100 * (figure_of(comparison, fastest, RATE) /
				      figure_of(comparison, rival, RATE) -
			      1),
		       name_at(comparison, rival));
	else
		RS_SAY(*line, "as much as any");
	RS_SAY(*line, ", but has ");
	say_costs(line, comparison, fastest, rival);
	RS_SAY(*line, ".");
}

/* Where the rate alone points to @fastest, but @best is no slower and better in other ways. */
static void say_better(struct rs_line *line, const json_t *comparison, size_t best, size_t fastest)
{
	RS_SAY(*line, "%.40s is best overall: no arm is shown to carry more, and %.40s has ",
	       name_at(comparison, best), name_at(comparison, fastest));
	say_costs(line, comparison, fastest, best);
	RS_SAY(*line, ".");
}

static bool beats_on_any(const json_t *comparison, size_t arm, size_t other)
{
	for (const struct criterion *criterion = criteria; criterion < CRITERIA_END; criterion++)
		if (beats(comparison, arm, other, criterion))
			return true;
	return false;
}

static bool is_unbeaten(const json_t *comparison, size_t index)
{
	const json_t *arm = arm_at(comparison, index);
	bool tested = !rs_json_text_is(comparison, "verdict", RS_NOT_TESTED);

	return rs_json_get_count(arm, "rounds") >= (tested ? RS_MIN_ROUNDS_TO_TEST : 1) &&
	       !rs_json_get_length(arm, "worse_on");
}

void rs_comparison_weigh(json_t *comparison)
{
	bool tested = !rs_json_text_is(comparison, "verdict", RS_NOT_TESTED);
	/* The arm that the rate alone would choose. */
	size_t fastest = rs_json_get_count(comparison, "winner"), best;
	struct rs_line line = { "" };
	bool beats_some = false;
	json_t *arm;

	for (size_t i = 0; (arm = arm_at(comparison, i)); i++) {
		json_t *worse_on = json_array();

		for (const struct criterion *criterion = criteria; criterion < CRITERIA_END;
		     criterion++)
			if (best_rival(comparison, i, criterion) != i)
				json_array_append_new(worse_on, json_string(criterion->key));
		json_object_set_new(arm, "worse_on", worse_on);
	}
	best = fastest = best_rival(comparison, fastest, RATE);
	for (size_t i = 0; i < arm_count(comparison) && !is_unbeaten(comparison, best); i++)
		if (is_unbeaten(comparison, i) && beats_on_any(comparison, i, fastest))
			best = i;
	for (size_t i = 0; i < arm_count(comparison); i++)
		beats_some |= beats_on_any(comparison, best, i);
	if (tested && beats_some && is_unbeaten(comparison, best))
		json_object_set_new(comparison, "best_overall", json_integer((json_int_t)best));
	if (!rs_json_get_length(arm_at(comparison, fastest), "worse_on"))
		return;
	RS_SAY(line, "%s", tested ? "" : "Untested, by the figures alone. ");
	if (best != fastest)
		say_better(&line, comparison, best, fastest);
	else
		say_trade(&line, comparison, fastest);
	rs_json_set_text(comparison, "trade", line.text);
}
