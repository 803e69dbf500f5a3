/*
 * Rows are joined into pieces that each end with a whole round of messages, and the figure runs
 * from one such end to another. On a fast link a piece is a row. On a slow one, where a message
 * takes seconds and its bytes are counted in the last of them, any other window would be biased.
 */
#include "analysis/sustained_rate.h"

#include <math.h>

#include "base/units.h"

/* Rates are rounded in the file, so their sum may stop this short of a round. */
#define ROUND_SLACK 1e-3
/* A last wait of more than this many pieces is a stall, and counts. */
#define LONGEST_TAIL 2

struct pieces {
	size_t count;
	double seconds, gbit, squares;
};

struct walk {
	const struct rs_sustained_config *config;
	double bytes, rounds;
	double open_s, open_gbit; /* Of the piece under way. */
	bool settled;
	struct pieces start_up, rest;
};

static void close_piece(struct walk *walk)
{
	struct pieces *pieces = walk->settled ? &walk->rest : &walk->start_up;

	pieces->count++;
	pieces->seconds += walk->open_s;
	pieces->gbit += walk->open_gbit;
	pieces->squares += walk->open_gbit * walk->open_gbit / walk->open_s;
	walk->open_s = walk->open_gbit = 0;
}

static void visit(void *context, const struct rs_row *row)
{
	struct walk *walk = context;
	double seconds = row->end_s - row->start_s, rounds;
	double gbit = seconds * (walk->config->reverse ? row->reverse_gbps : row->gbps);

	if (isnan(gbit) || seconds <= 0)
		return;
	walk->open_s += seconds;
	walk->open_gbit += gbit;
	walk->bytes += rs_bytes_from_gbit(gbit);
	rounds = floor(walk->bytes / walk->config->round_bytes + ROUND_SLACK);
	if (!(rounds > walk->rounds))
		return;
	walk->rounds = rounds;
	close_piece(walk);
	walk->settled = row->end_s >= walk->config->settle_s;
}

static bool ends_in_a_stall(const struct walk *walk)
{
	double pieces = (double)(walk->start_up.count + walk->rest.count);

	return walk->open_s * pieces > LONGEST_TAIL * (walk->start_up.seconds + walk->rest.seconds);
}

int rs_sustained_rate(const struct rs_rows *rows, const struct rs_sustained_config *config,
		      struct rs_sustained *sustained, struct rs_error *err)
{
	struct walk walk = { .config = config };
	const struct pieces *used;
	double variance;

	if (rows->scan(rows->state, false, visit, &walk, err))
		return -err->code;
	if (ends_in_a_stall(&walk) || (walk.open_s > 0 && walk.bytes == 0))
		close_piece(&walk);
	used = walk.rest.count ? &walk.rest : &walk.start_up;
	*sustained = (struct rs_sustained){ NAN, NAN, used->seconds, walk.rest.count > 0 };
	if (!used->count)
		return 0;
	sustained->gbps = used->gbit / used->seconds;
	variance = used->squares / used->seconds - sustained->gbps * sustained->gbps;
	if (used->count > 1)
		sustained->spread_gbps = sqrt(fmax(0, variance));
	return 0;
}
