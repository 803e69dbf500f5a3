/* Plans a table that is read as a log: which device and counter each column is. */
#include <limits.h>
#include <string.h>

#include "plan.h"

/* A switch's table may have a row for each queue. A column of depths is told by its --column. */
static bool names_queue(const struct rs_planner *planner, const struct rs_column *column)
{
	const struct rs_column_roles *roles = &planner->input->columns;

	return planner->plan->every_column &&
	       rs_has_word("switch queue priority prio tc", column->key.text) &&
	       rs_find_column_role(roles, column->name.text) == roles->count;
}

bool rs_plan_series_columns(struct rs_planner *planner)
{
	struct rs_header *header = &planner->plan->header;
	bool several = false, starts_again = false;

	for (size_t i = 0; i < header->column_count; i++)
		starts_again |= rs_label_names_time(header->columns[i].name.text) &&
				planner->stats[i].falls && planner->stats[i].rises;
	for (size_t i = 0; !planner->plan->own && i < header->column_count; i++) {
		const struct rs_column_stats *stats = &planner->stats[i];
		struct rs_column *column = &header->columns[i];

		/* A column named "rail" or "port" may hold that port's rates. */
		column->names_series = (rs_label_names_source(column->name.text) ||
					names_queue(planner, column)) &&
				       !stats->unit.text[0] && !stats->mark.point_seen;
		several |=
			column->names_series && (stats->returns || (stats->leaves && starts_again));
	}
	return several;
}

static bool is_byte_counter(const struct rs_column *column)
{
	return column->vendor && rs_label_has(column->vendor->ours, "bytes");
}

/* The series and the counter of a column of data. */
static struct rs_column_counter metric_of_data(const struct rs_column *column)
{
	struct rs_column_counter metric = column->metric;

	if (is_byte_counter(column))
		return metric;
	if (!metric.host[0] && !metric.device[0])
		rs_copy_printable(metric.device, sizeof(metric.device),
				  rs_label_without_measure(column->name.text).text);
	metric.source = NULL;
	rs_copy_printable(metric.counter, sizeof(metric.counter),
			  rs_label_names_received(column->name.text) ? "rx_bytes" : "tx_bytes");
	return metric;
}

static bool is_same_metric(const struct rs_column_counter *a, const struct rs_column_counter *b)
{
	return strcmp(a->device, b->device) == 0 && strcmp(a->host, b->host) == 0 &&
	       strcmp(a->counter, b->counter) == 0;
}

/* Columns such as "goodput" and "raw rate" are two measures, not two devices. */
bool rs_plan_has_rate_per_port(const struct rs_planner *planner, unsigned rank)
{
	struct rs_csv_plan *plan = planner->plan;
	bool distinct = plan->header.named;

	for (size_t i = 0; distinct && i < plan->header.column_count; i++) {
		const struct rs_column *column = &plan->header.columns[i];
		struct rs_logged_column *logged = &plan->logged[plan->logged_count];
		const char *device = logged->metric.device;

		if (rs_plan_rate_rank(planner, i) != rank)
			continue;
		*logged = (struct rs_logged_column){ .cells.column = i,
						     .metric = metric_of_data(column) };
		distinct = !*device || strpbrk(device, "0123456789") || column->metric.device[0];
		for (size_t j = 0; j < plan->logged_count; j++)
			distinct &= !is_same_metric(&plan->logged[j].metric, &logged->metric);
		plan->logged_count++;
	}
	return distinct;
}

static int plan_data_column(struct rs_planner *planner, struct rs_logged_column *logged)
{
	static const enum rs_log_kind kinds[] = { [RS_PER_SECOND] = RS_LOG_RATE,
						  [RS_PER_ROW] = RS_LOG_AMOUNT,
						  [RS_RUNNING_TOTAL] = RS_LOG_TOTAL };
	const struct rs_column *column = &planner->plan->header.columns[logged->cells.column];

	if (rs_plan_rate_cells(planner, &logged->cells))
		return -planner->err->code;
	logged->kind = kinds[logged->cells.value_kind];
	logged->counter_bits = CHAR_BIT;
	if (is_byte_counter(column) && column->vendor->unit)
		logged->counter_bits *= column->vendor->unit;
	return 0;
}

/* Whatever its name, the one column that was chosen is the rate. */
static void add_chosen_rate(struct rs_csv_plan *plan)
{
	struct rs_column *column = &plan->header.columns[plan->rate.column];
	struct rs_logged_column *logged = &plan->logged[plan->logged_count++];

	if (rs_label_has(column->name.text, "remote"))
		column->vendor = NULL;
	*logged =
		(struct rs_logged_column){ .cells = plan->rate, .metric = metric_of_data(column) };
	if (!strpbrk(logged->metric.device, "0123456789") || !plan->header.named)
		logged->metric.device[0] = '\0';
}

static void add_other_column(struct rs_planner *planner, size_t index)
{
	struct rs_csv_plan *plan = planner->plan;
	const struct rs_column *column = &plan->header.columns[index];
	const struct rs_column_stats *stats = &planner->stats[index];
	struct rs_logged_column logged = { .cells.column = index, .metric = column->metric };
	const char *name = plan->every_column ? column->name.text : column->key.text;
	bool is_rtt = strcmp(column->key.text, "rtt_us") == 0;
	/* Under the names of series.csv, cells are rises unless they never fall. */
	bool holds_rises = !column->vendor && stats->falls && rs_label_has(name, "local remote");

	if (index == plan->time.column || index == plan->time.date_column || column->names_series ||
	    stats->first.form != RS_TIMESTAMP_NUMBER)
		return;
	if (!plan->every_column && !is_rtt &&
	    (is_byte_counter(column) || stats->unit.text[0] ||
	     !(column->vendor || rs_logged_name(NULL, name).name)))
		return;
	if (plan->every_column && !logged.metric.is_metric)
		logged.metric = (struct rs_column_counter){ 0 };
	if (!logged.metric.counter[0])
		rs_copy_printable(logged.metric.counter, sizeof(logged.metric.counter), name);
	logged.kind = rs_plan_is_running(stats) && !holds_rises ? RS_LOG_TOTAL : RS_LOG_AMOUNT;
	if (is_rtt || logged.metric.is_level || (column->vendor && column->vendor->gauge))
		logged.kind = RS_LOG_LEVEL;
	plan->logged[plan->logged_count++] = logged;
}

int rs_plan_log(struct rs_planner *planner)
{
	struct rs_csv_plan *plan = planner->plan;
	bool is_data[RS_MAX_COLUMNS] = { false };

	if (plan->rate.column == RS_NO_COLUMN)
		RS_PLAN_SAY(planner, ", and bytes or rates from %zu columns", plan->logged_count);
	else if (!plan->every_column)
		add_chosen_rate(plan);
	for (size_t i = 0; i < plan->logged_count; i++) {
		is_data[plan->logged[i].cells.column] = true;
		if (plan_data_column(planner, &plan->logged[i]))
			return -planner->err->code;
	}
	for (size_t i = plan->header.first_column; i < plan->header.column_count; i++)
		if (!is_data[i])
			add_other_column(planner, i);
	return 0;
}
