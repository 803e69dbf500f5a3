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
/* With less of the busy bytes in full rows, those are not representative of the bursts. */
#define MIN_INNER_SHARE 0.1

struct amount {
	double gbit, seconds;
};

struct direction {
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

static void add_to_histogram(struct direction *direction, double gbps, double length_s)
{
	double bin = BINS_PER_OCTAVE * log2(fmax(gbps / LOWEST_GBPS, 1));

	if (isnan(gbps))
		return;
	add(&direction->all, (struct amount){ gbps * length_s, length_s });
	direction->gbit_by_rate[(size_t)fmin(bin, BINS - 1)] += gbps * length_s;
}

static void set_threshold(struct direction *direction)
{
	double gbit = 0;
	size_t bin = 0;

	while (bin < BINS - 1 && (gbit += direction->gbit_by_rate[bin]) < direction->all.gbit / 2)
		bin++;
	direction->threshold_gbps = BUSY_SHARE * LOWEST_GBPS * exp2((double)bin / BINS_PER_OCTAVE);
}

/* A row that was not measured is neither busy nor idle. */
static void add_to_bursts(struct direction *direction, double gbps, double length_s)
{
	bool idle = gbps < direction->threshold_gbps, busy = gbps >= direction->threshold_gbps;

	for (size_t i = 0; idle && i < INNER; i++)
		direction->last[i].depth = MIN(direction->last[i].depth, i);
	add(&direction->busy[direction->last[INNER - 1].depth], direction->last[INNER - 1].amount);
	memmove(direction->last + 1, direction->last, (INNER - 1) * sizeof(direction->last[0]));
	direction->last[0] = (struct pending){ .depth = direction->next_depth };
	if (busy)
		direction->last[0].amount = (struct amount){ gbps * length_s, length_s };
	direction->next_depth = idle ? 0 : MIN(direction->next_depth + 1, INNER);
}

struct pass {
	struct direction directions[2];
	void (*add)(struct direction *direction, double gbps, double length_s);
};

static void visit(void *context, const struct rs_row *row)
{
	struct pass *pass = context;

	pass->add(&pass->directions[0], row->gbps, row->end_s - row->start_s);
	pass->add(&pass->directions[1], row->reverse_gbps, row->end_s - row->start_s);
}

static struct rs_bursts conclude(struct direction *direction)
{
	struct amount busy = { 0 };

	if (!(direction->all.seconds > 0))
		return (struct rs_bursts){ NAN, NAN, NAN, NAN, false };
	for (size_t i = 0; i < INNER; i++)
		add_to_bursts(direction, NAN, 0);
	/* The outer rows' bytes moved at the inner rows' rate, as far as their time allows. */
	for (size_t depth = INNER + 1; depth-- > 0;) {
		struct amount outer = direction->busy[depth];

		if (busy.gbit > 0)
			outer.seconds = fmin(outer.seconds, outer.gbit * busy.seconds / busy.gbit);
		add(&busy, outer);
	}
	return (struct rs_bursts){
		.bytes = rs_bytes_from_gbit(direction->all.gbit),
		.mean_gbps = direction->all.gbit / direction->all.seconds,
		.busy_gbps = busy.seconds > 0 ? busy.gbit / busy.seconds : NAN,
		.duty_cycle = fmin(busy.seconds / direction->all.seconds, 1),
		.too_short = direction->busy[INNER].gbit < MIN_INNER_SHARE * busy.gbit,
	};
}

int rs_measure_bursts(const struct rs_rows *rows, struct rs_bursts directions[2],
		      struct rs_error *err)
{
	struct pass pass = { { { .next_depth = INNER }, { .next_depth = INNER } },
			     add_to_histogram };
	int ret = rows->scan(rows->state, false, visit, &pass, err);

	for (size_t i = 0; i < RS_COUNT_OF(pass.directions); i++)
		set_threshold(&pass.directions[i]);
	pass.add = add_to_bursts;
	if (!ret)
		ret = rows->scan(rows->state, false, visit, &pass, err);
	for (size_t i = 0; i < RS_COUNT_OF(pass.directions); i++)
		directions[i] = conclude(&pass.directions[i]);
	return ret;
}
