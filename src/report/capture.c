/* A capture's part of the report. The remote host's is printed too, so no value is trusted. */
#include <math.h>

#include "base/json.h"
#include "base/units.h"
#include "report/sections.h"
#include "report/summary.h"

enum { MAX_LINES = 9, MAX_BINS = 16 };

/* A share within this of 1 means that each packet was captured exactly once. */
#define COMPLETE_TOLERANCE 0.02

static struct rs_line text_of(const json_t *object, const char *key)
{
	return rs_printable(rs_json_get_text(object, key));
}

static double number_of(const json_t *object, const char *key)
{
	double value = rs_json_get_figure(object, key);

	return fabs(value) < 0x1p64 ? value : NAN;
}

static struct rs_quantity bytes_of(const json_t *object, const char *key)
{
	return rs_format_bytes((double)rs_json_get_integer(object, key));
}

/* Ends a line with the counts that are not 0. */
static void print_counts(FILE *out, const json_t *object)
{
	static const char *const names[][2] = {
		{ "roce_v2", "RoCE v2" },     { "roce_v1", "RoCE v1" },
		{ "not_roce", "not RoCE" },   { "infiniband", "native InfiniBand" },
		{ "too_short", "too short" }, { "erspan", "in ERSPAN" },
	};

	for (size_t i = 0; i < RS_COUNT_OF(names); i++)
		if (rs_json_get_integer(object, names[i][0]))
			fprintf(out, "; %lld %s", rs_json_get_integer(object, names[i][0]),
				names[i][1]);
	fputc('\n', out);
}

static void print_heading(FILE *out, const json_t *capture)
{
	bool remote = rs_json_text_is(capture, "host", "remote");

	fputs(remote ? "The remote host's capture" : "Capture", out);
	if (json_object_get(capture, "device"))
		fprintf(out, " on %s", text_of(capture, "device").text);
	fprintf(out, ": %lld packet%s, %s in %s", rs_json_get_integer(capture, "packets"),
		rs_json_get_integer(capture, "packets") == 1 ? "" : "s",
		bytes_of(capture, "wire_bytes").text,
		rs_format_seconds(fmax(0, number_of(capture, "duration_s"))).text);
	print_counts(out, capture);
	if (json_object_get(capture, "ended_early"))
		fprintf(out, "  - it ends early: %s\n", text_of(capture, "ended_early").text);
	if (rs_json_get_integer(capture, "too_short"))
		rs_print_paragraph(out, "  - packets too short to decode are not counted: capture "
					"with -s 128 or more");
}

static void print_no_roce_help(FILE *out, const json_t *capture)
{
	if (rs_json_text_is(capture, "method", "RDMA sniffer"))
		rs_print_paragraph(
			out,
			"  - no RoCE was seen: check that the traffic uses this device and port.");
	else
		rs_print_paragraph(
			out,
			"  - no RoCE was seen. A NIC that offloads RoCE keeps it from the kernel, "
			"so its netdev shows none. Capture on the RDMA device (mlx5_0), which "
			"needs a libpcap built with libibverbs (Debian 12's is not); or on a port "
			"that the switch mirrors the traffic to (SPAN or ERSPAN).");
}

static void print_share(FILE *out, const json_t *capture)
{
	double moved = number_of(capture, "share_seen"), psns = number_of(capture, "share_of_psns");

	if (!isnan(moved))
		fprintf(out, "  - it saw %.3g%% of the payload that the run moved\n", 100 * moved);
	else if (!isnan(psns))
		fprintf(out, "  - it saw %.3g%% of the data packets, judging by their PSNs\n",
			100 * psns);
	if (rs_json_get_integer(capture, "dropped"))
		fprintf(out, "  - the kernel dropped %lld packets before they could be read\n",
			rs_json_get_integer(capture, "dropped"));
	if (psns < 1 - COMPLETE_TOLERANCE)
		rs_print_paragraph(out, "  - packets are missing, so its counts and rate are too "
					"low, and a dip in that rate may be a capture artifact");
	if (psns > 1 + COMPLETE_TOLERANCE)
		rs_print_paragraph(out, "  - packets repeat, and count each time: they were sent "
					"again, or captured at two places");
}

static void print_histogram(FILE *out, const char *title, json_t *histogram)
{
	size_t shown = 0;
	const char *key;
	json_t *count;

	fputs(title, out);
	json_object_foreach(histogram, key, count) {
		if (shown++ == MAX_BINS) {
			fputs(", ...", out);
			break;
		}
		fprintf(out, "%s %.8s: %lld", shown > 1 ? "," : "", rs_printable(key).text,
			json_integer_value(count));
	}
}

static void print_roce(FILE *out, const json_t *capture)
{
	fprintf(out, "  - CNP %lld, CE %lld, NAK %lld, RNR NAK %lld; destination QP numbers %lld\n",
		rs_json_get_integer(capture, "cnp"), rs_json_get_integer(capture, "ce"),
		rs_json_get_integer(capture, "nak"), rs_json_get_integer(capture, "rnr_nak"),
		rs_json_get_integer(capture, "qp_numbers"));
	if (rs_json_get_integer(capture, "cut_acks"))
		fprintf(out,
			"  - %lld ACKs are truncated, and cannot be told from NAKs: capture with a "
			"larger -s\n",
			rs_json_get_integer(capture, "cut_acks"));
	print_histogram(out, "  - DSCP", json_object_get(capture, "dscp"));
	print_histogram(out, "; ECN field", json_object_get(capture, "ecn"));
	print_histogram(out, "\n  - opcodes", json_object_get(capture, "opcodes"));
	fputc('\n', out);
	if (rs_json_get_integer(json_object_get(capture, "ecn"), "0") ==
	    rs_json_get_integer(capture, "roce_packets"))
		rs_print_paragraph(out,
				   "  - no packet is ECN-capable, so a switch cannot mark them");
	if (rs_json_get_integer(capture, "icrc_differs"))
		rs_print_paragraph(out,
				   "  - the ICRC matches in %lld and differs in %lld; a NIC's own "
				   "capture may hold a wrong one in good packets",
				   rs_json_get_integer(capture, "icrc_matches"),
				   rs_json_get_integer(capture, "icrc_differs"));
}

static void print_list(FILE *out, const json_t *list, void (*print)(FILE *, const json_t *))
{
	for (size_t i = 0; i < json_array_size(list) && i < MAX_LINES; i++)
		print(out, json_array_get(list, i));
}

static void print_qp(FILE *out, const json_t *qp)
{
	fprintf(out,
		"      %.45s to %.45s QP 0x%06llx: packets %lld, payload %s; CNP %lld, CE %lld, "
		"NAK %lld",
		text_of(qp, "source").text, text_of(qp, "destination").text,
		rs_json_get_integer(qp, "qp"), rs_json_get_integer(qp, "packets"),
		bytes_of(qp, "payload_bytes").text, rs_json_get_integer(qp, "cnp"),
		rs_json_get_integer(qp, "ce"), rs_json_get_integer(qp, "nak"));
	if (rs_json_get_integer(qp, "rnr_nak"))
		fprintf(out, ", RNR NAK %lld", rs_json_get_integer(qp, "rnr_nak"));
	fputc('\n', out);
}

static void print_qps(FILE *out, const char *title, const json_t *list)
{
	if (json_array_size(list))
		fprintf(out, "  - %s:\n", title);
	print_list(out, list, print_qp);
}

static void print_paused(FILE *out, const json_t *paused)
{
	if (json_is_integer(json_object_get(paused, "priority")))
		fprintf(out, "      priority %lld", rs_json_get_integer(paused, "priority"));
	else
		fputs("      the link", out);
	fprintf(out, ": paused by %lld frames, for %lld quanta at most and %lld in all\n",
		rs_json_get_integer(paused, "pauses"),
		rs_json_get_integer(paused, "longest_quanta"),
		rs_json_get_integer(paused, "quanta"));
}

static void print_pause_sender(FILE *out, const json_t *sender)
{
	fprintf(out, "      from %.17s: PFC %lld, link pause %lld\n",
		text_of(sender, "source").text, rs_json_get_integer(sender, "pfc"),
		rs_json_get_integer(sender, "pause"));
}

static void print_pauses(FILE *out, const json_t *capture)
{
	json_int_t pfc = rs_json_get_integer(capture, "pfc"),
		   pause = rs_json_get_integer(capture, "pause");

	fprintf(out, "  - PFC %lld, link pause %lld%s\n", pfc, pause,
		pfc || pause ? ""
			     : " (but the MAC consumes pause frames, and few captures show them)");
	print_list(out, json_object_get(capture, "paused"), print_paused);
	print_list(out, json_object_get(capture, "pause_senders"), print_pause_sender);
}

static void print_rate_and_file(FILE *out, const json_t *capture)
{
	const json_t *direction = json_object_get(capture, "direction");
	const json_t *series = json_object_get(capture, "series");
	const json_t *saved = json_object_get(capture, "saved");
	const char *found = json_object_get(direction, "to") ? "to" : "from";

	if (json_is_null(series) && rs_json_get_integer(capture, "roce_packets"))
		rs_print_paragraph(out, "  - it holds too little data for a rate over time");
	if (json_is_object(series))
		fprintf(out,
			"  - the rate is the payload %s %.45s (%s of %s), from %s after the "
			"start\n",
			found, text_of(direction, found).text,
			bytes_of(direction, "payload_bytes").text,
			bytes_of(capture, "payload_bytes").text,
			rs_format_seconds(fmax(0, number_of(series, "start_s"))).text);
	if (rs_json_get_integer(saved, "packets"))
		fprintf(out, "  - %.32s has the headers of %s%lld packets\n",
			text_of(saved, "file").text,
			rs_json_get_flag(saved, "full") ? "only the first " : "",
			rs_json_get_integer(saved, "packets"));
}

void rs_print_capture(FILE *out, const json_t *capture)
{
	bool has_pauses =
		rs_json_get_integer(capture, "pfc") || rs_json_get_integer(capture, "pause");
	bool has_roce = rs_json_get_integer(capture, "roce_packets") > 0;

	print_heading(out, capture);
	if (has_roce) {
		print_share(out, capture);
		print_roce(out, capture);
	} else if (!rs_json_get_integer(capture, "too_short")) {
		print_no_roce_help(out, capture);
	}
	if (has_roce || has_pauses)
		print_pauses(out, capture);
	print_qps(out, "the busiest QPs", json_object_get(capture, "busiest_qps"));
	print_qps(out, "the QPs with the most CNPs, marks and NAKs",
		  json_object_get(capture, "troubled_qps"));
	print_rate_and_file(out, capture);
}
