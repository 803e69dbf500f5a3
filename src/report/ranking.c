#include "report/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/causes.h"
#include "base/json.h"
#include "base/text.h"

/* Gravest first. Below its `notable` level, a sign ranks after every sign that reaches its own. */
static const struct sign {
	const char *key;
	bool each_direction;
	double notable, scale;
	const char *words;
} signs[] = {
	{ "link_errors", false, 1, 1, " link errors or drops" },
	{ "loss_events", false, 1, 1, " signs of lost packets" },
	{ "paused_share", true, RS_LEVEL_PAUSED_SHARE, 100, "% of the time paused" },
	{ "pauses_per_s", true, RS_LEVEL_PAUSES_PER_S, 1, " pause frames a second" },
	{ "cnps_per_gb", true, RS_LEVEL_CNPS_PER_GB, 1, " CNPs per GB" },
	{ "missing_buffers", false, RS_LEVEL_MISSING_BUFFERS, 1, " RNR NAKs or missing buffers" },
	{ "cnps", true, INFINITY, 1, " CNPs" },
};

/* After the notable signs and the slight ones. Missing is not zero, so the blind come first. */
enum { SIGNS = RS_COUNT_OF(signs), BLIND = 2 * SIGNS, CLEAN, IDLE };

struct standing {
	json_t *port;
	size_t index, class;
	double value;
	char reason[128];
};

/* A few CNPs on a port that moved next to nothing are many per GB, and still no trouble. */
static bool is_notable(const struct sign *sign, const json_t *figures, const char *direction)
{
	if (strcmp(sign->key, "cnps_per_gb") == 0 &&
	    rs_watch_figure(figures, direction, "cnps") < RS_LEVEL_CNPS)
		return false;
	return rs_watch_figure(figures, direction, sign->key) >= sign->notable;
}

static void weigh(struct standing *standing, size_t index, const char *direction, const char *doing)
{
	const struct sign *sign = &signs[index];
	const json_t *figures = json_object_get(standing->port, "watch");
	double value = rs_watch_figure(figures, direction, sign->key);
	size_t class = is_notable(sign, figures, direction) ? index : SIGNS + index;

	if (!(value > 0) || class > standing->class ||
	    (class == standing->class && value <= standing->value))
		return;
	standing->class = class;
	standing->value = value;
	snprintf(standing->reason, sizeof(standing->reason), "%s%s%s",
		 rs_format_figure(sign->scale * value).text, sign->words, doing);
}

static void judge_untroubled(struct standing *standing)
{
	const json_t *figures = json_object_get(standing->port, "watch");
	bool cnps = !isnan(rs_watch_figure(figures, "sent", "cnps"));
	bool pauses = !isnan(fmax(rs_watch_figure(figures, "sent", "pauses"),
				  rs_watch_figure(figures, "sent", "paused_share")));
	double bytes = rs_watch_figure(figures, "sent", "bytes") +
		       rs_watch_figure(figures, "received", "bytes");
	bool idle = bytes == 0 && isnan(rs_watch_figure(figures, NULL, "other_gbps"));
	bool shared = rs_watch_is_shared(figures);

	standing->class = cnps && pauses && !shared ? CLEAN : BLIND;
	rs_append(standing->reason, sizeof(standing->reason), idle ? "idle" : "no trouble counted");
	if (idle)
		standing->class = IDLE;
	else if (shared)
		rs_append(standing->reason, sizeof(standing->reason),
			  ", but other functions' loss is not recorded");
	else if (standing->class == BLIND)
		rs_append(standing->reason, sizeof(standing->reason),
			  ", but %s%s%s are not recorded", cnps ? "" : "CNPs",
			  cnps || pauses ? "" : " and ", pauses ? "" : "pauses");
}

static struct standing judge(json_t *port, size_t index)
{
	struct standing standing = { json_incref(port), index, .class = BLIND };

	for (size_t i = 0; i < SIGNS; i++) {
		if (signs[i].each_direction) {
			weigh(&standing, i, "sent", " while sending");
			weigh(&standing, i, "received", " while receiving");
		} else {
			weigh(&standing, i, NULL, "");
		}
	}
	if (standing.class == BLIND)
		judge_untroubled(&standing);
	return standing;
}

static int worst_first(const void *left, const void *right)
{
	const struct standing *a = left, *b = right;

	if (a->class != b->class)
		return a->class < b->class ? -1 : 1;
	if (a->value != b->value)
		return a->value > b->value ? -1 : 1;
	return a->index < b->index ? -1 : 1;
}

int rs_rank_ports(json_t *ports, struct rs_error *err)
{
	size_t count = json_array_size(ports);
	struct standing *standings = calloc(count + 1, sizeof(*standings));

	if (!standings)
		return rs_out_of_memory(err);
	for (size_t i = 0; i < count; i++)
		standings[i] = judge(json_array_get(ports, i), i);
	qsort(standings, count, sizeof(*standings), worst_first);
	for (size_t i = 0; i < count; i++) {
		json_object_update_new(standings[i].port,
				       json_pack("{si ss sb}", "rank", (int)i + 1, "reason",
						 standings[i].reason, "notable",
						 standings[i].class < SIGNS));
		json_array_set_new(ports, i, standings[i].port);
	}
	free(standings);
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
