/* Which priority the traffic used at each end, compared with the one that the QoS settings give. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "qos/qos.h"
#include "report/explanation.h"
#include "report/sections.h"

static const struct side {
	const char *host, *direction, *verb;
} sides[] = { { "local", "tx", "Sent" }, { "remote", "rx", "Received" } };

struct use {
	int expected, priority; /* Or RS_UNKNOWN. */
	double share;		/* Of the port's bytes; NAN if @priority is only expected. */
	unsigned
		candidates; /* A bit for each priority, if the counters cannot tell which it was. */
	struct rs_qos_path settings;
};

/* A smaller share of the run's bytes is other traffic: a short run may end before a counter
 * updates. */
#define MIN_SHARE_OF_RUN 0.1

static double total_of(const struct rs_report *report, const struct side *side, int priority)
{
	bool sender = (side == &sides[0]) != report->run.conditions.reads;
	char name[64];

	snprintf(name, sizeof(name), "prio%d_%s_bytes", priority, side->direction);
	return fmax(rs_total_at(report, sender, name), 0);
}

/* bnxt_en counts bytes by queue, and gives a queue's count for every priority that uses it. */
static unsigned sharing_a_count(const double *bytes, int priority)
{
	unsigned mask = 0;

	for (int other = 0; other < RS_PRIORITIES; other++)
		mask |= (unsigned)(bytes[other] == bytes[priority]) << other;
	return mask;
}

static void measure(const struct rs_report *report, const struct side *side, struct use *use)
{
	double bytes[RS_PRIORITIES], sum = 0, ours = report->findings.total_bytes;
	int busiest = 0;

	for (int priority = 0; priority < RS_PRIORITIES; priority++)
		bytes[priority] = total_of(report, side, priority);
	for (int priority = 0; priority < RS_PRIORITIES; priority++) {
		if (!(sharing_a_count(bytes, priority) & ((1U << priority) - 1)))
			sum += bytes[priority];
		if (bytes[priority] > bytes[busiest])
			busiest = priority;
	}
	if (!(sum > 0) || !isfinite(sum))
		return;
	/* The port counts other programs too, and one of them may send more than we do. */
	if (use->expected == RS_UNKNOWN ||
	    (bytes[use->expected] <= ours / 2 && bytes[use->expected] < bytes[busiest])) {
		if (use->expected != RS_UNKNOWN && bytes[busiest] < MIN_SHARE_OF_RUN * ours)
			return;
		if (sharing_a_count(bytes, busiest) != 1U << busiest) {
			use->candidates = sharing_a_count(bytes, busiest);
			use->priority = RS_UNKNOWN;
			return;
		}
		use->priority = busiest;
	}
	use->share = bytes[use->priority] / sum;
}

static int flag_of(const json_t *path, const char *key)
{
	const json_t *flag = json_object_get(path, key);

	return json_is_boolean(flag) ? json_is_true(flag) : RS_UNKNOWN;
}

static struct use find_use(const struct rs_report *report, const struct side *side)
{
	const json_t *host = rs_run_host(&report->run, side->host);
	const json_t *path = json_object_get(host, "path"),
		     *number = json_object_get(path, "priority");
	struct rs_qos qos = rs_qos_from_json(json_object_get(host, "qos"));
	struct use use = { RS_UNKNOWN, RS_UNKNOWN, .share = NAN };
	json_int_t expected = json_integer_value(number);

	if (json_is_integer(number) && expected >= 0 && expected < RS_PRIORITIES)
		use.priority = use.expected = (int)expected;
	measure(report, side, &use);
	use.settings = rs_qos_path_from_priority(&qos, use.priority);
	if (use.priority == use.expected && use.settings.pfc == RS_UNKNOWN)
		use.settings.pfc = flag_of(path, "pfc");
	if (use.priority == use.expected && use.settings.ecn == RS_UNKNOWN)
		use.settings.ecn = flag_of(path, "ecn");
	return use;
}

static json_t *use_to_json(const struct use *use)
{
	json_t *settings = rs_qos_path_to_json(&use->settings);
	json_t *json = json_pack(
		"{si sb so so sO sO}", "priority", use->priority, "measured", !isnan(use->share),
		"share_percent", rs_json_number(100 * use->share), "expected_priority",
		use->expected == RS_UNKNOWN ? json_null() : json_integer(use->expected), "pfc",
		json_object_get(settings, "pfc"), "ecn", json_object_get(settings, "ecn"));

	json_decref(settings);
	return json;
}

static void warn_if_unexpected(json_t *list, const struct use *use, const char *verb,
			       const char *whose, const char *advice)
{
	struct rs_qos_text used = { "" };

	if (use->expected == RS_UNKNOWN || use->priority == use->expected)
		return;
	for (int priority = 0; priority < RS_PRIORITIES; priority++)
		if (priority == use->priority || use->candidates >> priority & 1)
			rs_append(used.text, sizeof(used.text), "%s%d", used.text[0] ? "," : "",
				  priority);
	json_array_append_new(
		list,
		json_sprintf("the bytes %s on %s %s, but %s host's settings map them to %d; %s",
			     verb, use->candidates ? "the queue of priorities" : "priority",
			     used.text, whose, use->expected, advice));
}

static json_t *find_warnings(const struct use *local, const struct use *remote)
{
	json_t *list = json_array();

	warn_if_unexpected(list, local, "left", "this",
			   "compare `rocescope qos` with the vendor's tool");
	warn_if_unexpected(list, remote, "arrived", "the remote",
			   "a switch may rewrite the DSCP or PCP");
	if (local->priority == RS_UNKNOWN || remote->priority == RS_UNKNOWN)
		return list;
	if (local->priority != remote->priority)
		json_array_append_new(list,
				      json_sprintf("the ends differ, priority %d on this host and "
						   "%d on the remote one; compare trust and the "
						   "DSCP map on both hosts and the switches",
						   local->priority, remote->priority));
	else if (local->settings.pfc != RS_UNKNOWN && remote->settings.pfc == !local->settings.pfc)
		json_array_append_new(
			list, json_sprintf("priority %d has PFC on %s host only", local->priority,
					   local->settings.pfc ? "this" : "the remote"));
	return list;
}

static bool is_known(const struct use *use)
{
	return use->priority != RS_UNKNOWN || use->expected != RS_UNKNOWN;
}

json_t *rs_priorities_used(const struct rs_report *report)
{
	const struct use uses[] = { find_use(report, &sides[0]), find_use(report, &sides[1]) };
	json_t *json;

	if (!is_known(&uses[0]) && !is_known(&uses[1]))
		return NULL;
	json = json_object();
	for (size_t i = 0; i < RS_COUNT_OF(sides); i++)
		json_object_set_new(json, sides[i].host,
				    uses[i].priority == RS_UNKNOWN ? json_null()
								   : use_to_json(&uses[i]));
	json_object_set_new(json, "warnings", find_warnings(&uses[0], &uses[1]));
	return json;
}

static struct rs_qos_text describe(const json_t *use)
{
	static const char *const states[] = { "unknown", "off", "on" };
	const json_t *share = json_object_get(use, "share_percent");
	struct rs_qos_text out = { "" };

	if (!json_is_object(use))
		return out;
	rs_append(out.text, sizeof(out.text), "priority %d (",
		  (int)rs_json_get_integer(use, "priority"));
	if (json_is_number(share))
		rs_append(out.text, sizeof(out.text), "%.3g%% of the port's bytes",
			  json_number_value(share));
	else
		rs_append(out.text, sizeof(out.text), "expected, not measured");
	rs_append(out.text, sizeof(out.text), "): PFC %s, ECN %s", states[flag_of(use, "pfc") + 1],
		  states[flag_of(use, "ecn") + 1]);
	return out;
}

void rs_print_priorities(FILE *out, const json_t *priorities)
{
	const struct rs_qos_text ends[] = { describe(json_object_get(priorities, sides[0].host)),
					    describe(json_object_get(priorities, sides[1].host)) };
	const json_t *warnings = json_object_get(priorities, "warnings");

	if (ends[0].text[0] && strcmp(ends[0].text, ends[1].text) == 0)
		fprintf(out, "Sent and received on %s.\n", ends[0].text);
	else
		for (size_t i = 0; i < RS_COUNT_OF(sides); i++)
			if (ends[i].text[0])
				fprintf(out, "%s on %s.\n", sides[i].verb, ends[i].text);
	for (size_t i = 0; i < json_array_size(warnings); i++)
		fprintf(out, "Warning: %s.\n", json_string_value(json_array_get(warnings, i)));
}
