#include "switch_log.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "logs/logs.h"
#include "sources/counter_names.h"
#include "switch_names.h"

/* A switch of 128 ports, with four counters for each of eight queues. */
enum { MAX_COUNTERS = 4096, MAX_NAMES = 65536, MAX_READINGS = 20000000, MAX_NAMES_SHOWN = 5 };
/* Readings this far outside the run are kept, to find the offset of the switch's clock. */
#define MARGIN_S 600.0
#define MIN_SINCE_1970_S 1e9
/* A running total falls only when it wraps or is cleared. */
#define MAX_FALLING_SHARE 0.005
enum { MAX_RESETS = 2 };

/* Beside each counter: what is needed to take the next reading. */
struct progress {
	uint64_t raw;
	double time_s; /* NAN before the first reading. */
	double steps, resets;
};

struct collector {
	const struct rs_input *input;
	const struct rs_run *run;
	struct rs_queue *counters;
	struct rs_queue progress;
	json_t *indexes; /* By column: the index of its counter, or -1 if it has no role. */
	bool used[RS_MAX_COLUMN_ROLES];
	size_t readings;
	enum rs_log_clock clock;
	bool run_has_dates;
};

static double time_s_of(const struct collector *collector, struct rs_log_time time)
{
	const struct rs_run *run = collector->run;
	double time_s;

	if (time.clock == RS_LOG_RELATIVE)
		return rs_seconds(time.ns);
	time_s = (double)((long double)time.ns - run->clock.start_ns) / 1e9;
	/* Less the steps that the host's clock made until then. */
	if (rs_run_has_utc(run, time_s))
		time_s += (double)((long double)time.ns - rs_run_utc_ns(run, time_s)) / 1e9;
	return time_s;
}

static int add_counter(struct collector *collector, const struct rs_log_reading *reading,
		       const char *port, const char *column, struct rs_error *err)
{
	struct rs_switch_counter counter = { .readings = RS_QUEUE_OF(struct rs_switch_reading) };
	const struct rs_column_roles *roles = &collector->input->columns;
	size_t given = rs_find_column_role(roles, reading->counter);
	char name[sizeof(counter.column)];
	size_t index = collector->counters->count;
	bool has_role;

	rs_copy_printable(counter.column, sizeof(counter.column), column);
	rs_copy_printable(name, sizeof(name), reading->counter);
	has_role = rs_name_switch_counter(
		port, name, given < roles->count ? roles->list[given].role : NULL, &counter);
	if (given < roles->count)
		collector->used[given] = true;
	if ((has_role && index == MAX_COUNTERS) ||
	    json_object_size(collector->indexes) == MAX_NAMES)
		return rs_refuse(err, "keep only the ports on the flow's path",
				 "%s has over %d counters", collector->input->with,
				 has_role ? MAX_COUNTERS : MAX_NAMES);
	if (json_object_set_new_nocheck(collector->indexes, column,
					json_integer(has_role ? (json_int_t)index : -1)) != 0 ||
	    (has_role &&
	     !(rs_queue_push(&collector->progress, &(struct progress){ .time_s = NAN }) &&
	       rs_queue_push(collector->counters, &counter))))
		return rs_out_of_memory(err);
	return 0;
}

static double rise_of(struct progress *progress, const struct rs_log_reading *reading,
		      double elapsed_s)
{
	static const struct rs_counter_name any_counter;
	uint64_t before = progress->raw, rise = 0;

	if (reading->kind == RS_LOG_RATE)
		return reading->value * elapsed_s;
	if (reading->kind == RS_LOG_AMOUNT)
		return reading->value;
	progress->raw = reading->exact ? reading->exact : (uint64_t)fmin(reading->value, 0x1p63);
	progress->steps++;
	if (elapsed_s > 0)
		progress->resets +=
			rs_counter_step(&any_counter, before, progress->raw,
					llround(fmin(elapsed_s, 1) * 1e9), &rise) == RS_STEP_RESET;
	return (double)rise;
}

static int add_value(struct collector *collector, size_t index,
		     const struct rs_log_reading *reading, struct rs_error *err)
{
	struct rs_switch_counter *counter = rs_queue_at(collector->counters, index);
	struct progress *progress = rs_queue_at(&collector->progress, index);
	const struct rs_switch_reading *last =
		rs_queue_at(&counter->readings, counter->readings.count - 1);
	struct rs_switch_reading next = { time_s_of(collector, reading->time), reading->value };
	const struct rs_window *window = &collector->run->window;
	double rise;

	/* Of several totals with one timestamp, a later one is counted with the next. */
	if (next.time_s == progress->time_s && reading->kind == RS_LOG_TOTAL)
		return 0;
	if (next.time_s <= progress->time_s)
		return rs_refuse(err,
				 "give each port and queue a column of its own, oldest row first",
				 "in %s, the times of %s do not ascend", collector->input->with,
				 counter->column);
	rise = rise_of(progress, reading, fmax(0, next.time_s - progress->time_s));
	progress->time_s = next.time_s;
	if (next.time_s < window->from_s - MARGIN_S || next.time_s > window->to_s + MARGIN_S)
		return 0;
	if (!counter->is_level)
		next.value = last ? last->value + rise : 0;
	if (++collector->readings > MAX_READINGS)
		return rs_refuse(err,
				 "keep only the ports on the flow's path, or give --from and --to",
				 "%s has over %d readings", collector->input->with, MAX_READINGS);
	return rs_queue_push(&counter->readings, &next) ? 0 : rs_out_of_memory(err);
}

static int add_reading(void *context, const struct rs_log_reading *reading, struct rs_error *err)
{
	struct collector *collector = context;
	const char *const parts[] = { reading->host, reading->device };
	char port[512], column[1024];
	json_int_t index;

	collector->clock = reading->time.clock;
	if (collector->clock == RS_LOG_NO_CLOCK)
		return rs_refuse(err, "log the time with each reading, as `date +%s.%N` prints it",
				 "%s has no times, or times of day without a date",
				 collector->input->with);
	if (collector->clock != RS_LOG_RELATIVE && !collector->run_has_dates)
		return rs_refuse(err, "give both files dates, or both seconds from the same start",
				 "%s has dates, but %s has none", collector->input->with,
				 collector->input->path);
	port[0] = column[0] = '\0';
	for (size_t i = 0; i < RS_COUNT_OF(parts); i++)
		if (parts[i] && parts[i][0])
			rs_append(port, sizeof(port), "%s%s", port[0] ? " " : "", parts[i]);
	rs_append(column, sizeof(column), "%s%s%s", port, port[0] ? " " : "", reading->counter);
	if (!json_object_get(collector->indexes, column) &&
	    add_counter(collector, reading, port, column, err))
		return -err->code;
	index = json_integer_value(json_object_get(collector->indexes, column));
	if (index < 0 || !(reading->value >= 0 && isfinite(reading->value)))
		return 0;
	return add_value(collector, (size_t)index, reading, err);
}

/* The first few of the columns that have no role. */
static void list_left_out(const struct collector *collector, char *list, size_t size)
{
	char printable[64];
	const char *column;
	json_t *index;
	size_t count = 0;

	json_object_foreach(collector->indexes, column, index) {
		if (json_integer_value(index) >= 0 || ++count > MAX_NAMES_SHOWN)
			continue;
		rs_copy_printable(printable, sizeof(printable), column);
		rs_append(list, size, "%s\"%s\"", list[0] ? ", " : "", printable);
	}
	if (count > MAX_NAMES_SHOWN)
		rs_append(list, size, " and %zu more", count - MAX_NAMES_SHOWN);
}

static int check_counters(const struct collector *collector, struct rs_error *err)
{
	const struct rs_input *input = collector->input;
	const struct progress *progress;
	char left_out[512] = "";

	list_left_out(collector, left_out, sizeof(left_out));
	for (size_t i = 0; i < input->columns.count; i++)
		if (!collector->used[i])
			return rs_refuse(err, "give --column the name as the file spells it",
					 "%s has no column \"%s\"%s%s", input->with,
					 input->columns.list[i].name,
					 left_out[0] ? "; it has " : "", left_out);
	if (!collector->counters->count)
		return rs_refuse(
			err,
			"say what a column is with --column ROLE=NAME; ROLE is ecn_marked, "
			"pause_tx, pause_rx, drops or queue_bytes",
			"%s has no switch counter of a known name%s%s", input->with,
			left_out[0] ? ": " : "", left_out);
	for (size_t i = 0; (progress = rs_queue_at(&collector->progress, i)); i++) {
		const struct rs_switch_counter *counter = rs_queue_at(collector->counters, i);

		if (!counter->is_level &&
		    progress->resets > MAX_RESETS + MAX_FALLING_SHARE * progress->steps)
			return rs_refuse(err,
					 "save the counter as the switch gives it, not its rate or "
					 "its increase",
					 "in %s, %s falls %.0f times, so it is not a running total",
					 input->with, counter->column, progress->resets);
	}
	if (left_out[0])
		rs_notify(&input->notifier, "%s: left out %s; --column ROLE=NAME takes one in",
			  input->with, left_out);
	if (collector->clock != RS_LOG_RELATIVE &&
	    (collector->clock == RS_LOG_LOCAL) !=
		    (collector->run->clock.kind == RS_CLOCK_WITHOUT_ZONE))
		rs_notify(&input->notifier, "%s: its dates name no time zone, and are taken as UTC",
			  collector->clock == RS_LOG_LOCAL ? input->with : input->path);
	return 0;
}

/* The reader's notices do not say which of the two files they are about. */
static void say_with_path(void *context, const char *text)
{
	const struct rs_input *input = ((const struct collector *)context)->input;

	rs_notify(&input->notifier, "%s: %s", input->with, text);
}

static void note_time_since_1970(void *context, const struct rs_row *row)
{
	((struct collector *)context)->run_has_dates |= row->end_s > MIN_SINCE_1970_S;
}

int rs_switch_log_read(const struct rs_input *input, struct rs_run *run, struct rs_error *err)
{
	struct collector collector = { input, run, &run->conditions.switch_counters,
				       .progress = RS_QUEUE_OF(struct progress) };
	/* The options about times and rates are for the run's own file. */
	const struct rs_input file = { .path = input->with,
				       .window = { -INFINITY, INFINITY },
				       .with = input->with,
				       .columns = input->columns,
				       .notifier = { say_with_path, &collector } };
	int ret;

	if (!input->with)
		return 0;
	if (!run->series)
		return rs_refuse(err, "leave --with out", "%s holds no series to put %s beside",
				 input->path, input->with);
	/* A bare series knows its date only once it has been read. */
	if (!run->manifest) {
		const struct rs_rows *rows = rs_series_rows(run->series);

		if (rows->scan(rows->state, false, note_time_since_1970, &collector, err))
			return -err->code;
		run->clock = rs_series_clock(run->series);
	}
	collector.run_has_dates |= run->clock.kind >= RS_CLOCK_WITHOUT_ZONE;
	*collector.counters = RS_QUEUE_OF(struct rs_switch_counter);
	collector.indexes = json_object();
	ret = rs_log_read(&file, &(struct rs_log_sink){ add_reading, &collector, true }, err);
	if (!ret)
		ret = check_counters(&collector, err);
	json_decref(collector.indexes);
	rs_queue_free(&collector.progress);
	return ret;
}

void rs_switch_log_release(struct rs_queue *counters)
{
	struct rs_switch_counter *counter;

	for (size_t i = 0; (counter = rs_queue_at(counters, i)); i++)
		rs_queue_free(&counter->readings);
	rs_queue_free(counters);
}
