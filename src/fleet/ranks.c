#include "ranks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "fleet/folder.h"
#include "record/manifest.h"

/* As short as a row can be. */
#define MIN_STEP_NS (100 * RS_US)

static const struct {
	const char *name, *verb;
} states[] = {
	[RS_RANK_AWAITED] = { .name = "awaited" },
	[RS_RANK_JOINED] = { .name = "joined" },
	[RS_RANK_READY] = { .name = "running" },
	[RS_RANK_DONE] = { .name = "done" },
	[RS_RANK_ABSENT] = { "absent", "was given up" },
	[RS_RANK_FAILED] = { "failed", "failed" },
	[RS_RANK_DIED] = { "died", "died" },
	[RS_RANK_HUNG] = { "hung", "hung" },
	[RS_RANK_STOPPED] = { "stopped", "stopped" },
};

/*
 * The last point is the latest measurement, and is kept once it is a step from the one before. When
 * the array is full every other point is dropped, so a week needs no more memory than a minute.
 */
void rs_rank_clock_add(struct rs_rank_clock *clock, struct rs_drift point)
{
	int64_t step_ns = MAX(MAX(clock->step_ns, clock->error_ns), MIN_STEP_NS);
	int64_t kept_ns = clock->count > 1 ? clock->points[clock->count - 2].drift_ns : 0;

	if (clock->count && llabs(clock->points[clock->count - 1].drift_ns - kept_ns) < step_ns)
		clock->count--;
	if (clock->count == RS_DRIFT_POINTS) {
		clock->count /= 2;
		for (size_t i = 0; i < clock->count; i++)
			clock->points[i] = clock->points[2 * i + 1];
		clock->step_ns = MIN(2 * step_ns, RS_SECOND);
	}
	/* Within the error, it is noise. */
	if (clock->count || llabs(point.drift_ns) > clock->error_ns)
		clock->points[clock->count++] = point;
}

json_t *rs_rank_address_to_json(const struct rs_rank *rank)
{
	return json_pack("{ss* sI}", "address",
			 rank->beside_leader ? NULL : rs_format_gid(&rank->address).text,
			 "tcp_port", (json_int_t)rank->tcp_port);
}

static bool was_lost_in_the_run(const struct rs_rank_table *rank_table, const struct rs_rank *rank)
{
	return rank_table->origin_ns && rank->lost_ns >= rank_table->origin_ns;
}

struct rs_path rs_rank_table_loss(const struct rs_rank_table *rank_table,
				  const struct rs_rank *rank)
{
	char when[48] = "before the start";

	if (was_lost_in_the_run(rank_table, rank))
		snprintf(when, sizeof(when), "at %.2f s",
			 rs_seconds(rank->lost_ns - rank_table->origin_ns));
	return rs_path("rank %zu%s%s %s %s (%.19sZ): %s", rs_rank_number(rank_table, rank),
		       rank->joined ? " on " : "", rank->host, states[rank->state].verb, when,
		       rs_format_utc(rank->lost_ns + rank_table->utc_ahead_ns).text,
		       rank->why.cause);
}

static json_t *clock_to_json(const struct rs_rank_clock *clock)
{
	json_t *points = json_array();

	for (size_t i = 0; i < clock->count; i++)
		json_array_append_new(points,
				      json_pack("[ff]", rs_seconds(clock->points[i].time_ns),
						rs_seconds(clock->points[i].drift_ns)));
	return json_pack("{sf so so}", "late_s", rs_seconds(clock->late_ns), "error_s",
			 rs_json_number(clock->error_ns ? rs_seconds(clock->error_ns) : NAN),
			 "drift", points);
}

static json_t *loss_to_json(const struct rs_rank_table *rank_table, const struct rs_rank *rank)
{
	double time_s = rs_seconds(rank->lost_ns - rank_table->origin_ns);

	return json_pack("{so ss so ss}", "time_s",
			 rs_json_number(was_lost_in_the_run(rank_table, rank) ? time_s : NAN),
			 "utc", rs_format_utc(rank->lost_ns + rank_table->utc_ahead_ns).text,
			 "text", rs_json_text(rs_rank_table_loss(rank_table, rank).text), "remedy",
			 rank->why.remedy);
}

static json_t *rank_to_json(const struct rs_rank_table *rank_table, const struct rs_rank *rank)
{
	json_t *json = json_pack("{si ss? ss sO*}", "rank", (int)rs_rank_number(rank_table, rank),
				 "host", rank->joined ? rank->host : NULL, "state",
				 states[rank->state].name, "folders", rank->folders);

	if (rank->target)
		json_object_set_new(
			json, "to_rank",
			json_integer((json_int_t)rs_rank_number(rank_table, rank->target)));
	if (rank->folders && rank->records)
		json_object_set_new(json, "clock", clock_to_json(&rank->clock));
	if (rs_rank_is_lost(rank))
		json_object_set_new(json, "lost", loss_to_json(rank_table, rank));
	return json;
}

int rs_rank_table_save(const struct rs_rank_table *rank_table, struct rs_error *err)
{
	const struct rs_fleet_config *config = rank_table->config;
	json_t *ranks = json_array(), *manifest;
	int ret;

	for (size_t i = 0; i < rank_table->size; i++)
		json_array_append_new(ranks, rank_to_json(rank_table, &rank_table->ranks[i]));
	manifest = rs_manifest_create(
		RS_FLEET_KIND,
		json_pack("{sb ss ss ss so* sO* so}", "simulated", false, "status",
			  rank_table->status, "pattern", rs_pattern_name(config->pattern),
			  "launcher", config->launch.launcher, "target",
			  config->session.host ? rs_json_text(config->session.host) : NULL,
			  "settings", rank_table->settings, "ranks", ranks));
	rs_manifest_set_start(manifest, rank_table->origin_ns + rank_table->utc_ahead_ns);
	if (manifest && strcmp(rank_table->status, "running") == 0)
		ret = rs_manifest_save_unsynced(config->session.folder, manifest, err);
	else
		ret = rs_manifest_save(config->session.folder, manifest, err);
	json_decref(manifest);
	return ret;
}
