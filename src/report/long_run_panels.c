/* What the dashboard of a long series adds: clock times, the period, and the worst events. */
#include <sys/param.h>

#include "base/json.h"
#include "base/units.h"
#include "report/gnuplot_script.h"
#include "report/long_run.h"

enum { MAX_TICS = 10, DAY_S = 86400, MAX_WORST_DRAWN = 5 };
/* A point of the period is the median of about this many cycles, or more. */
enum { CYCLES_PER_POINT = 10, MIN_PERIOD_POINTS = 4, MAX_PERIOD_POINTS = 120 };

static int64_t tic_step_s(double span_s)
{
	static const int64_t steps_s[] = { 1,	2,   5,	   10,	 15,   30,    60,    120,  300,
					   600, 900, 1800, 3600, 7200, 10800, 21600, 43200 };

	for (size_t i = 0; i < RS_COUNT_OF(steps_s); i++)
		if (span_s / (double)steps_s[i] < MAX_TICS)
			return steps_s[i];
	return DAY_S * (int64_t)ceil(span_s / DAY_S / MAX_TICS);
}

/* The axis stays in time_s, which never jumps. Only its labels follow the clock. */
static void write_clock_axis(FILE *out, const struct rs_script *script)
{
	const struct rs_report *report = script->report;
	const struct rs_wall_clock *clock = &report->run.clock;
	double time_s = report->findings.start_s, end_s = report->findings.end_s;
	/* Under 3 s there would be too few whole seconds. */
	bool shown = rs_shows_clock(report) && end_s - time_s >= 3 && end_s - time_s < 3e9;
	int64_t step_s = shown ? tic_step_s(end_s - time_s) : 0, last_day = -1;
	size_t count = 0;

	fprintf(out, "\nn = %d; array tic_times[n]; array tic_texts[n]; array tic_dates[n]\n",
		2 * MAX_TICS);
	while (shown && count < 2 * (size_t)MAX_TICS &&
	       (time_s = rs_next_round_time_s(clock, time_s, step_s * RS_SECOND)) <= end_s) {
		const struct rs_utc_text text = rs_format_wall_clock(clock, time_s);
		const char *hours = strchr(text.text, 'T') ? strchr(text.text, 'T') + 1 : text.text;
		int64_t day = rs_wall_clock_ns(clock, time_s + 1e-6) / RS_SECOND / DAY_S;

		fprintf(out, "tic_times[%zu] = %.10e\n", ++count, rs_on_axis(script, time_s));
		rs_script_element(out, "tic_texts", count, "%.*s", step_s < 60 ? 8 : 5, hours);
		rs_script_element(out, "tic_dates", count, "%.*s",
				  hours != text.text && day != last_day ? 10 : 0, text.text);
		last_day = day;
		time_s += (double)step_s / 2;
	}
	fprintf(out, "clock_tics = %zu\n", count);
	if (count)
		rs_script_text(out, "time_label",
			       clock->kind == RS_CLOCK_UTC ? "UTC" : "the file's clock");
}

static void write_periods(FILE *out, const struct rs_script *script)
{
	const struct rs_findings *findings = &script->report->findings;
	size_t dips = findings->period.pattern ? findings->period.dips : findings->dip_count;
	size_t points = rs_is_long(findings) ? MIN(dips / CYCLES_PER_POINT, MAX_PERIOD_POINTS) : 0;
	double lowest_s = NAN, highest_s = NAN;
	size_t next = 0;

	fputs("\n# time, the median time between dips\n$periods << END\n", out);
	for (size_t i = 0; points >= MIN_PERIOD_POINTS && i < points; i++) {
		double each_s = (findings->end_s - findings->start_s) / (double)points;
		double to_s = findings->start_s + (double)(i + 1) * each_s;
		double period_s = rs_local_period_s(findings, to_s, &next);

		if (!isnan(period_s))
			fprintf(out, "%.10g %.6g", rs_on_axis(script, to_s - each_s / 2), period_s);
		fputc('\n', out);
		lowest_s = fmin(lowest_s, period_s);
		highest_s = fmax(highest_s, period_s);
	}
	fputs("END\n", out);
	rs_script_number(out, "period_lowest", lowest_s);
	rs_script_number(out, "period_highest", highest_s);
	rs_script_text(out, "period_heading",
		       findings->period.pattern ? "Period of the dips"
						: "Median time between dips, which have no period");
}

static void write_worst(FILE *out, const struct rs_script *script)
{
	const struct rs_report *report = script->report;
	const struct rs_worst worst = rs_worst_events(&report->findings);
	size_t count = rs_is_long(&report->findings) && worst.count > 1
			       ? MIN(worst.outstanding, MAX_WORST_DRAWN)
			       : 0;

	fprintf(out,
		"\nworst = %zu\narray worst_times[worst + 1]; array worst_rates[worst + 1]; "
		"array worst_texts[worst + 1]\n",
		count);
	for (size_t i = 0; i < count; i++) {
		const struct rs_dip *fall = worst.falls[i];

		fprintf(out, "worst_times[%zu] = %.10e; worst_rates[%zu] = %.10e\n", i + 1,
			rs_on_axis(script, fall->onset_s), i + 1,
			fall->lowest_gbps / script->rate_unit_gbps);
		rs_script_element(out, "worst_texts", i + 1, "%s",
				  rs_describe_worst(report, &worst, i).text);
	}
}

static void write_stretches(FILE *out, const struct rs_script *script)
{
	const json_t *stretches = script->report->stretches, *stretch;
	size_t i;

	fputs("\n# time, mean: the ends of each stretch of --every\n$stretches << END\n", out);
	json_array_foreach(stretches, i, stretch) {
		double start_s = rs_json_get_number(stretch, "time_s");
		double end_s = start_s + rs_json_get_number(stretch, "length_s");
		double mean = rs_json_get_figure(stretch, "mean_gbps") / script->rate_unit_gbps;

		if (!isnan(mean))
			fprintf(out, "%.10g %.7g\n%.10g %.7g\n\n", rs_on_axis(script, start_s),
				mean, rs_on_axis(script, end_s), mean);
	}
	fprintf(out, "END\nstretches = %zu\n", json_array_size(stretches));
}

void rs_script_long_run(FILE *out, const struct rs_script *script)
{
	write_clock_axis(out, script);
	write_periods(out, script);
	write_worst(out, script);
	write_stretches(out, script);
}
