/* The dashboard's panels for a switch's counters, which have times of their own. */
#include <stdlib.h>

#include "base/units.h"
#include "switch.h"

enum { MAX_IN_PANEL = 3 };
enum panel { MARKS, PAUSES, LOSS, QUEUE, PANELS };

static const char *const headings[PANELS] = { "Switch: ECN marks", "Switch: pauses",
					      "Switch: drops and errors", "Switch: queue depth" };

/* PANELS for none. */
static enum panel panel_of(const struct rs_switch_counter *counter)
{
	switch (counter->role->cause) {
	case RS_CAUSE_ECN_CONGESTION:
		return MARKS;
	case RS_CAUSE_PFC_BACKPRESSURE:
		return PAUSES;
	case RS_CAUSE_UNEXPLAINED:
		return counter->is_level ? QUEUE : PANELS;
	default:
		return LOSS;
	}
}

/* Where the switch's clock was found to be off, the curve is drawn by the run's. */
static double offset_s_of(const struct rs_switch_evidence *evidence)
{
	return evidence->result == RS_SWITCH_CORRELATED ? evidence->offset_s : 0;
}

/* A step for each reading, or for each slice its highest. Returns the highest of all. */
static double write_curve(FILE *out, const struct rs_script *script,
			  const struct rs_switch_counter *counter,
			  const struct rs_switch_evidence *evidence)
{
	const struct rs_findings *findings = &script->report->findings;
	struct rs_queue spans = RS_QUEUE_OF(struct rs_switch_span);
	double offset_s = offset_s_of(evidence), from_s = NAN, height = 0, highest = 0;
	double update_s = evidence->update_s > evidence->read_s ? evidence->update_s : 0;
	size_t count = rs_switch_spans(counter, update_s, &spans) ? spans.count : 0;

	for (size_t i = 0; i < count; i++) {
		const struct rs_switch_span *span = rs_queue_at(&spans, i);
		double start_s = span->start_s - offset_s, end_s = span->end_s - offset_s;

		if (end_s <= findings->start_s || start_s >= findings->end_s)
			continue;
		from_s = fmin(from_s, start_s);
		height = fmax(height, span->height);
		if (end_s - from_s < script->downsampled->slice_s && i + 1 < count)
			continue;
		fprintf(out, "%.10g %.7g\n%.10g %.7g\n", rs_on_axis(script, from_s), height,
			rs_on_axis(script, end_s), height);
		highest = fmax(highest, height);
		height = 0;
		from_s = NAN;
	}
	fputs("\n\n", out);
	rs_queue_free(&spans);
	return highest;
}

static void write_key(FILE *out, size_t index, const struct rs_switch_counter *counter,
		      const struct rs_switch_evidence *evidence)
{
	struct rs_line key = { "" };

	RS_SAY(key, "%.40s", counter->place);
	if (panel_of(counter) == PAUSES || panel_of(counter) == LOSS)
		RS_SAY(key, " %.16s", counter->role_name);
	if (offset_s_of(evidence) != 0)
		RS_SAY(key, " (moved %+.1f s)", -evidence->offset_s);
	rs_script_element(out, "switch_keys", index, "%s", key.text);
}

/* Returns whether there is anything to draw. */
static bool write_panel(FILE *out, const struct rs_script *script, const size_t *order,
			enum panel panel, size_t place)
{
	const struct rs_queue *counters = &script->report->run.conditions.switch_counters;
	const struct rs_switch_evidence *evidence = script->report->findings.at_switch;
	size_t shown[MAX_IN_PANEL], count = 0, drawn = 0;
	struct rs_line heading = { "" };
	double highest = 0;

	for (size_t i = 0; i < counters->count; i++) {
		if (panel_of(rs_queue_at(counters, order[i])) != panel ||
		    evidence[order[i]].total == 0)
			continue;
		count++;
		/* A busy queue of another port would hide the one that is tied to the dips. */
		if (drawn < MAX_IN_PANEL &&
		    (!drawn || evidence[shown[0]].result != RS_SWITCH_CORRELATED ||
		     evidence[order[i]].result == RS_SWITCH_CORRELATED))
			shown[drawn++] = order[i];
	}
	if (!count)
		return false;
	fprintf(out, "$switch%zu << END\n", place);
	for (size_t i = 0; i < drawn; i++)
		highest = fmax(highest, write_curve(out, script, rs_queue_at(counters, shown[i]),
						    &evidence[shown[i]]));
	fputs("END\n", out);
	for (size_t i = 0; i < drawn; i++)
		write_key(out, (place - 1) * MAX_IN_PANEL + i + 1, rs_queue_at(counters, shown[i]),
			  &evidence[shown[i]]);
	RS_SAY(heading, "%s", headings[panel]);
	if (drawn < count)
		RS_SAY(heading, " (%zu of %zu)", drawn, count);
	rs_script_element(out, "switch_headings", place, "%s", heading.text);
	rs_script_element(out, "switch_units", place, "%s", panel == QUEUE ? "bytes" : "per s");
	fprintf(out, "switch_shown[%zu] = %zu; switch_highest[%zu] = %.10e\n", place, drawn, place,
		highest > 0 ? highest : 1);
	return true;
}

void rs_script_switch_panels(FILE *out, const struct rs_script *script)
{
	size_t *order = rs_rank_switch_counters(script->report), count = 0;

	fprintf(out,
		"\n# The switch's panels. Each has a block of time and value, a part for each "
		"key.\n"
		"array switch_headings[%d]; array switch_units[%d]; array switch_shown[%d]\n"
		"array switch_highest[%d]; switch_max_keys = %d; array switch_keys[%d]\n",
		PANELS, PANELS, PANELS, PANELS, MAX_IN_PANEL, PANELS * MAX_IN_PANEL);
	for (enum panel panel = 0; order && panel < PANELS; panel++)
		count += write_panel(out, script, order, panel, count + 1);
	fprintf(out, "switch_panels = %zu\n", count);
	free(order);
}
