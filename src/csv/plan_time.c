/* Chooses the column of times, and its unit. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "plan.h"

/* A bare number is a date if it falls in 2001 to 2049, with rows at most an hour apart. */
#define FIRST_EPOCH_S 1e9
#define LAST_EPOCH_S 2.5e9
#define MAX_EPOCH_STEP_S 3600.0
/* Steps of 5 or 100 are as likely to be milliseconds as seconds. */
#define MAX_BARE_STEP_S 2.0
/* Spreadsheets count those years in days from 1900; a quarter of an hour is 0.01. */
#define FIRST_SHEET_DAY 36892.0
#define LAST_SHEET_DAY 54789.0
#define MAX_SHEET_STEP 0.009
#define DAY_NS 86400e9
/* Two columns of times whose steps differ by less than this share show the same clock. */
#define SAME_STEP 0.02

static bool is_numeric(enum rs_timestamp_form form)
{
	return form <= RS_TIMESTAMP_SPAN;
}

static bool is_epoch(double seconds)
{
	return seconds >= FIRST_EPOCH_S && seconds <= LAST_EPOCH_S;
}

static double epoch_unit_ns(const struct rs_column_stats *stats)
{
	static const double units_ns[] = { 1, 1e3, 1e6, 1e9 };

	for (size_t i = 0; i < RS_COUNT_OF(units_ns); i++)
		if (is_epoch(stats->first.at.value * units_ns[i] / 1e9) &&
		    rs_column_stats_step(stats) * units_ns[i] / 1e9 <= MAX_EPOCH_STEP_S)
			return units_ns[i];
	return 0;
}

/* What the file itself says, or 0. */
static double stated_unit_ns(const struct rs_planner *planner, size_t index)
{
	const struct rs_column *column = &planner->plan->header.columns[index];
	double unit_ns = planner->stats[index].first.unit_ns;

	if (!(unit_ns > 0))
		unit_ns = rs_label_unit_ns(column->unit.text, true);
	if (!(unit_ns > 0))
		unit_ns = rs_label_unit_ns(column->name.text, false);
	return unit_ns > 0 ? unit_ns : epoch_unit_ns(&planner->stats[index]);
}

static bool is_mostly_monotonic(const struct rs_column_stats *stats)
{
	return stats->rises > 4 * stats->falls || stats->falls > 4 * stats->rises;
}

/* "offset_s", or "Zeit (ms)": a first column in a unit of time that moves one way. */
static bool may_be_time(const struct rs_planner *planner, size_t index)
{
	const struct rs_header *header = &planner->plan->header;
	const char *name = header->columns[index].name.text;

	return index == header->first_column && !planner->input->interval_ns &&
	       is_mostly_monotonic(&planner->stats[index]) && rs_label_unit_ns(name, false) > 0 &&
	       !(rs_label_data_unit(name, false).bits > 0) &&
	       !rs_label_has(name, "pause stall rtt");
}

static unsigned time_rank(const struct rs_planner *planner, size_t index)
{
	const struct rs_column *column = &planner->plan->header.columns[index];
	const struct rs_column_stats *stats = &planner->stats[index];
	const char *name = column->name.text;
	enum rs_timestamp_form form = stats->first.form;
	bool named = rs_label_names_time(name) && !(rs_label_data_unit(name, false).bits > 0);
	bool distinct = stats->rises + stats->falls + 1 == stats->values;

	/* Without a header, times come first. */
	if (!planner->plan->header.named)
		named = !index && planner->plan->header.column_count > 1 &&
			is_mostly_monotonic(stats);
	/* A training log counts its own epochs. */
	if (form == RS_TIMESTAMP_EMPTY ||
	    (form == RS_TIMESTAMP_NUMBER && rs_label_has(name, "epoch") &&
	     !(stated_unit_ns(planner, index) > 0)))
		return 0;
	if (form == RS_TIMESTAMP_NUMBER && !named)
		return distinct && may_be_time(planner, index);
	/* A setting, such as interval_ms, or the day's date. */
	if ((form == RS_TIMESTAMP_NUMBER || form == RS_TIMESTAMP_DATE) && stats->values > 1 &&
	    !stats->step_count)
		return 0;
	return 2 + 16U * is_mostly_monotonic(stats) + 8U * (form != RS_TIMESTAMP_DATE) +
	       4U * distinct + 2U * (stated_unit_ns(planner, index) > 0) +
	       !rs_label_has(name, "start");
}

static bool clocks_agree(const struct rs_planner *planner, const struct rs_candidates *best)
{
	double step_ns = rs_column_stats_step(&planner->stats[best->first]) *
			 stated_unit_ns(planner, best->first);

	for (size_t i = best->first + 1; i < planner->plan->header.column_count; i++)
		if (time_rank(planner, i) == best->rank &&
		    !(fabs(rs_column_stats_step(&planner->stats[i]) * stated_unit_ns(planner, i) -
			   step_ns) < SAME_STEP * step_ns))
			return false;
	return true;
}

static int choose_column(struct rs_planner *planner, size_t *column)
{
	const char *given = planner->input->time_column;
	struct rs_candidates best;

	*column = RS_NO_COLUMN;
	if (given && strcasecmp(given, "none") == 0)
		return 0;
	if (!given && rs_plan_find(planner, RS_TIME_COLUMN) != RS_NO_COLUMN)
		given = RS_TIME_COLUMN;
	if (given)
		return rs_plan_find_given(planner, "--time-column", given, column);
	/* A first column that only climbs may as well be a counter. */
	if (!planner->plan->header.named && planner->input->interval_ns)
		return 0;
	best = rs_plan_candidates(planner, time_rank);
	*column = best.first;
	if (best.count < 2 || clocks_agree(planner, &best))
		return 0;
	return rs_refuse(planner->err, "name one with --time-column",
			 "%s has %zu columns that could be the time: %s", planner->plan->file.path,
			 best.count, best.names);
}

static size_t find_form(const struct rs_planner *planner, enum rs_timestamp_form form)
{
	for (size_t i = 0; i < planner->plan->header.column_count; i++)
		if (planner->stats[i].first.form == form)
			return i;
	return RS_NO_COLUMN;
}

static void join_date_and_clock(struct rs_planner *planner)
{
	struct rs_time_plan *time = &planner->plan->time;
	enum rs_timestamp_form form = planner->stats[time->column].first.form;
	size_t date =
		form == RS_TIMESTAMP_DATE ? time->column : find_form(planner, RS_TIMESTAMP_DATE);
	size_t clock =
		form == RS_TIMESTAMP_DATE ? find_form(planner, RS_TIMESTAMP_CLOCK) : time->column;

	if (clock == RS_NO_COLUMN)
		clock = find_form(planner, RS_TIMESTAMP_PAIR);
	time->form = form == RS_TIMESTAMP_EMPTY ? RS_TIMESTAMP_NUMBER : form;
	if (is_numeric(form) || form == RS_TIMESTAMP_DATE_TIME || date == RS_NO_COLUMN ||
	    clock == RS_NO_COLUMN || planner->stats[clock].first.cycle_s * 1e9 != DAY_NS)
		return;
	time->column = clock;
	time->date_column = date;
	time->form = RS_TIMESTAMP_DATE_TIME;
}

static int plan_dates(struct rs_planner *planner)
{
	struct rs_time_plan *time = &planner->plan->time;
	const char *given = planner->input->time_unit;
	size_t dates = time->date_column != RS_NO_COLUMN ? time->date_column : time->column;
	unsigned orders = planner->stats[dates].orders & ((1U << RS_DATE_ORDERS) - 1);

	if (given && strcmp(given, "day-first") != 0 && strcmp(given, "month-first") != 0)
		return rs_refuse(planner->err, "for dates, give day-first, month-first or nothing",
				 "--time-unit is \"%s\", but %s holds dates",
				 rs_label_of(given).text,
				 planner->plan->header.columns[dates].name.text);
	if (given)
		orders = 1U << (*given == 'd' ? RS_DAY_FIRST : RS_MONTH_FIRST);
	time->order_known = orders == 1U << RS_DAY_FIRST || orders == 1U << RS_MONTH_FIRST;
	time->order = orders == 1U << RS_MONTH_FIRST ? RS_MONTH_FIRST : RS_DAY_FIRST;
	time->is_utc =
		planner->stats[time->column].first.zoned ||
		rs_label_has(planner->plan->header.columns[time->column].name.text, "utc gmt");
	RS_PLAN_SAY(planner, "dates%s", time->is_utc ? "" : " in an unknown zone");
	if (time->order_known)
		RS_PLAN_SAY(planner, ", %s first", time->order == RS_DAY_FIRST ? "day" : "month");
	return 0;
}

/* The unit of 12:34 is that of its last part. */
static int plan_clock(struct rs_planner *planner, double given_ns)
{
	struct rs_time_plan *time = &planner->plan->time;

	if (time->form == RS_TIMESTAMP_PAIR && given_ns != 1e9 && given_ns != 60e9)
		return rs_refuse(
			planner->err,
			"give --time-unit min for the first, or --time-unit s for the second",
			"%s: %s may be hours and minutes, or minutes and seconds",
			planner->plan->file.path,
			planner->plan->header.columns[time->column].name.text);
	if (time->form == RS_TIMESTAMP_PAIR)
		time->unit_ns = given_ns / 60;
	RS_PLAN_SAY(planner, "a clock");
	return 0;
}

static int plan_numbers(struct rs_planner *planner, double given_ns)
{
	struct rs_csv_plan *plan = planner->plan;
	struct rs_time_plan *time = &plan->time;
	const struct rs_column_stats *stats = &planner->stats[time->column];
	double first = stats->first.at.value, step = rs_column_stats_step(stats), first_s;
	bool may_be_days =
		first > FIRST_SHEET_DAY && first < LAST_SHEET_DAY && step < MAX_SHEET_STEP;

	time->unit_ns = given_ns > 0 ? given_ns : stated_unit_ns(planner, time->column);
	if (!(time->unit_ns > 0) && (may_be_days || first > FIRST_EPOCH_S ||
				     (step > MAX_BARE_STEP_S && time->form != RS_TIMESTAMP_SPAN)))
		return rs_refuse(
			planner->err,
			"give --time-unit s, ms, us or ns, or days for a spreadsheet's dates",
			"%s: %s has no unit; it starts at %.15g and moves by %.6g a row",
			plan->file.path, plan->header.columns[time->column].name.text, first, step);
	if (!(time->unit_ns > 0)) {
		time->unit_ns = 1e9;
		RS_PLAN_SAY(planner, "no unit, so ");
	}
	first_s = first * time->unit_ns / 1e9;
	plan->plain &= time->unit_ns == 1e9;
	time->from_first_row = !plan->plain && first_s >= FIRST_EPOCH_S;
	time->is_utc = time->from_first_row && is_epoch(first_s);
	RS_PLAN_SAY(planner, "%s%s", rs_time_unit_name(time->unit_ns),
		    time->is_utc ? " since 1970" : "");
	return 0;
}

static int plan_unit(struct rs_planner *planner)
{
	struct rs_time_plan *time = &planner->plan->time;
	const char *given = planner->input->time_unit;
	double given_ns = given ? rs_label_unit_ns(rs_label_of(given).text, true) : 0;

	time->unit_ns = 1e9;
	time->from_first_row = true;
	planner->plan->plain &= is_numeric(time->form);
	if (time->form >= RS_TIMESTAMP_DATE)
		return plan_dates(planner);
	if (given && !(given_ns > 0))
		return rs_refuse(planner->err, "give s, ms, us, ns, min, h or days",
				 "--time-unit is \"%s\", which is not a unit of time",
				 rs_label_of(given).text);
	return is_numeric(time->form) ? plan_numbers(planner, given_ns)
				      : plan_clock(planner, given_ns);
}

static int plan_without_times(struct rs_planner *planner)
{
	struct rs_csv_plan *plan = planner->plan;

	if (!planner->input->interval_ns)
		return rs_refuse(
			planner->err,
			"name it with --time-column, or give a row's length with --interval",
			"%s has no column that looks like the time", plan->file.path);
	plan->time.step_s = rs_seconds(planner->input->interval_ns);
	RS_PLAN_SAY(planner, "rows of %s", rs_format_seconds(plan->time.step_s).text);
	return 0;
}

int rs_plan_time(struct rs_planner *planner)
{
	struct rs_csv_plan *plan = planner->plan;
	struct rs_time_plan *time = &plan->time;
	const struct rs_column_stats *stats;

	time->date_column = RS_NO_COLUMN;
	if (choose_column(planner, &time->column))
		return -planner->err->code;
	if (time->column == RS_NO_COLUMN)
		return plan_without_times(planner);
	join_date_and_clock(planner);
	stats = &planner->stats[time->column];
	plan->header.rows.backward = !plan->own && stats->falls > 4 * stats->rises;
	if (plan->header.rows.backward &&
	    rs_gather_column_stats(&plan->file, &plan->header, RS_COLUMN_STATS_ROWS, planner->stats,
				   planner->err))
		return -planner->err->code;

	RS_PLAN_SAY(planner, "the time from ");
	if (time->date_column != RS_NO_COLUMN)
		RS_PLAN_SAY(planner, "%s and ", plan->header.columns[time->date_column].name.text);
	RS_PLAN_SAY(planner, "%s (", plan->header.columns[time->column].name.text);
	if (plan_unit(planner))
		return -planner->err->code;
	/* Beside another file, the times keep their own origin. */
	RS_PLAN_SAY(planner, "%s)",
		    time->from_first_row && !plan->every_column ? ", counted from the first row"
								: "");
	time->step_s = rs_column_stats_step(stats) * time->unit_ns / 1e9;
	if (plan->header.rows.backward)
		rs_notify(&planner->input->notifier,
			  "the newest row comes first: reading from the end");
	if (planner->input->interval_ns && !plan->own)
		rs_notify(&planner->input->notifier,
			  "the file has times, so --interval counts only with --time-column none");
	return 0;
}
