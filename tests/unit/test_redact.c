#include <ctype.h>
#include <stdlib.h>

#include "base/random.h"
#include "check.h"
#include "report/summary.h"
#include "src/ticket/redact.h"

static struct rs_line redacted(struct rs_redactor *redactor, const char *text)
{
	struct rs_line line = { "" };
	FILE *out = fmemopen(line.text, sizeof(line.text), "w");

	rs_redact(redactor, text, false, out);
	fclose(out);
	return line;
}

static void each_form_of_an_address_has_one_alias(void **state)
{
	static const char *const cases[][2] = {
		{ "10.1.2.3:18515, ::ffff:10.1.2.3 and 010.001.002.003.",
		  "240.0.0.1:18515, 240.0.0.1 and 240.0.0.1." },
		{ "fe80::e42:a1ff:feaa:bbcc%eth0 FE80:0:0:0:0E42:A1FF:FEAA:BBCC: down",
		  "2001:db8::1%eth0 2001:db8::1: down" },
		{ "0c:42:a1:aa:bb:cc 0C-42-A1-AA-BB-CC 0c42.a1aa.bbcc enx0c42a1aabbcc",
		  "anon-id-1 anon-id-1 anon-id-1 enxanon-id-1" },
		{ "0c42:a103:00aa:bbcc 0x0c42a10300aabbcc", "anon-id-2 0xanon-id-2" },
		{ "GID: 00:00:00:00:00:00:00:00:00:00:255:255:192:168:01:05", "GID: anon-id-3" },
	};
	struct rs_redactor *redactor = rs_redactor_create();

	(void)state;
	for (size_t i = 0; i < RS_COUNT_OF(cases); i++)
		assert_string_equal(redacted(redactor, cases[i][0]).text, cases[i][1]);
	rs_redactor_destroy(redactor);
}

static void figures_and_versions_stay(void **state)
{
	static const char text[] =
		"2026-01-31T12:00:00.123456Z 1.15754896913e-61 1.23456789012345e+20 2942476080832 "
		"123456789012 0000:3b:00.0 28.39.1002 5.15.0-91.el9.x86_64 MT_0000000838 127.0.0.1 "
		"::1 Gb/s run.json dashboard.gp /sys/class/net/eth0 rank-1/mlx5_0";
	struct rs_redactor *redactor = rs_redactor_create();

	(void)state;
	assert_string_equal(redacted(redactor, text).text, text);
	rs_redactor_destroy(redactor);
}

static size_t below(struct rs_random *random, size_t limit)
{
	return (size_t)(rs_random_bits(random) % limit);
}

/* From few characters, so that names often hold one another. */
static void no_known_name_survives(void **state)
{
	static const char *const around[] = { "",  " ", "x",  "7", "_", "-",
					      ".", "/", "\"", "@", ":", "=" };
	struct rs_random random = { 1 };

	(void)state;
	for (int trial = 0; trial < 300; trial++) {
		struct rs_redactor *redactor = rs_redactor_create();
		struct rs_line text = { "" }, result;
		char names[4][16] = { "" };

		for (size_t i = 0; i < RS_COUNT_OF(names); i++) {
			strcpy(names[i], "qz1");
			for (size_t more = 1 + below(&random, 4); more; more--)
				rs_append(names[i], sizeof(names[i]), "%c",
					  "qz10"[below(&random, 4)]);
			rs_redactor_add(redactor, RS_HOST_NAME, names[i]);
		}
		for (int word = 0; word < 12; word++) {
			RS_SAY(text, "%s", around[below(&random, RS_COUNT_OF(around))]);
			for (const char *at = names[below(&random, RS_COUNT_OF(names))]; *at; at++)
				RS_SAY(text, "%c", below(&random, 2) ? toupper(*at) : *at);
		}
		result = redacted(redactor, text.text);
		for (size_t i = 0; i < RS_COUNT_OF(names); i++) {
			if (strcasestr(result.text, names[i]))
				fail_msg("%s is left of %s: %s", names[i], text.text, result.text);
			for (size_t j = 0; j < i; j++)
				assert_int_equal(strcmp(names[i], names[j]) == 0,
						 strcmp(redacted(redactor, names[i]).text,
							redacted(redactor, names[j]).text) == 0);
		}
		rs_redactor_destroy(redactor);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_form_of_an_address_has_one_alias),
		cmocka_unit_test(figures_and_versions_stay),
		cmocka_unit_test(no_known_name_survives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
