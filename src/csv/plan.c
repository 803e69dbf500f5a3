#include "plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/name_list.h"
#include "base/units.h"

size_t rs_plan_find(const struct rs_planner *planner, const char *key)
{
	const struct rs_header *header = &planner->plan->header;

	for (size_t i = 0; i < header->column_count; i++)
		if (strcmp(header->columns[i].key.text, key) == 0)
			return i;
	return RS_NO_COLUMN;
}

struct rs_candidates rs_plan_candidates(const struct rs_planner *planner, rs_column_rank *rank)
{
	const struct rs_header *header = &planner->plan->header;
	struct rs_candidates best = { .first = RS_NO_COLUMN };

	for (size_t i = header->first_column; i < header->column_count; i++) {
		unsigned its_rank = rank(planner, i);

		if (its_rank > best.rank)
			best = (struct rs_candidates){ .rank = its_rank, .first = i };
		if (its_rank && its_rank == best.rank)
			rs_append(best.names, sizeof(best.names), "%s%s", best.count++ ? ", " : "",
				  header->columns[i].name.text);
	}
	return best;
}

static unsigned any_column(const struct rs_planner *planner, size_t column)
{
	(void)planner;
	(void)column;
	return 1;
}

int rs_plan_check_unique(const struct rs_planner *planner, size_t column)
{
	const struct rs_header *header = &planner->plan->header;

	for (size_t i = column; column != RS_NO_COLUMN && ++i < header->column_count;)
		if (strcmp(header->columns[i].key.text, header->columns[column].key.text) == 0)
			return rs_refuse(planner->err, "remove or rename one of them",
					 "%s has two columns named %s", planner->plan->file.path,
					 header->columns[i].key.text);
	return 0;
}

int rs_plan_find_given(struct rs_planner *planner, const char *flag, const char *given,
		       size_t *column)
{
	const struct rs_header *header = &planner->plan->header;
	int64_t number;

	*column = *given ? rs_plan_find(planner, rs_label_key(given).text) : RS_NO_COLUMN;
	if (*column != RS_NO_COLUMN)
		return rs_plan_check_unique(planner, *column);
	if (rs_parse_integer(given, &number) && number >= 1 &&
	    (uint64_t)number <= header->column_count - header->first_column) {
		*column = (size_t)number - 1 + header->first_column;
		return 0;
	}
	return rs_refuse(planner->err, "give one of those names, or a column's number from 1",
			 "%s has no column \"%s\" for %s; it has %s", planner->plan->file.path,
			 rs_label_of(given).text, flag,
			 rs_plan_candidates(planner, any_column).names);
}

static int plan_extras(struct rs_planner *planner)
{
	struct rs_csv_plan *plan = planner->plan;
	const struct {
		const char *key;
		size_t *column;
	} extras[] = {
		{ "stall_us", &plan->stall_column },
		{ "receiver_stall_us", &plan->receiver_stall_column },
		{ "rtt_us", &plan->rtt_column },
		{ "gbps_reverse", &plan->reverse_column },
		{ "flags", &plan->flags_column },
	};

	for (size_t i = 0; i < RS_COUNT_OF(extras); i++) {
		*extras[i].column = rs_plan_find(planner, extras[i].key);
		if (rs_plan_check_unique(planner, *extras[i].column))
			return -planner->err->code;
	}
	return 0;
}

static bool is_used(const struct rs_csv_plan *plan, size_t index)
{
	const struct rs_column *column = &plan->header.columns[index];
	const size_t singles[] = { plan->rate.column,		plan->stall_column,
				   plan->receiver_stall_column, plan->rtt_column,
				   plan->reverse_column,	plan->flags_column };
	bool used = index == plan->time.column || index == plan->time.date_column ||
		    column->names_series;

	for (size_t i = 0; i < plan->logged_count; i++)
		used |= plan->logged[i].cells.column == index;
	if (plan->is_log)
		return used;
	for (size_t i = 0; i < RS_COUNT_OF(singles); i++)
		used |= singles[i] == index;
	for (size_t i = 0; i < plan->part_count; i++)
		used |= plan->parts[i].column == index;
	/* These of a series.csv say again what its other columns do. */
	return used || (plan->plain && (rs_has_word("bytes bytes_reverse", column->key.text) ||
					rs_label_has(column->key.text, "gauge")));
}

static void name_unused_columns(const struct rs_planner *planner)
{
	const struct rs_header *header = &planner->plan->header;
	struct rs_name_list unused = { 0 };

	for (size_t i = header->first_column; i < header->column_count; i++)
		if (!is_used(planner->plan, i))
			rs_name_list_add(&unused, header->columns[i].name.text);
	rs_name_list_notify(&unused, "columns left out", &planner->input->notifier);
}

static int gather_stats(struct rs_planner *planner)
{
	return rs_gather_column_stats(&planner->plan->file, &planner->plan->header,
				      RS_COLUMN_STATS_ROWS, planner->stats, planner->err);
}

/* --column gives a column the name of its role. With --with, it is for that file's own sink. */
static int rename_columns(struct rs_planner *planner)
{
	const struct rs_column_roles *roles = &planner->input->columns;

	for (size_t i = 0; !planner->plan->own && !planner->input->with && i < roles->count; i++) {
		struct rs_column *columns = planner->plan->header.columns;
		size_t at;

		if (rs_plan_find_given(planner, "--column", roles->list[i].name, &at))
			return -planner->err->code;
		columns[at].name = columns[at].key = rs_label_of(roles->list[i].role);
		columns[at].metric = (struct rs_column_counter){ 0 };
		planner->plan->plain = false;
	}
	return 0;
}

static int plan_columns(struct rs_planner *planner)
{
	struct rs_csv_plan *plan = planner->plan;
	const struct rs_input *input = planner->input;

	plan->plain = !input->time_column && !input->time_unit && !input->rate_column &&
		      !input->rate_unit && rs_plan_find(planner, RS_TIME_COLUMN) != RS_NO_COLUMN &&
		      rs_plan_find(planner, RS_RATE_COLUMN) != RS_NO_COLUMN;
	if (rename_columns(planner))
		return -planner->err->code;
	for (size_t i = 0; plan->header.named && !plan->own && i < plan->header.column_count; i++)
		rs_plan_vendor(&plan->header.columns[i]);
	if (gather_stats(planner))
		return -planner->err->code;
	plan->is_log = rs_plan_series_columns(planner) || plan->every_column;
	plan->plain &= !plan->is_log;
	if ((plan->is_log && gather_stats(planner)) || rs_plan_time(planner) ||
	    (!plan->every_column && rs_plan_rate(planner)) ||
	    (plan->is_log ? rs_plan_log(planner)
			  : plan_extras(planner) || rs_plan_counters(planner)))
		return -planner->err->code;
	if (plan->time.column != RS_NO_COLUMN)
		rs_column_stats_share_mark(&planner->stats[plan->time.column], &plan->mark);
	if (!plan->plain)
		rs_notify(&input->notifier, "taking %s", planner->taken);
	if (!plan->own)
		name_unused_columns(planner);
	return 0;
}

int rs_csv_plan(struct rs_csv_plan *plan, const struct rs_input *input, struct rs_error *err)
{
	struct rs_planner planner = { .plan = plan, .input = input, .err = err };
	int ret = rs_header_find(&plan->file, &plan->header, err);

	if (ret)
		return ret;
	planner.stats = calloc(plan->header.column_count, sizeof(*planner.stats));
	ret = planner.stats ? plan_columns(&planner) : rs_out_of_memory(err);
	free(planner.stats);
	return ret;
}
