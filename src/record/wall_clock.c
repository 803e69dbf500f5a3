#include "record/wall_clock.h"

#include <math.h>

#include "base/json.h"

/* A damaged file's times give a wrong date, and no overflow. */
#define MAX_TIME_S 3e9

struct rs_wall_clock rs_wall_clock_of(const json_t *manifest)
{
	struct rs_wall_clock clock = { .steps = json_object_get(manifest, "clock_steps") };
	const char *local = rs_json_get_text(json_object_get(manifest, "log"), "start_local");
	struct rs_clock_time start;

	if (rs_parse_utc(rs_json_get_text(manifest, "start_utc"), &clock.start_ns)) {
		clock.kind = RS_CLOCK_UTC;
	} else if (rs_parse_clock_time(local, &start)) {
		clock.kind = RS_CLOCK_WITHOUT_ZONE;
		clock.start_ns = start.ns;
	}
	return clock;
}

int64_t rs_wall_clock_ns(const struct rs_wall_clock *clock, double time_s)
{
	uint64_t ns = (uint64_t)clock->start_ns +
		      (uint64_t)llround(fmin(fmax(time_s, -MAX_TIME_S), MAX_TIME_S) * 1e9);
	const json_t *step;

	for (size_t i = 0; (step = json_array_get(clock->steps, i)); i++)
		if (rs_json_get_number(step, "time_s") <= time_s)
			ns += (uint64_t)rs_json_get_integer(step, "step_ns");
	return (int64_t)ns;
}

struct rs_utc_text rs_format_wall_clock(const struct rs_wall_clock *clock, double time_s)
{
	/* A time_s that was placed on a whole second may come back a nanosecond short of it. */
	time_t seconds = rs_wall_clock_ns(clock, time_s + 1e-6) / RS_SECOND;
	struct rs_utc_text out;
	struct tm fields;

	gmtime_r(&seconds, &fields);
	strftime(out.text, sizeof(out.text),
		 clock->kind == RS_CLOCK_UTC		? "%FT%TZ"
		 : clock->kind == RS_CLOCK_WITHOUT_ZONE ? "%FT%T"
							: "%T",
		 &fields);
	return out;
}

static double wait_s(const struct rs_wall_clock *clock, double time_s, int64_t step_ns)
{
	return rs_seconds((step_ns - rs_wall_clock_ns(clock, time_s) % step_ns) % step_ns);
}

double rs_next_round_time_s(const struct rs_wall_clock *clock, double time_s, int64_t step_ns)
{
	double round_s = time_s + wait_s(clock, time_s, step_ns);
	const json_t *step;

	for (size_t i = 0; (step = json_array_get(clock->steps, i)); i++) {
		double at_s = rs_json_get_number(step, "time_s");

		if (at_s > time_s && at_s <= round_s)
			round_s = at_s + wait_s(clock, at_s, step_ns);
	}
	return round_s;
}
