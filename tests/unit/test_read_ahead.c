#include <fcntl.h>
#include <unistd.h>

#include "check.h"
#include "src/csv/read_ahead.h"

struct seen {
	uint64_t lines, hash, stop_at;
	int stop_with, ret;
	struct rs_error err;
};

static int add_line(void *context, const struct rs_csv_line *line)
{
	struct seen *seen = context;

	seen->hash = seen->hash * 31 + line->offset + line->next_offset + line->count +
		     line->filled + line->size + line->unended;
	for (size_t i = 0; i < line->count; i++)
		for (const char *at = rs_csv_cell(line, i); *at; at++)
			seen->hash = seen->hash * 31 + *at + i;
	return ++seen->lines == seen->stop_at ? seen->stop_with : 0;
}

enum { LINES = 40000 };

/* 1.5 MB, with some lines of more cells than are kept, and some of nearly the longest length. */
static struct rs_csv_file large_file(const char *ending)
{
	struct rs_path path = scratch_file("large.csv", "");
	FILE *file = fopen(path.text, "w");
	long size;

	for (int i = 0; i < LINES; i++) {
		fprintf(file, "%d.5,\"a,\nb\",,%0*d", i, i % 9973 ? 1 + i % 23 : 60000, i);
		for (int cell = 0; i % 5000 == 0 && cell < 2 * RS_MAX_COLUMNS; cell++)
			fputs(",7", file);
		fputc('\n', file);
	}
	fputs(ending, file);
	size = ftell(file);
	fclose(file);
	return (struct rs_csv_file){ "large.csv", open(path.text, O_RDONLY), size };
}

static struct seen same_both_ways(const struct rs_csv_file *file, uint64_t stop_at, int stop_with)
{
	struct rs_csv_span span = { .to = file->size, .separator = ',' };
	struct seen plain = { .stop_at = stop_at, .stop_with = stop_with }, ahead = plain;

	plain.ret = rs_csv_walk(file, span, add_line, &plain, &plain.err);
	ahead.ret = rs_csv_walk_ahead(file, span, add_line, &ahead, &ahead.err);
	assert_int_equal(ahead.lines, plain.lines);
	assert_int_equal(ahead.hash, plain.hash);
	assert_int_equal(ahead.ret, plain.ret);
	assert_string_equal(ahead.err.cause, plain.err.cause);
	return ahead;
}

static void a_large_file_gives_the_same_lines_wherever_the_visitor_stops(void **state)
{
	struct rs_csv_file file = large_file("no,newline");

	assert_int_equal(same_both_ways(&file, 0, 0).lines, LINES + 1);
	for (uint64_t line = 1; line < LINES; line *= 7) {
		assert_int_equal(same_both_ways(&file, line, RS_CSV_STOP).ret, 0);
		assert_int_equal(same_both_ways(&file, line, -5).ret, -5);
	}
	close(file.fd);
}

static void a_fault_counts_only_if_the_visitor_reaches_it(void **state)
{
	struct rs_csv_file file = large_file("\"never closed\n");

	assert_non_null(strstr(same_both_ways(&file, 0, 0).err.cause, "line 80001: a quotation"));
	assert_int_equal(same_both_ways(&file, LINES, RS_CSV_STOP).ret, 0);
	close(file.fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_large_file_gives_the_same_lines_wherever_the_visitor_stops),
		cmocka_unit_test(a_fault_counts_only_if_the_visitor_reaches_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
