/* The rows of --every, as a table for people and as every.csv. */
#include <ctype.h>

#include "base/json.h"
#include "base/units.h"
#include "report/long_run.h"

static json_t *counters_of(const json_t *stretches, size_t index)
{
	return json_object_get(json_array_get(stretches, index), "counters");
}

/* The table has room for one counter of each cause: the one that rose most. NULL for none. */
static const char *largest_counter(const json_t *stretches, enum rs_cause cause)
{
	const char *name, *largest = NULL;
	double most = 0;
	json_t *value;

	json_object_foreach(counters_of(stretches, 0), name, value) {
		double total = 0;

		for (size_t i = 0; i < json_array_size(stretches); i++)
			total += rs_json_get_number(counters_of(stretches, i), name);
		if (rs_cause_of_counter(name) == cause && total > most) {
			most = total;
			largest = name;
		}
	}
	return largest;
}

static void print_cell(FILE *out, const json_t *stretch, const char *key, double scale,
		       struct rs_quantity (*format)(double))
{
	double value = scale * rs_json_get_figure(stretch, key);

	fprintf(out, " %11s", isnan(value) ? "-" : format(value).text);
}

void rs_print_stretches(FILE *out, const json_t *stretches)
{
	const char *clock = rs_json_get_text(json_array_get(stretches, 0), "clock");
	int width = clock[0] ? (int)strlen(clock) : 12;
	const char *counters[RS_FABRIC_CAUSE_COUNT];
	const json_t *stretch;
	size_t count = 0, i;

	fprintf(out, "\n%-*s %11s %11s %11s %6s %11s %11s", width,
		clock[0] ? "From" : "From time_s", "For", "Mean", "Lowest row", "Dips", "Period",
		"Round trip");
	for (enum rs_cause cause = 0; cause < RS_FABRIC_CAUSE_COUNT; cause++)
		if ((counters[count] = largest_counter(stretches, cause)))
			fprintf(out, "  %s", rs_printable(counters[count++]).text);
	fputc('\n', out);
	json_array_foreach(stretches, i, stretch) {
		if (clock[0])
			fputs(rs_json_get_text(stretch, "clock"), out);
		else
			fprintf(out, "%-*.12g", width, rs_json_get_number(stretch, "time_s"));
		print_cell(out, stretch, "length_s", 1, rs_format_seconds);
		print_cell(out, stretch, "mean_gbps", 1, rs_format_rate);
		print_cell(out, stretch, "min_gbps", 1, rs_format_rate);
		fprintf(out, " %6zu", rs_json_get_count(stretch, "dip_count"));
		print_cell(out, stretch, "period_s", 1, rs_format_seconds);
		print_cell(out, stretch, "rtt_us", 1e-6, rs_format_seconds);
		for (size_t c = 0; c < count; c++) {
			double rise = rs_json_get_figure(counters_of(stretches, i), counters[c]);

			if (isnan(rise))
				fprintf(out, "  %*s", (int)strlen(counters[c]), "-");
			else
				fprintf(out, "  %*.0f", (int)strlen(counters[c]), rise);
		}
		fputc('\n', out);
	}
}

static void write_cell(FILE *out, const json_t *value)
{
	fputc(',', out);
	if (json_is_number(value))
		fprintf(out, "%.*g", json_is_integer(value) ? 17 : 9, json_number_value(value));
}

void rs_write_stretches_csv(FILE *out, const void *context)
{
	static const char *const keys[] = { "length_s",	 "mean_gbps", "min_gbps",
					    "dip_count", "period_s",  "rtt_us" };
	const struct rs_report *report = context;
	const json_t *stretch, *value;
	const char *name;
	size_t i;

	fputs("time_s,utc", out);
	for (size_t k = 0; k < RS_COUNT_OF(keys); k++)
		fprintf(out, ",%s", keys[k]);
	/* A file's own name for a priority may hold a quote or a comma. */
	json_object_foreach(counters_of(report->stretches, 0), name, value) {
		fputc(',', out);
		for (const char *next = name; *next; next++)
			fputc(isalnum((unsigned char)*next) ? *next : '_', out);
	}
	fputs(",flags\n", out);
	json_array_foreach(report->stretches, i, stretch) {
		fprintf(out, "%.6f,%s", rs_json_get_number(stretch, "time_s"),
			rs_json_get_text(stretch, "utc"));
		for (size_t k = 0; k < RS_COUNT_OF(keys); k++)
			write_cell(out, json_object_get(stretch, keys[k]));
		json_object_foreach(counters_of(report->stretches, i), name, value)
			write_cell(out, value);
		fprintf(out, ",%s\n", rs_run_is_simulated(&report->run) ? RS_SIMULATED_FLAG : "");
	}
}
