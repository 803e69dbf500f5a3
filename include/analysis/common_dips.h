/* Whether several flows dip together. */
#pragma once

#include "base/error.h"
#include "base/queue.h"

/* What flows can have in common, from the most specific to the least. */
enum rs_shared_part {
	RS_SHARED_PART_RECEIVER,
	RS_SHARED_PART_SENDER,
	RS_SHARED_PART_HOST,
	RS_SHARED_PART_RAIL,
	RS_SHARED_PART_NONE
};

enum { RS_MAX_LABELS = 6 };

struct rs_labelled_flow {
	double seconds;				   /* For which it was measured. */
	size_t label_count, labels[RS_MAX_LABELS]; /* Its hosts, ports and rail, each once. */
};

struct rs_onset {
	double time_s, length_s;
	size_t flow;
	int cause;    /* Not used here; for the caller. */
	size_t event; /* The common dip that it is part of, from 1 on; or 0. */
};

struct rs_common_dip {
	double time_s;
	size_t flows;
	size_t label;	/* What they share; SIZE_MAX for nothing that is known. */
	double p_value; /* Corrected for the number of groups tested. */
};

struct rs_common_dip_search {
	const struct rs_labelled_flow *flows;
	size_t flow_count;
	const enum rs_shared_part *bonds; /* The kind of each label. */
	size_t label_count;
	struct rs_onset *onsets; /* They get sorted, and their events set. */
	size_t onset_count;
	double window_s; /* Onsets that lie within it cannot be told apart. */
};

/*
 * Fills @dips, a queue of struct rs_common_dip, with those that are statistically significant. It
 * widens the window to the usual length of a dip if that accounts for more onsets.
 */
int rs_find_common_dips(struct rs_common_dip_search *input, struct rs_queue *dips,
			struct rs_error *err);
