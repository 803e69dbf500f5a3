/* Clock times in --from and --to, and the rows that they choose. */
#include "check.h"
#include "record/wall_clock.h"

#define HOUR_S 3600.0
#define NIGHT "2026-12-29T22:00:00Z"

static struct rs_error err;

/* A series of @length_s whose clock showed @start at time 0. Both ends are NAN if it is refused. */
static struct rs_window place(const char *start, double length_s, const json_t *steps,
			      const char *from, const char *to)
{
	struct rs_input input = { .path = "run", .window = { -INFINITY, INFINITY } };
	struct rs_wall_clock clock = { RS_CLOCK_UTC, .steps = steps };
	struct rs_window window;

	assert_true(rs_parse_utc(start, &clock.start_ns));
	assert_true(!from || rs_parse_clock_time(from, &input.from));
	assert_true(!to || rs_parse_clock_time(to, &input.to));
	if (rs_place_window(&input, &clock, (struct rs_window){ 0, length_s }, &window, &err))
		return (struct rs_window){ NAN, NAN };
	return window;
}

static void every_spelling_of_one_time_gives_the_same_row(void **state)
{
	static const char *const spellings[] = {
		"02:30",
		"2:30:00",
		"02:30Z",
		"02:30:00.000 UTC",
		"03:30+01",
		"08:00+05:30",
		"18:30-0800",
		"2026-12-30T02:30",
		"2026-12-30 02:30:00",
		"2026-12-30T02:30:00.000000Z",
		"2026-12-29T18:30:00-08:00",
		"20261230T023000Z",
	};

	(void)state;
	for (size_t i = 0; i < RS_COUNT_OF(spellings); i++)
		assert_near(place(NIGHT, 8 * HOUR_S, NULL, spellings[i], NULL).from_s, 4.5 * HOUR_S,
			    0);
	assert_near(place(NIGHT, 8 * HOUR_S, NULL, NULL, "2026-12-30").to_s, 2 * HOUR_S, 0);
	assert_near(place(NIGHT, 8 * HOUR_S, NULL, "22:00:00.3", NULL).from_s, 0.3, 0);
}

static void what_is_not_surely_one_time_is_not_read(void **state)
{
	static const char *const texts[] = {
		"",
		"25:00",
		"02:61",
		"02:30.5",
		"02:30 CET",
		"2:30pm",
		"2026-02-30T01:00",
		"30/12/2026 02:30",
		"2026-12-30T",
		"1969-12-31",
		"9999-01-01",
		"02:30+",
		"noon",
	};
	struct rs_clock_time time;

	(void)state;
	for (size_t i = 0; i < RS_COUNT_OF(texts); i++)
		if (rs_parse_clock_time(texts[i], &time))
			fail_msg("\"%s\" was read", texts[i]);
}

static void a_time_outside_the_series_takes_its_end_or_is_refused(void **state)
{
	struct rs_window window = place(NIGHT, 8 * HOUR_S, NULL, "21:00", "07:00");

	(void)state;
	assert_near(window.from_s, -HOUR_S, 0);
	assert_near(window.to_s, 9 * HOUR_S, 0);
	assert_true(isnan(place(NIGHT, 8 * HOUR_S, NULL, "07:00", NULL).from_s));
	assert_contains(err.cause,
			"after the series, which runs from " NIGHT " to 2026-12-30T06:00:00Z");
	assert_true(isnan(place(NIGHT, 8 * HOUR_S, NULL, NULL, "21:00").from_s));
	assert_contains(err.cause, "before the series");
	assert_true(isnan(place(NIGHT, 8 * HOUR_S, NULL, "01:00", "23:00").from_s));
	assert_contains(err.cause, "must be before");
}

static void over_several_days_one_end_needs_a_date(void **state)
{
	(void)state;
	assert_true(isnan(place(NIGHT, 72 * HOUR_S, NULL, "02:00", "03:00").from_s));
	assert_contains(err.cause, "comes on 3 days");
	assert_true(isnan(place(NIGHT, 72 * HOUR_S, NULL, NULL, "03:00").from_s));
	assert_near(place(NIGHT, 72 * HOUR_S, NULL, "2026-12-30T23:00", "03:00").to_s, 29 * HOUR_S,
		    0);
	assert_near(place(NIGHT, 72 * HOUR_S, NULL, "23:00", "2026-12-31T03:00").from_s,
		    25 * HOUR_S, 0);
	assert_near(place(NIGHT, 30 * HOUR_S, NULL, "12:00", NULL).from_s, 14 * HOUR_S, 0);
}

static json_t *step_of(double time_s, int64_t step_s)
{
	return json_pack("{sf sI}", "time_s", time_s, "step_ns", (json_int_t)(step_s * RS_SECOND));
}

static void a_skipped_time_is_the_step_and_a_repeated_one_takes_both(void **state)
{
	json_t *forward = json_pack("[o]", step_of(HOUR_S, 600));
	json_t *back = json_pack("[o]", step_of(HOUR_S, -600));
	struct rs_window window = place(NIGHT, 8 * HOUR_S, back, "22:55", "22:56");

	(void)state;
	assert_near(window.from_s, 55 * 60, 0);
	assert_near(window.to_s, 66 * 60, 0);
	window = place(NIGHT, 8 * HOUR_S, forward, "23:05", "23:20");
	assert_near(window.from_s, HOUR_S, 0);
	assert_near(window.to_s, 70 * 60, 0);
	assert_near(place(NIGHT, 8 * HOUR_S, forward, NULL, "23:05").to_s, HOUR_S, 0);
	json_decref(forward);
	json_decref(back);
}

/* Whatever the clock did, the second that the report prints for a moment chooses that moment. */
static void a_printed_time_finds_its_moment_again(void **state)
{
	struct rs_random random = { 17 };

	(void)state;
	for (int round = 0; round < 2000; round++) {
		double length_s = exp(uniform(&random, 3, 14)), at_s = 0;
		double time_s = uniform(&random, 1, length_s - 2);
		struct rs_wall_clock clock = { RS_CLOCK_UTC,
					       .start_ns = llround(uniform(&random, 1e18, 2e18)) /
							   RS_US * RS_US };
		json_t *steps = json_array();
		struct rs_utc_text from, to;
		struct rs_window window;

		while ((at_s += uniform(&random, 0, length_s)) < length_s)
			json_array_append_new(
				steps, step_of(at_s, llround(uniform(&random, -4000, 4000))));
		clock.steps = steps;
		from = rs_format_wall_clock(&clock, time_s);
		to = rs_format_utc(rs_wall_clock_ns(&clock, time_s) + RS_SECOND);
		window = place(rs_format_utc(clock.start_ns).text, length_s, steps, from.text,
			       to.text);
		assert_true(window.from_s <= time_s && time_s <= window.to_s);
		if (!json_array_size(steps))
			assert_true(window.to_s - window.from_s <= 2);
		json_decref(steps);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_of_one_time_gives_the_same_row),
		cmocka_unit_test(what_is_not_surely_one_time_is_not_read),
		cmocka_unit_test(a_time_outside_the_series_takes_its_end_or_is_refused),
		cmocka_unit_test(over_several_days_one_end_needs_a_date),
		cmocka_unit_test(a_skipped_time_is_the_step_and_a_repeated_one_takes_both),
		cmocka_unit_test(a_printed_time_finds_its_moment_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
