/* What stands out among rails. A set of rails is a mask, with a bit for each. */
#include <math.h>
#include <stdarg.h>

#include "analysis/rail_outliers.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "rails/rails.h"

struct court {
	json_t *report, *rails, *findings;
	size_t count;
	uint64_t joined, fallen; /* Measured together, and slower there than alone. */
};

struct names {
	char text[512];
};

/* What rails can have in common, the most telling first. */
static const struct part {
	const char *key, *words;
	bool needs_all;	     /* Every rail on it must have fallen. */
	bool needs_contrast; /* And a rail elsewhere must have held. */
} parts[] = {
	{ "far_port", "the far port", false, false },
	{ "card", "the card and PCIe slot at", true, false },
	{ "far_card", "the far card and PCIe slot at", true, false },
	{ "pcie_root_port", "a PCIe switch, below root port", true, false },
	{ "numa_node", "NUMA node", true, true },
};

static uint64_t bit(size_t index)
{
	return UINT64_C(1) << index;
}

static int size_of(uint64_t set)
{
	return __builtin_popcountll(set);
}

static json_t *fact(const struct court *court, size_t index, const char *key)
{
	json_t *value = json_object_get(json_array_get(court->rails, index), key);

	return json_is_null(value) ? NULL : value;
}

static double total_gbps(const struct court *court, uint64_t set, const char *stage)
{
	double gbps = 0;

	for (size_t i = 0; i < court->count; i++)
		if (set & bit(i))
			gbps += rs_json_get_figure(fact(court, i, stage), "gbps");
	return set ? gbps : NAN;
}

static struct names names_of(const struct court *court, uint64_t set)
{
	struct names names = { "" };

	for (size_t i = 0; i < court->count; i++)
		if (set & bit(i))
			rs_append(names.text, sizeof(names.text), "%s%s",
				  !names.text[0]  ? ""
				  : set >> i == 1 ? " and "
						  : ", ",
				  rs_json_get_text(json_array_get(court->rails, i), "name"));
	return names;
}

__attribute__((format(printf, 4, 5))) static void find(struct court *court, const char *why,
						       uint64_t set, const char *format, ...)
{
	json_t *rails = json_array();
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < court->count; i++)
		if (set & bit(i))
			json_array_append(rails, fact(court, i, "name"));
	json_array_append_new(court->findings, json_pack("{ss so so}", "why", why, "rails", rails,
							 "text", rs_json_text(text)));
}

static void mark(struct court *court, size_t index, const char *key, bool value)
{
	json_object_set_new(json_array_get(court->rails, index), key,
			    json_boolean(value || json_is_true(fact(court, index, key))));
}

static const json_t *way_of(const struct court *court, size_t index, const char *stage,
			    bool reverse)
{
	const json_t *figures = fact(court, index, stage);

	return reverse ? json_object_get(figures, "reverse") : figures;
}

static double link_gbps(const struct court *court, size_t index)
{
	return fmax(0, rs_json_get_figure(fact(court, index, "alone"), "link_gbps"));
}

static void compare_alone(struct court *court, bool reverse)
{
	const char *way = reverse ? " in the reverse direction" : "";
	struct rs_peer peers[RS_MAX_RAILS];

	for (size_t i = 0; i < court->count; i++)
		peers[i] = (struct rs_peer){
			.link_gbps = link_gbps(court, i),
			.gbps = rs_json_get_figure(way_of(court, i, "alone", reverse), "gbps"),
			.spread_gbps = rs_json_get_figure(way_of(court, i, "alone", reverse),
							  "spread_gbps"),
		};
	rs_compare_peers(peers, court->count);
	for (size_t i = 0; i < court->count; i++) {
		const struct rs_peer *peer = &peers[i], *other = &peers[peer->against];

		if (peer->standing == RS_PEERLESS)
			continue;
		mark(court, i, "odd", peer->standing == RS_BEHIND);
		mark(court, i, "differs", peer->standing == RS_AHEAD);
		mark(court, peer->against, "differs", peer->standing == RS_AHEAD);
		if (peer->standing == RS_BEHIND)
			find(court, "odd", bit(i),
			     "%s is the odd one out%s: %s alone, %.0f%% below the %s of its peers",
			     names_of(court, bit(i)).text, way, rs_format_rate(peer->gbps).text,
			     100 * (1 - peer->gbps / other->gbps),
			     rs_format_rate(other->gbps).text);
		if (peer->standing == RS_AHEAD)
			find(court, "differ", bit(i) | bit(peer->against),
			     "the rails differ%s: %s carries %s alone, and %s %s, which is %.0f%% "
			     "less",
			     way, names_of(court, bit(i)).text, rs_format_rate(peer->gbps).text,
			     names_of(court, bit(peer->against)).text,
			     rs_format_rate(other->gbps).text,
			     100 * (1 - other->gbps / peer->gbps));
	}
}

/* Such a rail is in line with its own link, and so would pass unseen. */
static void find_slower_links(struct court *court)
{
	double fastest_gbps = 0;

	for (size_t i = 0; i < court->count; i++)
		fastest_gbps = fmax(fastest_gbps, link_gbps(court, i));
	for (size_t i = 0; i < court->count; i++)
		if (link_gbps(court, i) > 0 && link_gbps(court, i) < fastest_gbps)
			find(court, "slower-link", bit(i),
			     "%s has a %gG link where another has %gG, and is held only against "
			     "its "
			     "like; if that is not meant, check its cable and both ports' speed",
			     names_of(court, bit(i)).text, link_gbps(court, i), fastest_gbps);
}

/* Those of @among that have the same @key as rail @index. */
static uint64_t sharers(const struct court *court, uint64_t among, size_t index, const char *key)
{
	uint64_t set = 0;

	for (size_t i = 0; i < court->count; i++)
		if (json_equal(fact(court, i, key), fact(court, index, key)))
			set |= bit(i);
	return set & among;
}

static void find_shared_far_ports(struct court *court)
{
	for (size_t i = 0; i < court->count; i++) {
		uint64_t set = sharers(court, UINT64_MAX, i, "far_port");

		if (size_of(set) > 1 && !(set & (bit(i) - 1)))
			find(court, "one-far-port", set,
			     "%s pair with one far port, %s; --remote-dev can give each its own",
			     names_of(court, set).text,
			     rs_json_get_text(json_array_get(court->rails, i), "far_port"));
	}
}

static void compare_stages(struct court *court, size_t index, bool reverse)
{
	const json_t *alone = way_of(court, index, "alone", reverse);
	double gbps = rs_json_get_figure(way_of(court, index, "together", reverse), "gbps");
	bool fell = rs_falls_short(gbps, rs_json_get_figure(alone, "gbps"),
				   rs_json_get_figure(alone, "spread_gbps"));

	if (isnan(gbps) || isnan(rs_json_get_figure(alone, "gbps")))
		return;
	court->joined |= bit(index);
	court->fallen |= fell ? bit(index) : 0;
	mark(court, index, "falls_together", fell);
}

static void find_fall(struct court *court, uint64_t set, const char *shared, const char *reason)
{
	bool one = size_of(set) == 1;

	find(court, "falls-together", set, "%s %s %s with all rails loaded, against %s %s%s; %s",
	     names_of(court, set).text, one ? "carries" : "carry",
	     rs_format_rate(total_gbps(court, set, "together")).text,
	     rs_format_rate(total_gbps(court, set, "alone")).text, one ? "alone" : "one at a time",
	     rs_falls_short(total_gbps(court, set, "together"), total_gbps(court, set, "alone"), 0)
		     ? ""
		     : " (the fall is in one rail or one direction)",
	     reason);
	json_object_set_new(json_array_get(court->findings, json_array_size(court->findings) - 1),
			    "shared", shared ? json_string(shared) : json_null());
}

/* Returns the rails whose fall @part may account for. */
static uint64_t blame(struct court *court, size_t index, const struct part *part)
{
	uint64_t set = sharers(court, court->joined, index, part->key);
	const json_t *value = fact(court, index, part->key);
	char reason[256] = "";

	if (size_of(set) < 2 || (part->needs_all && (set & ~court->fallen)) ||
	    (part->needs_contrast && !(court->joined & ~court->fallen)))
		return 0;
	rs_append(reason, sizeof(reason), "they share %s ", part->words);
	if (json_is_string(value))
		rs_append(reason, sizeof(reason), "%.80s", json_string_value(value));
	else
		rs_append(reason, sizeof(reason), "%lld", json_integer_value(value));
	rs_append(reason, sizeof(reason), ", which may be the limit");
	find_fall(court, set, part->key, reason);
	return set;
}

static void explain_falls(struct court *court)
{
	double threads =
		size_of(court->joined) * rs_json_get_figure(court->report, "threads_per_rail");
	uint64_t left = court->fallen;

	for (size_t part = 0; part < RS_COUNT_OF(parts); part++)
		for (size_t i = 0; i < court->count; i++)
			if (left & bit(i))
				left &= ~blame(court, i, &parts[part]);
	if (left)
		find_fall(court, left, NULL,
			  "the facts recorded of the two hosts do not single out a shared part");
	if (court->fallen && threads > rs_json_get_figure(court->report, "cpus"))
		find(court, "few-cpus", court->joined,
		     "%.0f load threads had %.0f CPU%s, so the fall may be our own", threads,
		     rs_json_get_figure(court->report, "cpus"),
		     rs_json_get_figure(court->report, "cpus") == 1 ? "" : "s");
}

void rs_judge_rails(json_t *report)
{
	struct court court = { .report = report,
			       .rails = json_object_get(report, "rails"),
			       .findings = json_array() };

	court.count = json_array_size(court.rails);
	for (int reverse = 0; reverse < 2; reverse++) {
		compare_alone(&court, reverse);
		for (size_t i = 0; i < court.count; i++)
			compare_stages(&court, i, reverse);
	}
	find_slower_links(&court);
	find_shared_far_ports(&court);
	explain_falls(&court);
	json_object_update_new(
		report, json_pack("{so so so}", "alone_gbps",
				  rs_json_number(total_gbps(&court, court.joined, "alone")),
				  "together_gbps",
				  rs_json_number(total_gbps(&court, court.joined, "together")),
				  "findings", court.findings));
}
