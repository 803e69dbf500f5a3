/* The report on a diagnosis. Its run.json holds what was concluded at each step. */
#include "base/json.h"
#include "base/units.h"
#include "diagnosis.h"
#include "report/rerun_command.h"

json_t *rs_diagnosis_open(const char *folder, struct rs_error *err)
{
	json_t *manifest = rs_manifest_load(folder, NULL, err), *report;

	if (!manifest)
		return NULL;
	report = json_pack("{ss sb sn}", "kind", RS_DIAGNOSE_KIND, "simulated",
			   rs_json_get_flag(manifest, "simulated"), "cause");
	json_object_del(manifest, "format_version");
	if (json_object_update_new(report, manifest))
		rs_out_of_memory(err);
	else if (!rs_json_get_text(report, "cause")[0])
		rs_refuse(err, "each folder below it can be analysed by itself",
			  "%s/" RS_RUN_FILE " is damaged: it names no cause", folder);
	else
		return report;
	json_decref(report);
	return NULL;
}

static void print_indented(FILE *out, const char *lead, const char *text)
{
	rs_print_wrapped(out, lead, "     ", rs_printable(text).text);
}

/* Never wrapped, so that it can be pasted. */
static void print_command(FILE *out, const char *lead, const char *command)
{
	struct rs_command clean;

	rs_copy_printable(clean.text, sizeof(clean.text), command);
	fprintf(out, "%s%s\n", lead, clean.text);
}

/* The title alone must keep a reader from applying what slows the link. */
static struct rs_line say_standing(const json_t *cure)
{
	bool proven = rs_json_get_flag(cure, "proven");
	double cost_percent = -rs_json_get_figure(cure, "gain_percent");
	struct rs_line line = { "" };

	if (proven && cost_percent > 0)
		RS_SAY(line,
		       "proven to end the queue, but it costs %.2f%% of the rate, so use it only "
		       "if a short round trip matters more",
		       cost_percent);
	else if (rs_json_text_is(cure, "verdict", "slower"))
		RS_SAY(line, "not advised, since it cost %.2f%% of the rate", cost_percent);
	else
		RS_SAY(line, "%s", proven ? "proven" : "unproven");
	return line;
}

static void print_cure(FILE *out, size_t index, const json_t *cure, bool simulated)
{
	double rtt_us = rs_json_get_figure(cure, "rtt_us");
	struct rs_line title = { "" }, result = { "" };
	const json_t *command, *advice;

	RS_SAY(title, "%zu. %s, %s: %s", index + 1, rs_json_get_text(cure, "name"),
	       say_standing(cure).text, rs_json_get_text(cure, "what"));
	rs_print_wrapped(out, "", "   ", rs_printable(title.text).text);
	if (rs_json_get_text(cure, "arm")[0])
		RS_SAY(result, "Arm %s: ", rs_json_get_text(cure, "arm"));
	RS_SAY(result, "%s", rs_json_get_text(cure, "result"));
	if (!isnan(rtt_us))
		RS_SAY(result, " The round trip is %s, against %s.",
		       rs_format_seconds(rtt_us / 1e6).text,
		       rs_format_seconds(rs_json_get_figure(cure, "unchanged_rtt_us") / 1e6).text);
	rs_print_wrapped(out, "   ", "   ", rs_printable(result.text).text);
	for (size_t i = 0; (advice = rs_json_get_item(cure, "advice", i)); i++) {
		const struct rs_line line = rs_printable(json_string_value(advice));

		/* The advice after a simulation is the command for a real host. */
		if (simulated)
			print_command(out, "   ", line.text);
		else
			rs_print_wrapped(out, "   ", "   ", line.text);
	}
	for (size_t i = 0; (command = rs_json_get_item(cure, "apply", i)); i++)
		print_command(out, i ? "     or: " : "   Apply: ", json_string_value(command));
	for (size_t i = 0; (command = rs_json_get_item(cure, "at_boot", i)); i++)
		print_command(out, i ? "      then: " : "   At boot: ", json_string_value(command));
	print_command(out, rs_json_get_flag(cure, "tried") ? "   Repeat: " : "   Try: ",
		      rs_json_get_text(cure, "command"));
}

static void print_cures(FILE *out, const json_t *report)
{
	const json_t *next = json_object_get(report, "next"), *cure;

	if (rs_json_get_length(report, "cures"))
		fputs("\nCures, best first:\n", out);
	for (size_t i = 0; (cure = rs_json_get_item(report, "cures", i)); i++)
		print_cure(out, i, cure, rs_json_get_flag(report, "simulated"));
	if (json_is_object(next) &&
	    !rs_json_get_flag(rs_json_get_item(report, "cures", 0), "proven")) {
		print_command(out, "\nNext: ", rs_json_get_text(next, "command"));
		print_indented(out, "     ", rs_json_get_text(next, "why"));
	}
}

static void print_names(FILE *out, const char *heading, const json_t *report, const char *list)
{
	struct rs_line names = { "" };
	const json_t *name;

	for (size_t i = 0; (name = rs_json_get_item(report, list, i)); i++)
		RS_SAY(names, "%s%s", i ? ", " : "", rs_printable(json_string_value(name)).text);
	if (names.text[0])
		rs_print_paragraph(out, "%s: %s", heading, names.text);
}

static void print_experiments(FILE *out, const json_t *report)
{
	const json_t *experiment;

	fprintf(out, "\nExperiments (%.0f s of load):\n",
		rs_json_get_number(report, "cause_load_s"));
	for (size_t i = 0; (experiment = rs_json_get_item(report, "experiments", i)); i++) {
		const json_t *previous = i ? rs_json_get_item(report, "experiments", i - 1) : NULL;
		const char *name = rs_json_get_text(experiment, "name");

		rs_print_paragraph(out, "%02zu-%s", i + 1, name);
		if (!rs_json_text_is(previous, "name", name))
			print_indented(out,
				       "   Expected: ", rs_json_get_text(experiment, "expected"));
		print_indented(out, "   Seen: ", rs_json_get_text(experiment, "seen"));
	}
	print_names(out, "Ruled out", report, "ruled_out");
	print_names(out, "Neither confirmed nor ruled out", report, "not_checked");
}

static void print_doctor(FILE *out, const json_t *report)
{
	const json_t *finding, *command;

	for (size_t i = 0; (finding = rs_json_get_item(report, "doctor", i)); i++) {
		if (rs_json_text_is(finding, "severity", "note"))
			continue;
		rs_print_paragraph(out, "Doctor's %s on the %s host: %s",
				   rs_json_get_text(finding, "severity"),
				   rs_json_get_text(finding, "host"),
				   rs_json_get_text(finding, "text"));
		for (size_t j = 0; (command = rs_json_get_item(finding, "fix", j)); j++)
			print_command(out, "    ", json_string_value(command));
	}
}

void rs_diagnosis_print(FILE *out, const json_t *report)
{
	bool slow_hop = rs_json_text_is(report, "cause", rs_cause_name(RS_CAUSE_UNEXPLAINED)) &&
			rs_json_text_is(report, "confirmed", rs_suspects[RS_SLOW_HOP].name);
	const json_t *line;

	if (rs_json_get_text(report, "origin")[0])
		rs_print_paragraph(out, "%s", rs_json_get_text(report, "origin"));
	else if (rs_json_get_flag(report, "simulated"))
		fputs("SIMULATED: no NIC was measured.\n", out);
	rs_print_paragraph(out, "Cause: %s (%s)",
			   slow_hop ? "a bottleneck that no counter shows"
				    : rs_json_get_text(report, "cause"),
			   rs_json_get_text(report, "explanation"));
	for (size_t i = 0; (line = rs_json_get_item(report, "findings", i)); i++)
		rs_print_wrapped(out, "  - ", "    ", rs_printable(json_string_value(line)).text);
	if (rs_json_get_text(report, "rates")[0])
		rs_print_wrapped(out, "  - ", "    ",
				 rs_printable(rs_json_get_text(report, "rates")).text);
	if (rs_json_text_is(report, "status", "failed"))
		rs_print_paragraph(out, "The diagnosis failed, and this is what it had found: %s",
				   rs_json_get_text(report, "failure"));
	else if (!rs_json_text_is(report, "status", "complete"))
		fputs("The diagnosis was cut short, and this is what it had found.\n", out);
	print_cures(out, report);
	print_experiments(out, report);
	if (rs_json_get_text(report, "memory")[0])
		rs_print_paragraph(out, "Memory: %s", rs_json_get_text(report, "memory"));
	print_doctor(out, report);
	for (size_t i = 0; (line = rs_json_get_item(report, "notes", i)); i++)
		rs_print_paragraph(out, "Note: %s", rs_printable(json_string_value(line)).text);
}
