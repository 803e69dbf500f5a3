/* Reads the clock times of --from and --to, and places them on a series' time axis. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/json.h"
#include "base/text.h"
#include "record/wall_clock.h"

#define DAY_S 86400.0
#define DAY_NS (86400 * RS_SECOND)
/* As struct tm counts them: 1970 to 2200. */
enum { FIRST_YEAR = 70, LAST_YEAR = 300 };

/* Returns what follows the time, or NULL. */
static const char *parse_fields(const char *text, struct tm *fields, struct rs_clock_time *time)
{
	static const char *const formats[] = {
		"%FT%T", "%F %T", "%FT%R", "%F %R", "%Y%m%dT%H%M%S", "%F", "%T", "%R",
	};

	for (size_t i = 0; i < RS_COUNT_OF(formats); i++) {
		const char *rest;
		char *end;

		*fields = (struct tm){ .tm_year = FIRST_YEAR };
		rest = strptime(text, formats[i], fields);
		if (!rest)
			continue;
		if (*rest == '.' && isdigit(rest[1]) && strpbrk(strrchr(formats[i], '%'), "TS")) {
			time->ns = llround(fmin(strtod(rest, &end), 1) * 1e9);
			rest = end;
		}
		return rest + strspn(rest, " ");
	}
	return NULL;
}

bool rs_parse_clock_time(const char *text, struct rs_clock_time *time)
{
	struct tm fields, zone = { 0 };
	const char *rest;
	int day;

	*time = (struct rs_clock_time){ .text = text };
	rest = parse_fields(text, &fields, time);
	if (!rest || fields.tm_year < FIRST_YEAR || fields.tm_year > LAST_YEAR)
		return false;
	time->has_date = fields.tm_mday > 0;
	time->has_zone = *rest;
	if (*rest && strcasecmp(rest, "UTC") != 0 && strcasecmp(rest, "Z") != 0 &&
	    (!(rest = strptime(rest, "%z", &zone)) || *rest))
		return false;
	day = fields.tm_mday += !time->has_date;
	time->ns += (timegm(&fields) - zone.tm_gmtoff) * RS_SECOND;
	/* The 31st of April has become the 1st of May. */
	return fields.tm_mday == day;
}

/* One end of the window. Readings of the clock are in seconds from its reading at time_s 0. */
struct bound {
	const char *option;
	const struct rs_clock_time *time;
	double reading_s; /* The first that it can mean. */
	double days;	  /* On how many days the series has that time. */
};

struct placing {
	const struct rs_input *input;
	const struct rs_wall_clock *clock;
	struct rs_window span;
	double lowest_s, highest_s; /* Of the readings in the span. */
	char extent[160];
};

static double reading_at_s(const struct rs_wall_clock *clock, double time_s)
{
	return rs_seconds(
		(int64_t)((uint64_t)rs_wall_clock_ns(clock, time_s) - (uint64_t)clock->start_ns));
}

static void measure_span(struct placing *placing)
{
	const struct rs_wall_clock *clock = placing->clock;
	struct rs_window span = placing->span;
	const json_t *step;

	placing->lowest_s = reading_at_s(clock, span.from_s);
	placing->highest_s = reading_at_s(clock, span.to_s);
	for (size_t i = 0; (step = json_array_get(clock->steps, i)); i++) {
		double at_s =
			fmin(fmax(rs_json_get_number(step, "time_s"), span.from_s), span.to_s);

		placing->lowest_s = fmin(placing->lowest_s, reading_at_s(clock, at_s));
		placing->highest_s = fmax(placing->highest_s, reading_at_s(clock, at_s - 1e-6));
	}
	snprintf(placing->extent, sizeof(placing->extent), "from %s to %s",
		 rs_format_wall_clock(clock, span.from_s).text,
		 rs_format_wall_clock(clock, span.to_s).text);
}

/* If the clock was set back and showed @reading_s twice, this is the first time or the @last. */
static double time_of_reading_s(const struct rs_wall_clock *clock, double reading_s, bool last)
{
	double begin_s = -INFINITY, ahead_s = 0, found_s = NAN;

	for (size_t i = 0; i <= json_array_size(clock->steps); i++) {
		const json_t *step = json_array_get(clock->steps, i);
		double end_s = step ? rs_json_get_number(step, "time_s") : INFINITY;
		/* To the nanosecond, so that it equals the time_s of a row that ends there. */
		double time_s = rint((reading_s - ahead_s) * 1e9) / 1e9;

		if (!last && time_s < end_s)
			return fmax(time_s, begin_s);
		if (time_s >= begin_s)
			found_s = fmin(time_s, end_s);
		begin_s = end_s;
		ahead_s += rs_seconds(rs_json_get_integer(step, "step_ns"));
	}
	return found_s;
}

static int check_form(const struct placing *placing, const struct bound *bound,
		      struct rs_error *err)
{
	enum rs_clock_kind kind = placing->clock->kind;
	const char *path = placing->input->path;

	if (kind == RS_NO_CLOCK)
		return rs_refuse(err, "give a time_s, such as 90 or 5min",
				 "%s %s is a clock time, and %s has none", bound->option,
				 bound->time->text, path);
	if (kind == RS_CLOCK_WITHOUT_DATE && bound->time->has_date)
		return rs_refuse(err, "give a time of day, or a time_s such as 26h",
				 "%s %s has a date, and %s has none", bound->option,
				 bound->time->text, path);
	if (kind != RS_CLOCK_UTC && bound->time->has_zone)
		return rs_refuse(err, "give the time as the file has it, without a zone",
				 "%s %s has a zone, and the zone of %s is unknown", bound->option,
				 bound->time->text, path);
	return 0;
}

/* A time of day that the series lacks is taken on the day that puts it nearest. */
static void find_readings(const struct placing *placing, struct bound *bound)
{
	int64_t ns = bound->time->ns - placing->clock->start_ns;
	double first_s = rs_seconds(bound->time->has_date ? ns : ns % DAY_NS);

	if (!bound->time->has_date) {
		first_s += DAY_S * ceil((placing->lowest_s - first_s) / DAY_S);
		bound->days = floor((placing->highest_s - first_s) / DAY_S) + 1;
		if (first_s - placing->highest_s > placing->lowest_s - (first_s - DAY_S))
			first_s -= DAY_S;
	}
	bound->reading_s = first_s;
}

/* Of several days, takes the one that makes the shortest window with the other end. */
static void choose_day(struct bound *bound, double other_s, bool after)
{
	double days = (other_s - bound->reading_s) / DAY_S;

	if (bound->days <= 1 || isinf(other_s))
		return;
	bound->reading_s +=
		DAY_S * fmin(fmax(after ? floor(days) + 1 : ceil(days) - 1, 0), bound->days - 1);
	bound->days = 1;
}

/* Reports print UTC, so that is what a bare time means. Someone in another zone must hear of it. */
static void warn_of_zone(const struct placing *placing, const struct bound *bound)
{
	time_t start = placing->clock->start_ns / RS_SECOND + (time_t)bound->reading_s;
	struct tm local;
	char zone[16];

	if (bound->time->has_zone || placing->clock->kind != RS_CLOCK_UTC ||
	    !localtime_r(&start, &local) || !local.tm_gmtoff)
		return;
	strftime(zone, sizeof(zone), "%z", &local);
	rs_notify(&placing->input->notifier, "%s %s is read as UTC; for local time, write %s%s%s",
		  bound->option, bound->time->text, bound->time->text,
		  strpbrk(bound->time->text, ":T") ? "" : "T00:00", zone);
}

static int place_bound(const struct placing *placing, const struct bound *bound, bool is_end,
		       double *time_s, struct rs_error *err)
{
	const char *text = bound->time->text;
	bool early, late;

	warn_of_zone(placing, bound);
	if (bound->days > 1)
		return rs_refuse(err,
				 placing->clock->kind == RS_CLOCK_WITHOUT_DATE
					 ? "give a time_s, such as 26h"
					 : "add the date, as in 2026-01-31T02:30",
				 "%s %s comes on %.0f days of the series, which runs %s",
				 bound->option, text, bound->days, placing->extent);
	*time_s = time_of_reading_s(placing->clock, bound->reading_s, is_end);
	early = *time_s <= placing->span.from_s;
	late = *time_s >= placing->span.to_s;
	if (is_end ? early : late)
		return rs_refuse(err, "give a time between those",
				 "%s %s is %s the series, which runs %s", bound->option, text,
				 early ? "before" : "after", placing->extent);
	if (*time_s < placing->span.from_s - 1 || *time_s > placing->span.to_s + 1)
		rs_notify(&placing->input->notifier, "%s %s is %s the series, which runs %s",
			  bound->option, text, early ? "before" : "after", placing->extent);
	else if (time_of_reading_s(placing->clock, bound->reading_s, !is_end) != *time_s)
		rs_notify(&placing->input->notifier,
			  "the clock was set back and showed %s twice; %s takes the %s", text,
			  bound->option, is_end ? "last" : "first");
	return 0;
}

int rs_place_window(const struct rs_input *input, const struct rs_wall_clock *clock,
		    struct rs_window span, struct rs_window *window, struct rs_error *err)
{
	struct bound ends[] = { { "--from", &input->from, .reading_s = -INFINITY },
				{ "--to", &input->to, .reading_s = INFINITY } };
	struct placing placing = { .input = input, .clock = clock, .span = span };
	double *times_s[] = { &window->from_s, &window->to_s };

	*window = input->window;
	measure_span(&placing);
	for (size_t i = 0; i < RS_COUNT_OF(ends); i++) {
		if (ends[i].time->text && check_form(&placing, &ends[i], err))
			return -err->code;
		if (ends[i].time->text)
			find_readings(&placing, &ends[i]);
		else if (isfinite(*times_s[i]))
			ends[i].reading_s = reading_at_s(clock, *times_s[i]);
	}
	if (ends[0].days <= 1)
		choose_day(&ends[1], ends[0].reading_s, true);
	else if (ends[1].days <= 1)
		choose_day(&ends[0], ends[1].reading_s, false);
	for (size_t i = 0; i < RS_COUNT_OF(ends); i++)
		if (ends[i].time->text && place_bound(&placing, &ends[i], i == 1, times_s[i], err))
			return -err->code;
	if (window->from_s >= window->to_s)
		return rs_refuse(err, "swap them, or add the dates",
				 "--from must be before --to, in a series that runs %s",
				 placing.extent);
	return 0;
}
