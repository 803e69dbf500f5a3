#include "doctor/text.h"

#include <string.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "findings.h"

enum { LINE_SIZE = 512, MAX_PORTS_NAMED = 4 };

static const char *host_name(const json_t *report, const char *host)
{
	const json_t *local = rs_facts_of_host(report, "local");

	if (strcmp(host, "local") != 0)
		return rs_json_get_text(json_object_get(report, "server"), "host");
	return json_object_get(local, "sysfs") ? "the tree's host" : "this host";
}

/* Adds nothing for a fact that is not known. */
static void add_fact(char *line, const json_t *facts, const char *before, const char *key,
		     const char *after)
{
	const json_t *value = json_object_get(facts, key);

	if (json_is_string(value))
		rs_append(line, LINE_SIZE, "%s%s%s", before, json_string_value(value), after);
	else if (json_is_number(value) && json_number_value(value) >= 0)
		rs_append(line, LINE_SIZE, "%s%g%s", before, json_number_value(value), after);
}

static void print_port(FILE *out, const json_t *port)
{
	bool active = rs_json_text_is(port, "state", "Active");
	char line[LINE_SIZE] = "";

	add_fact(line, port, "", "link_layer", "");
	add_fact(line, port, ", ", "state", "");
	if (!active) {
		add_fact(line, port, " (", "physical_state", ")");
		add_fact(line, port, ", ", "netdev", "");
	} else {
		add_fact(line, port, ", ", "link_gbps", " Gb/s");
		add_fact(line, port, ", MTU ", "mtu_bytes", "");
		add_fact(line, port, ", LID ", "lid", "");
		add_fact(line, port, ", LMC ", "lmc", "");
		add_fact(line, port, ", ", "gid", "");
		add_fact(line, port, " on ", "netdev", "");
		add_fact(line, json_object_get(port, "qos"), ", ToS forced to ", "tos_override",
			 "");
		add_fact(line, port, ", PCIe x", "pcie_lanes", "");
		add_fact(line, port, " at ", "pcie_gts", " GT/s");
		add_fact(line, port, ", NUMA node ", "numa_node", "");
	}
	rs_print_paragraph(out, "  %s: %s", rs_port_name(port).text, line);
}

static void print_host(FILE *out, const json_t *report, const char *name)
{
	const json_t *host = rs_facts_of_host(report, name), *port;
	char line[LINE_SIZE] = "";

	if (!rs_json_get_length(host, "ports"))
		return;
	add_fact(line, host, " (", "hostname", ")");
	add_fact(line, host, " (", "sysfs", ")");
	fputc('\n', out);
	rs_print_paragraph(out, "Ports of %s%s", host_name(report, name), line);
	for (size_t i = 0; (port = rs_json_get_item(host, "ports", i)); i++)
		print_port(out, port);
}

static void print_pairs(FILE *out, const json_t *pairs)
{
	const json_t *pair;
	size_t i, printed = 0;

	json_array_foreach(pairs, i, pair) {
		const json_t *local = json_object_get(pair, "local"),
			     *remote = json_object_get(pair, "remote");
		char line[LINE_SIZE] = "";

		if (json_object_get(pair, "why"))
			continue;
		if (!printed++)
			fputs("\nPairs\n", out);
		add_fact(line, local, " (", "gid", ")");
		rs_append(line, sizeof(line), " to %s", rs_port_name(remote).text);
		add_fact(line, remote, " (", "gid", ")");
		add_fact(line, pair, ": ", "paired_by", "");
		add_fact(line, json_object_get(pair, "path"), "; the path carries MTU ",
			 "mtu_bytes", "");
		rs_print_paragraph(out, "  %s%s", rs_port_name(local).text, line);
	}
}

static void print_finding(FILE *out, const json_t *report, const json_t *finding)
{
	const json_t *command;
	char port[LINE_SIZE] = "";

	add_fact(port, finding, "", "port", " of ");
	fputc('\n', out);
	rs_print_paragraph(out, "%s: %s, on %s%s", rs_json_get_text(finding, "severity"),
			   rs_json_get_text(finding, "id"), port,
			   host_name(report, rs_json_get_text(finding, "host")));
	rs_print_wrapped(out, "  ", "  ", rs_json_get_text(finding, "text"));
	/* Never wrapped, so that they can be pasted. */
	for (size_t i = 0; (command = rs_json_get_item(finding, "fix", i)); i++)
		fprintf(out, "%s%s\n", i ? "       " : "  fix: ", json_string_value(command));
}

static bool share_a_line(const json_t *a, const json_t *b)
{
	return json_equal(json_object_get(a, "why"), json_object_get(b, "why")) &&
	       json_equal(json_object_get(a, "host"), json_object_get(b, "host")) &&
	       json_equal(json_object_get(a, "ports"), json_object_get(b, "ports"));
}

static void print_unchecked(FILE *out, const json_t *report)
{
	const json_t *list = json_object_get(report, "unchecked"), *entry;
	char line[LINE_SIZE] = "";

	if (json_array_size(list))
		fputs("\nNot checked\n", out);
	for (size_t i = 0; (entry = json_array_get(list, i)); i++) {
		const json_t *ports = json_object_get(entry, "ports");
		size_t count = json_array_size(ports);

		add_fact(line, entry, line[0] ? ", " : "", "check", "");
		if (share_a_line(entry, json_array_get(list, i + 1)))
			continue;
		rs_append(line, sizeof(line), " on ");
		if (count > MAX_PORTS_NAMED)
			rs_append(line, sizeof(line), "%zu ports of ", count);
		for (size_t j = 0; count <= MAX_PORTS_NAMED && j < count; j++)
			rs_append(line, sizeof(line), "%s%s",
				  json_string_value(json_array_get(ports, j)),
				  j + 1 < count ? ", " : " of ");
		rs_print_paragraph(out, "  %s%s: %s", line,
				   host_name(report, rs_json_get_text(entry, "host")),
				   rs_json_get_text(entry, "why"));
		line[0] = '\0';
	}
}

static void print_nic(FILE *out, const json_t *test, const char *name)
{
	const json_t *host = rs_facts_of_host(test, name);
	char line[LINE_SIZE] = "";

	if (!host)
		return;
	add_fact(line, host, " ", "hostname", ",");
	rs_append(line, sizeof(line), " %s", rs_port_name(host).text);
	add_fact(line, host, ", ", "model", "");
	add_fact(line, host, ", firmware ", "firmware", "");
	add_fact(line, host, ", driver ", "driver", "");
	add_fact(line, host, ", kernel ", "kernel", "");
	rs_print_paragraph(out, "  %s:%s", name, line);
}

size_t rs_count_checks(const json_t *result, const char *outcome)
{
	const json_t *check;
	size_t count = 0, i;

	json_array_foreach(json_object_get(result, "checks"), i, check)
		count += rs_json_text_is(check, "result", outcome);
	return count;
}

static void print_self_test(FILE *out, const json_t *test)
{
	const json_t *settings = json_object_get(test, "settings"), *check;
	char line[LINE_SIZE] = "";

	add_fact(line, test, " of rocescope ", "program_version", "");
	add_fact(line, test, ", ", "start_utc", "");
	add_fact(line, settings, ", MTU ", "mtu_bytes", "");
	add_fact(line, settings, ", ToS ", "tos", "");
	add_fact(line, settings, ", steps of ", "duration_s", " s");
	fprintf(out, "\nSelf-test%s\n", line);
	print_nic(out, test, "local");
	print_nic(out, test, "remote");
	fputc('\n', out);
	for (size_t i = 0; (check = rs_json_get_item(test, "checks", i)); i++)
		rs_print_wrapped(out, rs_path("  %-13s", rs_json_get_text(check, "result")).text,
				 "                 ",
				 rs_path("%s: %s", rs_json_get_text(check, "id"),
					 rs_json_get_text(check, "text"))
					 .text);
}

static void print_totals(FILE *out, const json_t *report, const json_t *test)
{
	for (enum rs_severity severity = RS_ERROR; severity < RS_SEVERITIES; severity++) {
		size_t count = rs_count_findings(report, severity);

		fprintf(out, "%zu %s%s%s", count, rs_severity_name(severity), count == 1 ? "" : "s",
			severity == RS_NOTE ? ". Nothing was changed.\n" : ", ");
	}
	if (!test)
		return;
	fprintf(out,
		"Self-test: %zu passed, %zu failed, %zu with a note, %zu unsupported, %zu "
		"unchecked.\n",
		rs_count_checks(test, "passed"), rs_count_checks(test, "failed"),
		rs_count_checks(test, "note"), rs_count_checks(test, "unsupported"),
		rs_count_checks(test, "unchecked"));
	if (json_object_get(test, "why"))
		rs_print_paragraph(out, "Not finished: %s", rs_json_get_text(test, "why"));
}

void rs_print_doctor(FILE *out, const json_t *report)
{
	const json_t *test = json_object_get(report, "self_test"), *finding;

	print_totals(out, report, test);
	for (size_t i = 0; (finding = rs_json_get_item(report, "findings", i)); i++)
		print_finding(out, report, finding);
	if (test)
		print_self_test(out, test);
	print_host(out, report, "local");
	print_host(out, report, "remote");
	print_pairs(out, json_object_get(report, "pairs"));
	print_unchecked(out, report);
}
