#include "row.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "tokens.h"

#define BIT(name) (1U << RS_CELL_##name)
#define COUNTS (BIT(BYTES) | BIT(ITERATIONS))
#define BANDWIDTH (COUNTS | BIT(PEAK) | BIT(AVERAGE) | BIT(MPPS))
#define PORTS (BIT(PORT1) | BIT(PORT1_MPPS) | BIT(PORT2) | BIT(PORT2_MPPS))
#define LATENCY (COUNTS | BIT(MIN) | BIT(MAX) | BIT(TYPICAL))
#define SPREAD (BIT(MEAN) | BIT(STDEV) | BIT(P99) | BIT(P99_9))

#define ROUNDING 0.01
#define FINE_ROUNDING 1e-6
#define AGREEMENT 0.01
/* A step above this share of the average would show as noise. */
#define COARSE_SHARE 0.001

/* perftest's MB has always been 2^20 bytes. */
static const struct rs_perftest_unit units[] = {
	{ "Gb/sec", 1 },
	{ "MiB/sec", 0x1p20 * 8 / 1e9 },
	{ "MB/sec", 0x1p20 * 8 / 1e9 },
};

static const struct column {
	const char *heading, *perftest_key, *our_key;
	enum { COUNT, RATE, MPPS, OTHER } kind;
} columns[RS_CELL_COUNT] = {
	[RS_CELL_BYTES] = { "bytes", "MsgSize", "bytes", COUNT },
	[RS_CELL_SL] = { "#sl", "sl", "sl", COUNT },
	[RS_CELL_ITERATIONS] = { "#iterations", "n iterations", "iterations", COUNT },
	[RS_CELL_PEAK] = { "BW peak", "BW peak", "peak_gbps", RATE },
	[RS_CELL_AVERAGE] = { "BW average", "BW average", "gbps", RATE },
	[RS_CELL_MPPS] = { "MsgRate", "MsgRate", "mpps", MPPS },
	[RS_CELL_PORT1] = { "BW Port1", NULL, "port1_gbps", RATE },
	[RS_CELL_PORT1_MPPS] = { "MsgRate Port1", NULL, "port1_mpps", MPPS },
	[RS_CELL_PORT2] = { "BW Port2", NULL, "port2_gbps", RATE },
	[RS_CELL_PORT2_MPPS] = { "MsgRate Port2", NULL, "port2_mpps", MPPS },
	[RS_CELL_MIN] = { "t min", "t min", "min_us", OTHER },
	[RS_CELL_MAX] = { "t max", "t max", "max_us", OTHER },
	[RS_CELL_TYPICAL] = { "t typical", "t typical", "typical_us", OTHER },
	[RS_CELL_MEAN] = { "t avg", "t avg", "mean_us", OTHER },
	[RS_CELL_STDEV] = { "t stdev", "t stdev", "stdev_us", OTHER },
	[RS_CELL_P99] = { "99% percentile", "percentile 99", "p99_us", OTHER },
	[RS_CELL_P99_9] = { "99.9% percentile", "percentile 99.9", "p99_9_us", OTHER },
	[RS_CELL_TPS] = { "tps average", "tps average", "tps", OTHER },
	[RS_CELL_CPU] = { "CPU Util", "CPU util", "cpu_percent", OTHER },
	[RS_CELL_TIME] = { NULL, NULL, "time_us", OTHER },
	[RS_CELL_ALGORITHM] = { NULL, NULL, "algorithm_gbps", RATE },
	[RS_CELL_IN_PLACE] = { NULL, NULL, "in_place_gbps", RATE },
	[RS_CELL_WRONG] = { NULL, NULL, "wrong", COUNT },
	[RS_CELL_SECONDS] = { NULL, NULL, "length_s", OTHER },
};

static const char *read_label(const char *at, struct rs_perftest_layout *layout)
{
	const char *label = rs_skip_blanks(at), *end;

	if (*label++ != '[')
		return at;
	for (size_t i = 0; i < RS_COUNT_OF(units); i++)
		if (rs_skip_phrase(label, units[i].label))
			layout->unit = &units[i];
	end = label + strcspn(label, "[] \n");
	return end + (*end == ']');
}

const char *rs_perftest_read_layout(const char *at, struct rs_perftest_layout *layout)
{
	struct rs_perftest_layout found = { 0 };

	/* Markdown takes the '#' that starts a line for a heading's. */
	if (!rs_skip_phrase(at, columns[RS_CELL_BYTES].heading))
		return NULL;
	for (unsigned cell = 0; columns[cell].heading; cell++) {
		const char *end = rs_skip_phrase(at + strspn(at, " \n"), columns[cell].heading);

		if (end) {
			found.columns |= 1U << cell;
			at = read_label(end, &found);
		}
	}
	if (!(found.columns & BIT(ITERATIONS)) ||
	    !(found.columns & (BIT(AVERAGE) | BIT(TYPICAL) | BIT(MEAN))))
		return NULL;
	*layout = found;
	return at;
}

struct rs_perftest_row rs_perftest_empty_row(void)
{
	struct rs_perftest_row row = { .unit = NULL };

	for (size_t i = 0; i < RS_CELL_COUNT; i++)
		row.cells[i] = NAN;
	return row;
}

static double gbps_of_mpps(const struct rs_perftest_row *row, double mpps)
{
	return row->cells[RS_CELL_BYTES] * mpps * 8 / 1e3;
}

static double step_of_average(const struct rs_perftest_row *row)
{
	return row->has_fine_average ? FINE_ROUNDING : ROUNDING;
}

static bool agrees(const struct rs_perftest_row *row, const struct rs_perftest_unit *unit)
{
	double gbps = gbps_of_mpps(row, row->cells[RS_CELL_MPPS]);
	double rounding = step_of_average(row) * unit->gbps + gbps_of_mpps(row, FINE_ROUNDING);

	return fabs(row->cells[RS_CELL_AVERAGE] * unit->gbps - gbps) <= AGREEMENT * gbps + rounding;
}

bool rs_perftest_finish_row(struct rs_perftest_row *row, const struct rs_perftest_unit *likely)
{
	double *cells = row->cells;

	if (!(cells[RS_CELL_BYTES] >= 1))
		return false;
	if (isnan(cells[RS_CELL_AVERAGE])) {
		/* With -D there is only a mean. */
		if (isnan(cells[RS_CELL_TYPICAL]))
			cells[RS_CELL_TYPICAL] = cells[RS_CELL_MEAN];
		return cells[RS_CELL_TYPICAL] > 0;
	}
	row->unit = likely;
	for (size_t i = 0; i < RS_COUNT_OF(units) && !(row->unit && agrees(row, row->unit)); i++)
		if (agrees(row, &units[i]))
			row->unit = &units[i];
	return row->unit != NULL;
}

static void set_cell(struct rs_perftest_row *row, unsigned cell,
		     const struct rs_printed_number *number)
{
	/* perftest prints a peak that it did not measure as 0.00. */
	row->cells[cell] = cell == RS_CELL_PEAK && number->value == 0 ? NAN : number->value;
	if (cell == RS_CELL_AVERAGE)
		row->has_fine_average = number->decimals > RS_DECIMALS;
}

static bool has_its_decimals(unsigned cell, size_t decimals)
{
	if (columns[cell].kind == RATE)
		return decimals >= RS_DECIMALS;
	return decimals == (columns[cell].kind == MPPS ? RS_FINE_DECIMALS : RS_DECIMALS);
}

/*
 * Counts have no decimals and all else has, which shows where rows begin and end even on one line.
 * With @exact, and where a paste may have been cut, the decimals must be as many as perftest's.
 */
static const char *read_cells(const char *at, unsigned wanted, bool exact,
			      struct rs_perftest_row *row)
{
	*row = rs_perftest_empty_row();
	for (unsigned cell = 0; cell < RS_CELL_COUNT; cell++) {
		bool is_count = columns[cell].kind == COUNT;
		struct rs_printed_number number;

		if (!(wanted & 1U << cell))
			continue;
		at += strspn(at, exact || is_count ? " " : " \n");
		if (!rs_read_printed_number(at, &number) || is_count != !number.decimals)
			return NULL;
		at = number.end;
		if (!is_count && (exact || !at[strspn(at, "\n")]) &&
		    !has_its_decimals(cell, number.decimals))
			return NULL;
		set_cell(row, cell, &number);
	}
	return at;
}

/* Any table can have a minimum, a maximum and a median, so five columns need a further check. */
static bool is_self_consistent(const struct rs_perftest_row *row)
{
	const double *cells = row->cells;
	int exponent;

	if (row->unit)
		return agrees(row, row->unit);
	return cells[RS_CELL_MIN] > 0 && cells[RS_CELL_MIN] <= cells[RS_CELL_TYPICAL] &&
	       cells[RS_CELL_TYPICAL] <= cells[RS_CELL_MAX] &&
	       (cells[RS_CELL_P99] <= cells[RS_CELL_P99_9] ||
		frexp(cells[RS_CELL_BYTES], &exponent) == 0.5);
}

static const char *guess_row(const char *at, const struct rs_perftest_unit *likely,
			     struct rs_perftest_row *row)
{
	static const unsigned layouts[] = {
		BANDWIDTH | PORTS | BIT(CPU),
		BANDWIDTH | PORTS,
		BANDWIDTH | BIT(CPU),
		BANDWIDTH,
		LATENCY | SPREAD | BIT(CPU),
		LATENCY | SPREAD,
		LATENCY,
	};

	for (size_t i = 0; i < RS_COUNT_OF(layouts); i++) {
		const char *end = read_cells(at, layouts[i], true, row);

		if (end)
			return rs_perftest_finish_row(row, likely) && is_self_consistent(row)
				       ? end
				       : NULL;
	}
	return NULL;
}

const char *rs_perftest_read_row(const char *at, const struct rs_perftest_layout *layout,
				 struct rs_perftest_row *row)
{
	const char *end = guess_row(at, layout->unit, row);
	bool of_bandwidth = layout->columns & BIT(AVERAGE);

	/* A row of the other kind belongs to a table whose names were left out. */
	if (!layout->columns || (end && of_bandwidth != (row->unit != NULL)))
		return end;
	end = read_cells(at, layout->columns, false, row);
	return end && rs_perftest_finish_row(row, layout->unit) ? end : NULL;
}

bool rs_perftest_starts_row(const char *at)
{
	struct rs_printed_number number = { .end = at };

	for (int i = 0; i < 3; i++)
		if (!rs_read_printed_number(rs_skip_blanks(number.end), &number) ||
		    (number.decimals > 0) != (i == 2))
			return false;
	return true;
}

const char *rs_perftest_read_result(const char *at, struct rs_perftest_row *row)
{
	for (unsigned cell = 0; cell < RS_CELL_COUNT; cell++) {
		const char *key = columns[cell].perftest_key,
			   *value = key ? rs_skip_key(at, key) : NULL;
		struct rs_printed_number number;

		if (!value)
			continue;
		if (rs_read_printed_number(value, &number))
			set_cell(row, cell, &number);
		return value;
	}
	return NULL;
}

bool rs_perftest_row_disagrees(const struct rs_perftest_row *row)
{
	return row->unit && !isnan(row->cells[RS_CELL_MPPS]) && !agrees(row, row->unit);
}

double rs_perftest_fine_gbps(const struct rs_perftest_row *row)
{
	double gbps = row->cells[RS_CELL_AVERAGE] * row->unit->gbps;
	double step_gbps = step_of_average(row) * row->unit->gbps;

	if (!isnan(row->cells[RS_CELL_FINE]))
		return row->cells[RS_CELL_FINE] * row->unit->gbps;
	if (step_gbps > fmax(COARSE_SHARE * gbps, gbps_of_mpps(row, FINE_ROUNDING)) &&
	    agrees(row, row->unit))
		return gbps_of_mpps(row, row->cells[RS_CELL_MPPS]);
	return gbps;
}

double rs_perftest_row_seconds(const struct rs_perftest_row *row)
{
	return gbps_of_mpps(row, row->cells[RS_CELL_ITERATIONS] / 1e6) / rs_perftest_fine_gbps(row);
}

json_t *rs_perftest_row_to_json(const struct rs_perftest_row *row)
{
	json_t *json = json_object();

	for (unsigned cell = 0; cell < RS_CELL_FINE; cell++) {
		const struct column *column = &columns[cell];
		double value = row->cells[cell];

		if (column->kind == RATE)
			value *= row->unit ? row->unit->gbps : NAN;
		if (!isnan(value) || (cell == RS_CELL_PEAK && row->unit))
			json_object_set_new(json, column->our_key,
					    column->kind == COUNT ? json_integer(llround(value))
								  : rs_json_number(value));
	}
	if (row->unit)
		json_object_set_new(json, "printed",
				    json_pack("{ss so sf}", "unit", row->unit->label, "peak",
					      rs_json_number(row->cells[RS_CELL_PEAK]), "average",
					      row->cells[RS_CELL_AVERAGE]));
	json_object_set(json, "rises", row->rises);
	return json;
}
