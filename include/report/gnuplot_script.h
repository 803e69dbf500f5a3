/* What the writers of a gnuplot script share. */
#pragma once

#include "report/dashboard.h"
#include "report/downsample.h"

struct rs_script {
	const struct rs_report *report;
	const struct rs_downsampled *downsampled;
	const struct rs_picture *picture;
	double origin_s, time_unit_s, rate_unit_gbps;
};

static inline double rs_on_axis(const struct rs_script *script, double time_s)
{
	return (time_s - script->origin_s) / script->time_unit_s;
}

/* Writes the start of every script: the picture's name and format, and plots/common.gp. */
void rs_script_begin(FILE *out, const struct rs_picture *picture);
/* @name may be an element of an array. Whatever @text holds stays text. */
void rs_script_text(FILE *out, const char *name, const char *text);
/* The same for @array[@index], which counts from 1, with the text from a printf() format. */
void rs_script_element(FILE *out, const char *array, size_t index, const char *format, ...)
	__attribute__((format(printf, 4, 5)));
/* NAN becomes 0. */
void rs_script_number(FILE *out, const char *name, double value);
/* Writes a blank and one value of a data block: NaN unless it is finite. */
void rs_script_cell(FILE *out, double value);

/* The data of the panels under the throughput: counters and round trips. */
void rs_script_time_panels(FILE *out, const struct rs_script *script);
/* The clock axis, the period through time, the worst events and the means of --every. */
void rs_script_long_run(FILE *out, const struct rs_script *script);
/* The data of the panels that have axes of their own: CNPs, the climb and the average dip. */
void rs_script_detail_panels(FILE *out, const struct rs_script *script);
