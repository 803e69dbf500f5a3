/* One search for falls: the level of a stretch of rows, and the falls that exceed its noise. */
#pragma once

#include "analysis/fall_finder.h"
#include "base/queue.h"

struct rs_search {
	uint64_t rows; /* Those with a rate. */
	double start_s, end_s, measured_s, gbit;

	uint64_t group_rows; /* Falls were sought in means of this many rows. */
	struct rs_level level;
	double baseline_gbps, threshold_gbps;
	struct rs_queue falls;	    /* Of struct rs_fall. */
	double lost_gbit, fallen_s; /* In all of them. */
};

/*
 * Looks at the rows that end after @from_s and by @to_s. With @brief_level, a level counts however
 * small its share of them. Free the falls, even if this fails.
 */
int rs_search_falls(const struct rs_rows *rows, double from_s, double to_s, bool brief_level,
		    struct rs_search *search, struct rs_error *err);

double rs_fall_lost_gbit(const struct rs_search *search, const struct rs_fall *fall);

int rs_too_many_dips(struct rs_error *err);
