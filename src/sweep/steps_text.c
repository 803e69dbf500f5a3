/* Formats a step's figures, and the settings that steps have in common. */
#include <ctype.h>

#include "record/format.h"
#include "report/summary.h"
#include "sweep/steps_text.h"

struct rs_quantity rs_step_cell(const char *unit, int decimals, double value)
{
	struct rs_quantity cell = { "-" };

	if (isfinite(value))
		snprintf(cell.text, sizeof(cell.text), "%.*f%s", decimals, value, unit);
	return cell;
}

struct rs_quantity rs_step_rate(const json_t *figures)
{
	double gbps = rs_json_get_figure(figures, "gbps");

	return isnan(gbps) ? (struct rs_quantity){ "-" } : rs_format_rate(gbps);
}

struct rs_quantity rs_step_spread(const json_t *figures)
{
	return rs_step_cell("%", 1,
			    100 * rs_json_get_figure(figures, "spread_gbps") /
				    rs_json_get_figure(figures, "gbps"));
}

struct rs_quantity rs_step_message_rate(const json_t *figures)
{
	double per_s = 1e6 * rs_json_get_figure(figures, "mpps");

	return rs_step_cell("", per_s < 100 ? 2 : 0, per_s);
}

/* In significant digits, so that one loss in a million does not read as none. */
struct rs_quantity rs_step_loss(const json_t *figures)
{
	double percent = rs_json_get_figure(figures, "loss_percent");
	struct rs_quantity cell = { "-" };

	if (!isnan(percent))
		snprintf(cell.text, sizeof(cell.text), "%.3g%%", percent);
	return cell;
}

void rs_announce_step(const struct rs_notifier *notifier, const char *name, const json_t *figures)
{
	const json_t *reverse = json_object_get(figures, "reverse");
	char more[256] = "";

	if (rs_json_text_is(figures, "status", "failed"))
		rs_notify(notifier, "%s failed: %s", name,
			  rs_json_get_text(json_object_get(figures, "failure"), "cause"));
	if (isnan(rs_json_get_figure(figures, "gbps")))
		return;
	if (rs_json_get_figure(figures, "spread_gbps") > 0)
		rs_append(more, sizeof(more), " +-%s", rs_step_spread(figures).text);
	rs_append(more, sizeof(more), ", %s messages a second", rs_step_message_rate(figures).text);
	if (!isnan(rs_json_get_figure(figures, "link_percent")))
		rs_append(more, sizeof(more), ", %.1f%% of the link",
			  rs_json_get_figure(figures, "link_percent"));
	if (reverse)
		rs_append(more, sizeof(more), ", %s in reverse", rs_step_rate(reverse).text);
	if (!isnan(rs_json_get_figure(figures, "loss_percent")))
		rs_append(more, sizeof(more), ", %s lost", rs_step_loss(figures).text);
	rs_notify(notifier, "%s: %s%s", name, rs_step_rate(figures).text, more);
}

struct rs_step_line rs_steps_settings_line(const json_t *report)
{
	const json_t *settings = json_object_get(report, "settings");
	struct rs_step_line line = { "" };

	rs_append(line.text, sizeof(line.text), "%s %s",
		  rs_json_get_word(settings, "transport", "?"),
		  rs_json_get_word(settings, "op", "?"));
	for (char *next = line.text; *next; next++)
		*next = (char)toupper(*next);
	if (rs_json_get_figure(settings, "size_bytes") > 0)
		rs_append(line.text, sizeof(line.text), " of %s",
			  rs_format_size(rs_json_get_figure(settings, "size_bytes")).text);
	rs_append(line.text, sizeof(line.text), ", %zu QP%s, MTU %zu, %s a step",
		  rs_json_get_count(settings, "qps"),
		  rs_json_get_count(settings, "qps") == 1 ? "" : "s",
		  rs_json_get_count(settings, "mtu_bytes"),
		  rs_format_seconds(rs_json_get_figure(settings, "duration_s")).text);
	if (rs_json_get_flag(settings, "both_ways"))
		rs_append(line.text, sizeof(line.text), ", both ways");
	if (rs_json_get_figure(settings, "rate_gbps") > 0)
		rs_append(line.text, sizeof(line.text), ", paced at %s",
			  rs_format_rate(rs_json_get_figure(settings, "rate_gbps")).text);
	return line;
}

static void add_port(struct rs_step_line *line, const char *prefix, const json_t *host)
{
	if (host)
		rs_append(line->text, sizeof(line->text), "%s%s/%zu", prefix,
			  rs_json_get_word(host, "device", "?"), rs_json_get_count(host, "port"));
}

struct rs_step_line rs_steps_origin_line(const json_t *report)
{
	const json_t *simulation = json_object_get(report, "simulation");
	const json_t *hosts = json_object_get(report, "hosts");
	struct rs_step_line line = { "" };

	if (rs_json_get_flag(report, "simulated")) {
		rs_append(line.text, sizeof(line.text),
			  "SIMULATED: scenario %.200s, seed %zu. No NIC was measured.",
			  rs_json_get_text(simulation, "name"),
			  rs_json_get_count(simulation, "seed"));
		return line;
	}
	add_port(&line, "From ", json_object_get(hosts, "local"));
	add_port(&line, " to ", json_object_get(hosts, "remote"));
	rs_append(line.text, sizeof(line.text), "%s %.200s", line.text[0] ? " of" : "To",
		  rs_json_get_text(json_object_get(report, "settings"), "host"));
	rs_append(line.text, sizeof(line.text), ", at %.19sZ",
		  rs_json_get_text(report, "start_utc"));
	return line;
}

void rs_print_steps_heading(FILE *out, const json_t *report)
{
	rs_print_paragraph(out, "%s", rs_steps_origin_line(report).text);
	rs_print_paragraph(out, "%s", rs_steps_settings_line(report).text);
	rs_print_memory(out, "Memory: ", json_object_get(report, "hosts"));
	if (rs_json_text_is(report, "status", "interrupted"))
		fputs("The run was interrupted.\n", out);
	if (rs_json_text_is(report, "status", "running"))
		fputs("The run did not finish: it was killed, or is still running.\n", out);
	fputc('\n', out);
}

void rs_print_other_traffic(FILE *out, const char *prefix, const json_t *hosts)
{
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		double percent = rs_json_get_figure(json_object_get(hosts, rs_host_name(host)),
						    "others_percent");

		if (percent > RS_BUSY_PERCENT)
			rs_print_paragraph(
				out,
				"  - %s%sother traffic used %.3g%% of the %s port at the start",
				prefix, prefix[0] ? ": " : "", percent, rs_host_name(host));
	}
}

void rs_print_step_failure(FILE *out, const char *name, const json_t *figures)
{
	const json_t *failure = json_object_get(figures, "failure");

	if (!failure)
		return;
	rs_print_paragraph(out, "  - %s failed: %s", name, rs_json_get_text(failure, "cause"));
	if (rs_json_get_text(failure, "afterwards")[0])
		rs_print_paragraph(out, "    Afterwards: %s",
				   rs_json_get_text(failure, "afterwards"));
	if (rs_json_get_text(failure, "remedy")[0])
		rs_print_paragraph(out, "    Next: %s", rs_json_get_text(failure, "remedy"));
}
