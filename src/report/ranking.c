#include "report/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/causes.h"
#include "base/json.h"
#include "base/text.h"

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

/* After the notable symptoms and the minor ones. Missing is not zero, so unrecorded ranks worse. */
enum { SYMPTOMS = RS_COUNT_OF(symptoms), UNRECORDED = 2 * SYMPTOMS, CLEAN, IDLE };

struct score {
	json_t *port;
	size_t index, class;
	double value;
	char reason[128];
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
	size_t class = is_notable(symptom, figures, direction) ? index : SYMPTOMS + index;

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

static struct score score_port(json_t *port, size_t index)
{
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

int rs_rank_ports(json_t *ports, struct rs_error *err)
{
	size_t count = json_array_size(ports);
	struct score *scores = calloc(count + 1, sizeof(*scores));

	if (!scores)
		return rs_out_of_memory(err);
	for (size_t i = 0; i < count; i++)
		scores[i] = score_port(json_array_get(ports, i), i);
	qsort(scores, count, sizeof(*scores), worst_first);
	for (size_t i = 0; i < count; i++) {
		json_object_update_new(scores[i].port,
				       json_pack("{si ss sb}", "rank", (int)i + 1, "reason",
						 scores[i].reason, "notable",
						 scores[i].class < SYMPTOMS));
		json_array_set_new(ports, i, scores[i].port);
	}
	free(scores);
	return 0;
}

void rs_print_ranking(FILE *out, const void *ports)
{
	fprintf(out, "%zu ports, worst first\n", json_array_size(ports));
	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);

		fprintf(out, "%2zu. %s/%lld: %s\n", i + 1, rs_json_get_text(port, "device"),
			rs_json_get_integer(port, "port"), rs_json_get_text(port, "reason"));
		rs_print_watch_directions(out, json_object_get(port, "watch"), 4);
	}
}
