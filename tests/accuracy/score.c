#include "score.h"

#include <math.h>
#include <string.h>

#define COUNT_TOLERANCE 0.05
#define PPM_TOLERANCE 0.1
#define HARMONIC_TOLERANCE 0.03
#define NAME_WIDTH 18
#define CELL_WIDTH 13

static const struct {
	const char *name;
	int most_missed_permille;
	bool shows_hits;
} measures[MEASURES] = {
	[RIGHT] = { "right cause", 20, true },
	[WRONG] = { "wrong cause", 5, false },
	[FALSE_DIP] = { "false dip", 10, false },
	[FALSE_PERIOD] = { "false period", 10, false },
	[PERIOD] = { "period", 50, true },
	[HARMONIC] = { "harmonic", 0, false },
	[DIP_COUNT] = { "dip count", 50, true },
	[PPM] = { "ppm", 50, true },
	[FALSE_FINDING] = { "false finding", 10, false },
	[MISSED_LOSS] = { "missed loss", 0, false },
	[KIND] = { "kind", 50, true },
	[RULED_OUT] = { "ruled out", 0, false },
};

/* CAUSES for anything that is not a cause's name. */
static enum cause cause_named(const char *name)
{
	enum cause cause = 0;

	while (cause < CAUSES && strcmp(name, cause_names[cause]) != 0)
		cause++;
	return cause;
}

static const char *text_in(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "nothing";
}

static unsigned causes_in(const json_t *report, const char *key)
{
	json_t *causes = json_object_get(report, key), *value;
	unsigned found = 0;
	const char *name;

	json_object_foreach(causes, name, value)
		found |= BIT(cause_named(name));
	return found;
}

static double number_in(const json_t *report, const char *key)
{
	const json_t *value = json_object_get(report, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool is_near(double value, double planted, double tolerance)
{
	return fabs(value - planted) <= tolerance;
}

static bool is_harmonic(double period_s, double planted_s)
{
	double ratio = period_s > planted_s ? period_s / planted_s : planted_s / period_s;

	return ratio > 1.5 && is_near(ratio, round(ratio), HARMONIC_TOLERANCE * ratio);
}

static bool is_within(double value, struct range range)
{
	return value >= range.low && value <= range.high;
}

static bool has_drift(const json_t *object, const char *from, const char *to,
		      const struct drift *drift)
{
	return is_within(number_in(object, from), drift->from) &&
	       is_within(number_in(object, to), drift->to);
}

static bool is_period(const struct answer *answer, int rhythm, const json_t *object)
{
	return is_near(number_in(object, "period_s"), answer->period_s[rhythm],
		       answer->period_tolerance_s[rhythm]);
}

static bool has_periods(const struct answer *answer, const json_t *report)
{
	const json_t *findings = json_object_get(report, "findings"), *finding;
	bool first = false, second = false, drifts = false;
	size_t i;

	json_array_foreach(findings, i, finding) {
		first |= is_period(answer, 0, finding);
		second |= is_period(answer, 1, finding);
		drifts |=
			has_drift(finding, "period_from_s", "period_to_s", &answer->period_drift_s);
	}
	if (answer->period_drift_s.from.high > 0)
		return drifts;
	return answer->period_s[1] > 0 ? first && second : is_period(answer, 0, report);
}

static bool has_harmonic(const struct answer *answer, const json_t *report)
{
	double period_s = number_in(report, "period_s");
	bool harmonic = false;

	for (int i = 0; i < MAX_FAULTS && answer->period_s[i] > 0; i++) {
		if (is_period(answer, i, report))
			return false;
		harmonic |= is_harmonic(period_s, answer->period_s[i]);
	}
	return harmonic;
}

static bool has_ppm(const struct answer *answer, const json_t *report)
{
	if (answer->ppm_drift.from.high > 0)
		return has_drift(report, "clock_offset_from_ppm", "clock_offset_to_ppm",
				 &answer->ppm_drift);
	return is_near(number_in(report, "clock_offset_ppm"), answer->ppm,
		       PPM_TOLERANCE * answer->ppm);
}

/* Returns the measure's bit if it was missed. */
static unsigned mark(struct tally *tally, enum measure measure, bool applies, bool met)
{
	tally->scored[measure] += applies;
	tally->missed[measure] += applies && !met;
	return applies && !met ? BIT(measure) : 0;
}

static unsigned score_causes(const struct answer *answer, const json_t *report, struct tally *tally)
{
	unsigned cause = BIT(cause_named(text_in(report, "cause")));
	unsigned found = causes_in(report, "causes") | cause, missed = 0;
	unsigned allowed = answer->accepted | answer->required | answer->allowed | BIT(UNEXPLAINED);

	missed |=
		mark(tally, RIGHT, true, cause & answer->accepted && !(answer->required & ~found));
	missed |= mark(tally, WRONG, true,
		       cause & (answer->accepted | BIT(UNEXPLAINED)) && !(found & ~allowed));
	missed |= mark(tally, MISSED_LOSS, answer->risen & (BIT(LINK_ERRORS) | BIT(PACKET_LOSS)),
		       report && cause != BIT(HEALTHY));
	missed |= mark(tally, RULED_OUT, true,
		       report && !(causes_in(report, "ruled_out") & (found | answer->risen)));
	return missed;
}

unsigned score(const struct answer *answer, const json_t *report, struct tally *tally)
{
	const json_t *findings = json_object_get(report, "findings");
	unsigned missed = score_causes(answer, report, tally);
	double dips = number_in(report, "dip_count");
	bool healthy = answer->accepted == BIT(HEALTHY), periodic = answer->period_s[0] > 0;

	missed |= mark(tally, FALSE_DIP, healthy, dips == 0);
	missed |= mark(tally, FALSE_FINDING, healthy,
		       json_is_array(findings) && !json_array_size(findings));
	missed |= mark(tally, FALSE_PERIOD, answer->aperiodic,
		       report && isnan(number_in(report, "period_s")));
	missed |= mark(tally, PERIOD, periodic || answer->period_drift_s.from.high > 0,
		       has_periods(answer, report));
	missed |= mark(tally, HARMONIC, periodic, !has_harmonic(answer, report));
	missed |= mark(tally, DIP_COUNT, answer->counts_dips && !healthy,
		       is_near(dips, answer->dip_count, COUNT_TOLERANCE * answer->dip_count));
	missed |= mark(tally, PPM, answer->ppm > 0 || answer->ppm_drift.from.high > 0,
		       has_ppm(answer, report));
	missed |= mark(
		tally, KIND, answer->kind != ANY_KIND,
		!strcmp(text_in(json_array_get(findings, 0), "kind"), kind_names[answer->kind]));
	return missed;
}

static void print_causes(const char *before, const char *between, unsigned causes, FILE *out)
{
	for (enum cause cause = 0; cause < CAUSES; cause++) {
		if (!(causes & BIT(cause)))
			continue;
		fprintf(out, "%s%s", before, cause_names[cause]);
		before = between;
	}
}

static void print_drift(const struct drift *drift, const char *unit, FILE *out)
{
	if (drift->from.high > 0)
		fprintf(out, ", from %.4g..%.4g to %.4g..%.4g %s", drift->from.low,
			drift->from.high, drift->to.low, drift->to.high, unit);
}

static void print_answer(const struct answer *answer, FILE *out)
{
	print_causes("planted ", " or ", answer->accepted, out);
	print_causes(", with ", "+", answer->required & ~answer->accepted, out);
	print_causes(", perhaps with ", "+",
		     answer->allowed & ~answer->required & ~answer->accepted, out);
	if (answer->kind != ANY_KIND)
		fprintf(out, ", kind %s", kind_names[answer->kind]);
	if (answer->counts_dips)
		fprintf(out, ", %d dips", answer->dip_count);
	for (int i = 0; i < MAX_FAULTS && answer->period_s[i] > 0; i++)
		fprintf(out, ", %.5g s +-%.2g", answer->period_s[i], answer->period_tolerance_s[i]);
	if (answer->ppm > 0)
		fprintf(out, ", %.3g ppm", answer->ppm);
	print_drift(&answer->period_drift_s, "s", out);
	print_drift(&answer->ppm_drift, "ppm", out);
}

/* @keys ends with NULL. */
static void print_numbers(const json_t *object, const char *const *keys, FILE *out)
{
	for (; *keys; keys++)
		if (!isnan(number_in(object, *keys)))
			fprintf(out, ", %s %.5g", *keys, number_in(object, *keys));
}

static void print_report(const struct answer *answer, const json_t *report, FILE *out)
{
	static const char *const report_keys[] = { "dip_count",
						   "period_s",
						   "clock_offset_ppm",
						   "clock_offset_from_ppm",
						   "clock_offset_to_ppm",
						   "baseline_gbps",
						   NULL };
	static const char *const finding_keys[] = { "time_s",	    "length_s", "count",
						    "cost_percent", "period_s", "period_from_s",
						    "period_to_s",  NULL };
	const json_t *findings = json_object_get(report, "findings"), *finding;
	unsigned found = causes_in(report, "causes");
	size_t i;

	fprintf(out, "answered %s", text_in(report, "cause"));
	print_causes(", causes ", "+", found, out);
	print_causes(", wrongly ruled out ", "+",
		     causes_in(report, "ruled_out") & (found | answer->risen), out);
	print_numbers(report, report_keys, out);
	json_array_foreach(findings, i, finding) {
		fprintf(out, "; %s of %s", text_in(finding, "kind"), text_in(finding, "cause"));
		print_numbers(finding, finding_keys, out);
	}
}

void print_miss(const struct answer *answer, const json_t *report, unsigned missed, FILE *out)
{
	for (int measure = 0; measure < MEASURES; measure++)
		if (missed & BIT(measure))
			fprintf(out, "[%s] ", measures[measure].name);
	print_answer(answer, out);
	fputs(" | ", out);
	print_report(answer, report, out);
}

void add_tally(struct tally *sum, const struct tally *tally)
{
	for (int measure = 0; measure < MEASURES; measure++) {
		sum->scored[measure] += tally->scored[measure];
		sum->missed[measure] += tally->missed[measure];
	}
}

static double shown_percent(enum measure measure, double missed_share)
{
	return 100 * (measures[measure].shows_hits ? 1 - missed_share : missed_share);
}

static bool print_row(const char *name, const struct tally *tally)
{
	bool all_met = true;

	printf("%-*s", NAME_WIDTH, name);
	for (int measure = 0; measure < MEASURES; measure++) {
		long scored = tally->scored[measure], missed = tally->missed[measure];
		bool met = 1000 * missed <= measures[measure].most_missed_permille * scored;
		char cell[32] = "- ";

		if (scored)
			snprintf(cell, sizeof(cell), "%.1f/%ld%c",
				 shown_percent(measure, (double)missed / scored), scored,
				 met ? ' ' : '!');
		printf(" %*s", CELL_WIDTH, cell);
		all_met &= met;
	}
	putchar('\n');
	return all_met;
}

static void print_heading(void)
{
	printf("%-*s", NAME_WIDTH, "percent/series");
	for (int measure = 0; measure < MEASURES; measure++)
		printf("%*s ", CELL_WIDTH, measures[measure].name);
	printf("\n%-*s", NAME_WIDTH, "limit");
	for (int measure = 0; measure < MEASURES; measure++)
		printf("%*s %4.1f ", CELL_WIDTH - 5, measures[measure].shows_hits ? ">=" : "<=",
		       shown_percent(measure, measures[measure].most_missed_permille / 1e3));
	putchar('\n');
}

bool print_table(const struct tally tallies[CLASSES])
{
	struct tally overall = { 0 };
	bool met = true;

	print_heading();
	for (int i = 0; i < CLASSES; i++) {
		if (tallies[i].scored[RIGHT])
			met &= print_row(classes[i].name, &tallies[i]);
		add_tally(&overall, &tallies[i]);
	}
	met &= print_row("overall", &overall);
	puts(met ? "Generated series: every limit is met."
		 : "Generated series: the rates marked ! miss their limit.");
	return met;
}
