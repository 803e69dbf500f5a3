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

static json_t *fact(const struct rail_context *context, size_t index, const char *key)
{
	json_t *value = json_object_get(json_array_get(context->rails, index), key);

	return json_is_null(value) ? NULL : value;
}

static double total_gbps(const struct rail_context *context, uint64_t set, const char *stage)
{
	double gbps = 0;

	for (size_t i = 0; i < context->count; i++)
		if (set & bit(i))
			gbps += rs_json_get_figure(fact(context, i, stage), "gbps");
	return set ? gbps : NAN;
}

static struct names names_of(const struct rail_context *context, uint64_t set)
{
	struct names names = { "" };

	for (size_t i = 0; i < context->count; i++)
		if (set & bit(i))
			rs_append(names.text, sizeof(names.text), "%s%s",
				  !names.text[0]  ? ""
				  : set >> i == 1 ? " and "
						  : ", ",
				  rs_json_get_text(json_array_get(context->rails, i), "name"));
	return names;
}

__attribute__((format(printf, 4, 5))) static void
find(struct rail_context *context, const char *why, uint64_t set, const char *format, ...)
{
	json_t *rails = json_array();
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < context->count; i++)
		if (set & bit(i))
			json_array_append(rails, fact(context, i, "name"));
	json_array_append_new(context->findings, json_pack("{ss so so}", "why", why, "rails", rails,
							   "text", rs_json_text(text)));
}

static void mark(struct rail_context *context, size_t index, const char *key, bool value)
{
	json_object_set_new(json_array_get(context->rails, index), key,
			    json_boolean(value || json_is_true(fact(context, index, key))));
}

static const json_t *direction_of(const struct rail_context *context, size_t index,
				  const char *stage, bool reverse)
{
	const json_t *figures = fact(context, index, stage);

	return reverse ? json_object_get(figures, "reverse") : figures;
}

static double link_gbps(const struct rail_context *context, size_t index)
{
	return fmax(0, rs_json_get_figure(fact(context, index, "alone"), "link_gbps"));
}

static void compare_alone(struct rail_context *context, bool reverse)
{
	const char *direction = reverse ? " in the reverse direction" : "";
	struct rs_peer peers[RS_MAX_RAILS];

	for (size_t i = 0; i < context->count; i++) {
		const json_t *alone = direction_of(context, i, "alone", reverse);

		peers[i] =
			(struct rs_peer){ .link_gbps = link_gbps(context, i),
					  .gbps = rs_json_get_figure(alone, "gbps"),
					  .spread_gbps = rs_json_get_figure(alone, "spread_gbps") };
	}
	rs_compare_peers(peers, context->count);
	for (size_t i = 0; i < context->count; i++) {
		const struct rs_peer *peer = &peers[i], *other = &peers[peer->against];

		if (peer->standing == RS_PEERLESS)
			continue;
		mark(context, i, "odd", peer->standing == RS_BEHIND);
		mark(context, i, "differs", peer->standing == RS_AHEAD);
		mark(context, peer->against, "differs", peer->standing == RS_AHEAD);
		if (peer->standing == RS_BEHIND)
			find(context, "odd", bit(i),
			     "%s is the odd one out%s: %s alone, %.0f%% below the %s of its peers",
			     names_of(context, bit(i)).text, direction,
			     rs_format_rate(peer->gbps).text, 100 * (1 - peer->gbps / other->gbps),
			     rs_format_rate(other->gbps).text);
		if (peer->standing == RS_AHEAD)
			find(context, "differ", bit(i) | bit(peer->against),
			     "the rails differ%s: %s carries %s alone, and %s %s, which is %.0f%% "
			     "less",
			     direction, names_of(context, bit(i)).text,
			     rs_format_rate(peer->gbps).text,
			     names_of(context, bit(peer->against)).text,
			     rs_format_rate(other->gbps).text,
			     100 * (1 - other->gbps / peer->gbps));
	}
}

/* Such a rail is in line with its own link, and so would pass unseen. */
static void find_slower_links(struct rail_context *context)
{
	double fastest_gbps = 0;

	for (size_t i = 0; i < context->count; i++)
		fastest_gbps = fmax(fastest_gbps, link_gbps(context, i));
	for (size_t i = 0; i < context->count; i++)
		if (link_gbps(context, i) > 0 && link_gbps(context, i) < fastest_gbps)
			find(context, "slower-link", bit(i),
			     "%s has a %gG link where another has %gG, and is held only against "
			     "its "
			     "like; if that is not meant, check its cable and both ports' speed",
			     names_of(context, bit(i)).text, link_gbps(context, i), fastest_gbps);
}

/* Those of @among that have the same @key as rail @index. */
static uint64_t sharers(const struct rail_context *context, uint64_t among, size_t index,
			const char *key)
{
	uint64_t set = 0;

	for (size_t i = 0; i < context->count; i++)
		if (json_equal(fact(context, i, key), fact(context, index, key)))
			set |= bit(i);
	return set & among;
}

static void find_shared_remote_ports(struct rail_context *context)
{
	for (size_t i = 0; i < context->count; i++) {
		uint64_t set = sharers(context, UINT64_MAX, i, "far_port");

		if (size_of(set) > 1 && !(set & (bit(i) - 1)))
			find(context, "one-far-port", set,
			     "%s pair with one far port, %s; --remote-dev can give each its own",
			     names_of(context, set).text,
			     rs_json_get_text(json_array_get(context->rails, i), "far_port"));
	}
}

static void compare_stages(struct rail_context *context, size_t index, bool reverse)
{
	const json_t *alone = direction_of(context, index, "alone", reverse);
	double gbps = rs_json_get_figure(direction_of(context, index, "together", reverse), "gbps");
	bool fell = rs_falls_short(gbps, rs_json_get_figure(alone, "gbps"),
				   rs_json_get_figure(alone, "spread_gbps"));

	if (isnan(gbps) || isnan(rs_json_get_figure(alone, "gbps")))
		return;
	context->joined |= bit(index);
	context->fallen |= fell ? bit(index) : 0;
	mark(context, index, "falls_together", fell);
}

static void find_fall(struct rail_context *context, uint64_t set, const char *shared,
		      const char *reason)
{
	double together_gbps = total_gbps(context, set, "together");
	double alone_gbps = total_gbps(context, set, "alone");
	bool one = size_of(set) == 1;

	find(context, "falls-together", set, "%s %s %s with all rails loaded, against %s %s%s; %s",
	     names_of(context, set).text, one ? "carries" : "carry",
	     rs_format_rate(together_gbps).text, rs_format_rate(alone_gbps).text,
	     one ? "alone" : "one at a time",
	     rs_falls_short(together_gbps, alone_gbps, 0)
		     ? ""
		     : " (the fall is in one rail or one direction)",
	     reason);
	json_object_set_new(
		json_array_get(context->findings, json_array_size(context->findings) - 1), "shared",
		shared ? json_string(shared) : json_null());
}

/* Returns the rails whose fall @part may account for. */
static uint64_t blame(struct rail_context *context, size_t index, const struct part *part)
{
	uint64_t set = sharers(context, context->joined, index, part->key);
	const json_t *value = fact(context, index, part->key);
	char reason[256] = "";

	if (size_of(set) < 2 || (part->needs_all && (set & ~context->fallen)) ||
	    (part->needs_contrast && !(context->joined & ~context->fallen)))
		return 0;
	rs_append(reason, sizeof(reason), "they share %s ", part->words);
	if (json_is_string(value))
		rs_append(reason, sizeof(reason), "%.80s", json_string_value(value));
	else
		rs_append(reason, sizeof(reason), "%lld", json_integer_value(value));
	rs_append(reason, sizeof(reason), ", which may be the limit");
	find_fall(context, set, part->key, reason);
	return set;
}

static void explain_falls(struct rail_context *context)
{
	double threads =
		size_of(context->joined) * rs_json_get_figure(context->report, "threads_per_rail");
	double cpus = rs_json_get_figure(context->report, "cpus");
	uint64_t left = context->fallen;

	for (size_t part = 0; part < RS_COUNT_OF(parts); part++)
		for (size_t i = 0; i < context->count; i++)
			if (left & bit(i))
				left &= ~blame(context, i, &parts[part]);
	if (left)
		find_fall(context, left, NULL,
			  "the facts recorded of the two hosts do not single out a shared part");
	if (context->fallen && threads > cpus)
		find(context, "few-cpus", context->joined,
		     "%.0f load threads had %.0f CPU%s, so the fall may be our own", threads, cpus,
		     cpus == 1 ? "" : "s");
}

void rs_judge_rails(json_t *report)
{
	struct rail_context context = { .report = report,
					.rails = json_object_get(report, "rails"),
					.findings = json_array() };

	context.count = json_array_size(context.rails);
	for (int reverse = 0; reverse < 2; reverse++) {
		compare_alone(&context, reverse);
		for (size_t i = 0; i < context.count; i++)
			compare_stages(&context, i, reverse);
	}
	find_slower_links(&context);
	find_shared_remote_ports(&context);
	explain_falls(&context);
	rs_json_set_number(report, "alone_gbps", total_gbps(&context, context.joined, "alone"));
	rs_json_set_number(report, "together_gbps",
			   total_gbps(&context, context.joined, "together"));
	json_object_set_new(report, "findings", context.findings);
}
