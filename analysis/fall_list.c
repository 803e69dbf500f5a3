/* Builds the list of falls: dips, lasting falls, and the dips inside lasting falls. */
#include <math.h>
#include <stdlib.h>

#include "analysis.h"
#include "analysis/stats.h"
#include "base/units.h"
#include "fall_search.h"

/* A fall lasts if it takes this share of the series, and is much longer than the others. */
#define LASTING_SHARE 0.25
#define LASTING_SHARE_IF_CUT 0.05
#define LASTING_PER_USUAL_LENGTH 3.0
/* No flow takes longer to start up, however long the series. */
#define MAX_START_UP_S 2.0
#define MAX_START_UP_ROWS 50.0
#define MIN_START_UP_S 0.5

/* Each search inside a lasting fall rereads the rows. A slow decline needs several. */
enum { MAX_INNER_SEARCHES = 12, MIN_INNER_ROWS = 50 };
/* A lasting fall may be a ramp, whose own slope and noise just cross a threshold. */
#define INNER_MARGIN 2.0

/* The lower median length of the falls that were seen whole, or 0. */
static int usual_length(const struct rs_search *search, double *length_s, struct rs_error *err)
{
	double *lengths_s = rs_paged_calloc(search->falls.count + 1, sizeof(*lengths_s));
	const struct rs_fall *fall;
	size_t count = 0;

	if (!lengths_s)
		return rs_out_of_memory(err);
	for (size_t i = 0; (fall = rs_queue_at(&search->falls, i)); i++)
		if (!fall->cut_at_start && !fall->cut_at_end)
			lengths_s[count++] = fall->end_s - fall->start_s;
	rs_sort(lengths_s, count);
	/* A fall that is alone has only itself to be compared with. */
	*length_s = count && search->falls.count > 1 ? lengths_s[(count - 1) / 2] : 0;
	rs_paged_free(lengths_s);
	return 0;
}

static bool lasts(const struct rs_search *search, const struct rs_fall *fall, double usual_s)
{
	double share =
		fall->cut_at_start || fall->cut_at_end ? LASTING_SHARE_IF_CUT : LASTING_SHARE;
	double length_s = fall->end_s - fall->start_s;
	double row_s = search->measured_s / (double)search->rows;

	return (length_s > share * (search->end_s - search->start_s) ||
		(fall->cut_at_start &&
		 length_s >
			 fmin(MAX_START_UP_S, fmax(MIN_START_UP_S, MAX_START_UP_ROWS * row_s)))) &&
	       length_s > LASTING_PER_USUAL_LENGTH * usual_s &&
	       length_s > LASTING_PER_USUAL_LENGTH * row_s;
}

/* Adds to @dips, a queue of struct rs_dip, the falls that are deeper than @min_gbps. */
static int classify(const struct rs_search *search, double min_gbps, struct rs_queue *dips,
		    struct rs_error *err)
{
	const struct rs_fall *fall;
	double usual_s = 0;
	int ret = usual_length(search, &usual_s, err);

	for (size_t i = 0; !ret && (fall = rs_queue_at(&search->falls, i)); i++) {
		const struct rs_dip dip = {
			.onset_s = fall->onset_s,
			.end_s = fall->end_s,
			.lowest_gbps = fall->lowest_gbps,
			.depth = 1 - fall->lowest_gbps / search->baseline_gbps,
			.lost_bytes = rs_bytes_from_gbit(rs_fall_lost_gbit(search, fall)),
			.stall_us = NAN,
			.cause = RS_CAUSE_UNEXPLAINED,
			.lasting = lasts(search, fall, usual_s),
			.cut_at_end = fall->cut_at_end,
		};

		/* Cut at the start, it is the flow starting up, or a dip whose onset we missed. */
		if ((fall->cut_at_start && !dip.lasting) ||
		    search->level.gbps - fall->lowest_gbps <= min_gbps)
			continue;
		if (dips->count == RS_MAX_DIPS)
			ret = rs_too_many_dips(err);
		else if (!rs_queue_push(dips, &dip))
			ret = rs_out_of_memory(err);
	}
	return ret;
}

/* Lasting falls that this finds join the queue, and are searched in turn. */
static int search_lasting_falls(const struct rs_rows *rows, double row_s, struct rs_queue *dips,
				struct rs_error *err)
{
	const struct rs_dip *outer;
	int ret = 0, searches = 0;

	for (size_t i = 0; !ret && searches < MAX_INNER_SEARCHES && (outer = rs_queue_at(dips, i));
	     i++) {
		struct rs_search search;

		if (!outer->lasting || outer->end_s - outer->onset_s < MIN_INNER_ROWS * row_s)
			continue;
		searches++;
		ret = rs_search_falls(rows, outer->onset_s, outer->end_s, false, &search, err);
		if (!ret)
			ret = classify(&search, INNER_MARGIN * search.threshold_gbps, dips, err);
		rs_queue_free(&search.falls);
	}
	return ret;
}

/* Of two that start together, the one that holds the other comes first. */
static int by_onset(const void *left, const void *right)
{
	const struct rs_dip *a = left, *b = right;

	if (a->onset_s != b->onset_s)
		return a->onset_s < b->onset_s ? -1 : 1;
	return (a->end_s < b->end_s) - (a->end_s > b->end_s);
}

/* Only the outermost lasting falls stay, less the bytes that the dips inside them account for. */
static void publish_falls(struct rs_dip *falls, size_t count, struct rs_findings *findings)
{
	struct rs_dip *outer = NULL;

	findings->falls = falls;
	rs_paged_sort(falls, count, sizeof(*falls), by_onset);
	for (size_t i = 0; i < count; i++) {
		const struct rs_dip *fall = rs_fall_at(findings, i);
		bool inner = outer && fall->onset_s < outer->end_s;
		struct rs_dip *kept = &falls[findings->fall_count];

		if (inner && fall->lasting)
			continue;
		*kept = *fall;
		findings->fall_count++;
		if (kept->lasting)
			outer = kept;
		else if (inner)
			outer->lost_bytes = fmax(0, outer->lost_bytes - kept->lost_bytes);
	}
}

static void publish_totals(const struct rs_search *search, struct rs_findings *findings)
{
	findings->rows = search->rows;
	findings->start_s = search->start_s;
	findings->end_s = search->end_s;
	findings->row_s = search->measured_s / (double)search->rows;
	findings->detail_s = findings->row_s * (double)search->group_rows;
	findings->mean_gbps = search->gbit / search->measured_s;
	findings->total_bytes = rs_bytes_from_gbit(search->gbit);
	findings->baseline_gbps = search->baseline_gbps;
	findings->noise_gbps = search->level.noise_gbps;
	findings->threshold_gbps = search->threshold_gbps;
}

void rs_keep_falls(struct rs_analysis *analysis,
		   bool (*keep)(const struct rs_dip *fall, const void *context),
		   const void *context)
{
	struct rs_findings *findings = analysis->findings;
	size_t count = findings->fall_count;

	findings->fall_count = findings->dip_count = analysis->lasting_count = 0;
	for (size_t i = 0; i < count; i++) {
		struct rs_dip *kept = rs_fall_at(findings, findings->fall_count);

		if (keep && !keep(rs_fall_at(findings, i), context))
			continue;
		*kept = *rs_fall_at(findings, i);
		findings->fall_count++;
		findings->dip_count += !kept->lasting;
		if (kept->lasting && analysis->lasting_count < RS_MAX_LASTING)
			analysis->lasting[analysis->lasting_count++] = kept;
	}
}

int rs_find_falls(struct rs_analysis *analysis, const struct rs_rows *rows, struct rs_error *err)
{
	struct rs_findings *findings = analysis->findings;
	/* A watched job may go faster for a while, and so does our pacer when it catches up. */
	bool flat_out = !analysis->conditions->passive && !(analysis->conditions->pace_gbps > 0);
	struct rs_queue dips = RS_PAGED_QUEUE_OF(struct rs_dip);
	struct rs_search search;
	int ret = rs_search_falls(rows, -INFINITY, INFINITY, flat_out, &search, err);

	if (!ret && !search.rows)
		ret = rs_refuse(err, "check the file, and --from and --to if you gave them",
				"there is no row with a rate to analyse");
	if (!ret) {
		const struct rs_fall *first = rs_queue_at(&search.falls, 0);

		publish_totals(&search, findings);
		if (first && first->cut_at_start &&
		    first->end_s - first->start_s > 1.5 * findings->row_s)
			findings->start_up_s = first->end_s - first->start_s;
		ret = classify(&search, 0, &dips, err);
	}
	rs_queue_free(&search.falls);
	if (!ret)
		ret = search_lasting_falls(rows, findings->row_s, &dips, err);
	/* The findings take over the queue's array, from which nothing was popped. */
	publish_falls(rs_queue_at(&dips, 0), dips.count, findings);
	rs_keep_falls(analysis, NULL, NULL);
	if (findings->fall_count &&
	    rs_fall_at(findings, 0)->onset_s < findings->start_s + findings->start_up_s)
		findings->start_up_s = 0;
	return ret;
}
