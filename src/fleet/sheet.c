/* Each port's verdict, and the sheet's first line, criteria and bad hosts. */
#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

#include "fleet/folder.h"
#include "fleet/pairs_folder.h"
#include "sheet_private.h"

/* In a run that stopped early, a port with fewer peers has not been tested. */
enum { ENOUGH_PEERS = 3 };

/* Gives a port every key of the sheet, and text that is safe to print. @rank is taken. */
static void begin_port(json_t *port, json_t *rank)
{
	static const char *const texts[] = { "host", "device" };
	struct rs_line name = { "" };

	if (rs_json_text_is(port, "device", ""))
		RS_SAY(name, "rank %lld%s%.64s", json_integer_value(rank),
		       rs_json_text_is(port, "host", "") ? "" : " on ",
		       rs_json_get_text(port, "host"));
	else
		RS_SAY(name, "%.64s %.32s", rs_json_get_text(port, "host"),
		       rs_json_get_text(port, "device"));
	if (rs_json_get_integer(port, "port") > 1)
		RS_SAY(name, "/%lld", rs_json_get_integer(port, "port"));
	for (size_t i = 0; i < RS_COUNT_OF(texts); i++)
		json_object_set_new(port, texts[i],
				    rs_json_text_is(port, texts[i], "")
					    ? json_null()
					    : rs_json_text(rs_json_get_text(port, texts[i])));
	json_object_update_new(port, json_pack("{so so ss s[] sn}", "rank", rank, "name",
					       rs_json_text(name.text), "verdict", "untested",
					       "reasons", "cause"));
}

/* Empty if the port has been tested enough to pass. */
static struct rs_line why_untested(const struct rs_pairs *pairs, const struct rs_sheet_port *port,
				   double best_gbps)
{
	const json_t *settings = json_object_get(pairs->manifest, "settings");
	size_t peers = MIN(port->sent.flows, port->received.flows);
	struct rs_line why = { "" };

	if (port->lost)
		RS_SAY(why, "%s", port->lost[0] ? port->lost : "its rank was lost");
	else if (pairs->rounds < rs_json_get_count(settings, "rounds") && peers < ENOUGH_PEERS)
		RS_SAY(why, "the run ended when it had met %zu peer%s", peers,
		       peers == 1 ? "" : "s");
	else if (!peers)
		RS_SAY(why, "it completed no pair");
	else if (fmin(port->sent.most_gbps, port->received.most_gbps) <
		 RS_PASSING_SHARE * best_gbps)
		RS_SAY(why, "it met only peers that are at fault");
	else if (rs_json_get_number(settings, "expect_link_gbps") > 0 &&
		 !(rs_json_get_number(json_object_get(port->json, "inventory"), "link_gbps") > 0))
		RS_SAY(why, "the rate of its link is unknown");
	return why;
}

static void set_untested(json_t *sheet, json_t *port, const char *why)
{
	struct rs_line text = { "" };

	RS_SAY(text, "%s is untested: %s", rs_json_get_text(port, "name"), why);
	json_array_append_new(json_object_get(port, "reasons"), rs_json_text(text.text));
	json_array_append_new(json_object_get(sheet, "untested"), rs_json_text(text.text));
}

static void finish_port(const struct rs_pairs *pairs, const struct rs_sheet_port *port,
			json_t *sheet)
{
	struct rs_line why = why_untested(pairs, port, rs_json_get_figure(sheet, "best_gbps"));
	bool fails = rs_json_get_length(port->json, "reasons");

	rs_json_set_text(port->json, "verdict", fails ? "fail" : why.text[0] ? "untested" : "pass");
	if (port->lost || (!fails && why.text[0]))
		set_untested(sheet, port->json, why.text);
	json_object_update_new(port->json,
			       json_pack("{sI so so so so}", "peers", (json_int_t)port->sent.flows,
					 "send_gbps", rs_json_number(port->sent.median_gbps),
					 "receive_gbps", rs_json_number(port->received.median_gbps),
					 "link_errors", rs_json_count(port->link_errors), "loss",
					 rs_json_count(port->loss)));
	json_array_append(json_object_get(sheet, "ports"), port->json);
}

/* A name that could be an option, or mean more to a shell or to Slurm, is left out. */
static bool is_host_name(const char *name)
{
	for (const char *next = name; *next; next++)
		if (!isalnum((unsigned char)*next) && !strchr("._-", *next))
			return false;
	return isalnum((unsigned char)name[0]) && strcasecmp(name, "ALL") != 0;
}

/* If so, the cause is the job's: more ranks than ports, a wrong option, or a signal to all. */
static bool all_hosts_lost_ranks(const struct rs_pairs *pairs)
{
	json_t *hosts = json_object(), *losers = json_object();
	bool all;

	for (size_t i = 0; i < pairs->port_count; i++) {
		const char *host = rs_json_get_text(pairs->ports[i].json, "host");

		if (host[0])
			json_object_set_new(hosts, host, json_true());
		if (host[0] && pairs->ports[i].lost)
			json_object_set_new(losers, host, json_true());
	}
	all = json_object_size(hosts) > 1 && json_equal(hosts, losers);
	json_decref(hosts);
	json_decref(losers);
	return all;
}

/* A slow path, rail or fabric is no reason to drain a host. */
static void add_bad_hosts(const struct rs_pairs *pairs, json_t *sheet)
{
	bool job_at_fault = all_hosts_lost_ranks(pairs);
	json_t *hosts = json_object(), *item;
	const char *name;

	for (size_t i = 0; i < pairs->port_count; i++) {
		const struct rs_sheet_port *port = &pairs->ports[i];

		if ((port->has_own_fault && !port->may_be_chance) || (port->lost && !job_at_fault))
			json_object_set_new(hosts, rs_json_get_text(port->json, "host"),
					    json_true());
	}
	json_object_foreach(hosts, name, item)
		if (is_host_name(name))
			json_array_append_new(json_object_get(sheet, "bad_hosts"),
					      json_string(name));
	json_decref(hosts);
}

static void finish_ports(const struct rs_pairs *pairs, json_t *sheet)
{
	json_t *item;

	for (size_t i = 0; i < pairs->port_count; i++)
		finish_port(pairs, &pairs->ports[i], sheet);
	for (size_t i = 0;
	     json_is_object(item = rs_json_get_item(pairs->port_file, "unused_ports", i)); i++) {
		begin_port(item, json_null());
		set_untested(sheet, item, "no rank took it; start one rank for each port");
		json_array_append(json_object_get(sheet, "ports"), item);
	}
}

static json_int_t count_ports(const json_t *sheet, const char *key, const char *text)
{
	json_int_t count = 0;

	for (size_t i = 0; i < rs_json_get_length(sheet, "ports"); i++)
		count += rs_json_text_is(rs_json_get_item(sheet, "ports", i), key, text);
	return count;
}

static void add_headline(json_t *sheet)
{
	json_int_t failed = count_ports(sheet, "verdict", "fail"),
		   untested = count_ports(sheet, "verdict", "untested");
	size_t ports = rs_json_get_length(sheet, "ports"),
	       faults = rs_json_get_length(sheet, "faults");
	struct rs_line text = { "" };

	if (failed) {
		RS_SAY(text, "FAIL: %lld of %zu ports", failed, ports);
		if (untested)
			RS_SAY(text, ", and %lld untested", untested);
		if (faults > 1)
			RS_SAY(text, "; %zu faults", faults);
		RS_SAY(text, ". %s",
		       rs_json_get_text(rs_json_get_item(sheet, "faults", 0), "text"));
	} else if (untested) {
		RS_SAY(text, "NOT PASSED: %lld of %zu ports untested. %s", untested, ports,
		       json_string_value(rs_json_get_item(sheet, "untested", 0)));
	} else {
		RS_SAY(text, "PASS: all %zu ports. The best pairs run at %.4g Gb/s", ports,
		       rs_json_get_figure(sheet, "best_gbps"));
	}
	rs_json_set_text(sheet, "verdict", failed ? "fail" : untested ? "untested" : "pass");
	rs_json_set_text(sheet, "headline", text.text);
	json_object_update_new(
		sheet, json_pack("{sI sI}", "failed_ports", failed, "untested_ports", untested));
}

static void add_criteria(const struct rs_pairs *pairs, json_t *sheet)
{
	double expect_gbps = rs_json_get_figure(json_object_get(pairs->manifest, "settings"),
						"expect_link_gbps");
	double best_gbps = rs_json_get_figure(sheet, "best_gbps"), ceiling_gbps = NAN;
	json_t *list = json_object_get(sheet, "criteria");
	size_t without_errors = 0, without_loss = 0;
	const struct rs_pair_flow *flow;

	for (size_t i = 0; (flow = rs_queue_at(&pairs->flows, i)); i++)
		ceiling_gbps = fmax(ceiling_gbps, flow->ceiling_gbps);
	for (size_t i = 0; i < pairs->port_count; i++) {
		without_errors += pairs->ports[i].sent.flows && isnan(pairs->ports[i].link_errors);
		without_loss += pairs->ports[i].sent.flows && isnan(pairs->ports[i].loss);
	}
	rs_json_set_number(sheet, "ceiling_gbps", ceiling_gbps);
	if (best_gbps > 0)
		rs_add_sentence(
			list,
			"Each flow must reach %.4g Gb/s, which is %.0f%% of the best pairs' %.4g.",
			RS_PASSING_SHARE * best_gbps, 100 * RS_PASSING_SHARE, best_gbps);
	if (isnan(ceiling_gbps))
		rs_add_sentence(list, "Not checked: the ceiling, which is unknown.");
	else
		rs_add_sentence(list,
				"The best pairs must reach %.0f%% of their ceiling, %.4g Gb/s.",
				100 * RS_PASSING_SHARE, ceiling_gbps);
	if (expect_gbps > 0)
		rs_add_sentence(list, "Each link must be at %g Gb/s or more.", expect_gbps);
	rs_add_sentence(
		list, "A port must have no link errors, no loss, and no fault that doctor finds.");
	if (without_errors)
		rs_add_sentence(
			list, "Not checked: link errors at %zu ports, which have no such counter.",
			without_errors);
	if (without_loss)
		rs_add_sentence(list, "Not checked: loss at %zu ports, which have no such counter.",
				without_loss);
	if (rs_json_get_count(sheet, "cleared_flows"))
		rs_add_sentence(list, "Flows that were slow in their round, but passed alone: %zu.",
				rs_json_get_count(sheet, "cleared_flows"));
}

static json_t *begin_sheet(const struct rs_pairs *pairs)
{
	const json_t *manifest = pairs->manifest;

	return json_pack("{ss sb ss so so ss ss sO? sI s[] s[] s[] s[] s[] s[] s[]}", "kind",
			 RS_FLEET_KIND, "simulated", rs_json_get_flag(manifest, "simulated"),
			 "pattern", RS_ALL_PAIRS_NAME, "status",
			 rs_json_text(rs_json_get_text(manifest, "status")), "start_utc",
			 rs_json_text(rs_json_get_text(manifest, "start_utc")), "verdict", "",
			 "headline", "", "settings", json_object_get(manifest, "settings"),
			 "rounds", (json_int_t)pairs->rounds, "faults", "untested", "bad_hosts",
			 "criteria", "differences", "warnings", "ports");
}

json_t *rs_sheet_open(const char *folder, struct rs_error *err)
{
	struct rs_pairs pairs;
	int ret = rs_pairs_read(folder, &pairs, err);
	json_t *sheet = ret ? NULL : begin_sheet(&pairs);

	for (size_t i = 0; sheet && i < pairs.port_count; i++)
		begin_port(pairs.ports[i].json, json_integer((json_int_t)i));
	if (!ret)
		ret = sheet ? rs_sheet_add_faults(&pairs, sheet, err) : rs_out_of_memory(err);
	if (!ret) {
		finish_ports(&pairs, sheet);
		add_bad_hosts(&pairs, sheet);
		add_headline(sheet);
		add_criteria(&pairs, sheet);
		rs_sheet_add_differences(sheet);
	}
	rs_pairs_free(&pairs);
	if (!ret)
		return sheet;
	json_decref(sheet);
	return NULL;
}
