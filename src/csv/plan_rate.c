/* Chooses the column of rates or amounts, and its unit. */
#include <limits.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "plan.h"

#define GIVE_UNIT                                                                                  \
	"--rate-unit, such as Gb/s, Mb/s, MB/s, MiB/s, row-bytes (in each row), total-bytes (a "   \
	"counter) or total-words (a counter of 4-byte words)"
#define SAME_SECOND 0.02
/* Monitoring systems scrape no faster, and show rates. */
#define MIN_DASHBOARD_STEP_S 5.0
#define FOR_ROWS "row-"
#define FOR_TOTALS "total-"

enum rank { NO_RATE, ANY_NUMBER, CLIMBING, AMOUNT_OR_NAMED, RATE_WITH_UNIT };

/* What the file itself says. @where is set to the text that says it. */
static struct rs_data_unit stated_unit(const struct rs_planner *planner, size_t index,
				       const char **where)
{
	const struct rs_column *column = &planner->plan->header.columns[index];
	const struct rs_counter_name *vendor = column->vendor;
	const char *cell = planner->stats[index].unit.text;
	const char *texts[] = { cell, column->unit.text, column->name.text };
	const struct rs_data_unit units[] = { rs_cell_data_unit(cell),
					      rs_label_data_unit(column->unit.text, true),
					      rs_label_data_unit(column->name.text, false) };
	struct rs_data_unit unit = { 0 };
	bool named_rate, in_bits;

	*where = cell;
	for (size_t i = 0; i < RS_COUNT_OF(units); i++) {
		if (!(unit.bits > 0) || (units[i].per_second && !unit.per_second)) {
			unit = units[i];
			*where = texts[i];
		}
	}
	if (!(unit.bits > 0) && vendor && rs_label_has(vendor->ours, "bytes"))
		unit.bits = 8.0 * (vendor->unit ? vendor->unit : 1);
	named_rate = rs_label_names_rate(column->name.text);
	in_bits = rs_label_has(*where, "bit bits kbit kbits mbit mbits gbit gbits");
	/* "rate_gbit" is a rate. "bw_MB" and "gbit" are more often than not, but do not say so. */
	unit.per_second |= named_rate && in_bits;
	if (!unit.per_second && (named_rate || in_bits))
		unit.bits = 0;
	return unit;
}

static bool looks_like_total(const struct rs_column_stats *stats)
{
	return stats->rises >= 2 && stats->falls == stats->wraps + stats->resets &&
	       stats->rises >= 4 * stats->resets && stats->rises >= stats->wraps;
}

unsigned rs_plan_rate_rank(const struct rs_planner *planner, size_t index)
{
	const struct rs_column *column = &planner->plan->header.columns[index];
	const struct rs_column_stats *stats = &planner->stats[index];
	const char *name = column->name.text, *where;
	struct rs_data_unit unit = stated_unit(planner, index, &where);

	if (index == planner->plan->time.column || column->names_series ||
	    stats->first.form != RS_TIMESTAMP_NUMBER)
		return NO_RATE;
	if (!(unit.bits > 0) && !rs_label_names_rate(name) &&
	    (rs_label_names_time(name) || rs_label_unit_ns(name, false) > 0 || column->vendor))
		return NO_RATE;
	if (column->metric.is_metric && !column->vendor && !stats->unit.text[0] &&
	    !planner->input->rate_unit)
		return ANY_NUMBER;
	if (rs_label_has(name, "limit cap capacity target expected max min peak size reverse") ||
	    (rs_label_has(name, "link line speed msg message") && !stats->step_count))
		return ANY_NUMBER;
	if (unit.bits > 0)
		return unit.per_second ? RATE_WITH_UNIT : AMOUNT_OR_NAMED;
	if (rs_label_names_rate(name))
		return AMOUNT_OR_NAMED;
	/* One that climbs by 1 numbers the rows. */
	if (looks_like_total(stats) && rs_column_stats_step(stats) == 1)
		return NO_RATE;
	return looks_like_total(stats) && planner->plan->header.named ? CLIMBING : ANY_NUMBER;
}

static int choose_column(struct rs_planner *planner, size_t *column)
{
	const char *given = planner->input->rate_column, *path = planner->plan->file.path, *where;
	struct rs_candidates best;

	if (!given && rs_plan_find(planner, RS_RATE_COLUMN) != RS_NO_COLUMN)
		given = RS_RATE_COLUMN;
	if (given)
		return rs_plan_find_given(planner, "--rate-column", given, column);
	best = rs_plan_candidates(planner, rs_plan_rate_rank);
	*column = best.first;
	if (!best.count)
		return rs_refuse(planner->err, "name it with --rate-column",
				 "%s has no column of numbers that could be the rate", path);
	if (best.count == 1 && (best.rank > ANY_NUMBER || planner->input->rate_unit ||
				!(stated_unit(planner, best.first, &where).bits > 0)))
		return 0;
	if (best.count > 1 && rs_plan_has_rate_per_port(planner, best.rank)) {
		*column = RS_NO_COLUMN;
		if (best.rank > CLIMBING || planner->input->rate_unit)
			return 0;
		return rs_refuse(
			planner->err,
			"name one with --rate-column, unless each is a port's, and give " GIVE_UNIT,
			"%s has %zu columns that could be the rate: %s", path, best.count,
			best.names);
	}
	if (best.count == 1)
		return rs_refuse(planner->err, "if it is, name it with --rate-column",
				 "%s has only %s, which may not be the measured rate", path,
				 best.names);
	return rs_refuse(planner->err,
			 stated_unit(planner, best.first, &where).bits > 0
				 ? "name one with --rate-column"
				 : "name one with --rate-column, and give " GIVE_UNIT,
			 "%s has %zu columns that could be the rate: %s", path, best.count,
			 best.names);
}

static int choose_unit(struct rs_planner *planner, struct rs_rate_plan *rate,
		       struct rs_data_unit *unit, bool *value_kind_given)
{
	struct rs_csv_plan *plan = planner->plan;
	const char *name = plan->header.columns[rate->column].name.text, *where;
	struct rs_label given = rs_label_of(rate->unit_given ? planner->input->rate_unit : "");
	bool total = strncasecmp(given.text, FOR_TOTALS, strlen(FOR_TOTALS)) == 0;

	*value_kind_given = total || strncasecmp(given.text, FOR_ROWS, strlen(FOR_ROWS)) == 0;
	rate->value_kind = total ? RS_RUNNING_TOTAL : RS_PER_ROW;
	if (rate->unit_given) {
		*unit = rs_label_data_unit(
			*value_kind_given ? strchr(given.text, '-') + 1 : given.text, true);
		if (unit->bits > 0 && !(unit->per_second && *value_kind_given))
			return 0;
		return rs_refuse(planner->err, "give " GIVE_UNIT,
				 "--rate-unit is \"%s\", which is not a unit", given.text);
	}
	*unit = stated_unit(planner, rate->column, &where);
	rate->unit_in_cells = where == planner->stats[rate->column].unit.text &&
			      rs_label_data_unit(name, false).bits != unit->bits;
	if (!(unit->bits > 0))
		return rs_refuse(planner->err, "give " GIVE_UNIT, "%s: %s has no unit%s",
				 plan->file.path, name,
				 looks_like_total(&planner->stats[rate->column])
					 ? "; it rises as a counter does"
					 : "");
	if (unit->unclear)
		return rs_refuse(planner->err, "give " GIVE_UNIT,
				 "%s: the unit in \"%s\" can be read two ways, such as bits and "
				 "bytes, or with a factor",
				 plan->file.path, where);
	return 0;
}

/*
 * Dashboards title a column of bytes a second "Transmit Bytes". No count of bytes has a fraction,
 * and in rows of a second it makes no difference.
 */
static bool may_be_per_second(const struct rs_planner *planner, const struct rs_rate_plan *rate)
{
	const char *name = planner->plan->header.columns[rate->column].name.text;
	double step_s = planner->plan->time.step_s;

	if (planner->input->rate_unit || !(step_s > 0) || fabs(step_s - 1) < SAME_SECOND ||
	    planner->plan->time.form == RS_TIMESTAMP_SPAN ||
	    rs_label_has(name, "delta diff increase interval row"))
		return false;
	return step_s >= MIN_DASHBOARD_STEP_S ||
	       (rate->unit_bits <= CHAR_BIT && planner->stats[rate->column].has_decimal_point);
}

/* The cells decide whether amounts are each row's or a counter's; failing that, the name. */
static int choose_value_kind(struct rs_planner *planner, struct rs_rate_plan *rate)
{
	struct rs_csv_plan *plan = planner->plan;
	const struct rs_column *column = &plan->header.columns[rate->column];
	const struct rs_column_stats *stats = &planner->stats[rate->column];
	bool named_total = rs_label_has(column->name.text, "total cum cumulative counter") ||
			   (column->vendor && column->vendor->unit);

	/* A log may begin long before the traffic does. */
	if (stats->step_count < RS_COLUMN_STATS_STEPS && !planner->has_all_rows) {
		planner->has_all_rows = true;
		if (rs_gather_column_stats(&plan->file, &plan->header, SIZE_MAX, planner->stats,
					   planner->err))
			return -planner->err->code;
	}
	/* A port that stays idle has a counter that never moves. */
	named_total |= !stats->falls && (plan->is_log || column->vendor);
	if (looks_like_total(stats) || (named_total && stats->rises >= 2 * stats->falls))
		rate->value_kind = RS_RUNNING_TOTAL;
	else if (named_total || 4 * stats->falls < stats->rises)
		return rs_refuse(
			planner->err,
			"give --rate-unit row-bytes or total-bytes, or the like in its unit",
			"%s: %s may be the amount in each row, or a running total", plan->file.path,
			column->name.text);
	else if (may_be_per_second(planner, rate))
		return rs_refuse(planner->err,
				 "give --rate-unit row-bytes or bytes/s, or the like in its unit",
				 "%s: %s may be the amount in each row, or in a second",
				 plan->file.path, column->name.text);
	return 0;
}

/* Refuses cells that would be read without a fault, and wrongly. */
static int check_cells(const struct rs_planner *planner, const struct rs_rate_plan *rate)
{
	const struct rs_csv_plan *plan = planner->plan;
	const struct rs_column_stats *stats = &planner->stats[rate->column];
	const char *name = plan->header.columns[rate->column].name.text;
	bool has_decimal_point = false;

	for (size_t i = 0; i < plan->header.column_count; i++)
		has_decimal_point |= planner->stats[i].has_decimal_point;
	/* Thousands of Gb/s are no link's rate, so there the point is the decimal one. */
	if (stats->mark.comma_expected && stats->mark.point_seen && !stats->mark.commas_group &&
	    !has_decimal_point && !rate->unit_in_cells && rate->unit_bits < 1e9)
		return rs_refuse(
			planner->err,
			"save the file with commas between cells and no thousands separator",
			"%s: the points in %s may be for decimals or thousands", plan->file.path,
			name);
	return 0;
}

static void describe(struct rs_planner *planner)
{
	static const char *const tallies[] = { [RS_PER_SECOND] = "/s",
					       [RS_PER_ROW] = " in each row",
					       [RS_RUNNING_TOTAL] = " in a running total" };
	const struct rs_rate_plan *rate = &planner->plan->rate;

	RS_PLAN_SAY(planner, ", and the rate from %s (%s%s%s)",
		    planner->plan->header.columns[rate->column].name.text,
		    rs_data_unit_name(rate->unit_bits).text, tallies[rate->value_kind],
		    rate->unit_in_cells ? ", or as each cell says" : "");
}

int rs_plan_rate_cells(struct rs_planner *planner, struct rs_rate_plan *rate)
{
	struct rs_data_unit unit = { 0 };
	bool value_kind_given;

	rate->unit_given = planner->input->rate_unit != NULL;
	if (choose_unit(planner, rate, &unit, &value_kind_given))
		return -planner->err->code;
	rate->unit_bits = unit.bits;
	if (unit.per_second)
		rate->value_kind = RS_PER_SECOND;
	else if (!value_kind_given && choose_value_kind(planner, rate))
		return -planner->err->code;
	rs_column_stats_share_mark(&planner->stats[rate->column], &planner->plan->mark);
	return check_cells(planner, rate);
}

int rs_plan_rate(struct rs_planner *planner)
{
	struct rs_csv_plan *plan = planner->plan;
	struct rs_rate_plan *rate = &plan->rate;

	if (choose_column(planner, &rate->column))
		return -planner->err->code;
	if (rate->column == RS_NO_COLUMN) {
		plan->is_log = true;
		return 0;
	}
	if (rate->column == plan->time.column)
		return rs_refuse(planner->err, "give --time-column another column, or none",
				 "%s: %s cannot be both the time and the rate", plan->file.path,
				 plan->header.columns[rate->column].name.text);
	if (rs_plan_rate_cells(planner, rate))
		return -planner->err->code;
	plan->is_log |= rate->value_kind == RS_RUNNING_TOTAL;
	plan->plain &= rate->value_kind == RS_PER_SECOND && rate->unit_bits == 1e9;
	describe(planner);
	return 0;
}
