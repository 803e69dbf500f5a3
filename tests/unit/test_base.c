#include "base/clock.h"
#include "base/queue.h"
#include "base/units.h"
#include "check.h"

static void quantities_parse_as_people_type_them(void **state)
{
	static const struct {
		bool (*parse)(const char *, int64_t *);
		const char *text;
		int64_t value; /* -1 if it is refused. */
	} cases[] = {
		{ rs_parse_duration, "10", 10 * RS_SECOND },
		{ rs_parse_duration, "0.1", 100 * RS_MS },
		{ rs_parse_duration, "100us", 100 * RS_US },
		{ rs_parse_duration, "1.5 MS", 1500 * RS_US },
		{ rs_parse_duration, "2min", 120 * RS_SECOND },
		{ rs_parse_duration, "1d", 86400 * RS_SECOND },
		{ rs_parse_duration, "ms", -1 },
		{ rs_parse_duration, "1,5", -1 },
		{ rs_parse_duration, "nan", -1 },
		{ rs_parse_size, "64K", 65536 },
		{ rs_parse_size, "8MiB", 8 << 20 },
		{ rs_parse_size, "1.5", -1 },
		{ rs_parse_integer, "010", 10 },
		{ rs_parse_integer, "0x6a", 106 },
		{ rs_parse_integer, "3x", -1 },
		{ rs_parse_integer, "", -1 },
		{ rs_parse_integer, "99999999999999999999", -1 },
	};

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		int64_t value;

		assert_int_equal(cases[i].parse(cases[i].text, &value) ? value : -1,
				 cases[i].value);
	}
}

static void quantities_print_in_the_unit_that_suits(void **state)
{
	assert_string_equal(rs_format_seconds(1.8617).text, "1.86 s");
	assert_string_equal(rs_format_seconds(0.0009999).text, "1 ms");
	assert_string_equal(rs_format_seconds(3600).text, "3600 s");
	assert_string_equal(rs_format_rate(392.06).text, "392.1 Gb/s");
	assert_string_equal(rs_format_rate(0.02949).text, "29.49 Mb/s");
	assert_string_equal(rs_format_rate(4.138e-8).text, "41.38 b/s");
	assert_string_equal(rs_format_rate(5e-4).text, "500 kb/s");
	assert_string_equal(rs_format_rate(1e-20).text, "0 Mb/s");
	for (int i = -200; i < 50; i++)
		assert_null(strchr(rs_format_rate(pow(10, i / 10.0)).text, 'e'));
	assert_string_equal(rs_format_bytes(999.9e6).text, "1 GB");
}

static void utc_survives_the_round_trip(void **state)
{
	struct rs_random random = { 1 };
	int64_t parsed_ns;

	assert_string_equal(rs_format_utc(86400 * RS_SECOND + 1500).text,
			    "1970-01-02T00:00:00.000001Z");
	assert_false(rs_parse_utc("2026-01-31T23:59:59+02:00", &parsed_ns));
	for (int i = 0; i < 1000; i++) {
		int64_t utc_ns = (int64_t)uniform(&random, 0, 4e15) * RS_US;

		assert_true(rs_parse_utc(rs_format_utc(utc_ns).text, &parsed_ns));
		assert_int_equal(parsed_ns, utc_ns);
	}
}

static void text_in_a_csv_file_stays_text(void **state)
{
	static const char *const cases[][2] = {
		{ "np_cnp_sent", "np_cnp_sent" },
		{ "RNR sent", "\"RNR sent\"" },
		{ "a,\"b\"\n", "\"a,\"\"b\"\"?\"" },
		{ "=1+1", "'=1+1" },
		{ " @x", "\"' @x\"" },
	};

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		char text[64] = "";
		FILE *out = fmemopen(text, sizeof(text), "w");

		rs_write_csv_text(out, cases[i][0]);
		fclose(out);
		assert_string_equal(text, cases[i][1]);
	}
}

static void a_queue_keeps_its_order_in_bounded_room(void **state)
{
	struct rs_queue queue = RS_QUEUE_OF(int);
	struct rs_random random = { 1 };
	int pushed = 0, popped = 0;

	while (popped < 20000) {
		if (queue.count < 100 && rs_random_unit(&random) < 0.55) {
			assert_true(rs_queue_push(&queue, &pushed));
			pushed++;
		} else if (queue.count) {
			assert_int_equal(*(int *)rs_queue_at(&queue, 0), popped++);
			rs_queue_pop(&queue);
		}
	}
	assert_true(queue.capacity <= 256);
	rs_queue_free(&queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantities_parse_as_people_type_them),
		cmocka_unit_test(quantities_print_in_the_unit_that_suits),
		cmocka_unit_test(utc_survives_the_round_trip),
		cmocka_unit_test(text_in_a_csv_file_stays_text),
		cmocka_unit_test(a_queue_keeps_its_order_in_bounded_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
