#include "report/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/causes.h"
#include "analysis/stats.h"
#include "base/json.h"
#include "base/text.h"
#include "report/sections.h"

/* Most severe first. A symptom below its `notable` level ranks after all that reach theirs. */
static const struct symptom {
	const char *key;
	bool each_direction;
	double notable, scale;
	const char *words;
} symptoms[] = {
	{ "link_errors", false, 1, 1, " link errors or drops" },
	{ "loss_events", false, 1, 1, " packet loss events" },
	{ "paused_share", true, RS_LEVEL_PAUSED_SHARE, 100, "% of the time paused" },
	{ "pauses_per_s", true, RS_LEVEL_PAUSES_PER_S, 1, " pause frames a second" },
	{ "cnps_per_gb", true, RS_LEVEL_CNPS_PER_GB, 1, " CNPs per GB" },
	{ "missing_buffers", false, RS_LEVEL_MISSING_BUFFERS, 1, " RNR NAKs or missing buffers" },
	{ "cnps", true, INFINITY, 1, " CNPs" },
};

enum { SYMPTOMS = RS_COUNT_OF(symptoms) };

/* Worst first. Missing is not zero, so unrecorded ranks worse than clean. */
enum {
	FAILED,
	SLOWER, /* Than its peers, or it lost more to its findings than they did. */
	NOTABLE_SYMPTOMS,
	OWN_FINDING = NOTABLE_SYMPTOMS + SYMPTOMS,
	COMMON_FINDING, /* From here on, a series is not notable. */
	MINOR_SYMPTOMS,
	UNRECORDED = MINOR_SYMPTOMS + SYMPTOMS,
	CLEAN,
	IDLE,
};

/* Of its traffic: with so much more lost than its peers, a series ranks by that. */
#define MIN_EXTRA_COST_PERCENT 1.0

struct score {
	json_t *port;
	size_t index, class;
	double value;
	char reason[384];
};

/* A few CNPs on a port that moved next to nothing are many per GB, but no problem. */
static bool is_notable(const struct symptom *symptom, const json_t *figures, const char *direction)
{
	if (strcmp(symptom->key, "cnps_per_gb") == 0 &&
	    rs_watch_figure(figures, direction, "cnps") < RS_LEVEL_CNPS)
		return false;
	return rs_watch_figure(figures, direction, symptom->key) >= symptom->notable;
}

static void apply_symptom(struct score *score, size_t index, const char *direction,
			  const char *suffix)
{
	const struct symptom *symptom = &symptoms[index];
	const json_t *figures = json_object_get(score->port, "watch");
	double value = rs_watch_figure(figures, direction, symptom->key);
	size_t class = index + (is_notable(symptom, figures, direction) ? NOTABLE_SYMPTOMS
									: MINOR_SYMPTOMS);

	if (!(value > 0) || class > score->class ||
	    (class == score->class && value <= score->value))
		return;
	score->class = class;
	score->value = value;
	snprintf(score->reason, sizeof(score->reason), "%s%s%s",
		 rs_format_figure(symptom->scale * value).text, symptom->words, suffix);
}

static void score_without_symptoms(struct score *score)
{
	const json_t *figures = json_object_get(score->port, "watch");
	bool cnps = !isnan(rs_watch_figure(figures, "sent", "cnps"));
	bool pauses = !isnan(fmax(rs_watch_figure(figures, "sent", "pauses"),
				  rs_watch_figure(figures, "sent", "paused_share")));
	double bytes = rs_watch_figure(figures, "sent", "bytes") +
		       rs_watch_figure(figures, "received", "bytes");
	bool idle = bytes == 0 && isnan(rs_watch_figure(figures, NULL, "other_gbps"));
	bool shared = rs_watch_is_shared(figures);

	if (!figures) {
		rs_append(score->reason, sizeof(score->reason), "nothing stands out");
		return;
	}
	score->class = cnps && pauses && !shared ? CLEAN : UNRECORDED;
	rs_append(score->reason, sizeof(score->reason), idle ? "idle" : "no problems counted");
	if (idle)
		score->class = IDLE;
	else if (shared)
		rs_append(score->reason, sizeof(score->reason),
			  ", but other functions' loss is not recorded");
	else if (score->class == UNRECORDED)
		rs_append(score->reason, sizeof(score->reason), ", but %s%s%s are not recorded",
			  cnps ? "" : "CNPs", cnps || pauses ? "" : " and ",
			  pauses ? "" : "pauses");
}

/* The first in rank; NULL if there is none that speaks against the port. */
static const json_t *finding_of(const json_t *port)
{
	const json_t *finding = rs_json_get_item(port, "findings", 0);

	/* Such rate drops are the ends of its bursts. */
	return rs_watch_is_bursty(json_object_get(port, "watch")) &&
			       rs_json_text_is(finding, "cause",
					       rs_cause_name(RS_CAUSE_UNEXPLAINED))
		       ? NULL
		       : finding;
}

static double cost_percent(const json_t *port)
{
	return finding_of(port) ? rs_json_get_number(finding_of(port), "cost_percent") : 0;
}

/* What is usual among the ports. */
struct peers {
	double cost_percent, mean_gbps;
	bool most_have_findings, any_is_bursty;
};

/* Puts @text ahead of a notable reason, or in place of another, if @class is worse. */
static void outrank(struct score *score, size_t class, double value, const char *text)
{
	char before[sizeof(score->reason)] = "";

	if (class > score->class)
		return;
	if (score->class < COMMON_FINDING)
		rs_append(before, sizeof(before), "; %s", score->reason);
	score->value = class == score->class ? fmax(value, score->value) : value;
	score->class = class;
	score->reason[0] = '\0';
	rs_append(score->reason, sizeof(score->reason), "%s%s", text, before);
}

static void apply_finding(struct score *score, const struct peers *peers)
{
	const json_t *finding = finding_of(score->port);
	const char *cause = rs_json_get_text(finding, "cause");
	bool explained = strcmp(cause, rs_cause_name(RS_CAUSE_UNEXPLAINED)) != 0;
	double cost = cost_percent(score->port);
	size_t class = explained || !peers->most_have_findings ? OWN_FINDING : COMMON_FINDING;
	char text[sizeof(score->reason)] = "";

	/* Idle time shorter than two rows looks like dips on some ports, yet costs them no bytes.
	 */
	if (!finding || (!explained && peers->any_is_bursty &&
			 rs_json_get_number(score->port, "mean_gbps") >=
				 peers->mean_gbps * (1 - cost / 100 / 2)))
		return;
	if (cost - peers->cost_percent >= MIN_EXTRA_COST_PERCENT)
		class = SLOWER;
	rs_append(text, sizeof(text), "%.200s%s", rs_json_get_text(finding, "text"),
		  class == COMMON_FINDING ? "; most of its peers are unsteady too" : "");
	outrank(score, class, cost, text);
}

static void apply_benchmark(struct score *score)
{
	const json_t *failure = rs_json_get_item(score->port, "failures", 0);
	size_t flagged = rs_json_get_length(score->port, "flagged");
	char text[sizeof(score->reason)] = "";

	if (failure) {
		rs_append(text, sizeof(text), "failed: %s", rs_json_get_text(failure, "meaning"));
		outrank(score, FAILED, 0, text);
	} else if (rs_json_text_is(rs_json_get_item(score->port, "flagged", 0), "why", "starved")) {
		outrank(score, FAILED, 0, "starved: not one message completed");
	} else if (rs_count_ended_early(score->port)) {
		outrank(score, FAILED, 0,
			rs_json_get_length(score->port, "rows")
				? "a test ended early: it hung or was stopped"
				: "no results: it hung, or is a server that prints none");
	} else if (flagged) {
		rs_append(text, sizeof(text), "%zu of its rows flagged as slow or with a long tail",
			  flagged);
		outrank(score, OWN_FINDING, (double)flagged, text);
	}
}

static struct score score_port(json_t *port, size_t index, const struct peers *peers)
{
	const json_t *below = json_object_get(port, "below_peers");
	struct score score = { json_incref(port), index, .class = UNRECORDED };

	for (size_t i = 0; i < SYMPTOMS; i++) {
		if (symptoms[i].each_direction) {
			apply_symptom(&score, i, "sent", " while sending");
			apply_symptom(&score, i, "received", " while receiving");
		} else {
			apply_symptom(&score, i, NULL, "");
		}
	}
	if (score.class == UNRECORDED)
		score_without_symptoms(&score);
	/* A fall below its peers is often the same event as its own unexplained finding. */
	if (!json_is_object(below) ||
	    !rs_json_text_is(finding_of(port), "cause", rs_cause_name(RS_CAUSE_UNEXPLAINED)))
		apply_finding(&score, peers);
	if (json_is_object(below))
		outrank(&score, SLOWER,
			rs_json_get_number(below, "percent") *
				rs_json_get_number(below, "time_share"),
			rs_json_get_text(below, "text"));
	apply_benchmark(&score);
	return score;
}

static int worst_first(const void *left, const void *right)
{
	const struct score *a = left, *b = right;

	if (a->class != b->class)
		return a->class < b->class ? -1 : 1;
	if (a->value != b->value)
		return a->value > b->value ? -1 : 1;
	return a->index < b->index ? -1 : 1;
}

static int survey(const json_t *ports, struct peers *peers, struct rs_error *err)
{
	size_t count = json_array_size(ports), with_findings = 0;
	double *costs = calloc(2 * count + 1, sizeof(*costs)), *means_gbps;

	if (!costs)
		return rs_out_of_memory(err);
	means_gbps = costs + count;
	for (size_t i = 0; i < count; i++) {
		const json_t *port = json_array_get(ports, i);

		costs[i] = cost_percent(port);
		means_gbps[i] = rs_json_get_number(port, "mean_gbps");
		with_findings += finding_of(port) != NULL;
		peers->any_is_bursty |= rs_watch_is_bursty(json_object_get(port, "watch"));
	}
	rs_sort(costs, count);
	peers->cost_percent = costs[count ? (count - 1) / 2 : 0];
	peers->mean_gbps = rs_median(means_gbps, count);
	peers->most_have_findings = 2 * with_findings > count;
	free(costs);
	return 0;
}

int rs_rank_ports(json_t *ports, struct rs_error *err)
{
	size_t count = json_array_size(ports);
	struct peers peers = { 0 };
	struct score *scores;

	if (survey(ports, &peers, err))
		return -err->code;
	scores = calloc(count + 1, sizeof(*scores));
	if (!scores)
		return rs_out_of_memory(err);
	for (size_t i = 0; i < count; i++)
		scores[i] = score_port(json_array_get(ports, i), i, &peers);
	qsort(scores, count, sizeof(*scores), worst_first);
	for (size_t i = 0; i < count; i++) {
		json_object_update_new(scores[i].port,
				       json_pack("{si ss sb}", "rank", (int)i + 1, "reason",
						 scores[i].reason, "notable",
						 scores[i].class < COMMON_FINDING));
		json_array_set_new(ports, i, scores[i].port);
	}
	free(scores);
	return 0;
}
