/* Which counters each host has, how often they change under load, and if they agree with ours. */
#include <string.h>

#include "analysis/wire_format.h"
#include "base/text.h"
#include "base/units.h"
#include "checks.h"
#include "readings.h"
#include "record/counter_cache.h"
#include "record/manifest.h"

/* Which headers a NIC counts is not documented. These are all of them, with IPv6 and a VLAN tag. */
#define MAX_PACKET_OVERHEAD_BYTES (RS_PACKET_OVERHEAD_BYTES + 20 + 4)
/* A counter that changes this many times more rarely than it is read is refreshed slowly. */
#define SLOW_FACTOR 1.5
/* With fewer messages between two changes, the gaps may be the load's own, as on Soft-RoCE. */
#define MIN_MESSAGES_PER_CHANGE 32

struct load {
	json_t *checks;
	const json_t *manifest;
	struct rs_queue histories;
	double bytes, messages, packets, idle_s;
	bool whole; /* Every message completed. */
};

static bool is_named(const struct rs_counter_history *history, const char *ours)
{
	const struct rs_counter_name *name = history->name;

	return (name->ours && strcmp(name->ours, ours) == 0) ||
	       (name->of_flow && strcmp(name->of_flow, ours) == 0);
}

/* The one of the lowest rank, as a run's column takes. NULL if the host has none. */
static const struct rs_counter_history *find(const struct load *load, enum rs_host host,
					     const char *ours)
{
	const struct rs_counter_history *history, *best = NULL;

	for (size_t i = 0; (history = rs_queue_at(&load->histories, i)); i++)
		if (history->host == host && is_named(history, ours) &&
		    (!best || history->name->rank < best->name->rank))
			best = history;
	return best;
}

static json_t *sources_of(const struct load *load, enum rs_host host)
{
	return json_object_get(
		json_object_get(json_object_get(load->manifest, "hosts"), rs_host_name(host)),
		"sources");
}

static double pace_s(const struct load *load, enum rs_host host, const char *source)
{
	return rs_json_get_figure(json_object_get(sources_of(load, host), source), "pace_s");
}

/* The mean time between its changes; NAN with fewer than two. */
static double refresh_s(const struct rs_counter_history *history)
{
	if (!history || history->changes < 2)
		return NAN;
	return (history->last_change_s - history->first_change_s) / (double)(history->changes - 1);
}

static bool had_retransmissions(const struct load *load)
{
	static const char *const loss_counters[] = { "seq_nak",	   "implied_nak", "ack_timeout",
						     "retransmit", "out_of_seq",  "duplicate" };
	const struct rs_counter_history *history;

	for (size_t i = 0; (history = rs_queue_at(&load->histories, i)); i++)
		for (size_t j = 0; history->rise && j < RS_COUNT_OF(loss_counters); j++)
			if (is_named(history, loss_counters[j]))
				return true;
	return false;
}

/* Why @counter may differ from our count with neither at fault; NULL if there is no reason. */
static const char *reason_to_differ(const struct load *load,
				    const struct rs_counter_history *counter, bool above)
{
	double every_s = refresh_s(counter);
	bool live = every_s <= SLOW_FACTOR * pace_s(load, counter->host, counter->source);

	if (strncmp(counter->name->ours, "port_", strlen("port_")) == 0)
		return "it is not a counter of RDMA alone";
	if (above && had_retransmissions(load))
		return "packets were lost and sent again";
	if (!live && (isnan(every_s) ? rs_seconds(RS_MAX_REFRESH_NS) : every_s) > load->idle_s)
		return "it may not have been refreshed in time: give a longer -D";
	return NULL;
}

/* NAN if it is not known. irdma counts IPv4 and IPv6 apart, and so a total may be a sum. */
static double sum_of_same_rank(const struct load *load, const struct rs_counter_history **counter)
{
	const struct rs_counter_history *history, *like = *counter;
	double bytes = 0;

	for (size_t i = 0; (history = rs_queue_at(&load->histories, i)); i++) {
		if (history->host != like->host || !is_named(history, like->name->ours) ||
		    history->name->rank != like->name->rank)
			continue;
		bytes += history->broken || !history->read_later ? NAN : (double)history->rise;
		if (history->rise > (*counter)->rise)
			*counter = history;
	}
	return bytes;
}

static void check_bytes(const struct load *load, enum rs_host host)
{
	const char *id = host == RS_LOCAL ? "bytes-sent" : "bytes-received";
	const char *ours = host == RS_LOCAL ? "tx_bytes" : "rx_bytes", *why = NULL, *result;
	const struct rs_counter_history *counter = find(load, host, ours);
	double max_bytes = load->bytes + load->packets * MAX_PACKET_OVERHEAD_BYTES +
			   load->messages * RS_MESSAGE_OVERHEAD_BYTES;
	char more[128] = "";
	double bytes;
	bool agrees;

	if (!counter)
		counter = find(load, host, rs_path("port_%s", ours).text);
	bytes = counter && load->whole ? sum_of_same_rank(load, &counter) : NAN;
	if (isnan(bytes)) {
		rs_add_check(load->checks, id, "unchecked", "%s",
			     !counter	   ? "the port has no known byte counter"
			     : load->whole ? "the counter was reset, is saturated, or was not read "
					     "again after the load"
					   : "the load did not finish in its time");
		return;
	}
	agrees = bytes >= load->bytes && bytes <= max_bytes;
	if (!agrees)
		why = reason_to_differ(load, counter, bytes > max_bytes);
	result = agrees ? "passed" : why ? "unchecked" : "failed";
	if (!isnan(refresh_s(counter)))
		rs_append(more, sizeof(more), ". It changes every %s",
			  rs_format_seconds(refresh_s(counter)).text);
	if (why)
		rs_append(more, sizeof(more), ". Not checked: %s", why);
	json_object_set_new(
		rs_add_check(
			load->checks, id, result,
			"rocescope counted %s of payload, and %s in %s %s: %+.2f%%, or %+.1f B a "
			"packet, where headers explain 0 to %.2f%%%s",
			rs_format_bytes(load->bytes).text, counter->vendor, counter->source,
			rs_format_bytes(bytes).text, 100 * (bytes / load->bytes - 1),
			(bytes - load->bytes) / load->packets, 100 * (max_bytes / load->bytes - 1),
			more),
		"figures",
		json_pack("{ss so so so so}", "counter", counter->vendor, "payload_bytes",
			  rs_json_count(load->bytes), "counter_bytes", rs_json_count(bytes),
			  "most_bytes", rs_json_count(max_bytes), "refresh_s",
			  rs_json_number(refresh_s(counter))));
}

static void check_names(const struct load *load, enum rs_host host)
{
	/* The main evidence for each cause. */
	static const char *const wanted[] = {
		"tx_bytes", "rx_bytes",	 "cnp_handled", "cnp_sent",    "ecn_marked",
		"pause_rx", "pause_tx",	 "out_of_seq",	"ack_timeout", "seq_nak",
		"rnr_nak",  "no_buffer", "phy_errors",	"link_down",
	};
	const struct rs_counter_history *history;
	json_t *all = json_object(), *missing = json_array();
	char lists[2][256] = { "", "" };

	for (size_t i = 0; (history = rs_queue_at(&load->histories, i)); i++)
		if (history->host == host)
			json_object_set_new(
				all, rs_path("%s/%s", history->source, history->vendor).text,
				json_pack("{ss? so}", "ours", history->name->ours, "rise",
					  rs_json_count((double)history->rise)));
	for (size_t i = 0; i < RS_COUNT_OF(wanted); i++) {
		bool found = find(load, host, wanted[i]) != NULL;

		rs_append(lists[found], sizeof(lists[found]), "%s%s", lists[found][0] ? ", " : "",
			  wanted[i]);
		if (!found)
			json_array_append_new(missing, json_string(wanted[i]));
	}
	json_object_set_new(
		rs_add_check(load->checks, rs_path("counters-%s", rs_host_name(host)).text,
			     lists[false][0] ? "note" : "passed", "%zu read%s%s%s%s",
			     json_object_size(all), lists[true][0] ? ". Has " : "", lists[true],
			     lists[false][0] ? ". Lacks " : "", lists[false]),
		"figures", json_pack("{so so}", "counters", all, "missing", missing));
}

/* Only such a counter has something new at each refresh. A netdev's bytes may be TCP's alone. */
static bool follows_load(const struct load *load, const struct rs_counter_history *history)
{
	bool counts_bytes = history->name->ours && strstr(history->name->ours, "_bytes");

	return !history->broken &&
	       (double)history->rise >= (counts_bytes ? load->bytes : load->messages) / 2;
}

static void check_refresh(const struct load *load, enum rs_host host, const char *source)
{
	const struct rs_path id = rs_path("refresh-%s-%s", rs_host_name(host), source);
	const struct rs_counter_history *history, *fastest = NULL;
	double read_s = pace_s(load, host, source), every_s;
	double messages_per_s = load->messages / rs_json_get_figure(load->manifest, "duration_s");
	const char *result = "passed", *meaning = "";

	for (size_t i = 0; (history = rs_queue_at(&load->histories, i)); i++)
		if (history->host == host && strcmp(history->source, source) == 0 &&
		    follows_load(load, history) &&
		    (!fastest || history->changes > fastest->changes))
			fastest = history;
	every_s = refresh_s(fastest);
	if (isnan(every_s) || isnan(read_s)) {
		rs_add_check(load->checks, id.text, "unchecked", "%s",
			     fastest ? "it changed too rarely to be timed: give a longer -D"
				     : "none of its counters followed the load");
		return;
	}
	if (every_s > SLOW_FACTOR * read_s) {
		bool dense = every_s * messages_per_s >= MIN_MESSAGES_PER_CHANGE;

		result = dense ? "note" : "unchecked";
		meaning = dense ? ": it cannot time anything shorter"
				: ", but so slow a load may have gaps that long";
	}
	json_object_set_new(rs_add_check(load->checks, id.text, result,
					 "%s changes every %s, and was read every %s%s",
					 fastest->vendor, rs_format_seconds(every_s).text,
					 rs_format_seconds(read_s).text, meaning),
			    "figures",
			    json_pack("{ss sf sf}", "counter", fastest->vendor, "refresh_s",
				      every_s, "pace_s", read_s));
}

static void check_hosts(const struct load *load)
{
	const char *source;
	json_t *value;

	check_bytes(load, RS_LOCAL);
	check_bytes(load, RS_REMOTE);
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		check_names(load, host);
		json_object_foreach(sources_of(load, host), source, value)
			check_refresh(load, host, source);
	}
}

void rs_check_counters(json_t *checks, const char *folder, const char *next_folder, double idle_s)
{
	json_t *manifest = rs_manifest_peek(folder);
	const json_t *settings = json_object_get(manifest, "settings");
	double size_bytes = rs_json_get_figure(settings, "size_bytes");
	struct load load = { checks, manifest, RS_QUEUE_OF(struct rs_counter_history),
			     .bytes = rs_json_get_figure(manifest, "total_bytes"),
			     .idle_s = idle_s };
	struct rs_error err;

	load.messages = load.bytes / size_bytes;
	load.packets =
		load.messages *
		rs_packets_per_message(size_bytes, rs_json_get_figure(settings, "mtu_bytes"));
	load.whole = load.messages >= rs_json_get_figure(settings, "messages");
	if (rs_read_histories(folder, rs_json_get_number(manifest, "duration_s"), &load.histories,
			      &err)) {
		rs_add_check(checks, "counters", "unchecked", "%s", err.cause);
	} else {
		rs_extend_histories(next_folder, &load.histories);
		check_hosts(&load);
	}
	rs_queue_free(&load.histories);
	json_decref(manifest);
}
