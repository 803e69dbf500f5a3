/* What to do about the winner: the commands that set its limit, or why there are none. */
#include "base/units.h"
#include "comparison_private.h"
#include "qos/settings.h"

/* Payload alone stays below this multiple of a limit, whichever headers the NIC's limiter counts.
 */
#define MAX_OVER_LIMIT 1.02

/* RS_UNKNOWN if the arm does not have it. */
static int64_t limit_kbps(const json_t *arm, size_t class)
{
	const json_t *gbps = rs_json_get_item(arm, "maxrate_gbps", class);
	double kbps = json_number_value(gbps) * RS_KBPS_PER_GBPS;

	return json_is_number(gbps) && kbps >= 0 && kbps <= (double)RS_MAX_KBPS ? llround(kbps)
										: RS_UNKNOWN;
}

/* In iproute2 "Gbps" would be gigabytes. */
static void say_dcb_limit(struct rs_line *line, size_t class, int64_t kbps)
{
	static const char prefixes[] = "KMG";
	size_t prefix = 0;

	for (; kbps % 1000 == 0 && prefixes[prefix + 1]; prefix++)
		kbps /= 1000;
	RS_SAY(*line, " %zu:%lld%cbit", class, (long long)kbps, prefixes[prefix]);
}

/* mlnx_qos sets all eight classes, and dcb those that it is given. */
static void add_commands(json_t *comparison, const json_t *winner)
{
	const json_t *base = arm_at(comparison, 0);
	json_t *commands = json_object_get(comparison, "commands");
	json_t *advice = json_object_get(comparison, "advice");
	const char *netdev = rs_json_get_word(
		rs_json_text_is(winner, "netdev", "") ? comparison : winner, "netdev", "NETDEV");
	struct rs_line all = { "" }, changed = { "" }, for_old_dcb = { "" };
	bool whole = true;

	for (size_t class = 0; class < RS_CLASSES; class ++) {
		int64_t kbps = limit_kbps(winner, class);

		if (kbps == RS_UNKNOWN)
			return;
		whole = whole && kbps % (int64_t)RS_KBPS_PER_GBPS == 0;
		RS_SAY(all, "%s%.0f", class ? "," : "", (double)kbps / RS_KBPS_PER_GBPS);
		if (kbps == limit_kbps(base, class))
			continue;
		say_dcb_limit(&changed, class, kbps);
		/* Before iproute2's commit e7d4c060a938, dcb sends bytes a second as kbit/s. */
		say_dcb_limit(&for_old_dcb, class, kbps / 125);
	}
	if (!changed.text[0])
		return;
	if (whole)
		rs_add_sentence(commands, "sudo mlnx_qos -i %s -r %s", netdev, all.text);
	rs_add_sentence(commands, "sudo dcb maxrate set dev %s tc-maxrate%s", netdev, changed.text);
	rs_add_sentence(json_object_get(comparison, "notes"),
			"dcb before iproute2 6.18 asks for a limit 125 times too high (see `ip "
			"-V`), so give it%s instead, and check the result with `rocescope qos`",
			for_old_dcb.text);
	rs_add_sentence(
		advice, "This NIC enforced that limit. A reboot loses it, so set it at boot %s",
		whole ? "with either command:" : "with dcb (mlnx_qos takes whole Gb/s only):");
}

static void explain_pacer(json_t *comparison, const json_t *arm)
{
	json_t *advice = json_object_get(comparison, "advice");

	if (rs_json_text_is(arm, "why", ""))
		rs_add_sentence(advice, "rocescope's pacer set that rate; whether this NIC can "
					"enforce it as a limit was not tested.");
	else
		rs_add_sentence(advice, "This NIC cannot enforce that limit: %s.",
				rs_json_get_text(arm, "why"));
	rs_add_sentence(advice, "The pacer slows no other program, so nothing is fixed yet.");
}

static bool ignores_limit(const json_t *arm)
{
	return rs_json_get_figure(arm, "applied_gbps") > 0 &&
	       rs_json_get_figure(arm, "mean_gbps") >
		       MAX_OVER_LIMIT * rs_json_get_figure(arm, "applied_gbps");
}

static void note_limits(json_t *comparison)
{
	json_t *notes = json_object_get(comparison, "notes");
	const json_t *arm;

	for (size_t i = 0; (arm = arm_at(comparison, i)); i++) {
		const char *name = rs_json_get_text(arm, "name");

		if (ignores_limit(arm))
			rs_add_sentence(notes,
					"%.64s carried %s, so its limit did not apply to the flow: "
					"`rocescope qos` shows which class the flow is in",
					name,
					rs_format_rate(rs_json_get_figure(arm, "mean_gbps")).text);
		else if (i && rs_json_text_is(comparison, "kind", "ab") &&
			 !rs_json_text_is(arm, "limiter", "none") &&
			 rs_json_get_figure(arm, "limit_gbps") == 0)
			rs_add_sentence(notes, "%.64s puts no limit on the flow's class", name);
	}
}

static void explain_simulation(json_t *comparison, const json_t *arm)
{
	json_t *advice = json_object_get(comparison, "advice");

	rs_add_sentence(advice, "This was simulated, and no NIC enforced that limit.");
	if (rs_json_get_figure(arm, "limit_gbps") > 0)
		rs_add_sentence(advice, "On the real host, run: rocescope ab HOST --limit %.9g",
				rs_json_get_figure(arm, "limit_gbps"));
}

void rs_comparison_advise(json_t *comparison, const json_t *winner)
{
	note_limits(comparison);
	/* With the first arm's own limit, it won by some other setting. */
	if (!winner || rs_json_get_flag(comparison, "confounded") ||
	    rs_json_text_is(winner, "limiter", "none") || ignores_limit(winner) ||
	    rs_json_get_figure(winner, "applied_gbps") ==
		    rs_json_get_figure(arm_at(comparison, 0), "applied_gbps"))
		return;
	if (rs_json_get_flag(comparison, "simulated") ||
	    rs_json_text_is(winner, "limiter", "simulated"))
		explain_simulation(comparison, winner);
	else if (rs_json_text_is(winner, "limiter", "pacer"))
		explain_pacer(comparison, winner);
	else if (rs_json_text_is(winner, "limiter", "nic"))
		add_commands(comparison, winner);
}
