/* Finds the columns of counters, under our names or the vendors'. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "analysis/causes.h"
#include "plan.h"

#define GAUGE "gauge_"

/* Rises that never fall in so many rows, and climb this often, are a running total. */
enum { MIN_TOTAL_ROWS = 10, MIN_TOTAL_RISES = 3 };

static bool take_counter(struct rs_column *column, const char *name)
{
	struct rs_logged_name found = rs_logged_name(column->metric.source, name);

	if (!found.name || (found.is_ours && !column->metric.is_metric))
		return false;
	column->vendor = found.name;
	rs_copy_printable(column->metric.counter, sizeof(column->metric.counter), name);
	return true;
}

void rs_plan_vendor(struct rs_column *column)
{
	const struct rs_column_counter labelled = column->metric;
	const char *name = column->name.text, *key = column->key.text;

	if (labelled.is_metric) {
		take_counter(column, labelled.counter);
		return;
	}
	if (take_counter(column, name) || take_counter(column, key))
		return;
	/* "mlx5_0 rp_cnp_handled": a device's name has a digit. */
	for (size_t at = strcspn(key, "0123456789"); key[at]; at++) {
		if (isalnum(key[at]) || !take_counter(column, key + at + 1))
			continue;
		while (!isalnum(name[at - 1]))
			at--;
		snprintf(column->metric.device, sizeof(column->metric.device), "%.*s", (int)at,
			 name);
		return;
	}
}

/* Rises that were already taken fall about as often as they climb. */
bool rs_plan_is_running(const struct rs_column_stats *stats)
{
	return stats->falls < 2 || 4 * (stats->falls - stats->wraps) <= stats->rises;
}

/* A column under a name of ours holds rises, unless its cells can only be totals. */
static void check_for_total(const struct rs_planner *planner, struct rs_counter_part *part)
{
	const struct rs_column_stats *stats = &planner->stats[part->column];

	if (planner->plan->own || stats->falls || stats->rises < MIN_TOTAL_RISES ||
	    stats->values < MIN_TOTAL_ROWS || !rs_has_cause(part->name.text))
		return;
	part->running = true;
	rs_notify(&planner->input->notifier, "%s never falls, so it is taken as a running total",
		  part->name.text);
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
	part->running = rs_plan_is_running(stats);
	if (!vendor)
		return !bare && rs_has_cause(part->name.text);
	return !vendor->gauge && !rs_label_has(ours, "bytes packets") &&
	       strcmp(part->name.text, key) != 0;
}

/* The counters of several devices must not be added up beside one rate. */
static bool is_of_other_device(const struct rs_csv_plan *plan, const struct rs_column *column)
{
	for (size_t i = 0; column->metric.device[0] && i < plan->header.column_count; i++) {
		const struct rs_column *other = &plan->header.columns[i];

		if (other != column && other->vendor == column->vendor)
			return !strstr(plan->header.columns[plan->rate.column].name.text,
				       column->metric.device);
	}
	return false;
}

static int find_parts(struct rs_planner *planner)
{
	struct rs_csv_plan *plan = planner->plan;
	const char *left_out = NULL;

	for (size_t i = 0; i < plan->header.column_count; i++) {
		const struct rs_column *column = &plan->header.columns[i];
		const char *bare = rs_counter_of_column(column->key.text);
		struct rs_counter_part part = { .column = i };
		bool translated = !plan->own && !is_of_other_device(plan, column) &&
				  translate(planner, &part);

		if (translated && plan->plain)
			left_out = column->name.text;
		if (!translated || plan->plain) {
			part = (struct rs_counter_part){ .column = i, .name = column->key };
			check_for_total(planner, &part);
		}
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
