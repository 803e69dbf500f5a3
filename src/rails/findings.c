/* What stands out among rails. A set of rails is a mask, with a bit for each. */
#include <math.h>
#include <stdarg.h>

#include "analysis/rail_outliers.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "rails/rails.h"

struct rail_context {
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

static json_t *fact(const struct rail_context *rail_context, size_t index, const char *key)
{
	json_t *value = json_object_get(json_array_get(rail_context->rails, index), key);

	return json_is_null(value) ? NULL : value;
}

static double total_gbps(const struct rail_context *rail_context, uint64_t set, const char *stage)
{
	double gbps = 0;

	for (size_t i = 0; i < rail_context->count; i++)
		if (set & bit(i))
			gbps += rs_json_get_figure(fact(rail_context, i, stage), "gbps");
	return set ? gbps : NAN;
}

static struct names names_of(const struct rail_context *rail_context, uint64_t set)
{
	struct names names = { "" };

	for (size_t i = 0; i < rail_context->count; i++)
		if (set & bit(i))
			rs_append(names.text, sizeof(names.text), "%s%s",
				  !names.text[0]  ? ""
				  : set >> i == 1 ? " and "
						  : ", ",
				  rs_json_get_text(json_array_get(rail_context->rails, i), "name"));
	return names;
}

__attribute__((format(printf, 4, 5))) static void
find(struct rail_context *rail_context, const char *why, uint64_t set, const char *format, ...)
{
	json_t *rails = json_array();
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < rail_context->count; i++)
		if (set & bit(i))
			json_array_append(rails, fact(rail_context, i, "name"));
	json_array_append_new(rail_context->findings, json_pack("{ss so so}", "why", why, "rails",
								rails, "text", rs_json_text(text)));
}

static void mark(struct rail_context *rail_context, size_t index, const char *key, bool value)
{
	json_object_set_new(json_array_get(rail_context->rails, index), key,
			    json_boolean(value || json_is_true(fact(rail_context, index, key))));
}

static const json_t *direction_of(const struct rail_context *rail_context, size_t index,
				  const char *stage, bool reverse)
{
	const json_t *figures = fact(rail_context, index, stage);

	return reverse ? json_object_get(figures, "reverse") : figures;
}

static double link_gbps(const struct rail_context *rail_context, size_t index)
{
	return fmax(0, rs_json_get_figure(fact(rail_context, index, "alone"), "link_gbps"));
}

static void compare_alone(struct rail_context *rail_context, bool reverse)
{
	const char *direction = reverse ? " in the reverse direction" : "";
	struct rs_peer peers[RS_MAX_RAILS];

	for (size_t i = 0; i < rail_context->count; i++)
		peers[i] = (struct rs_peer){
			.link_gbps = link_gbps(rail_context, i),
			.gbps = rs_json_get_figure(direction_of(rail_context, i, "alone", reverse),
						   "gbps"),
			.spread_gbps = rs_json_get_figure(
				direction_of(rail_context, i, "alone", reverse), "spread_gbps"),
		};
	rs_compare_peers(peers, rail_context->count);
	for (size_t i = 0; i < rail_context->count; i++) {
		const struct rs_peer *peer = &peers[i], *other = &peers[peer->against];

		if (peer->standing == RS_PEERLESS)
			continue;
		mark(rail_context, i, "odd", peer->standing == RS_BEHIND);
		mark(rail_context, i, "differs", peer->standing == RS_AHEAD);
		mark(rail_context, peer->against, "differs", peer->standing == RS_AHEAD);
		if (peer->standing == RS_BEHIND)
			find(rail_context, "odd", bit(i),
			     "%s is the odd one out%s: %s alone, %.0f%% below the %s of its peers",
			     names_of(rail_context, bit(i)).text, direction,
			     rs_format_rate(peer->gbps).text, 100 * (1 - peer->gbps / other->gbps),
			     rs_format_rate(other->gbps).text);
		if (peer->standing == RS_AHEAD)
			find(rail_context, "differ", bit(i) | bit(peer->against),
			     "the rails differ%s: %s carries %s alone, and %s %s, which is %.0f%% "
			     "less",
			     direction, names_of(rail_context, bit(i)).text,
			     rs_format_rate(peer->gbps).text,
			     names_of(rail_context, bit(peer->against)).text,
			     rs_format_rate(other->gbps).text,
			     100 * (1 - other->gbps / peer->gbps));
	}
}

/* Such a rail is in line with its own link, and so would pass unseen. */
static void find_slower_links(struct rail_context *rail_context)
{
	double fastest_gbps = 0;

	for (size_t i = 0; i < rail_context->count; i++)
		fastest_gbps = fmax(fastest_gbps, link_gbps(rail_context, i));
	for (size_t i = 0; i < rail_context->count; i++)
		if (link_gbps(rail_context, i) > 0 && link_gbps(rail_context, i) < fastest_gbps)
			find(rail_context, "slower-link", bit(i),
			     "%s has a %gG link where another has %gG, and is held only against "
			     "its "
			     "like; if that is not meant, check its cable and both ports' speed",
			     names_of(rail_context, bit(i)).text, link_gbps(rail_context, i),
			     fastest_gbps);
}

/* Those of @among that have the same @key as rail @index. */
static uint64_t sharers(const struct rail_context *rail_context, uint64_t among, size_t index,
			const char *key)
{
	uint64_t set = 0;

	for (size_t i = 0; i < rail_context->count; i++)
		if (json_equal(fact(rail_context, i, key), fact(rail_context, index, key)))
			set |= bit(i);
	return set & among;
}

static void find_shared_remote_ports(struct rail_context *rail_context)
{
	for (size_t i = 0; i < rail_context->count; i++) {
		uint64_t set = sharers(rail_context, UINT64_MAX, i, "far_port");

		if (size_of(set) > 1 && !(set & (bit(i) - 1)))
			find(rail_context, "one-far-port", set,
			     "%s pair with one far port, %s; --remote-dev can give each its own",
			     names_of(rail_context, set).text,
			     rs_json_get_text(json_array_get(rail_context->rails, i), "far_port"));
	}
}

static void compare_stages(struct rail_context *rail_context, size_t index, bool reverse)
{
	const json_t *alone = direction_of(rail_context, index, "alone", reverse);
	double gbps =
		rs_json_get_figure(direction_of(rail_context, index, "together", reverse), "gbps");
	bool fell = rs_falls_short(gbps, rs_json_get_figure(alone, "gbps"),
				   rs_json_get_figure(alone, "spread_gbps"));

	if (isnan(gbps) || isnan(rs_json_get_figure(alone, "gbps")))
		return;
	rail_context->joined |= bit(index);
	rail_context->fallen |= fell ? bit(index) : 0;
	mark(rail_context, index, "falls_together", fell);
}

static void find_fall(struct rail_context *rail_context, uint64_t set, const char *shared,
		      const char *reason)
{
	bool one = size_of(set) == 1;

	find(rail_context, "falls-together", set,
	     "%s %s %s with all rails loaded, against %s %s%s; %s",
	     names_of(rail_context, set).text, one ? "carries" : "carry",
	     rs_format_rate(total_gbps(rail_context, set, "together")).text,
	     rs_format_rate(total_gbps(rail_context, set, "alone")).text,
	     one ? "alone" : "one at a time",
	     rs_falls_short(total_gbps(rail_context, set, "together"),
			    total_gbps(rail_context, set, "alone"), 0)
		     ? ""
		     : " (the fall is in one rail or one direction)",
	     reason);
	json_object_set_new(
		json_array_get(rail_context->findings, json_array_size(rail_context->findings) - 1),
		"shared", shared ? json_string(shared) : json_null());
}

/* Returns the rails whose fall @part may account for. */
static uint64_t blame(struct rail_context *rail_context, size_t index, const struct part *part)
{
	uint64_t set = sharers(rail_context, rail_context->joined, index, part->key);
	const json_t *value = fact(rail_context, index, part->key);
	char reason[256] = "";

	if (size_of(set) < 2 || (part->needs_all && (set & ~rail_context->fallen)) ||
	    (part->needs_contrast && !(rail_context->joined & ~rail_context->fallen)))
		return 0;
	rs_append(reason, sizeof(reason), "they share %s ", part->words);
	if (json_is_string(value))
		rs_append(reason, sizeof(reason), "%.80s", json_string_value(value));
	else
		rs_append(reason, sizeof(reason), "%lld", json_integer_value(value));
	rs_append(reason, sizeof(reason), ", which may be the limit");
	find_fall(rail_context, set, part->key, reason);
	return set;
}

static void explain_falls(struct rail_context *rail_context)
{
	double threads = size_of(rail_context->joined) *
			 rs_json_get_figure(rail_context->report, "threads_per_rail");
	uint64_t left = rail_context->fallen;

	for (size_t part = 0; part < RS_COUNT_OF(parts); part++)
		for (size_t i = 0; i < rail_context->count; i++)
			if (left & bit(i))
				left &= ~blame(rail_context, i, &parts[part]);
	if (left)
		find_fall(rail_context, left, NULL,
			  "the facts recorded of the two hosts do not single out a shared part");
	if (rail_context->fallen && threads > rs_json_get_figure(rail_context->report, "cpus"))
		find(rail_context, "few-cpus", rail_context->joined,
		     "%.0f load threads had %.0f CPU%s, so the fall may be our own", threads,
		     rs_json_get_figure(rail_context->report, "cpus"),
		     rs_json_get_figure(rail_context->report, "cpus") == 1 ? "" : "s");
}

void rs_judge_rails(json_t *report)
{
	struct rail_context rail_context = { .report = report,
					     .rails = json_object_get(report, "rails"),
					     .findings = json_array() };

	rail_context.count = json_array_size(rail_context.rails);
	for (int reverse = 0; reverse < 2; reverse++) {
		compare_alone(&rail_context, reverse);
		for (size_t i = 0; i < rail_context.count; i++)
			compare_stages(&rail_context, i, reverse);
	}
	find_slower_links(&rail_context);
	find_shared_remote_ports(&rail_context);
	explain_falls(&rail_context);
	json_object_update_new(
		report,
		json_pack(
			"{so so so}", "alone_gbps",
			rs_json_number(total_gbps(&rail_context, rail_context.joined, "alone")),
			"together_gbps",
			rs_json_number(total_gbps(&rail_context, rail_context.joined, "together")),
			"findings", rail_context.findings));
}
