/*
 * A part is as fast as its best flows, so a slow partner does not count against it. Wide parts are
 * judged first, and lower what is expected of their flows. Slow flows that remain are paths.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/stats.h"
#include "base/random.h"
#include "rack_private.h"

enum {
	MAX_SAMPLE = 4096,
	/* With fewer slow flows, a normal retest clears a port. With these it is slow under load.
	 */
	CONCLUSIVE_FLOWS = 3,
	/* Fewer are listed as paths. */
	MIN_PARTIAL_PORT_FLOWS = 4,
	MIN_PARTIAL_RAIL_FLOWS = 8,
};

/* The quantiles from which flows are the best of the rack, and of one part. */
#define RACK_TOP 0.99
#define PART_TOP 0.9
#define MIN_PARTIAL_RAIL_SHARE 0.05
/* In a rack, the probability that slow flows gather at some port by chance. */
#define PARTIAL_P_VALUE 1e-3
#define MIN_SLOW_PROBABILITY 0.01
#define SIGMA_PER_MAD 1.4826
#define ANY_RAIL UINT32_MAX

/* The median of the values that are not slow beside those at quantile @top. Sorts @values. */
static double top_level(double *values, size_t count, double top)
{
	double level;

	if (!count)
		return NAN;
	rs_sort(values, count);
	level = values[(size_t)ceil(top * (double)(count - 1))];
	/* Twice, since noise puts the first level above the middle of its group. */
	for (int pass = 0; pass < 2; pass++) {
		size_t first = rs_lower_bound(values, count, RS_PASSING_SHARE * level);

		level = rs_quantile(values + first, count - first, 0.5);
	}
	return level;
}

/* No flow outruns its ceiling, so any excess is an error of timing. */
static double rate_of(const struct rs_pair_flow *flow)
{
	return fmin(flow->gbps, flow->ceiling_gbps > 0 ? flow->ceiling_gbps : INFINITY);
}

/* The highest of many rates is high by its noise, which would fail sound ports in a large rack. */
static double best_rate(const struct rs_rack_search *search)
{
	double *values = search->values, level, top;
	struct rs_random random = { 0 };
	uint64_t seen = 0;
	size_t count, first;

	for (size_t i = 0; i < search->rack->flow_count; i++)
		if (!search->rack->flows[i].retest)
			rs_reservoir_add(&random, values, MAX_SAMPLE, &seen,
					 rate_of(&search->rack->flows[i]));
	count = rs_reservoir_count(seen, MAX_SAMPLE);
	if (!count)
		return NAN;
	level = top_level(values, count, RACK_TOP);
	top = rs_quantile(values, count, RACK_TOP);
	first = rs_lower_bound(values, count, RS_PASSING_SHARE * level);
	for (size_t i = first; i < count; i++)
		values[i] = fabs(values[i] - level);
	return fmax(level, top - 4 * SIGMA_PER_MAD * rs_median(values + first, count - first));
}

static void add_fault(struct rs_rack_search *search, struct rs_rack_fault fault)
{
	struct rs_rack_faults *found = search->found;

	if (!found->faults || found->count == search->capacity) {
		void *grown = reallocarray(found->faults, 2 * found->count + 8, sizeof(fault));

		search->out_of_memory |= !grown;
		if (!grown)
			return;
		found->faults = grown;
		search->capacity = 2 * found->count + 8;
	}
	found->faults[found->count++] = fault;
}

static bool is_among_best(const struct rs_rack_search *search, const struct rs_pair_flow *flow)
{
	return !flow->retest && flow->gbps >= RS_PASSING_SHARE * search->found->best_gbps;
}

/* By its fastest links: slower ones at their full rate would hide those at half of theirs. */
static void judge_fabric(struct rs_rack_search *search)
{
	struct rs_rack_fault fault = { RS_PART_FABRIC, .sends = true, .receives = true };
	struct rs_random random = { 0 };
	double top_ceiling_gbps = 0;
	uint64_t seen = 0;

	for (size_t i = 0; i < search->rack->flow_count; i++)
		if (is_among_best(search, &search->rack->flows[i]))
			top_ceiling_gbps =
				fmax(top_ceiling_gbps, search->rack->flows[i].ceiling_gbps);
	for (size_t i = 0; i < search->rack->flow_count; i++) {
		const struct rs_pair_flow *flow = &search->rack->flows[i];
		double share = flow->gbps > 0 ? flow->gbps / flow->ceiling_gbps : 0;

		if (flow->retest)
			continue;
		fault.flows++;
		fault.slow_flows += share < RS_PASSING_SHARE;
		if (isfinite(share) && is_among_best(search, flow) &&
		    !(flow->ceiling_gbps < RS_PASSING_SHARE * top_ceiling_gbps))
			rs_reservoir_add(&random, search->values, MAX_SAMPLE, &seen, share);
	}
	fault.shortfall = 1 - rs_median(search->values, rs_reservoir_count(seen, MAX_SAMPLE));
	if (fault.shortfall > 1 - RS_PASSING_SHARE)
		add_fault(search, fault);
}

static double rail_gbps(const struct rs_rack_search *search, const struct rs_pair_flow *flow)
{
	uint32_t from = search->rack->ports[flow->from].rail,
		 to = search->rack->ports[flow->to].rail;

	return search->found->best_gbps * search->rail_shares[from] *
	       (from == to ? 1 : search->rail_shares[to]);
}

/* Two faults on one flow may cost as much as their product. */
static bool is_unexplained(const struct rs_rack_search *search, size_t index)
{
	const struct rs_pair_flow *flow = &search->rack->flows[index];

	return !search->explained[index] &&
	       flow->gbps < RS_PASSING_SHARE * rail_gbps(search, flow) *
				    search->sides[flow->from][RS_SENDS].share *
				    search->sides[flow->to][RS_RECEIVES].share;
}

/* The flows that a rail's ports sent in the rounds. @values has a sample of the unexplained ones.
 */
struct tally {
	size_t flows, slow_flows, sampled;
};

static struct tally tally_rail(const struct rs_rack_search *search, uint32_t rail, bool sample_all)
{
	struct rs_random random = { 0 };
	struct tally tally = { 0 };
	uint64_t seen = 0;

	for (size_t port = 0; port < search->rack->port_count; port++) {
		const struct rs_port_side *side = &search->sides[port][RS_SENDS];

		if (rail != ANY_RAIL && search->rack->ports[port].rail != rail)
			continue;
		for (size_t i = 0; i < side->rounds; i++) {
			bool slow = is_unexplained(search, side->flows[i]);

			tally.flows++;
			tally.slow_flows += slow;
			if (slow || sample_all)
				rs_reservoir_add(&random, search->values, MAX_SAMPLE, &seen,
						 search->rack->flows[side->flows[i]].gbps /
							 search->found->best_gbps);
		}
	}
	tally.sampled = rs_reservoir_count(seen, MAX_SAMPLE);
	return tally;
}

static void judge_rail(struct rs_rack_search *search, uint32_t rail)
{
	struct tally tally = tally_rail(search, rail, true);
	double share = top_level(search->values, tally.sampled, PART_TOP);

	if (!(share < RS_PASSING_SHARE))
		return;
	search->rail_shares[rail] = share;
	add_fault(search,
		  (struct rs_rack_fault){ RS_PART_RAIL, rail, .sends = true, .receives = true,
					  .shortfall = 1 - share, .flows = tally.flows,
					  .slow_flows = tally.slow_flows });
}

struct suspect {
	uint32_t port;
	enum rs_rack_direction direction;
	double weight;
};

static int by_weight(const void *left, const void *right)
{
	const struct suspect *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return a->port != b->port ? (a->port < b->port ? -1 : 1)
				  : (int)a->direction - (int)b->direction;
}

/* Leaves their rates in search->values. */
static size_t count_unexplained(const struct rs_rack_search *search,
				const struct rs_port_side *side)
{
	size_t count = 0;

	for (size_t i = 0; i < side->rounds; i++)
		if (is_unexplained(search, side->flows[i]))
			search->values[count++] = search->rack->flows[side->flows[i]].gbps;
	return count;
}

/* @share is of its rail's rate, and 1 if only some of its flows are slow. */
static void blame_side(struct rs_rack_search *search, struct suspect suspect, double share)
{
	struct rs_port_side *side = &search->sides[suspect.port][suspect.direction];
	size_t slow = count_unexplained(search, side);
	bool sends = suspect.direction == RS_SENDS, partial = share == 1;

	side->share = share;
	side->fault = (struct rs_rack_fault){
		sends ? RS_PART_SENDER : RS_PART_RECEIVER,
		suspect.port,
		.sends = sends,
		.receives = !sends,
		.shortfall =
			1 - (partial ? rs_median(search->values, slow) / search->found->best_gbps
				     : share * search->rail_shares[search->rack->ports[suspect.port]
									   .rail]),
		.flows = side->rounds,
		.partial = partial,
	};
	for (size_t i = 0; i < side->rounds; i++) {
		const struct rs_pair_flow *flow = &search->rack->flows[side->flows[i]];

		side->fault.slow_flows += flow->gbps < RS_PASSING_SHARE * rail_gbps(search, flow);
		search->explained[side->flows[i]] |= partial;
	}
}

/* Whether the partner of @flow is neither at fault nor the partner of @other. */
static bool is_new_partner(const struct rs_rack_search *search, const struct rs_pair_flow *flow,
			   const struct rs_pair_flow *other, enum rs_rack_direction direction)
{
	uint32_t partner = rs_partner(flow, direction);

	return partner != rs_partner(other, direction) &&
	       !search->sides[partner][!direction].fault.flows;
}

/*
 * The share of its rail's rate at which @suspect is slow with every partner, or NAN if it is not.
 * Its weight becomes the number of flows at that rate, less their mean distance from it.
 */
static double steady_share(const struct rs_rack_search *search, struct suspect *suspect)
{
	const struct rs_port_side *side = &search->sides[suspect->port][suspect->direction];
	const struct rs_pair_flow *flows = search->rack->flows, *slow_flow = NULL;
	size_t slow = 0, count = 0, slow_alone = 0, normal_alone = 0;
	double share;

	for (size_t i = 0; i < side->count; i++) {
		const struct rs_pair_flow *flow = &flows[side->flows[i]];
		bool unexplained = is_unexplained(search, side->flows[i]);

		if (!flow->retest && rail_gbps(search, flow) > 0)
			search->values[count++] = flow->gbps / rail_gbps(search, flow);
		if (!flow->retest && unexplained) {
			slow++;
			slow_flow = flow;
		} else if (flow->retest && slow_flow &&
			   is_new_partner(search, flow, slow_flow, suspect->direction)) {
			slow_alone += unexplained;
			normal_alone += !unexplained;
		}
	}
	if (slow + slow_alone < 2 || (normal_alone && slow < CONCLUSIVE_FLOWS))
		return NAN;
	share = top_level(search->values, count, PART_TOP);
	suspect->weight = 0;
	for (size_t i = 0; i < count; i++)
		suspect->weight += 1 - fabs(search->values[i] - share);
	return share < RS_PASSING_SHARE ? share : NAN;
}

/* Whether more of its flows are slow than the rest of its rail, in @rail, makes likely. */
static bool is_often_slow(const struct rs_rack_search *search, struct suspect *suspect,
			  struct tally rail)
{
	const struct rs_port_side *side = &search->sides[suspect->port][suspect->direction];
	size_t slow = count_unexplained(search, side);
	double usual = ((double)rail.slow_flows - (double)slow) /
		       fmax((double)rail.flows - (double)side->rounds, 1);

	suspect->weight = (double)slow;
	return !side->fault.flows && slow >= MIN_PARTIAL_PORT_FLOWS && usual < 1 &&
	       rs_log_binomial_tail(side->rounds, slow, fmax(usual, MIN_SLOW_PROBABILITY)) <
		       log(PARTIAL_P_VALUE / (double)search->rack->port_count);
}

/* With @rails, the tally of each, it finds the ports that are slow with only some partners. */
static void judge_ports(struct rs_rack_search *search, struct suspect *suspects,
			const struct tally *rails)
{
	const struct rs_rack_port *ports = search->rack->ports;
	size_t count = 0;

	for (uint32_t i = 0; i < RS_RACK_DIRECTIONS * search->rack->port_count; i++) {
		struct suspect *suspect = &suspects[count];

		*suspect = (struct suspect){ i / RS_RACK_DIRECTIONS, i % RS_RACK_DIRECTIONS, 0 };
		if (rails ? is_often_slow(search, suspect, rails[ports[suspect->port].rail])
			  : !isnan(steady_share(search, suspect)))
			count++;
	}
	qsort(suspects, count, sizeof(*suspects), by_weight);
	/* Each is judged again, since those before it may explain its flows. */
	for (struct suspect *suspect = suspects; suspect < suspects + count; suspect++) {
		double share = rails ? 1 : steady_share(search, suspect);

		if (isnan(share) ||
		    (rails && !is_often_slow(search, suspect, rails[ports[suspect->port].rail])))
			continue;
		blame_side(search, *suspect, share);
	}
}

/* A port that met only slow ones looks slow, and may have been judged before them. */
static void clear_explained_ports(struct rs_rack_search *search)
{
	for (size_t i = 0; i < RS_RACK_DIRECTIONS * search->rack->port_count; i++) {
		struct rs_port_side *side =
			&search->sides[i / RS_RACK_DIRECTIONS][i % RS_RACK_DIRECTIONS];
		double share = side->share;

		side->share = 1;
		if (share == 1 || count_unexplained(search, side))
			side->share = share;
		else
			side->fault = (struct rs_rack_fault){ 0 };
	}
}

static bool has_many_slow(struct tally tally)
{
	return tally.slow_flows >= MIN_PARTIAL_RAIL_FLOWS &&
	       (double)tally.slow_flows >= MIN_PARTIAL_RAIL_SHARE * (double)tally.flows;
}

static bool is_slow_alone(const struct rs_rack_search *search, const struct rs_port_side *side)
{
	for (size_t i = side->rounds; i < side->count; i++) {
		const struct rs_pair_flow *flow = &search->rack->flows[side->flows[i]];

		if (flow->gbps < RS_PASSING_SHARE * rail_gbps(search, flow))
			return true;
	}
	return false;
}

/* Among many slow flows, some sound ports draw only those. Such a port needs a slow retest. */
static void clear_chance_ports(struct rs_rack_search *search, uint32_t rail)
{
	struct tally tally = tally_rail(search, rail, false);

	if (!has_many_slow(tally))
		return;
	rs_sort(search->values, tally.sampled);
	for (size_t i = 0; i < RS_RACK_DIRECTIONS * search->rack->port_count; i++) {
		struct rs_port_side *side =
			&search->sides[i / RS_RACK_DIRECTIONS][i % RS_RACK_DIRECTIONS];
		double limit = (1 - side->fault.shortfall) / RS_PASSING_SHARE, probability;
		size_t as_slow;

		if (search->rack->ports[i / RS_RACK_DIRECTIONS].rail != rail ||
		    !side->fault.flows || is_slow_alone(search, side))
			continue;
		as_slow = rs_lower_bound(search->values, tally.sampled, nextafter(limit, INFINITY));
		probability = (double)as_slow / (double)tally.sampled * (double)tally.slow_flows /
			      (double)tally.flows;
		if (pow(probability, (double)side->rounds) <
		    PARTIAL_P_VALUE / (double)search->rack->port_count)
			continue;
		side->share = 1;
		side->fault = (struct rs_rack_fault){ 0 };
		side->doubtful = true;
	}
}

/* Slow flows all over a rail, as from a bad spine or colliding routes, are one fault. */
static void judge_scattered(struct rs_rack_search *search, uint32_t rail)
{
	struct tally tally = tally_rail(search, rail, false);
	bool all = rail == ANY_RAIL;

	if (!has_many_slow(tally))
		return;
	add_fault(search,
		  (struct rs_rack_fault){ all ? RS_PART_FABRIC : RS_PART_RAIL, all ? 0 : rail,
					  .sends = true, .receives = true,
					  .shortfall = 1 - rs_median(search->values, tally.sampled),
					  .flows = tally.flows, .slow_flows = tally.slow_flows,
					  .partial = true });
	for (size_t i = 0; i < search->rack->flow_count; i++)
		search->explained[i] |=
			all || search->rack->ports[search->rack->flows[i].from].rail == rail;
}

/* Adds @fault, as one with the last fault if that is the other direction of the same @part. */
static void add_direction(struct rs_rack_search *search, struct rs_rack_fault fault,
			  enum rs_rack_part sending_part, enum rs_rack_part both_part)
{
	struct rs_rack_fault *last =
		search->found->count ? &search->found->faults[search->found->count - 1] : NULL;

	if (!last || last->part != sending_part || last->index != fault.index) {
		add_fault(search, fault);
		return;
	}
	last->part = both_part;
	last->receives = true;
	last->shortfall = fmax(last->shortfall, fault.shortfall);
	last->flows += fault.flows;
	last->slow_flows += fault.slow_flows;
	last->partial &= fault.partial;
}

/* A host is at fault if all of its ports are, and it has several. A slow rail hides one of them. */
static void judge_host(struct rs_rack_search *search, uint32_t host,
		       enum rs_rack_direction direction)
{
	struct rs_rack_fault fault = { RS_PART_HOST, host, .sends = direction == RS_SENDS,
				       .receives = direction == RS_RECEIVES, .partial = true };
	const struct rs_rack *rack = search->rack;
	size_t count = 0;
	double share;

	for (size_t port = 0; port < rack->port_count; port++) {
		const struct rs_port_side *side = &search->sides[port][direction];

		if (rack->ports[port].host != host || !side->rounds)
			continue;
		if (!side->fault.flows && search->rail_shares[rack->ports[port].rail] == 1)
			return;
		if (side->fault.flows)
			search->values[count++] = 1 - side->fault.shortfall;
	}
	if (count < 2)
		return;
	share = top_level(search->values, count, 1);
	fault.shortfall = 1 - share;
	for (size_t port = 0; port < rack->port_count; port++) {
		struct rs_rack_fault *own = &search->sides[port][direction].fault;

		if (rack->ports[port].host != host || !own->flows)
			continue;
		fault.flows += own->flows;
		fault.slow_flows += own->slow_flows;
		fault.partial &= own->partial;
		/* A port that is slower still has a fault of its own too. */
		if (1 - own->shortfall >=
		    RS_PASSING_SHARE * share * search->rail_shares[rack->ports[port].rail])
			own->part = RS_PART_HOST;
	}
	add_direction(search, fault, RS_PART_HOST, RS_PART_HOST);
}

/* The flow between two ports that is still slow: that of the rounds, unless its retest is not. */
static const struct rs_pair_flow *slow_path(const struct rs_rack_search *search, uint32_t from,
					    uint32_t to)
{
	const struct rs_port_side *side = &search->sides[from][RS_SENDS];
	const struct rs_pair_flow *slow = NULL;

	for (size_t i = 0; i < side->count; i++) {
		const struct rs_pair_flow *flow = &search->rack->flows[side->flows[i]];

		if (flow->to != to)
			continue;
		if (!flow->retest && is_unexplained(search, side->flows[i]))
			slow = flow;
		else if (flow->retest && !is_unexplained(search, side->flows[i]))
			return NULL;
	}
	return slow;
}

static void judge_paths(struct rs_rack_search *search)
{
	for (size_t i = 0; i < search->rack->flow_count; i++) {
		const struct rs_pair_flow *flow = &search->rack->flows[i], *there, *back;

		if (flow->retest || !is_unexplained(search, i))
			continue;
		there = slow_path(search, flow->from, flow->to);
		back = slow_path(search, flow->to, flow->from);
		search->found->cleared_flows += !there;
		if (there == flow && (!back || flow->from < flow->to))
			add_fault(search,
				  (struct rs_rack_fault){
					  RS_PART_PATH, flow->from, flow->to, true, back,
					  1 - fmin(flow->gbps, back ? back->gbps : INFINITY) /
							  search->found->best_gbps,
					  .flows = back ? 2 : 1, .slow_flows = back ? 2 : 1 });
	}
}

static void judge_parts(struct rs_rack_search *search, struct suspect *suspects,
			struct tally *rails)
{
	const struct rs_rack *rack = search->rack;
	uint32_t rail_count = 0, host_count = 0, scattered = 0;

	for (size_t port = 0; port < rack->port_count; port++) {
		rail_count = MAX(rail_count, rack->ports[port].rail + 1);
		host_count = MAX(host_count, rack->ports[port].host + 1);
	}
	for (uint32_t rail = 0; rail < rail_count; rail++)
		judge_rail(search, rail);
	judge_ports(search, suspects, NULL);
	clear_explained_ports(search);
	for (uint32_t rail = 0; rail < rail_count; rail++)
		clear_chance_ports(search, rail);
	for (uint32_t rail = 0; rail < rail_count; rail++)
		rails[rail] = tally_rail(search, rail, false);
	judge_ports(search, suspects, rails);
	for (uint32_t rail = 0; rail < rail_count; rail++)
		scattered += has_many_slow(tally_rail(search, rail, false));
	if (scattered == rail_count)
		judge_scattered(search, ANY_RAIL);
	for (uint32_t rail = 0; scattered && rail < rail_count; rail++)
		judge_scattered(search, rail);

	for (uint32_t i = 0; i < RS_RACK_DIRECTIONS * host_count; i++)
		judge_host(search, i / RS_RACK_DIRECTIONS, i % RS_RACK_DIRECTIONS);
	for (size_t i = 0; i < RS_RACK_DIRECTIONS * rack->port_count; i++) {
		struct rs_rack_fault fault =
			search->sides[i / RS_RACK_DIRECTIONS][i % RS_RACK_DIRECTIONS].fault;

		if (fault.flows && fault.part != RS_PART_HOST)
			add_direction(search, fault, RS_PART_SENDER, RS_PART_PORT);
	}
	judge_paths(search);
	for (size_t i = 0; i < rack->flow_count; i++) {
		const struct rs_pair_flow *flow = &rack->flows[i];

		if (flow->gbps >= RS_PASSING_SHARE * rail_gbps(search, flow))
			search->sides[flow->from][RS_SENDS].normal =
				search->sides[flow->to][RS_RECEIVES].normal = true;
	}
}

/* Shares out @indexes, which has room for two of each flow, among the sides. */
static void index_flows(struct rs_rack_search *search, uint32_t *indexes)
{
	const struct rs_rack *rack = search->rack;

	for (size_t i = 0; i < rack->flow_count; i++) {
		search->sides[rack->flows[i].from][RS_SENDS].count++;
		search->sides[rack->flows[i].to][RS_RECEIVES].count++;
	}
	for (size_t i = 0; i < RS_RACK_DIRECTIONS * rack->port_count; i++) {
		struct rs_port_side *side =
			&search->sides[i / RS_RACK_DIRECTIONS][i % RS_RACK_DIRECTIONS];
		size_t count = side->count;

		*side = (struct rs_port_side){ indexes, .share = 1 };
		indexes += count;
		search->rail_shares[i / RS_RACK_DIRECTIONS] = 1;
	}
	for (int retest = 0; retest < 2; retest++)
		for (uint32_t i = 0; i < rack->flow_count; i++)
			for (int way = 0;
			     rack->flows[i].retest == retest && way < RS_RACK_DIRECTIONS; way++) {
				struct rs_port_side *side =
					&search->sides[rs_partner(&rack->flows[i], !way)][way];

				side->flows[side->count++] = i;
				side->rounds += !retest;
			}
}

bool rs_find_rack_faults(const struct rs_rack *rack, struct rs_rack_faults *found)
{
	size_t ports = rack->port_count + 1, flows = rack->flow_count + 1;
	struct rs_rack_search search = {
		rack,
		found,
		calloc(ports, sizeof(*search.sides)),
		calloc(ports, sizeof(double)),
		calloc(flows, sizeof(bool)),
		.values = calloc(flows, sizeof(double)),
	};
	uint32_t *indexes = calloc(RS_RACK_DIRECTIONS * flows, sizeof(*indexes));
	struct suspect *suspects = calloc(RS_RACK_DIRECTIONS * ports, sizeof(*suspects));
	struct tally *rails = calloc(ports, sizeof(*rails));
	bool done = search.sides && search.rail_shares && search.explained && search.values &&
		    indexes && suspects && rails;

	*found = (struct rs_rack_faults){ .best_gbps = NAN };
	if (done) {
		index_flows(&search, indexes);
		found->best_gbps = best_rate(&search);
		judge_fabric(&search);
		if (found->best_gbps > 0)
			judge_parts(&search, suspects, rails);
		done = !search.out_of_memory && rs_plan_retests(&search);
	}
	free(rails);
	free(suspects);
	free(indexes);
	free(search.values);
	free(search.explained);
	free(search.rail_shares);
	free(search.sides);
	return done;
}

void rs_rack_faults_free(struct rs_rack_faults *found)
{
	free(found->faults);
	free(found->retests);
	*found = (struct rs_rack_faults){ 0 };
}
