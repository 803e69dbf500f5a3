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
	[RIGHT] = { "right cause", 20, true },	  [WRONG] = { "wrong cause", 5, false },
	[FALSE_DIP] = { "false dip", 10, false }, [FALSE_PERIOD] = { "false period", 10, false },
	[PERIOD] = { "period", 50, true },	  [HARMONIC] = { "harmonic", 0, false },
	[DIP_COUNT] = { "dip count", 50, true },  [PPM] = { "ppm", 50, true },
};

/* CAUSES for anything that is not a cause's name. */
static enum cause cause_named(const char *name)
{
	enum cause cause = 0;

	while (cause < CAUSES && (!name || strcmp(name, cause_names[cause]) != 0))
		cause++;
	return cause;
}

static unsigned causes_in(const json_t *report)
{
	json_t *causes = json_object_get(report, "causes"), *value;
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

/* Returns the measure's bit if it was missed. */
static unsigned mark(struct tally *tally, enum measure measure, bool applies, bool met)
{
	tally->scored[measure] += applies;
	tally->missed[measure] += applies && !met;
	return applies && !met ? BIT(measure) : 0;
}

unsigned score(const struct answer *answer, const json_t *report, struct tally *tally)
{
	enum cause cause = cause_named(json_string_value(json_object_get(report, "cause")));
	unsigned found = causes_in(report) | BIT(cause), missed = 0;
	double dips = number_in(report, "dip_count"), period_s = number_in(report, "period_s");
	bool healthy = answer->cause == HEALTHY, periodic = answer->period_s > 0;

	missed |= mark(tally, RIGHT, true, cause == answer->cause && !(answer->causes & ~found));
	missed |= mark(tally, WRONG, true,
		       (cause == answer->cause || cause == UNEXPLAINED) &&
			       !(found & ~answer->causes & ~BIT(UNEXPLAINED)));
	missed |= mark(tally, FALSE_DIP, healthy, dips == 0);
	missed |= mark(tally, FALSE_PERIOD, answer->irregular, report && isnan(period_s));
	missed |= mark(tally, PERIOD, periodic,
		       is_near(period_s, answer->period_s, answer->period_tolerance_s));
	missed |= mark(tally, HARMONIC, periodic, !is_harmonic(period_s, answer->period_s));
	missed |= mark(tally, DIP_COUNT, !healthy,
		       is_near(dips, answer->dip_count, COUNT_TOLERANCE * answer->dip_count));
	missed |= mark(tally, PPM, answer->ppm > 0,
		       is_near(number_in(report, "clock_offset_ppm"), answer->ppm,
			       PPM_TOLERANCE * answer->ppm));
	return missed;
}

static void print_findings(enum cause cause, unsigned causes, double dips, double period_s,
			   double ppm, FILE *out)
{
	fputs(cause < CAUSES ? cause_names[cause] : "no cause", out);
	for (enum cause other = 0; other < CAUSES; other++)
		if (other != cause && causes & BIT(other))
			fprintf(out, "+%s", cause_names[other]);
	fprintf(out, ", %g dips", dips);
	if (period_s > 0)
		fprintf(out, ", %.5g s", period_s);
	if (ppm > 0)
		fprintf(out, ", %.3g ppm", ppm);
}

void print_miss(const struct answer *answer, const json_t *report, unsigned missed, FILE *out)
{
	for (int measure = 0; measure < MEASURES; measure++)
		if (missed & BIT(measure))
			fprintf(out, "[%s] ", measures[measure].name);
	fputs("planted ", out);
	print_findings(answer->cause, answer->causes, answer->dip_count, answer->period_s,
		       answer->ppm, out);
	fputs(" | answered ", out);
	if (report)
		print_findings(cause_named(json_string_value(json_object_get(report, "cause"))),
			       causes_in(report), number_in(report, "dip_count"),
			       number_in(report, "period_s"), number_in(report, "clock_offset_ppm"),
			       out);
	else
		fputs("nothing", out);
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
