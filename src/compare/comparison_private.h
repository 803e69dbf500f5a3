/* A comparison is JSON from the start: from_ab.c or from_runs.c adds arms and rounds to it.
 */
#pragma once

#include "analysis/welch.h"
#include "base/json.h"
#include "base/text.h"
#include "compare/comparison.h"
#include "report/summary.h"

#define RS_FASTER "faster"
#define RS_SLOWER "slower"
#define RS_NO_DIFFERENCE "no difference shown"
#define RS_NOT_TESTED "not tested"

/* What each round gives, and each arm the mean of. Ends with an empty row. */
extern const struct rs_figure {
	const char *key;
	const char *heading; /* NULL keeps it out of the printed table. */
	const char *unit;    /* NULL for a rate, which takes the comparison's. */
} rs_figures[];

/* NULL past the last one. The first arm is the base that the others are compared with. */
static inline json_t *arm_at(const json_t *comparison, size_t index)
{
	return rs_json_get_item(comparison, "arms", index);
}

static inline size_t arm_count(const json_t *comparison)
{
	return rs_json_get_length(comparison, "arms");
}

static inline json_t *round_at(const json_t *comparison, size_t index)
{
	return rs_json_get_item(comparison, "rounds", index);
}

/* The "difference", "low", "high", "p_value" and "shown" of one figure; NULL for the first arm. */
static inline json_t *difference_in(const json_t *arm, const char *key)
{
	return json_object_get(json_object_get(arm, "differences"), key);
}

/* Does nothing for an empty @why, or if @round is left out already. */
static inline void leave_out(json_t *round, const char *why)
{
	if (!why[0] || !rs_json_get_flag(round, "counted"))
		return;
	json_object_set_new(round, "counted", json_false());
	rs_json_set_text(round, "why", why);
}

static inline bool counts_for(const json_t *round, size_t arm)
{
	return rs_json_get_flag(round, "counted") && rs_json_get_count(round, "arm") == arm;
}

static inline bool rs_has_rounds(const json_t *comparison)
{
	for (size_t i = 0; i < arm_count(comparison); i++)
		if (rs_json_get_count(arm_at(comparison, i), "rounds"))
			return true;
	return false;
}

/* Opens and analyses a run as rs_report_open() does, but refuses one that has no series. */
int rs_round_open(const struct rs_input *input, struct rs_report *report, struct rs_error *err);
/* Adds the figures of @report to the object @round, and leaves it out if it is invalid. */
int rs_round_describe(const struct rs_report *report, json_t *round, struct rs_error *err);
/* The same for the run in @folder, less its first @settle_s. */
int rs_round_describe_folder(const char *folder, double settle_s, json_t *round,
			     struct rs_error *err);

/* Whether the differing settings hold a limit and something else as well. */
bool rs_limit_is_confounded(json_t *differing);

/* A new comparison, with no arms, rounds or notes yet. */
json_t *rs_comparison_create(const char *kind);
/* Works out each arm's figures, their differences and the verdicts. */
void rs_comparison_evaluate(json_t *comparison);
/* The figure @key of @arm less that of @base, over their rounds. */
struct rs_welch rs_difference_between(const json_t *comparison, size_t base, size_t arm,
				      const char *key);
/* Once the arms have names: sets "best_overall", "trade" and each arm's "worse_on". */
void rs_comparison_weigh(json_t *comparison);
/* Puts those in words, and adds the winner's commands. */
void rs_comparison_conclude(json_t *comparison);
void rs_comparison_advise(json_t *comparison, const json_t *winner);

struct rs_rate_unit {
	const char *name;
	double gbps;
};

struct rs_rate_unit rs_comparison_rate_unit(const json_t *comparison);
/* "12 rounds of 10 s, after 1 s of warm-up. ..."; empty if no round is valid. */
struct rs_line rs_comparison_design(const json_t *comparison);
