/* Times in cells: numbers, spans, times of day and dates. */
#pragma once

#include "csv/column_name.h"
#include "csv/number.h"

enum rs_timestamp_form {
	RS_TIMESTAMP_EMPTY,
	RS_TIMESTAMP_NUMBER,
	RS_TIMESTAMP_SPAN,  /* 1.00-2.00 */
	RS_TIMESTAMP_CLOCK, /* 12:00:01.5, or minutes and seconds with a fraction: 00:01.5 */
	RS_TIMESTAMP_PAIR,  /* 12:01, which is read as hours and minutes but may not be. */
	RS_TIMESTAMP_DATE,
	RS_TIMESTAMP_DATE_TIME,
};

enum rs_date_order { RS_DAY_FIRST, RS_MONTH_FIRST, RS_DATE_ORDERS };

struct rs_timestamp {
	enum rs_timestamp_form form;
	struct rs_number at; /* A span's end. Seconds for clocks, and since 1970 for dates. */
	struct rs_number start;
	double unit_ns;	 /* Written beside a number or implied by the form; 0 if neither. */
	double cycle_s;	 /* After which a clock starts again; 0 for the other forms. */
	bool zoned;	 /* It is known to be UTC. */
	unsigned orders; /* A bit for each order in which its date can be read. */
	bool two_ways;	 /* They give different days. */
};

/* One for each column. */
struct rs_timestamp_reader {
	enum rs_date_order order; /* Taken where both fit. */
	/* Rows share their date for long, and reading one is slow. */
	char date[RS_LABEL_SIZE];
	int64_t day_s[RS_DATE_ORDERS];
};

enum rs_number_result rs_parse_timestamp(const char *text, struct rs_timestamp_reader *reader,
					 struct rs_decimal_mark *mark,
					 struct rs_timestamp *timestamp);
