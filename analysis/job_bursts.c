#include "analysis/job_bursts.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"

/* A row is busy above this share of the rate at which the median byte moved. */
#define BUSY_SHARE 0.1
/* The histogram runs from 1 kb/s to past any link, in steps of 9%. */
#define LOWEST_GBPS 1e-6
enum { BINS_PER_OCTAVE = 8, BINS = 40 * BINS_PER_OCTAVE };

/*
 * A busy row's depth is how many rows lie between it and an idle one. A burst fills only a part of
 * its first reading, and a reading lies in two rows: from this depth on, rows are full.
 */
enum { INNER = 2 };
/* With less of the busy bytes in full rows, those cannot speak for the bursts. */
#define MIN_INNER_SHARE 0.1

struct amount {
	double gbit, seconds;
};

struct way {
	struct amount all;
	double gbit_by_rate[BINS];
	double threshold_gbps;

	struct amount busy[INNER + 1]; /* By depth. */
	struct pending {
		struct amount amount; /* Nothing unless the row was busy. */
		size_t depth;
	} last[INNER]; /* The latest first. */
	size_t next_depth;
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

	for (size_t i = 0; idle && i < INNER; i++)
		way->last[i].depth = MIN(way->last[i].depth, i);
	add(&way->busy[way->last[INNER - 1].depth], way->last[INNER - 1].amount);
	memmove(way->last + 1, way->last, (INNER - 1) * sizeof(way->last[0]));
	way->last[0] = (struct pending){ .depth = way->next_depth };
	if (busy)
		way->last[0].amount = (struct amount){ gbps * length_s, length_s };
	way->next_depth = idle ? 0 : MIN(way->next_depth + 1, INNER);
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
	struct amount busy = { 0 };

	if (!(way->all.seconds > 0))
		return (struct rs_bursts){ NAN, NAN, NAN, NAN, false };
	for (size_t i = 0; i < INNER; i++)
		add_to_bursts(way, NAN, 0);
	/* The outer rows' bytes moved at the rate of those within, unless that would overfill them.
	 */
	for (size_t depth = INNER + 1; depth-- > 0;) {
		struct amount outer = way->busy[depth];

		if (busy.gbit > 0)
			outer.seconds = fmin(outer.seconds, outer.gbit * busy.seconds / busy.gbit);
		add(&busy, outer);
	}
	return (struct rs_bursts){
		.bytes = rs_bytes_from_gbit(way->all.gbit),
		.mean_gbps = way->all.gbit / way->all.seconds,
		.busy_gbps = busy.seconds > 0 ? busy.gbit / busy.seconds : NAN,
		.duty_cycle = fmin(busy.seconds / way->all.seconds, 1),
		.too_short = way->busy[INNER].gbit < MIN_INNER_SHARE * busy.gbit,
	};
}

int rs_measure_bursts(const struct rs_rows *rows, struct rs_bursts ways[2], struct rs_error *err)
{
	struct pass pass = { { { .next_depth = INNER }, { .next_depth = INNER } },
			     add_to_histogram };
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
