/* What stands out among rails. A set of rails is a mask, with a bit for each. */
#include <math.h>
#include <stdarg.h>

#include "analysis/causes.h"
#include "analysis/rail_outliers.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "rails/rails.h"

struct rail_context {
	json_t *report, *rails, *findings;
	size_t count;
	uint64_t measured, slower; /* Measured together, and slower there than alone. */
};

struct names {
	char text[512];
};

/* What rails can have in common, the most specific first. */
static const struct part {
	const char *key, *words;
	bool needs_all;	       /* Every rail on it must be slower. */
	bool needs_unaffected; /* And a rail elsewhere must have kept its rate. */
} parts[] = {
	{ "far_port", "the remote port", false, false },
	{ "card", "the card and PCIe slot at", true, false },
	{ "far_card", "the remote card and PCIe slot at", true, false },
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

static json_t *rail_value(const struct rail_context *context, size_t index, const char *key)
{
	json_t *value = json_object_get(json_array_get(context->rails, index), key);

	return json_is_null(value) ? NULL : value;
}

static double total_gbps(const struct rail_context *context, uint64_t set, const char *stage)
{
	double gbps = 0;

	for (size_t i = 0; i < context->count; i++)
		if (set & bit(i))
			gbps += rs_json_get_figure(rail_value(context, i, stage), "gbps");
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
add_finding(struct rail_context *context, const char *why, uint64_t set, const char *format, ...)
{
	json_t *rails = json_array();
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < context->count; i++)
		if (set & bit(i))
			json_array_append(rails, rail_value(context, i, "name"));
	json_array_append_new(context->findings, json_pack("{ss so so}", "why", why, "rails", rails,
							   "text", rs_json_text(text)));
}

static void mark(struct rail_context *context, size_t index, const char *key, bool value)
{
	json_object_set_new(json_array_get(context->rails, index), key,
			    json_boolean(value || json_is_true(rail_value(context, index, key))));
}

static json_t *direction_of(const struct rail_context *context, size_t index, const char *stage,
			    bool reverse)
{
	json_t *figures = rail_value(context, index, stage);

	return reverse ? json_object_get(figures, "reverse") : figures;
}

static double link_gbps(const struct rail_context *context, size_t index)
{
	return fmax(0, rs_json_get_figure(rail_value(context, index, "alone"), "link_gbps"));
}

/*
 * A step is analysed by itself, and may have no ceiling to show that it is slow. @reference_gbps is
 * such a ceiling. Our own stalls excuse a low mean, but not a low rate between them.
 */
static void withdraw_healthy(struct rail_context *context, size_t index, bool reverse,
			     double reference_gbps)
{
	static const char *const stages[] = { "alone", "together" };

	for (size_t i = 0; i < RS_COUNT_OF(stages); i++) {
		json_t *step = direction_of(context, index, stages[i], reverse);
		bool healthy = rs_json_text_is(step, "cause", rs_cause_name(RS_CAUSE_HEALTHY));

		if (!rs_falls_short(rs_json_get_figure(step, healthy ? "gbps" : "baseline_gbps"),
				    reference_gbps, 0))
			continue;
		json_object_set_new(step, "healthy", json_false());
		if (healthy)
			rs_json_set_text(step, "cause", rs_cause_name(RS_CAUSE_UNEXPLAINED));
	}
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
			withdraw_healthy(context, i, reverse, other->gbps);
		for (size_t j = 0; peer->standing == RS_AHEAD && j < context->count; j++)
			if (j != i && peers[j].link_gbps == peer->link_gbps)
				withdraw_healthy(context, j, reverse, peer->gbps);
		if (peer->standing == RS_BEHIND)
			add_finding(context, "odd", bit(i),
				    "%s is slower than the others%s: %s alone, %.0f%% below the %s "
				    "of similar rails",
				    names_of(context, bit(i)).text, direction,
				    rs_format_rate(peer->gbps).text,
				    100 * (1 - peer->gbps / other->gbps),
				    rs_format_rate(other->gbps).text);
		if (peer->standing == RS_AHEAD)
			add_finding(context, "differ", bit(i) | bit(peer->against),
				    "the rails differ%s: %s carries %s alone, and %s %s, "
				    "which is %.0f%% less",
				    direction, names_of(context, bit(i)).text,
				    rs_format_rate(peer->gbps).text,
				    names_of(context, bit(peer->against)).text,
				    rs_format_rate(other->gbps).text,
				    100 * (1 - other->gbps / peer->gbps));
	}
}

/* Such a rail fills its own link, and so would not be an outlier. */
static void find_slower_links(struct rail_context *context)
{
	double fastest_gbps = 0;

	for (size_t i = 0; i < context->count; i++)
		fastest_gbps = fmax(fastest_gbps, link_gbps(context, i));
	for (size_t i = 0; i < context->count; i++)
		if (link_gbps(context, i) > 0 && link_gbps(context, i) < fastest_gbps)
			add_finding(context, "slower-link", bit(i),
				    "%s has a %gG link where another has %gG, and is compared only "
				    "with links of its speed; if that is not intended, check its "
				    "cable and both ports' speed",
				    names_of(context, bit(i)).text, link_gbps(context, i),
				    fastest_gbps);
}

/* Those of @among that have the same @key as rail @index. */
static uint64_t rails_sharing(const struct rail_context *context, uint64_t among, size_t index,
			      const char *key)
{
	uint64_t set = 0;

	for (size_t i = 0; i < context->count; i++)
		if (json_equal(rail_value(context, i, key), rail_value(context, index, key)))
			set |= bit(i);
	return set & among;
}

static void find_shared_remote_ports(struct rail_context *context)
{
	for (size_t i = 0; i < context->count; i++) {
		uint64_t set = rails_sharing(context, UINT64_MAX, i, "far_port");

		if (size_of(set) > 1 && !(set & (bit(i) - 1)))
			add_finding(
				context, "one-far-port", set,
				"%s pair with one remote port, %s; --remote-dev can give each its "
				"own",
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
	context->measured |= bit(index);
	context->slower |= fell ? bit(index) : 0;
	mark(context, index, "falls_together", fell);
	if (fell)
		withdraw_healthy(context, index, reverse, rs_json_get_figure(alone, "gbps"));
}

static void add_fall_finding(struct rail_context *context, uint64_t set, const char *shared,
			     const char *reason)
{
	double together_gbps = total_gbps(context, set, "together");
	double alone_gbps = total_gbps(context, set, "alone");
	bool one = size_of(set) == 1;

	add_finding(context, "falls-together", set,
		    "%s %s %s with all rails loaded, against %s %s%s; %s",
		    names_of(context, set).text, one ? "carries" : "carry",
		    rs_format_rate(together_gbps).text, rs_format_rate(alone_gbps).text,
		    one ? "alone" : "one at a time",
		    rs_falls_short(together_gbps, alone_gbps, 0)
			    ? ""
			    : " (the rate drop is in one rail or one direction)",
		    reason);
	json_object_set_new(
		json_array_get(context->findings, json_array_size(context->findings) - 1), "shared",
		shared ? json_string(shared) : json_null());
}

/* Returns the rails whose fall @part may account for. */
static uint64_t attribute_to_part(struct rail_context *context, size_t index,
				  const struct part *part)
{
	uint64_t set = rails_sharing(context, context->measured, index, part->key);
	const json_t *value = rail_value(context, index, part->key);
	char reason[256] = "";

	if (size_of(set) < 2 || (part->needs_all && (set & ~context->slower)) ||
	    (part->needs_unaffected && !(context->measured & ~context->slower)))
		return 0;
	rs_append(reason, sizeof(reason), "they share %s ", part->words);
	if (json_is_string(value))
		rs_append(reason, sizeof(reason), "%.80s", json_string_value(value));
	else
		rs_append(reason, sizeof(reason), "%lld", json_integer_value(value));
	rs_append(reason, sizeof(reason), ", which may be the limit");
	add_fall_finding(context, set, part->key, reason);
	return set;
}

static void explain_falls(struct rail_context *context)
{
	double threads = size_of(context->measured) *
			 rs_json_get_figure(context->report, "threads_per_rail");
	double cpus = rs_json_get_figure(context->report, "cpus");
	uint64_t left = context->slower;

	for (size_t part = 0; part < RS_COUNT_OF(parts); part++)
		for (size_t i = 0; i < context->count; i++)
			if (left & bit(i))
				left &= ~attribute_to_part(context, i, &parts[part]);
	if (left)
		add_fall_finding(context, left, NULL,
				 "the recorded topology of the two hosts shows no shared part");
	if (context->slower && threads > cpus)
		add_finding(
			context, "few-cpus", context->measured,
			"%.0f load threads had %.0f CPU%s, so rocescope itself may be the limit",
			threads, cpus, cpus == 1 ? "" : "s");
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
	rs_json_set_number(report, "alone_gbps", total_gbps(&context, context.measured, "alone"));
	rs_json_set_number(report, "together_gbps",
			   total_gbps(&context, context.measured, "together"));
	json_object_set_new(report, "findings", context.findings);
}
