/* Why ports fail: slow parts with their causes, loss, link errors, slow links and doctor's faults.
 */
#include <stdlib.h>

#include "fleet/pairs_folder.h"
#include "sheet_private.h"

/* Doctor's warnings that are about the hardware of a port. Its errors all count. */
#define FAILING_WARNINGS "pcie-narrow pcie-slow pcie-bridge link-narrow bond-degraded"
/* Causes that add nothing to "slow". */
#define EMPTY_CAUSES "healthy unexplained inconclusive"

/* Fewer may be lossy paths that end at one port by chance. */
enum { MIN_LOSSY_FLOWS_OF_BAD_HOST = 4 };

static const char *const part_names[] = {
	[RS_PART_FABRIC] = "fabric", [RS_PART_RAIL] = "rail",	  [RS_PART_HOST] = "host",
	[RS_PART_PORT] = "port",     [RS_PART_SENDER] = "sender", [RS_PART_RECEIVER] = "receiver",
	[RS_PART_PATH] = "path",
};

struct judging {
	struct rs_pairs *pairs;
	json_t *faults;
	double best_gbps, best_link_gbps;
};

static const char *port_name(const struct rs_pairs *pairs, size_t port)
{
	return rs_json_get_text(pairs->ports[port].json, "name");
}

static const json_t *inventory_of(const struct rs_pairs *pairs, size_t port)
{
	return json_object_get(pairs->ports[port].json, "inventory");
}

static bool has_port(const struct rs_pairs *pairs, const struct rs_rack_fault *fault, size_t port)
{
	const struct rs_sheet_port *totals = &pairs->ports[port];

	if (fault->part >= RS_PART_PORT)
		return port == fault->index || (fault->part == RS_PART_PATH && port == fault->to);
	return (totals->sent.flows || totals->received.flows) &&
	       (fault->part == RS_PART_FABRIC ||
		fault->index == (fault->part == RS_PART_RAIL ? pairs->places[port].rail
							     : pairs->places[port].host));
}

static size_t first_port(const struct rs_pairs *pairs, const struct rs_rack_fault *fault)
{
	size_t port = fault->part >= RS_PART_PORT ? fault->index : 0;

	while (port + 1 < pairs->port_count && !has_port(pairs, fault, port))
		port++;
	return port;
}

static struct rs_line part_name(const struct rs_pairs *pairs, const struct rs_rack_fault *fault)
{
	const json_t *port = pairs->ports[first_port(pairs, fault)].json;
	struct rs_line name = { "" };

	if (fault->part == RS_PART_FABRIC)
		RS_SAY(name, "The whole fabric");
	else if (fault->part == RS_PART_RAIL)
		RS_SAY(name, "Rail %u (%.32s)", fault->index, rs_json_get_text(port, "device"));
	else if (fault->part == RS_PART_HOST)
		RS_SAY(name, "%.64s", rs_json_get_text(port, "host"));
	else if (fault->part == RS_PART_PATH)
		RS_SAY(name,
		       fault->receives ? "The path between %s and %s" : "The path from %s to %s",
		       port_name(pairs, fault->index), port_name(pairs, fault->to));
	else
		RS_SAY(name, "%s", port_name(pairs, fault->index));
	return name;
}

/* Fails the ports of @fault. @predicate follows the name of its part. Returns the sheet's entry. */
static json_t *add_fault(const struct judging *judging, const struct rs_rack_fault *fault,
			 const char *check, const char *predicate)
{
	struct rs_pairs *pairs = judging->pairs;
	struct rs_line name = part_name(pairs, fault), text = name;
	json_t *ranks = json_array(), *entry;

	RS_SAY(text, " %s", predicate);
	entry = json_pack("{ss ss so so so}", "part", part_names[fault->part], "check", check,
			  "name", rs_json_text(name.text), "text", rs_json_text(text.text), "ranks",
			  ranks);
	for (size_t port = 0; entry && port < pairs->port_count; port++) {
		if (!has_port(pairs, fault, port))
			continue;
		json_array_append_new(ranks, json_integer((json_int_t)port));
		json_array_append(json_object_get(pairs->ports[port].json, "reasons"),
				  json_object_get(entry, "text"));
		pairs->ports[port].has_own_fault |=
			fault->part >= RS_PART_HOST && fault->part != RS_PART_PATH;
	}
	json_array_append_new(judging->faults, entry);
	return entry;
}

static const json_t *finding_of(const json_t *port, const char *id)
{
	const json_t *finding;

	for (size_t i = 0; (finding = rs_json_get_item(port, "findings", i)); i++)
		if (rs_json_text_is(finding, "id", id) &&
		    !rs_json_text_is(finding, "severity", "note"))
			return finding;
	return NULL;
}

/* What in a port's hardware holds its rate down; empty if nothing does. */
static struct rs_line hardware_limit(const struct judging *judging, size_t port)
{
	const json_t *json = judging->pairs->ports[port].json,
		     *has = json_object_get(json, "inventory");
	double link_gbps = rs_json_get_figure(has, "link_gbps");
	struct rs_line limit = { "" };

	if (finding_of(json, "pcie-narrow"))
		RS_SAY(limit, "PCIe x%g of x%g", rs_json_get_figure(has, "pcie_lanes"),
		       rs_json_get_figure(has, "pcie_max_lanes"));
	else if (finding_of(json, "pcie-slow"))
		RS_SAY(limit, "PCIe %g of %g GT/s", rs_json_get_figure(has, "pcie_gts"),
		       rs_json_get_figure(has, "pcie_max_gts"));
	else if (link_gbps > 0 && link_gbps < RS_PASSING_SHARE * judging->best_link_gbps)
		RS_SAY(limit, "link at %g of %g Gb/s", link_gbps, judging->best_link_gbps);
	return limit;
}

/* The limit that all the ports of @fault have in common, or else the cause of its retest. */
static struct rs_line cause_of(const struct judging *judging, const struct rs_rack_fault *fault,
			       const json_t *retest)
{
	const struct rs_pairs *pairs = judging->pairs;
	struct rs_line cause = hardware_limit(judging, first_port(pairs, fault));
	const char *found = rs_json_get_text(retest, "cause");

	for (size_t port = 0; cause.text[0] && port < pairs->port_count; port++)
		if (has_port(pairs, fault, port) &&
		    strcmp(hardware_limit(judging, port).text, cause.text) != 0)
			cause.text[0] = '\0';
	if (cause.text[0] || !retest)
		return cause;
	if (fault->part != RS_PART_FABRIC &&
	    rs_json_get_number(retest, "gbps") >= RS_PASSING_SHARE * judging->best_gbps)
		RS_SAY(cause, "only under load; one flow alone is normal");
	else if (!rs_has_word(EMPTY_CAUSES, found))
		RS_SAY(cause, "%.64s", found);
	return cause;
}

/* Whether the direction in which @fault is not slow has been seen at the full rate. */
static bool is_normal_otherwise(const struct judging *judging, const struct rs_rack_fault *fault)
{
	const struct rs_sheet_port *port = &judging->pairs->ports[fault->index];

	return (fault->sends ? port->received : port->sent).most_gbps >=
	       RS_PASSING_SHARE * judging->best_gbps;
}

static struct rs_line describe_slowness(const struct judging *judging,
					const struct rs_rack_fault *fault)
{
	const char *verb = !fault->receives ? "send" : fault->sends ? "send or receive" : "receive";
	bool one_way = fault->part == RS_PART_SENDER || fault->part == RS_PART_RECEIVER;
	bool is_end = fault->part >= RS_PART_HOST && fault->part != RS_PART_PATH;
	struct rs_line text = { "" };

	if (fault->shortfall >= 1)
		RS_SAY(text, "cannot %s", is_end ? verb : "carry traffic");
	else if (is_end && fault->sends != fault->receives)
		RS_SAY(text, "%ss %.0f%% slow", verb, 100 * fault->shortfall);
	else if (fault->part == RS_PART_FABRIC && !fault->partial)
		RS_SAY(text, "is %.0f%% under its ceiling", 100 * fault->shortfall);
	else
		RS_SAY(text, "is %.0f%% slow%s", 100 * fault->shortfall,
		       is_end ? " both ways" : "");

	if (one_way)
		RS_SAY(text, " %s %zu of %zu peers", fault->sends ? "to" : "from",
		       fault->slow_flows, fault->flows);
	else if (fault->part != RS_PART_PATH)
		RS_SAY(text, "%s in %zu of %zu flows",
		       fault->part == RS_PART_HOST ? " on all its ports," : "", fault->slow_flows,
		       fault->flows);
	if (one_way && is_normal_otherwise(judging, fault))
		RS_SAY(text, ", and %s normally", fault->sends ? "receives" : "sends");
	return text;
}

/* Where no retest ran, the error of one of its flows that failed. */
static const char *first_error(const struct rs_pairs *pairs, const struct rs_rack_fault *fault)
{
	const char *key;
	json_t *note;

	json_object_foreach(pairs->notes, key, note) {
		bool from = has_port(pairs, fault, rs_json_get_count(note, "from_rank"));
		bool to = has_port(pairs, fault, rs_json_get_count(note, "to_rank"));

		if (rs_json_get_number(note, "gbps") == 0 &&
		    (fault->part == RS_PART_PATH ? from && to
		     : fault->sends		 ? from
						 : to))
			return rs_json_get_text(note, "detail");
	}
	return "";
}

static void add_slow_part(const struct judging *judging, const struct rs_rack_fault *fault)
{
	const struct rs_pairs *pairs = judging->pairs;
	json_t *retest = fault->retest == RS_NO_FLOW ? NULL
						     : rs_pairs_note(pairs, (size_t)fault->retest),
	       *entry;
	struct rs_line text = describe_slowness(judging, fault),
		       cause = cause_of(judging, fault, retest);
	const char *error = fault->shortfall >= 1 && !retest ? first_error(pairs, fault) : "";
	struct rs_line evidence = { "" };

	if (retest)
		RS_SAY(evidence, "Alone, %s to %s: %.4g Gb/s (%.64s)%s%.240s",
		       port_name(pairs, rs_json_get_count(retest, "from_rank")),
		       port_name(pairs, rs_json_get_count(retest, "to_rank")),
		       rs_json_get_number(retest, "gbps"),
		       rs_json_text_is(retest, "folder", "") ? RS_PAIRS_FILE
							     : rs_json_get_text(retest, "folder"),
		       rs_json_text_is(retest, "detail", "") ? "" : "; ",
		       rs_json_get_text(retest, "detail"));
	else
		RS_SAY(evidence, "Not retested%s%s", error[0] ? "; " : "", error);
	if (cause.text[0])
		RS_SAY(text, ": %s", cause.text);
	entry = add_fault(judging, fault, "rate", text.text);
	json_object_update_new(entry,
			       json_pack("{sf sI sI sO? so}", "shortfall_percent",
					 100 * fault->shortfall, "flows", (json_int_t)fault->flows,
					 "slow_flows", (json_int_t)fault->slow_flows, "retest",
					 retest, "evidence", rs_json_text(evidence.text)));
	for (size_t port = 0; retest && port < pairs->port_count; port++)
		if (has_port(pairs, fault, port))
			json_object_set(pairs->ports[port].json, "cause",
					json_object_get(retest, "cause"));
}

/* A rank that is about to be lost slows its last flows, and cannot be retested. */
static bool ends_at_lost_rank(const struct rs_pairs *pairs, const struct rs_rack_fault *fault)
{
	return fault->part == RS_PART_PATH &&
	       (pairs->ports[fault->index].lost || pairs->ports[fault->to].lost);
}

static void check_port(const struct judging *judging, uint32_t rank, double expect_link_gbps)
{
	const struct rs_rack_fault fault = { RS_PART_PORT, .index = rank };
	const struct rs_sheet_port *port = &judging->pairs->ports[rank];
	double link_gbps = rs_json_get_figure(inventory_of(judging->pairs, rank), "link_gbps");
	const char *reason = json_string_value(rs_json_get_item(port->json, "reasons", 0));
	bool names_pcie = port->has_own_fault && reason && strstr(reason, ": PCIe ");
	struct rs_line errors = { "" }, link = { "" };
	const json_t *finding;

	RS_SAY(errors, "counted %.0f link errors", port->link_errors);
	if (port->link_errors > 0)
		add_fault(judging, &fault, "link-errors", errors.text);
	RS_SAY(link, "has a link of %g Gb/s, under the %g expected", link_gbps, expect_link_gbps);
	if (link_gbps < expect_link_gbps)
		add_fault(judging, &fault, "link", link.text);
	for (size_t i = 0; (finding = rs_json_get_item(port->json, "findings", i)); i++) {
		const char *id = rs_json_get_text(finding, "id");
		struct rs_line text = { "" };

		RS_SAY(text, "fails doctor's %s: %s", id, rs_json_get_text(finding, "text"));
		if (rs_fails_port(finding) &&
		    !(names_pcie && rs_has_word("pcie-narrow pcie-slow", id)))
			add_fault(judging, &fault, "doctor", text.text);
	}
}

bool rs_fails_port(const json_t *finding)
{
	return rs_json_text_is(finding, "severity", "error") ||
	       (rs_json_text_is(finding, "severity", "warning") &&
		rs_has_word(FAILING_WARNINGS, rs_json_get_text(finding, "id")));
}

/* Loss on a path belongs to the end that has a fault already, or that loses with other peers too.
 */
static void add_lossy_part(const struct judging *judging, struct rs_rack_fault fault)
{
	struct rs_sheet_port *ports = judging->pairs->ports;
	struct rs_line text = { "" };

	if (fault.part == RS_PART_PATH) {
		const struct rs_sheet_port *from = &ports[fault.index], *to = &ports[fault.to];

		if (from->has_own_fault || to->has_own_fault ||
		    ends_at_lost_rank(judging->pairs, &fault))
			return;
		if ((from->lossy_flows > fault.flows) != (to->lossy_flows > fault.flows)) {
			fault.part = RS_PART_PORT;
			fault.index = from->lossy_flows > fault.flows ? fault.index : fault.to;
			fault.slow_flows = ports[fault.index].lossy_flows;
			ports[fault.index].may_be_chance =
				fault.slow_flows < MIN_LOSSY_FLOWS_OF_BAD_HOST;
			fault.flows =
				ports[fault.index].sent.flows + ports[fault.index].received.flows;
		}
	}
	RS_SAY(text, "loses packets in %zu of %s%zu flows%s", fault.slow_flows,
	       fault.part == RS_PART_SENDER || fault.part == RS_PART_RECEIVER ? "the " : "",
	       fault.flows,
	       fault.part == RS_PART_SENDER	? " that it sends"
	       : fault.part == RS_PART_RECEIVER ? " that it receives"
						: "");
	add_fault(judging, &fault, "loss", text.text);
}

/* Both ends count a lost packet, so loss is placed as slowness is: a lossy flow has no rate. */
static bool check_loss(const struct judging *judging)
{
	const struct rs_pairs *pairs = judging->pairs;
	struct rs_rack rack = rs_pairs_rack(pairs);
	struct rs_pair_flow *flows = calloc(rack.flow_count + 1, sizeof(*flows));
	struct rs_rack_faults found = { 0 };
	size_t count = 0, next = 0;
	bool done;

	for (size_t i = 0; flows && i < rack.flow_count; i++) {
		const size_t *lossy = rs_queue_at(&pairs->lossy, next);
		bool loses = lossy && *lossy == i;

		next += loses;
		if (loses || (!rack.flows[i].retest && rack.flows[i].gbps > 0))
			flows[count++] =
				(struct rs_pair_flow){ rack.flows[i].from, rack.flows[i].to, !loses,
						       1, false };
	}
	rack.flows = flows;
	rack.flow_count = count;
	done = flows && rs_find_rack_faults(&rack, &found);
	for (size_t i = 0; done && i < found.count; i++)
		add_lossy_part(judging, found.faults[i]);
	rs_rack_faults_free(&found);
	free(flows);
	return done;
}

int rs_sheet_add_faults(struct rs_pairs *pairs, json_t *sheet, struct rs_error *err)
{
	double expect_link_gbps = rs_json_get_figure(json_object_get(pairs->manifest, "settings"),
						     "expect_link_gbps");
	const struct rs_rack rack = rs_pairs_rack(pairs);
	struct rs_rack_faults found;
	bool done = rs_find_rack_faults(&rack, &found);
	struct judging judging = { pairs, json_object_get(sheet, "faults"), found.best_gbps, 0 };

	for (size_t port = 0; port < pairs->port_count; port++)
		judging.best_link_gbps =
			fmax(judging.best_link_gbps,
			     rs_json_get_figure(inventory_of(pairs, port), "link_gbps"));
	for (size_t i = 0; done && i < found.count; i++)
		if (!ends_at_lost_rank(pairs, &found.faults[i]))
			add_slow_part(&judging, &found.faults[i]);
	for (uint32_t port = 0; port < pairs->port_count; port++)
		check_port(&judging, port, expect_link_gbps);
	rs_json_set_number(sheet, "best_gbps", found.best_gbps);
	json_object_set_new(sheet, "cleared_flows", json_integer((json_int_t)found.cleared_flows));
	rs_rack_faults_free(&found);
	return done && (!pairs->lossy.count || check_loss(&judging)) ? 0 : rs_out_of_memory(err);
}
