/* The report as people read it: the verdict, the figures, and what else was checked. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/units.h"
#include "counted_verdict.h"
#include "flow.h"
#include "report/explanation.h"
#include "report/long_run.h"
#include "report/sections.h"

enum { MAX_EVENTS_SHOWN = 10 };

/* Takes over @list. */
static void print_list(FILE *out, const char *lead, json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		rs_print_wrapped(out, lead, "    ", json_string_value(json_array_get(list, i)));
	json_decref(list);
}

static void print_events(FILE *out, const struct rs_report *report)
{
	const struct rs_queue *events = &report->run.events;
	const struct rs_logged_event *event;

	for (size_t i = 0; i < MAX_EVENTS_SHOWN && (event = rs_queue_at(events, i)); i++) {
		struct rs_line clock = { "" };

		rs_say_clock(&clock, report, event->time_s);
		fprintf(out, "At %.2f s%s, %s host: %s%s\n", event->time_s, clock.text,
			rs_host_name(event->host), rs_is_qos_change(event) ? "QoS changed: " : "",
			event->detail);
	}
	if (events->count > MAX_EVENTS_SHOWN)
		fputs("Further events are in " RS_EVENTS_FILE "\n", out);
}

/* Causes with the same reason share it. Takes over @reasons. */
static void print_other_causes(FILE *out, const char *lead, json_t *reasons)
{
	struct rs_line line = { "" };

	while (json_object_size(reasons)) {
		json_t *first = json_incref(json_object_iter_value(json_object_iter(reasons))),
		       *why;
		const char *cause, *separator = line.text[0] ? "; " : "";
		void *next;

		json_object_foreach_safe(reasons, next, cause, why)
		{
			if (json_equal(why, first)) {
				RS_SAY(line, "%s%s", separator, cause);
				separator = ", ";
				json_object_del(reasons, cause);
			}
		}
		RS_SAY(line, " (%s)", json_string_value(first));
		json_decref(first);
	}
	if (line.text[0])
		rs_print_wrapped(out, lead, "    ", line.text);
	json_decref(reasons);
}

/* @advised says whether the report has its "Next:" line. */
static void print_verdict(FILE *out, const struct rs_report *report, bool *advised)
{
	const struct rs_findings *findings = &report->findings;
	struct rs_line origin = rs_summary_origin(report), ending = rs_summary_ending(report);
	json_t *next = rs_verdict_next_step(report);

	if (origin.text[0])
		fprintf(out, "%s\n", origin.text);
	if (ending.text[0])
		fprintf(out, "%s\n", ending.text);
	rs_print_wrapped(out, "", "    ", rs_summary_cause(report).text);
	rs_print_worst_events(out, report);
	for (size_t i = 0; i < findings->count; i++) {
		struct rs_line lead = { "" };

		RS_SAY(lead, "%zu. ", i + 1);
		rs_print_wrapped(out, lead.text, "    ",
				 rs_describe_finding(report, &findings->list[i]).text);
		print_list(out, "  - ", rs_evidence_for(report, &findings->list[i]));
	}
	if (findings->cause < RS_CAUSE_UNEXPLAINED || strcmp(findings->confidence, "weak") == 0)
		fprintf(out, "Confidence: %s\n", findings->confidence);
	if (report->reverse) {
		const struct rs_report reversed = rs_reversed(report);

		fputs("In the reverse direction:\n", out);
		rs_print_wrapped(out, "  ", "    ", rs_summary_cause(&reversed).text);
	}
	if (next && !*advised) {
		*advised = true;
		fprintf(out, "Next: %s\n", rs_json_get_text(next, "command"));
		rs_print_wrapped(out, "    ", "    ", rs_json_get_text(next, "why"));
	}
	json_decref(next);
}

static void print_figures(FILE *out, const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;

	fprintf(out, "\n%s\nLowest row %s; 1%% of the rows are at most %s, and 5%% at most %s",
		rs_summary_rates(report).text, rs_format_rate(findings->min_gbps).text,
		rs_format_rate(findings->p1_gbps).text, rs_format_rate(findings->p5_gbps).text);
	if (findings->rtt_us > 0)
		fprintf(out, "; round trip %s", rs_format_seconds(findings->rtt_us / 1e6).text);
	fprintf(out, "\n%s\n", rs_summary_dips(report).text);
	rs_print_outages(out, report);
	print_events(out, report);
}

static struct rs_line memory_of(const json_t *host)
{
	struct rs_line line = { "" };

	if (json_object_get(host, "gpu_pci_address"))
		RS_SAY(line, "%s GPU %d (%s, %s)", rs_json_get_word(host, "gpu_kind", "a"),
		       (int)rs_json_get_integer(host, "gpu_index"),
		       rs_json_get_word(host, "gpu_pci_address", "?"),
		       rs_json_text_is(host, "gpu_registration", "dma-buf") ? "dma-buf"
									    : "peer memory");
	else
		RS_SAY(line, "%s", json_object_get(host, "gpu_kind") ? "a GPU" : "host memory");
	return line;
}

struct rs_line rs_describe_memory(const json_t *hosts)
{
	const json_t *local = json_object_get(hosts, "local"),
		     *remote = json_object_get(hosts, "remote");
	struct rs_line line = { "" };

	if (json_object_get(local, "gpu_kind") || json_object_get(remote, "gpu_kind"))
		RS_SAY(line, "%s here; %s on the remote host", memory_of(local).text,
		       memory_of(remote).text);
	return line;
}

bool rs_print_memory(FILE *out, const char *label, const json_t *hosts)
{
	const struct rs_line memory = rs_describe_memory(hosts);

	if (memory.text[0])
		rs_print_wrapped(out, label, "    ", memory.text);
	return memory.text[0];
}

static void print_caveats(FILE *out, const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;

	fputc('\n', out);
	print_list(out, "Also counted: ", rs_evidence_for(report, NULL));
	print_other_causes(out, "Ruled out: ", rs_causes_with(findings, RS_RULED_OUT));
	print_other_causes(out, "Seen, but harmless: ", rs_causes_with(findings, RS_HARMLESS));
	print_other_causes(out, "Not checked: ", rs_causes_with(findings, RS_NOT_CHECKED));
	if (rs_run_is(&report->run, "run") && !rs_run_is_simulated(&report->run) &&
	    !rs_print_memory(out, "Memory: ", json_object_get(report->run.manifest, "hosts")))
		fputs("Not tested: GPU memory\n", out);
	print_list(out, "Note: ", rs_verdict_notes(report));
}

void rs_report_print(FILE *out, const struct rs_report *report)
{
	const json_t *log = json_object_get(report->run.manifest, "perftest");
	bool advised = rs_json_get_length(log, "failures") > 0;
	/* That perftest failed or hung matters more than the verdict on its rates. */
	bool log_first = advised || rs_count_ended_early(log);

	if (log_first)
		rs_print_perftest(out, log, rs_stored_row, &report->run.perftest_rows,
				  advised || report->run.series);
	if (report->run.series) {
		print_verdict(out, report, &advised);
		print_figures(out, report);
	}
	rs_print_counted_verdict(out, report);
	if (log && !log_first)
		rs_print_perftest(out, log, rs_stored_row, &report->run.perftest_rows, advised);
	rs_print_sections(out, report);
	if (report->reverse)
		rs_print_reverse(out, report);
	if (report->run.series)
		print_caveats(out, report);
}
