/* The sink that keeps a log's readings. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "byte_totals.h"

/* Readings take 24 bytes each, and a day of 10 ms rows has 8.64 million for each counter. */
enum { MAX_SERIES = 1024, MAX_NAMES = 1000000, MAX_MILLION_READINGS = 100 };
enum { NOT_KEPT = -1, COUNTERS_PER_SERIES = 4096 };
/* Decreases among readings that share their times show that two ports are mixed. */
enum { MAX_FALLS_WITH_TIES = 2 };
/* After this many times the step before, rows are missing. */
#define RATE_GAP_STEPS 4.5
#define AMOUNT_GAP_STEPS 1.5
#define MAX_TIME_NS (INT64_MAX / 2)
#define MAX_VALUE 0x1p64

struct rs_path rs_log_series_name(const struct rs_log_series *series)
{
	return rs_path("%s%s%s", series->host, series->host[0] && series->device[0] ? " " : "",
		       series->device);
}

static int too_many(struct rs_error *err, int limit, const char *what)
{
	return rs_refuse(err, "keep only the hosts, counters or hours in question",
			 "the log has more than %d %s", limit, what);
}

static struct rs_log_series *find_series(struct rs_log *log, const struct rs_log_reading *reading,
					 struct rs_error *err)
{
	struct rs_log_series new = { .counters = RS_QUEUE_OF(struct rs_log_counter) }, *series;

	rs_copy_printable(new.host, sizeof(new.host), reading->host ? reading->host : "");
	rs_copy_printable(new.device, sizeof(new.device), reading->device ? reading->device : "");
	for (size_t i = 0; (series = rs_queue_at(&log->series, i)); i++)
		if (strcmp(series->device, new.device) == 0 && strcmp(series->host, new.host) == 0)
			return series;
	if (log->series.count == MAX_SERIES)
		too_many(err, MAX_SERIES, "hosts or devices");
	else if (!rs_queue_push(&log->series, &new))
		rs_out_of_memory(err);
	else
		return rs_queue_at(&log->series, log->series.count - 1);
	return NULL;
}

/* Sets @place to where the readings of a new counter go, or to NOT_KEPT. */
static int add_counter(struct rs_log *log, const struct rs_log_reading *reading, json_int_t *place,
		       struct rs_error *err)
{
	const struct rs_column_roles *roles = &log->input->columns;
	size_t given =
		log->input->with ? roles->count : rs_find_column_role(roles, reading->counter);
	const char *name = given < roles->count ? roles->list[given].role : reading->counter;
	struct rs_log_counter counter = { .known = rs_logged_name(reading->source, name),
					  .kind = reading->kind,
					  .points = RS_QUEUE_OF(struct rs_log_point) };
	struct rs_log_series *series;

	*place = NOT_KEPT;
	rs_copy_printable(counter.logged, sizeof(counter.logged), reading->counter);
	if (!counter.known.name && strcmp(counter.logged, "rtt_us") != 0) {
		if (!json_object_get(log->places, counter.logged))
			rs_name_list_add(&log->unknown, counter.logged);
		json_object_set_new(log->places, counter.logged, json_null());
		return 0;
	}
	series = find_series(log, reading, err);
	if (!series)
		return -err->code;
	if (series->counters.count == RS_MAX_SAMPLE_READINGS)
		return too_many(err, RS_MAX_SAMPLE_READINGS, "counters of one device");
	*place = (series - (struct rs_log_series *)rs_queue_at(&log->series, 0)) *
			 COUNTERS_PER_SERIES +
		 (json_int_t)series->counters.count;
	return rs_queue_push(&series->counters, &counter) ? 0 : rs_out_of_memory(err);
}

/* Sets @counter to NULL for one that we have no use for. */
static int find_counter(struct rs_log *log, const struct rs_log_reading *reading,
			struct rs_log_counter **counter, struct rs_error *err)
{
	const char *parts[] = { reading->host, reading->device, reading->source, reading->counter };
	char key[RS_COUNT_OF(parts) * RS_LOGGED_NAME_SIZE + 1], *end = key;
	const struct rs_log_series *series;
	const json_t *found;
	json_int_t place;

	for (size_t i = 0; i < RS_COUNT_OF(parts); i++) {
		if (parts[i])
			end = mempcpy(end, parts[i], strnlen(parts[i], RS_LOGGED_NAME_SIZE - 1));
		*end++ = '\n';
	}
	*end = '\0';
	found = json_object_get(log->places, key);
	place = json_integer_value(found);
	if (!found && json_object_size(log->places) >= MAX_NAMES)
		return too_many(err, MAX_NAMES, "counters");
	if (!found && add_counter(log, reading, &place, err))
		return -err->code;
	if (!found && json_object_set_new_nocheck(log->places, key, json_integer(place)))
		return rs_out_of_memory(err);
	series = place == NOT_KEPT ? NULL
				   : rs_queue_at(&log->series, (size_t)place / COUNTERS_PER_SERIES);
	*counter =
		series ? rs_queue_at(&series->counters, (size_t)place % COUNTERS_PER_SERIES) : NULL;
	return 0;
}

static int check_order(const struct rs_log *log, struct rs_log_counter *counter,
		       struct rs_log_point *point, struct rs_error *err)
{
	const struct rs_log_point *last = rs_queue_at(&counter->points, counter->points.count - 1);

	if (!last)
		return 0;
	/* When summer time ends, the next reading is less than an hour early. */
	if (log->clock == RS_LOG_LOCAL && last->time_ns - point->time_ns > RS_HOUR_NS / 2 &&
	    last->time_ns - point->time_ns <= RS_HOUR_NS && counter->kind == RS_LOG_TOTAL &&
	    point->raw >= last->raw && last->time_ns < MAX_TIME_NS) {
		counter->shift_ns += RS_HOUR_NS;
		point->time_ns += RS_HOUR_NS;
	}
	if (point->time_ns < last->time_ns)
		return rs_refuse(err, "sort the rows by time, and keep one run to a file",
				 "the time of %s goes back by %.6g s", counter->logged,
				 rs_seconds(last->time_ns - point->time_ns));
	counter->ties += point->time_ns == last->time_ns;
	counter->falls += point->raw < last->raw;
	if (counter->ties &&
	    (counter->kind == RS_LOG_RATE || counter->kind == RS_LOG_AMOUNT ||
	     (counter->kind == RS_LOG_TOTAL && counter->falls > MAX_FALLS_WITH_TIES)))
		return rs_refuse(err,
				 "say which port each reading is of, in a table by a column named "
				 "\"device\"; if they are of one, log finer times",
				 "%s has several values at one time", counter->logged);
	return 0;
}

/* The first rate or amount is left to start the total, since its length is unknown. */
static void add_up(struct rs_log_counter *counter, double value, struct rs_log_point *point)
{
	size_t count = counter->points.count;
	const struct rs_log_point *last = rs_queue_at(&counter->points, count - 1);
	double step_s = last ? rs_seconds(point->time_ns - last->time_ns) : 0;
	double usual_s = !last || count < 2
				 ? step_s
				 : rs_seconds(last->time_ns - last[1 - (ptrdiff_t)count].time_ns) /
					   (double)(count - 1);
	bool is_rate = counter->kind == RS_LOG_RATE;

	point->measured = !isnan(value);
	if (point->measured && last)
		counter->sum += is_rate ? value * step_s : value;
	point->measured &= step_s <= (is_rate ? RATE_GAP_STEPS : AMOUNT_GAP_STEPS) * usual_s;
	point->raw = (uint64_t)fmin(rint(counter->sum), MAX_VALUE / 2);
	point->rounding = 0;
}

static int add_reading(void *context, const struct rs_log_reading *reading, struct rs_error *err)
{
	struct rs_log *log = context;
	struct rs_log_point point = { reading->time.ns, reading->exact,
				      (float)fmin(reading->rounding, MAX_VALUE), true };
	struct rs_log_counter *counter = NULL;
	bool is_rise;

	if (find_counter(log, reading, &counter, err))
		return -err->code;
	is_rise = counter && (counter->kind == RS_LOG_RATE || counter->kind == RS_LOG_AMOUNT);
	if (!counter || (isnan(reading->value) && !is_rise))
		return 0;
	if (++log->point_count > (size_t)MAX_MILLION_READINGS * 1000000)
		return too_many(err, MAX_MILLION_READINGS, "million readings");
	log->clock = reading->time.clock;
	log->resolution_ns = MAX(log->resolution_ns, reading->time.resolution_ns);
	if (reading->value < 0 || reading->value > MAX_VALUE ||
	    (log->clock == RS_LOG_NO_CLOCK &&
	     __builtin_mul_overflow(reading->time.ns,
				    rs_log_is_untimed(log) ? RS_SECOND : log->input->interval_ns,
				    &point.time_ns)) ||
	    point.time_ns > MAX_TIME_NS || point.time_ns < -MAX_TIME_NS / 2)
		return rs_refuse(err, "remove that reading", "%s or its time is out of range",
				 counter->logged);
	point.time_ns += counter->shift_ns;
	if (!is_rise && (!point.raw || !counter->known.name))
		point.raw = (uint64_t)fmin(rint(reading->value * (counter->known.name ? 1 : 1e3)),
					   nextafter(MAX_VALUE, 0));
	if (check_order(log, counter, &point, err))
		return -err->code;
	if (is_rise)
		add_up(counter, reading->value, &point);
	return rs_queue_push(&counter->points, &point) ? 0 : rs_out_of_memory(err);
}

static void release_series(struct rs_log_series *series)
{
	struct rs_log_counter *counter;

	for (size_t i = 0; (counter = rs_queue_at(&series->counters, i)); i++)
		rs_queue_free(&counter->points);
	rs_queue_free(&series->counters);
	series->counters = RS_QUEUE_OF(struct rs_log_counter);
}

/* The only series with bytes on the host of @series, or NULL. Sets @any if the log has bytes. */
static struct rs_log_series *find_only_port(const struct rs_log *log, const bool *has_bytes,
					    const struct rs_log_series *series, bool *any)
{
	struct rs_log_series *other, *only = NULL;
	size_t count = 0;

	for (size_t i = 0; (other = rs_queue_at(&log->series, i)); i++) {
		*any |= has_bytes[i];
		if (has_bytes[i] && strcmp(other->host, series->host) == 0 && !count++)
			only = other;
	}
	return count == 1 ? only : NULL;
}

static bool share_a_counter(const struct rs_log_series *a, const struct rs_log_series *b)
{
	const struct rs_log_counter *in_a, *in_b;

	for (size_t i = 0; (in_a = rs_queue_at(&a->counters, i)); i++)
		for (size_t j = 0; (in_b = rs_queue_at(&b->counters, j)); j++)
			if (in_a->known.name == in_b->known.name &&
			    in_a->known.host == in_b->known.host)
				return true;
	return false;
}

/* Whether another series without bytes has the same counters, so that either may be the port's. */
static bool has_rival(const struct rs_log *log, const struct rs_log_series *series)
{
	const struct rs_log_series *other;

	for (size_t i = 0; (other = rs_queue_at(&log->series, i)); i++)
		if (other != series && strcmp(other->host, series->host) == 0 &&
		    share_a_counter(series, other))
			return true;
	return false;
}

/* A port has two names, such as mlx5_0 and ens1. They are joined only where there is no choice. */
static int join_series(struct rs_log *log, struct rs_error *err)
{
	struct rs_log_series *series = rs_queue_at(&log->series, 0);
	bool has_bytes[MAX_SERIES], unused[MAX_SERIES] = { false }, any = false;
	struct rs_name_list left_out = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < log->series.count; i++)
		has_bytes[i] = rs_log_has_bytes(&series[i]);
	for (size_t i = 0; i < log->series.count; i++) {
		struct rs_log_series *port = find_only_port(log, has_bytes, &series[i], &any);
		struct rs_log_counter *counter;

		unused[i] = any && !has_bytes[i];
		if (unused[i] && (!port || has_rival(log, &series[i]))) {
			rs_name_list_add(&left_out, rs_log_series_name(&series[i]).text);
			continue;
		}
		while (unused[i] && (counter = rs_queue_at(&series[i].counters, 0))) {
			if (!rs_queue_push(&port->counters, counter))
				return rs_out_of_memory(err);
			rs_queue_pop(&series[i].counters);
		}
	}
	for (size_t i = 0; i < log->series.count; i++) {
		if (unused[i])
			release_series(&series[i]);
		else
			series[kept++] = series[i];
	}
	log->series.count = kept;
	rs_name_list_notify(&left_out, "left out, for lack of a byte counter",
			    &log->input->notifier);
	return 0;
}

/* Elapsed times stay as they are, so that --from means what the file shows. */
static void set_origin(struct rs_log *log)
{
	const struct rs_log_series *series;
	const struct rs_log_counter *counter;
	bool went_back = false;

	log->origin_ns = log->clock == RS_LOG_RELATIVE ? 0 : INT64_MAX;
	for (size_t i = 0; (series = rs_queue_at(&log->series, i)); i++) {
		for (size_t j = 0; (counter = rs_queue_at(&series->counters, j)); j++) {
			const struct rs_log_point *first = rs_queue_at(&counter->points, 0);

			log->origin_ns = MIN(log->origin_ns, first ? first->time_ns : INT64_MAX);
			went_back |= counter->shift_ns != 0;
		}
	}
	if (went_back)
		rs_notify(&log->input->notifier,
			  "the clock goes back by an hour, as when summer time ends: later times "
			  "are counted on from before that");
}

struct rs_log *rs_log_load(const struct rs_input *input, struct rs_error *err)
{
	struct rs_log *log = calloc(1, sizeof(*log));
	int ret;

	if (!log) {
		rs_out_of_memory(err);
		return NULL;
	}
	log->input = input;
	log->series = RS_QUEUE_OF(struct rs_log_series);
	log->places = json_object();
	ret = rs_log_read(input, &(struct rs_log_sink){ .add = add_reading, .context = log }, err);
	if (!ret)
		rs_name_list_notify(&log->unknown, "counters left out", &input->notifier);
	if (!ret && !log->point_count)
		ret = rs_refuse(err, "log port_xmit_data, and others that docs/counters.md lists",
				"%s has no reading of a counter that rocescope knows", input->path);
	if (ret || join_series(log, err)) {
		rs_log_destroy(log);
		return NULL;
	}
	set_origin(log);
	return log;
}

void rs_log_destroy(struct rs_log *log)
{
	struct rs_log_series *series;

	for (size_t i = 0; (series = rs_queue_at(&log->series, i)); i++)
		release_series(series);
	rs_queue_free(&log->series);
	json_decref(log->places);
	free(log);
}

size_t rs_log_series_count(const struct rs_log *log)
{
	return log->series.count;
}
