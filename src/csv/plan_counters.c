/* Finds the columns of counters, under our names or the vendors'. */
#include <string.h>

#include "analysis/causes.h"
#include "plan.h"
#include "sources/sample.h"

#define GAUGE "gauge_"

const struct rs_counter_name *rs_plan_vendor(const struct rs_column *column)
{
	static const char *const sources[] = { RS_SOURCE_DRIVER, RS_SOURCE_PORT,
					       RS_SOURCE_ETHTOOL };
	const char *bare = rs_counter_of_column(column->key.text);
	const char *names[] = { column->name.text, bare ? bare : column->key.text };

	for (size_t i = 0; i < RS_COUNT_OF(names); i++) {
		for (size_t j = 0; j < RS_COUNT_OF(sources); j++) {
			const struct rs_counter_name *vendor =
				rs_counter_lookup(sources[j], names[i]);

			if (vendor->ours)
				return vendor;
		}
	}
	return NULL;
}

/* A vendor's counter, or one of ours without its host, under the name that the analysis knows. */
static bool translate(const struct rs_planner *planner, struct rs_counter_part *part)
{
	static const struct rs_counter_name hostless;
	const struct rs_column *column = &planner->plan->header.columns[part->column];
	const struct rs_column_stats *stats = &planner->stats[part->column];
	const struct rs_counter_name *vendor = column->vendor;
	const char *key = column->key.text, *bare = rs_counter_of_column(key), *ours = key;

	/* The file does not say which priority the flow had, so the pauses of all count. */
	if (vendor)
		ours = vendor->of_flow ? vendor->of_flow : vendor->ours;
	rs_append(part->name.text, RS_LABEL_SIZE, "%s_%s", bare && *key == 'r' ? "remote" : "local",
		  ours);
	part->vendor = vendor ? vendor : &hostless;
	/* Rises that were already taken fall about as often as they climb. */
	part->running = stats->falls < 2 || 4 * (stats->falls - stats->wraps) <= stats->rises;
	if (!vendor)
		return !bare && rs_has_cause(part->name.text);
	return !vendor->gauge && !rs_label_has(ours, "bytes packets") &&
	       strcmp(part->name.text, key) != 0;
}

static int find_parts(struct rs_planner *planner)
{
	struct rs_csv_plan *plan = planner->plan;
	const char *left_out = NULL;

	for (size_t i = 0; i < plan->header.column_count; i++) {
		const struct rs_column *column = &plan->header.columns[i];
		const char *bare = rs_counter_of_column(column->key.text);
		struct rs_counter_part part = { .column = i };
		bool translated = !plan->own && translate(planner, &part);

		if (translated && plan->plain)
			left_out = column->name.text;
		if (!translated || plan->plain)
			part = (struct rs_counter_part){ .column = i, .name = column->key };
		if (i == plan->rate.column || i == plan->time.column ||
		    (!part.vendor && (!bare || strncmp(bare, GAUGE, strlen(GAUGE)) == 0)))
			continue;
		if (rs_plan_check_unique(planner, i))
			return -planner->err->code;
		if (plan->part_count == RS_MAX_COUNTERS)
			return rs_refuse(planner->err, "remove the columns that you do not need",
					 "%s has more than %d counter columns", plan->file.path,
					 RS_MAX_COUNTERS);
		plan->parts[plan->part_count++] = part;
	}
	if (left_out)
		rs_notify(&planner->input->notifier,
			  "to use %s and other counters under such names, give --rate-column gbps",
			  left_out);
	return 0;
}

/* As in a run, only those of the lowest rank count; a column of ours comes before them all. */
static bool is_outranked(const struct rs_csv_plan *plan, const struct rs_counter_part *part)
{
	for (size_t i = 0; part->vendor && i < plan->part_count; i++) {
		const struct rs_counter_part *other = &plan->parts[i];

		if (strcmp(other->name.text, part->name.text) == 0 &&
		    (!other->vendor || other->vendor->rank < part->vendor->rank))
			return true;
	}
	return false;
}

int rs_plan_counters(struct rs_planner *planner)
{
	struct rs_csv_plan *plan = planner->plan;
	size_t kept = 0;

	if (find_parts(planner))
		return -planner->err->code;
	for (size_t i = 0; i < plan->part_count; i++) {
		struct rs_counter_part *part = &plan->parts[kept];

		if (is_outranked(plan, &plan->parts[i]))
			continue;
		*part = plan->parts[i];
		kept++;
		while (part->counter < plan->counter_count &&
		       strcmp(plan->counter_names[part->counter], part->name.text) != 0)
			part->counter++;
		if (part->counter == plan->counter_count)
			plan->counter_names[plan->counter_count++] = part->name.text;
		if (part->vendor)
			RS_PLAN_SAY(planner, "; %s from %s (%s)", part->name.text,
				    plan->header.columns[part->column].name.text,
				    part->running ? "a running total" : "rises");
	}
	plan->part_count = kept;
	return 0;
}
