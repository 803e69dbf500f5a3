#include "analysis/bursts.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

/* A row is busy above this share of the rate at which the median byte moved. */
#define BUSY_SHARE 0.1
/* The histogram runs from 1 kb/s to past any link, in steps of 9%. */
#define LOWEST_GBPS 1e-6
enum { BINS_PER_OCTAVE = 8, BINS = 40 * BINS_PER_OCTAVE };

struct amount {
	double gbit, seconds;
};

struct way {
	struct amount all;
	double gbit_by_rate[BINS];
	double threshold_gbps;

	/* Busy rows. One beside an idle row is an edge: the burst filled only a part of it. */
	struct amount inner, edges;
	struct amount last; /* The row before, if it was busy. */
	bool last_is_edge, last_was_idle;
};

static void add(struct amount *sum, struct amount amount)
{
	sum->gbit += amount.gbit;
	sum->seconds += amount.seconds;
}

static void add_to_histogram(struct way *way, double gbps, double length_s)
{
	double bin = BINS_PER_OCTAVE * log2(fmax(gbps / LOWEST_GBPS, 1));

	if (isnan(gbps))
		return;
	add(&way->all, (struct amount){ gbps * length_s, length_s });
	way->gbit_by_rate[(size_t)fmin(bin, BINS - 1)] += gbps * length_s;
}

static void set_threshold(struct way *way)
{
	double gbit = 0;
	size_t bin = 0;

	while (bin < BINS - 1 && (gbit += way->gbit_by_rate[bin]) < way->all.gbit / 2)
		bin++;
	way->threshold_gbps = BUSY_SHARE * LOWEST_GBPS * exp2((double)bin / BINS_PER_OCTAVE);
}

/* A row that was not measured is neither busy nor idle. */
static void add_to_bursts(struct way *way, double gbps, double length_s)
{
	bool idle = gbps < way->threshold_gbps, busy = gbps >= way->threshold_gbps;

	add(way->last_is_edge || idle ? &way->edges : &way->inner, way->last);
	way->last = busy ? (struct amount){ gbps * length_s, length_s } : (struct amount){ 0 };
	way->last_is_edge = way->last_was_idle;
	way->last_was_idle = idle;
}

struct pass {
	struct way ways[2];
	void (*add)(struct way *way, double gbps, double length_s);
};

static void visit(void *context, const struct rs_row *row)
{
	struct pass *pass = context;

	pass->add(&pass->ways[0], row->gbps, row->end_s - row->start_s);
	pass->add(&pass->ways[1], row->reverse_gbps, row->end_s - row->start_s);
}

static struct rs_bursts conclude(struct way *way)
{
	double busy_s;

	if (!(way->all.seconds > 0))
		return (struct rs_bursts){ NAN, NAN, NAN, NAN };
	add_to_bursts(way, NAN, 0);
	/* The edges' bytes moved at the inner rows' rate, unless that would overfill them. */
	busy_s = way->edges.seconds;
	if (way->inner.gbit > 0)
		busy_s = fmin(busy_s, way->edges.gbit * way->inner.seconds / way->inner.gbit);
	busy_s += way->inner.seconds;
	return (struct rs_bursts){
		.bytes = rs_bytes_from_gbit(way->all.gbit),
		.mean_gbps = way->all.gbit / way->all.seconds,
		.busy_gbps = busy_s > 0 ? (way->inner.gbit + way->edges.gbit) / busy_s : NAN,
		.duty_cycle = fmin(busy_s / way->all.seconds, 1),
	};
}

int rs_measure_bursts(const struct rs_rows *rows, struct rs_bursts ways[2], struct rs_error *err)
{
	struct pass pass = { .add = add_to_histogram };
	int ret = rows->scan(rows->state, false, visit, &pass, err);

	for (size_t i = 0; i < RS_COUNT_OF(pass.ways); i++)
		set_threshold(&pass.ways[i]);
	pass.add = add_to_bursts;
	if (!ret)
		ret = rows->scan(rows->state, false, visit, &pass, err);
	for (size_t i = 0; i < RS_COUNT_OF(pass.ways); i++)
		ways[i] = conclude(&pass.ways[i]);
	return ret;
}
