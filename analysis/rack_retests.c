/* Which flow, run alone, shows the cause of each of a rack's faults. */
#include <stdlib.h>

#include "rack_private.h"

#define NO_PORT UINT32_MAX

static bool is_good(const struct rs_rack_search *search, uint32_t port,
		    enum rs_rack_direction direction)
{
	return !search->sides[port][direction].fault.flows && search->sides[port][direction].normal;
}

/* The retest of @port with @partner, or with any that is not at fault if that is NO_PORT. */
static ptrdiff_t find_retest(const struct rs_rack_search *search, uint32_t port,
			     enum rs_rack_direction direction, uint32_t partner)
{
	const struct rs_port_side *side = &search->sides[port][direction];

	for (size_t i = side->rounds; i < side->count; i++) {
		uint32_t other = rs_partner(&search->rack->flows[side->flows[i]], direction);

		if (partner == NO_PORT ? !search->sides[other][!direction].fault.flows
				       : other == partner)
			return side->flows[i];
	}
	return RS_NO_FLOW;
}

/* The retest of @port with @partner if that has run. Otherwise it is added to the list. */
static ptrdiff_t want(const struct rs_rack_search *search, uint32_t port,
		      enum rs_rack_direction direction, uint32_t partner)
{
	struct rs_retest retest = { direction == RS_SENDS ? port : partner,
				    direction == RS_SENDS ? partner : port };
	ptrdiff_t done =
		partner == NO_PORT ? RS_NO_FLOW : find_retest(search, port, direction, partner);

	if (partner != NO_PORT && done == RS_NO_FLOW)
		search->found->retests[search->found->retest_count++] = retest;
	return done;
}

/* The next good port on the same rail other than @except; failing that, the last that it met. */
static uint32_t choose_partner(const struct rs_rack_search *search, uint32_t port,
			       enum rs_rack_direction direction, uint32_t except)
{
	const struct rs_port_side *side = &search->sides[port][direction];
	const struct rs_rack *rack = search->rack;

	for (size_t step = 1; step < rack->port_count; step++) {
		uint32_t other = (uint32_t)((port + step) % rack->port_count);

		if (other != except && rack->ports[other].rail == rack->ports[port].rail &&
		    rack->ports[other].host != rack->ports[port].host &&
		    is_good(search, other, !direction))
			return other;
	}
	if (except != NO_PORT || !side->rounds)
		return NO_PORT;
	return rs_partner(&rack->flows[side->flows[side->rounds - 1]], direction);
}

static ptrdiff_t retest_port(const struct rs_rack_search *search, uint32_t port,
			     enum rs_rack_direction direction)
{
	ptrdiff_t done = find_retest(search, port, direction, NO_PORT);

	return done != RS_NO_FLOW ? done
				  : want(search, port, direction,
					 choose_partner(search, port, direction, NO_PORT));
}

/* An end that has had no normal flow may itself be the fault, so it meets a good port too. */
static ptrdiff_t retest_path(const struct rs_rack_search *search, uint32_t from, uint32_t to)
{
	if (!search->sides[from][RS_SENDS].normal)
		want(search, from, RS_SENDS, choose_partner(search, from, RS_SENDS, to));
	if (!search->sides[to][RS_RECEIVES].normal)
		want(search, to, RS_RECEIVES, choose_partner(search, to, RS_RECEIVES, from));
	return want(search, from, RS_SENDS, to);
}

/* Whether the flows of @port in @direction show @fault, and no narrower one. */
static bool shows(const struct rs_rack_search *search, const struct rs_rack_fault *fault,
		  uint32_t port, enum rs_rack_direction direction)
{
	const struct rs_port_side *side = &search->sides[port][direction];
	const struct rs_rack_port *place = &search->rack->ports[port];

	if (fault->part == RS_PART_HOST)
		return place->host == fault->index && side->fault.part == RS_PART_HOST;
	return side->rounds && !side->fault.flows &&
	       (fault->part == RS_PART_RAIL ? place->rail == fault->index
					    : search->rail_shares[place->rail] == 1);
}

static ptrdiff_t retest_fault(const struct rs_rack_search *search,
			      const struct rs_rack_fault *fault)
{
	enum rs_rack_direction direction = fault->sends ? RS_SENDS : RS_RECEIVES;

	if (fault->part == RS_PART_PATH) {
		ptrdiff_t done = retest_path(search, fault->index, fault->to);

		if (fault->receives)
			retest_path(search, fault->to, fault->index);
		return done;
	}
	if (fault->part >= RS_PART_PORT)
		return retest_port(search, fault->index, direction);
	for (uint32_t port = 0; port < search->rack->port_count; port++)
		if (shows(search, fault, port, direction))
			return retest_port(search, port, direction);
	return RS_NO_FLOW;
}

bool rs_plan_retests(const struct rs_rack_search *search)
{
	/* A path that is slow both ways, and both directions of its ends. */
	const size_t most_per_fault = 6;
	size_t sides = RS_RACK_DIRECTIONS * search->rack->port_count;
	struct rs_rack_faults *found = search->found;

	found->retests = calloc(most_per_fault * found->count + sides + 1, sizeof(*found->retests));
	for (size_t i = 0; found->retests && i < found->count; i++)
		found->faults[i].retest = retest_fault(search, &found->faults[i]);
	for (uint32_t i = 0; found->retests && i < sides; i++) {
		const struct rs_port_side *side =
			&search->sides[i / RS_RACK_DIRECTIONS][i % RS_RACK_DIRECTIONS];

		if (side->doubtful && side->count == side->rounds)
			retest_port(search, i / RS_RACK_DIRECTIONS, i % RS_RACK_DIRECTIONS);
	}
	return found->retests;
}
