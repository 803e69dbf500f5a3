#include "analysis/common_dips.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/stats.h"

/* The accepted risk of a false finding in a whole fleet. */
#define MAX_P_VALUE 0.01
/* A label that this many of a dip's flows have is what they share; the rest may be unrelated. */
#define SHARED 0.8
enum { WINDOWS = 2 };

/* The flows that have one label, or all of them. */
struct group {
	size_t flows;
	double probability_sum; /* Over its flows, of a dip beginning in any one window. */
	struct rs_queue onsets; /* Their indices, in time order. */
};

struct search {
	const struct rs_common_dip_search *input;
	struct group *groups; /* By label, and then the whole fleet's. */
	size_t tests;
	struct rs_queue *dips;

	/* Scratch space. The last two are all zeros between uses. */
	size_t *open, *flows_in_window, *by_flow, *by_label;
	size_t open_count;
};

static struct rs_onset *open_onset(const struct search *search, size_t index)
{
	return &search->input->onsets[search->open[index]];
}

static const struct rs_labelled_flow *open_flow(const struct search *search, size_t index)
{
	return &search->input->flows[open_onset(search, index)->flow];
}

static bool in_window(const struct search *search, size_t first, size_t index)
{
	return index < search->open_count &&
	       open_onset(search, index)->time_s - open_onset(search, first)->time_s <=
		       search->input->window_s;
}

/* Lists the group's onsets that are in no event yet, and counts the flows in the window of each. */
static void list_unassigned(struct search *search, const struct group *group)
{
	const size_t *index;
	size_t flows = 0;

	search->open_count = 0;
	for (size_t i = 0; (index = rs_queue_at(&group->onsets, i)); i++)
		if (!search->input->onsets[*index].event)
			search->open[search->open_count++] = *index;
	for (size_t first = 0, end = 0; first < search->open_count; first++) {
		for (; in_window(search, first, end); end++)
			flows += search->by_flow[open_onset(search, end)->flow]++ == 0;
		search->flows_in_window[first] = flows;
		flows -= --search->by_flow[open_onset(search, first)->flow] == 0;
	}
}

/* Finds the next window with @need flows, and moves it past any unrelated onset at its start. */
static bool next_window(const struct search *search, size_t need, size_t *first, size_t *end)
{
	size_t from = *first;

	while (from < search->open_count && search->flows_in_window[from] < need)
		from++;
	*first = from;
	for (size_t i = from; in_window(search, from, i); i++)
		if (search->flows_in_window[i] > search->flows_in_window[*first])
			*first = i;
	for (*end = *first; in_window(search, *first, *end);)
		++*end;
	return from < search->open_count;
}

/* The p-value of @hits of the group's dips each coinciding with dips in @need - 1 other flows. */
static double p_value_of(const struct search *search, const struct group *group, size_t need,
			 size_t hits)
{
	double each = group->probability_sum / (double)group->flows;
	double joined = fmax(exp(rs_log_binomial_tail(group->flows - 1, need - 1, each)), DBL_MIN);

	return WINDOWS * (double)search->tests *
	       exp(rs_log_binomial_tail(group->onsets.count, hits, joined));
}

static bool is_testable(const struct search *search, const struct group *group)
{
	return group->flows > 1 && group->flows < search->input->flow_count &&
	       group->onsets.count > 1;
}

/* Of the onsets in one window. */
struct labels {
	size_t shared[RS_SHARED_PART_NONE],
		labels[RS_SHARED_PART_NONE]; /* How many of each kind, and one of them. */
	size_t max_at_one_place;
};

static struct labels find_labels(const struct search *search, size_t first, size_t end)
{
	struct labels found = { 0 };

	for (size_t i = first; i < end; i++)
		for (size_t j = 0; j < open_flow(search, i)->label_count; j++)
			search->by_label[open_flow(search, i)->labels[j]]++;
	for (size_t i = first; i < end; i++) {
		const struct rs_labelled_flow *flow = open_flow(search, i);

		for (size_t j = 0; j < flow->label_count; j++) {
			size_t label = flow->labels[j], count = search->by_label[label];
			enum rs_shared_part kind = search->input->bonds[label];

			if ((double)count >= SHARED * (double)(end - first)) {
				found.shared[kind]++;
				found.labels[kind] = label;
			}
			if (kind != RS_SHARED_PART_RAIL &&
			    is_testable(search, &search->groups[label]))
				found.max_at_one_place = MAX(found.max_at_one_place, count);
			search->by_label[label] = 0;
		}
	}
	return found;
}

/* Flows that all run between the same two hosts point to neither. */
static size_t shared_label(const struct labels *found)
{
	for (enum rs_shared_part kind = 0; kind < RS_SHARED_PART_NONE; kind++)
		if (found->shared[kind] == 1)
			return found->labels[kind];
	return SIZE_MAX;
}

/*
 * Reports the windows with @need flows as common dips, if there are significantly many. With
 * @spread, only those with @need flows besides the flows of any one host or port.
 */
static bool test(struct search *search, const struct group *group, size_t need, bool spread)
{
	size_t hits = 0, end;
	double p_value;

	list_unassigned(search, group);
	for (size_t first = 0; next_window(search, need, &first, &end); first = end)
		hits++;
	p_value = p_value_of(search, group, need, hits);
	if (p_value > MAX_P_VALUE)
		return true;
	for (size_t first = 0; next_window(search, need, &first, &end); first = end) {
		const struct labels found = find_labels(search, first, end);
		const struct rs_common_dip dip = {
			open_onset(search, (first + end - 1) / 2)->time_s,
			search->flows_in_window[first], shared_label(&found), p_value
		};

		if (spread && dip.flows < need + found.max_at_one_place)
			continue;
		if (!rs_queue_push(search->dips, &dip))
			return false;
		for (size_t i = first; i < end; i++)
			open_onset(search, i)->event = search->dips->count;
	}
	return true;
}

static bool test_majorities(struct search *search, enum rs_shared_part kind)
{
	for (size_t label = 0; label < search->input->label_count; label++) {
		const struct group *group = &search->groups[label];

		if (search->input->bonds[label] == kind && is_testable(search, group) &&
		    !test(search, group, group->flows / 2 + 1, false))
			return false;
	}
	return true;
}

/* The widest groups go first, or one switch's dip would be reported for each of its hosts. */
static bool test_all(struct search *search)
{
	const struct group *fleet = &search->groups[search->input->label_count];
	size_t min_flows = 2; /* With this many flows, a single coincidence is significant. */

	search->tests = 2;
	for (size_t label = 0; label < search->input->label_count; label++)
		search->tests += is_testable(search, &search->groups[label]);
	while (min_flows < fleet->flows && p_value_of(search, fleet, min_flows, 1) > MAX_P_VALUE)
		min_flows++;
	return test(search, fleet, fleet->flows / 2 + 1, false) &&
	       test_majorities(search, RS_SHARED_PART_RAIL) &&
	       test(search, fleet, min_flows, true) &&
	       test_majorities(search, RS_SHARED_PART_HOST) &&
	       test_majorities(search, RS_SHARED_PART_SENDER) &&
	       test_majorities(search, RS_SHARED_PART_RECEIVER) &&
	       test(search, fleet, min_flows, false);
}

/* The last of a flow's groups is the whole fleet. */
static struct group *group_of(const struct search *search, size_t flow, size_t index)
{
	const struct rs_labelled_flow *labelled = &search->input->flows[flow];

	return &search->groups[index < labelled->label_count ? labelled->labels[index]
							     : search->input->label_count];
}

static bool fill_groups(struct search *search)
{
	const struct rs_common_dip_search *input = search->input;

	for (size_t label = 0; label <= input->label_count; label++)
		search->groups[label].onsets = RS_QUEUE_OF(size_t);
	for (size_t i = 0; i < input->onset_count; i++) {
		size_t flow = input->onsets[i].flow;

		search->by_flow[flow]++;
		for (size_t j = 0; j <= input->flows[flow].label_count; j++)
			if (!rs_queue_push(&group_of(search, flow, j)->onsets, &i))
				return false;
	}
	for (size_t flow = 0; flow < input->flow_count; flow++) {
		double dips = (double)search->by_flow[flow];
		double probability =
			dips > 0 ? fmin(1, dips * input->window_s / input->flows[flow].seconds) : 0;

		search->by_flow[flow] = 0;
		for (size_t j = 0; j <= input->flows[flow].label_count; j++) {
			group_of(search, flow, j)->flows++;
			group_of(search, flow, j)->probability_sum += probability;
		}
	}
	return true;
}

static int by_time(const void *left, const void *right)
{
	const struct rs_onset *a = left, *b = right;

	if (a->time_s != b->time_s)
		return a->time_s < b->time_s ? -1 : 1;
	return (a->flow > b->flow) - (a->flow < b->flow);
}

static bool search_with(const struct rs_common_dip_search *input, struct rs_queue *dips)
{
	struct search search = { input, .dips = dips };
	bool ok;

	rs_queue_free(dips);
	for (size_t i = 0; i < input->onset_count; i++)
		input->onsets[i].event = 0;
	search.groups = calloc(input->label_count + 1, sizeof(*search.groups));
	search.open = calloc(input->onset_count + 1, sizeof(size_t));
	search.flows_in_window = calloc(input->onset_count + 1, sizeof(size_t));
	search.by_flow = calloc(input->flow_count, sizeof(size_t));
	search.by_label = calloc(input->label_count + 1, sizeof(size_t));
	ok = search.groups && search.open && search.flows_in_window && search.by_flow &&
	     search.by_label && fill_groups(&search) && test_all(&search);
	for (size_t label = 0; search.groups && label <= input->label_count; label++)
		rs_queue_free(&search.groups[label].onsets);
	free(search.groups);
	free(search.open);
	free(search.flows_in_window);
	free(search.by_flow);
	free(search.by_label);
	return ok;
}

static size_t count_explained(const struct rs_common_dip_search *input)
{
	size_t count = 0;

	for (size_t i = 0; i < input->onset_count; i++)
		count += input->onsets[i].event != 0;
	return count;
}

/* NAN without memory. */
static double usual_length_s(const struct rs_common_dip_search *input)
{
	double *lengths_s = calloc(input->onset_count, sizeof(*lengths_s)), median_s;

	if (!lengths_s)
		return NAN;
	for (size_t i = 0; i < input->onset_count; i++)
		lengths_s[i] = input->onsets[i].length_s;
	median_s = rs_median(lengths_s, input->onset_count);
	free(lengths_s);
	return median_s;
}

/* Congestion reaches flows one after another, so dips may overlap without beginning together. */
int rs_find_common_dips(struct rs_common_dip_search *input, struct rs_queue *dips,
			struct rs_error *err)
{
	struct rs_common_dip_search wide = *input;
	size_t explained = 0;

	if (input->flow_count < 2 || input->onset_count < 2)
		return 0;
	qsort(input->onsets, input->onset_count, sizeof(*input->onsets), by_time);
	wide.window_s = usual_length_s(input);
	if (wide.window_s > input->window_s) {
		if (!search_with(&wide, dips))
			return rs_out_of_memory(err);
		explained = count_explained(input);
	}
	if (!search_with(input, dips))
		return rs_out_of_memory(err);
	if (count_explained(input) >= explained)
		return 0;
	*input = wide;
	return search_with(input, dips) ? 0 : rs_out_of_memory(err);
}
