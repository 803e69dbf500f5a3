/* One result of perftest: a row of a table, or the "results" of --out_json. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* In the order of every layout. */
enum rs_perftest_cell {
	RS_CELL_BYTES,
	RS_CELL_SL,
	RS_CELL_ITERATIONS,
	RS_CELL_PEAK,
	RS_CELL_AVERAGE,
	RS_CELL_MPPS,
	RS_CELL_PORT1,
	RS_CELL_PORT1_MPPS,
	RS_CELL_PORT2,
	RS_CELL_PORT2_MPPS,
	RS_CELL_MIN,
	RS_CELL_MAX,
	RS_CELL_TYPICAL,
	RS_CELL_MEAN,
	RS_CELL_STDEV,
	RS_CELL_P99,
	RS_CELL_P99_9,
	RS_CELL_TPS,
	RS_CELL_CPU,
	/* These are not perftest's. */
	RS_CELL_TIME,
	RS_CELL_ALGORITHM,
	RS_CELL_IN_PLACE,
	RS_CELL_WRONG,
	RS_CELL_SECONDS, /* The length of a row of progress. */
	RS_CELL_FINE,	 /* The average, with more digits than were printed. */
	RS_CELL_COUNT,
};

struct rs_perftest_unit {
	const char *label;
	double gbps;
};

struct rs_perftest_row {
	double cells[RS_CELL_COUNT];	     /* As printed; NAN for those that it lacks. */
	const struct rs_perftest_unit *unit; /* NULL for latency. */
	bool has_fine_average;		     /* Six decimals, not two. */
	json_t *rises;			     /* What -W printed below it, or NULL. */
};

/* What a line of column names says. */
struct rs_perftest_layout {
	unsigned columns; /* A bit for each cell; 0 if there is no such line. */
	const struct rs_perftest_unit *unit;
};

/* Each reader returns where it stopped, or NULL if @at does not start what it reads. */
const char *rs_perftest_read_layout(const char *at, struct rs_perftest_layout *layout);

/* Without @layout's columns, takes only a row whose numbers are consistent. */
const char *rs_perftest_read_row(const char *at, const struct rs_perftest_layout *layout,
				 struct rs_perftest_row *row);
/* Whether @at starts as a row does, complete or not. */
bool rs_perftest_starts_row(const char *at);

struct rs_perftest_row rs_perftest_empty_row(void);
/* Reads one "key: value" of --out_json into @row. */
const char *rs_perftest_read_result(const char *at, struct rs_perftest_row *row);
/* Works out the unit, which is @likely if the numbers allow. False if @row cannot be used. */
bool rs_perftest_finish_row(struct rs_perftest_row *row, const struct rs_perftest_unit *likely);

/* Whether the average is not size x message rate. */
bool rs_perftest_row_disagrees(const struct rs_perftest_row *row);
/* The average; from the message rate, where too few of its own digits were printed. */
double rs_perftest_fine_gbps(const struct rs_perftest_row *row);
/* The time that a bandwidth row's iterations took. Not finite if nothing completed. */
double rs_perftest_row_seconds(const struct rs_perftest_row *row);

/* A new object. */
json_t *rs_perftest_row_to_json(const struct rs_perftest_row *row);
