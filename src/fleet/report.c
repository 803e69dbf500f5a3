/* Reads a fleet's folder: each rank's run is analysed by itself, one at a time. */

#include "fleet/folder.h"
#include "fleet/launcher_env.h"
#include "record/format.h"
#include "record/manifest.h"
#include "report/outcome.h"
#include "report/rerun_command.h"
#include "report_private.h"

struct reading {
	const struct rs_input *input;
	const json_t *manifest;
	json_t *report;
	struct rs_queue onsets;
	struct rs_error unreadable; /* Why the first folder without rows has none. */
};

static json_t *text_of(const json_t *object, const char *key)
{
	const char *text = rs_json_get_text(object, key);

	return text[0] ? rs_json_text(text) : json_null();
}

/* The drift is 0 at the start, straight between its points, and level after the last. */
double rs_fleet_time_s(const json_t *clock, double time_s)
{
	double late_s = rs_json_get_number(clock, "late_s");
	double before_s = 0, drift_s = 0;
	const json_t *point;

	for (size_t i = 0; (point = rs_json_get_item(clock, "drift", i)); i++) {
		double at_s = json_number_value(json_array_get(point, 0));
		double then_s = json_number_value(json_array_get(point, 1));

		if (time_s < at_s && at_s > before_s) {
			drift_s += (then_s - drift_s) * (time_s - before_s) / (at_s - before_s);
			break;
		}
		before_s = at_s;
		drift_s = then_s;
	}
	return time_s + late_s + drift_s;
}

/* Clocks drift so slowly that the shift at one time will undo itself at the other. */
static struct rs_window own_window(const json_t *clock, struct rs_window window)
{
	if (isfinite(window.from_s))
		window.from_s -= rs_fleet_time_s(clock, window.from_s) - window.from_s;
	if (isfinite(window.to_s))
		window.to_s -= rs_fleet_time_s(clock, window.to_s) - window.to_s;
	return window;
}

struct shifter {
	const json_t *clock;
	rs_row_visitor *visit;
	void *context;
};

static void shift_row(void *context, const struct rs_row *row)
{
	const struct shifter *shifter = context;
	double shift_s = rs_fleet_time_s(shifter->clock, row->end_s) - row->end_s;
	struct rs_row shifted = *row;

	shifted.start_s += shift_s;
	shifted.end_s += shift_s;
	shifter->visit(shifter->context, &shifted);
}

int rs_fleet_scan(const void *parent, const json_t *flow, rs_row_visitor *visit, void *context,
		  struct rs_error *err)
{
	struct shifter shifter = { json_object_get(flow, "clock"), visit, context };
	struct rs_path folder = rs_fullest_folder(parent, rs_json_get_text(flow, "folder"));
	const struct rs_input input = { .path = folder.text, .window = { -INFINITY, INFINITY } };
	const struct rs_rows *rows;
	struct rs_run run;
	int ret = rs_run_open(&input, NULL, &run, err);

	if (ret)
		return ret;
	rows = run.series ? rs_series_rows(run.series) : NULL;
	ret = rows ? rows->scan(rows->state, false, shift_row, &shifter, err) : 0;
	rs_run_close(&run);
	return ret;
}

/* Takes over @host. */
static json_t *describe_end(const json_t *rank, json_t *host, const json_t *facts)
{
	struct rs_line port = { "" };

	if (rs_json_get_text(facts, "device")[0])
		RS_SAY(port, "%.64s/%zu", rs_json_get_text(facts, "device"),
		       rs_json_get_count(facts, "port"));
	return json_pack("{so so so so sb}", "rank",
			 rank ? json_integer((json_int_t)rs_json_get_count(rank, "rank"))
			      : json_null(),
			 "host", host, "device", text_of(facts, "device"), "port",
			 port.text[0] ? rs_json_text(port.text) : json_null(), "gpu",
			 json_object_get(facts, "gpu_kind") != NULL);
}

static void name_end(struct rs_line *name, const json_t *end)
{
	if (json_is_integer(json_object_get(end, "rank")))
		RS_SAY(*name, "rank %zu ", rs_json_get_count(end, "rank"));
	RS_SAY(*name, "%.64s%s%s", rs_json_get_text(end, "host"),
	       rs_json_text_is(end, "port", "") ? "" : " ", rs_json_get_text(end, "port"));
}

/* "from" and "to" follow the data, which a READ fetches from the remote host. */
static void add_ends(const struct reading *reading, const json_t *rank, const struct rs_run *run,
		     json_t *flow)
{
	const json_t *target = json_is_integer(json_object_get(rank, "to_rank"))
				       ? rs_json_get_item(reading->manifest, "ranks",
							  rs_json_get_count(rank, "to_rank"))
				       : NULL;
	bool reads = rs_json_text_is(json_object_get(run->manifest, "settings"), "op", "read");
	struct rs_line name = { "" };

	json_object_set_new(flow, reads ? "to" : "from",
			    describe_end(rank, text_of(rank, "host"), rs_run_host(run, "local")));
	if (!rs_fleet_watches(reading->manifest))
		json_object_set_new(flow, reads ? "from" : "to",
				    describe_end(target,
						 target ? text_of(target, "host")
							: text_of(reading->manifest, "target"),
						 rs_run_host(run, "remote")));
	name_end(&name, json_object_get(flow, "from"));
	if (json_object_get(flow, "to")) {
		RS_SAY(name, " -> ");
		name_end(&name, json_object_get(flow, "to"));
	}
	rs_json_set_text(flow, "name", name.text);
}

static int add_findings(struct reading *reading, const struct rs_report *run, json_t *flow,
			struct rs_error *err)
{
	const struct rs_findings *findings = &run->findings;
	const json_t *clock = json_object_get(flow, "clock");

	rs_add_mean_and_outcome(flow, run);
	json_object_update_new(flow, json_pack("{so sI sf sf sf}", "period_s",
					       rs_json_number(findings->period.period_s), "rows",
					       (json_int_t)findings->rows, "from_s",
					       rs_fleet_time_s(clock, findings->start_s), "to_s",
					       rs_fleet_time_s(clock, findings->end_s), "detail_s",
					       findings->detail_s));
	if (rs_run_is_simulated(&run->run))
		json_object_set_new(reading->report, "simulated", json_true());
	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *fall = rs_fall_at(findings, i);
		const struct rs_onset onset = { rs_fleet_time_s(clock, fall->onset_s),
						fall->lasting ? 0 : fall->end_s - fall->onset_s,
						rs_json_get_length(reading->report, "flows"),
						.cause = (int)fall->cause };

		/* All flows start together, so what they do at once is no coincidence. */
		if (fall->onset_s > findings->start_s + findings->detail_s &&
		    isfinite(onset.time_s) && !rs_queue_push(&reading->onsets, &onset))
			return rs_out_of_memory(err);
	}
	return 0;
}

/* A folder that cannot be read is a flow without figures, and must not hide the others. */
static int add_flow(struct reading *reading, const json_t *rank, const char *name,
		    struct rs_error *err)
{
	struct rs_path folder = rs_fullest_folder(reading->input->path, name);
	json_t *clock = json_object_get(rank, "clock");
	const struct rs_input input = { .path = folder.text,
					.window = own_window(clock, reading->input->window),
					.link_bps = reading->input->link_bps };
	json_t *flow = json_pack(
		"{sI ss so sb sn sn sO?}", "rank", (json_int_t)rs_json_get_count(rank, "rank"),
		"folder", name, "state", text_of(rank, "state"), "lost",
		json_object_get(rank, "lost") != NULL, "mean_gbps", "cause", "clock", clock);
	struct rs_report run;
	struct rs_error why;
	int ret = 0;

	if (rs_report_open(&input, NULL, &run, &why)) {
		run = (struct rs_report){ 0 };
		rs_json_set_text(flow, "unreadable", why.cause);
		if (!reading->unreadable.code)
			reading->unreadable = why;
	} else if (run.run.series) {
		ret = add_findings(reading, &run, flow, err);
	}
	json_object_set(flow, "watch", run.watch);
	add_ends(reading, rank, &run.run, flow);
	rs_report_close(&run);
	json_array_append_new(json_object_get(reading->report, "flows"), flow);
	return ret;
}

static json_t *describe_loss(const json_t *rank, const json_t *loss)
{
	return json_pack("{sI so so so so so}", "rank", (json_int_t)rs_json_get_count(rank, "rank"),
			 "host", text_of(rank, "host"), "state", text_of(rank, "state"), "time_s",
			 rs_json_number(rs_json_get_figure(loss, "time_s")), "utc",
			 text_of(loss, "utc"), "text", text_of(loss, "text"));
}

/* Takes over @loss. The earliest comes first, as the likeliest cause of the rest. */
static void add_loss(json_t *losses, json_t *loss)
{
	size_t low = 0, high = json_array_size(losses);

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(rs_json_get_text(json_array_get(losses, middle), "utc"),
			   rs_json_get_text(loss, "utc")) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	json_array_insert_new(losses, low, loss);
}

static int add_rank(struct reading *reading, size_t index, json_t *hosts, struct rs_error *err)
{
	const json_t *rank = rs_json_get_item(reading->manifest, "ranks", index);
	const json_t *loss = json_object_get(rank, "lost");
	int ret = 0;

	if (!rs_json_text_is(rank, "host", ""))
		json_object_set_new(hosts, rs_json_get_text(rank, "host"), json_true());
	if (loss)
		add_loss(json_object_get(reading->report, "lost_ranks"), describe_loss(rank, loss));
	for (size_t i = 0; !ret && i < rs_json_get_length(rank, "folders"); i++) {
		const char *name = json_string_value(rs_json_get_item(rank, "folders", i));

		ret = i < RS_MAX_RANK_FOLDERS && rs_is_rank_folder(name, index)
			      ? add_flow(reading, rank, name, err)
			      : rs_refuse(err, "analyze each rank's folder by itself",
					  "%s/" RS_RUN_FILE
					  " gives rank %zu a folder that is not its",
					  reading->input->path, index);
	}
	return ret;
}

static void add_totals(json_t *report, size_t hosts)
{
	double from_s = NAN, to_s = NAN, error_s = NAN;
	const json_t *flow;
	size_t dips = 0;

	for (size_t i = 0; (flow = rs_json_get_item(report, "flows", i)); i++) {
		from_s = fmin(from_s, rs_json_get_figure(flow, "from_s"));
		to_s = fmax(to_s, rs_json_get_figure(flow, "to_s"));
		error_s = fmax(error_s,
			       rs_json_get_figure(json_object_get(flow, "clock"), "error_s"));
		dips += rs_json_get_count(flow, "dip_count");
	}
	json_object_update_new(report, json_pack("{sI sI}", "host_count", (json_int_t)hosts,
						 "dip_count", (json_int_t)dips));
	rs_json_set_number(report, "from_s", from_s);
	rs_json_set_number(report, "to_s", to_s);
	rs_json_set_number(report, "clock_error_s", error_s);
}

static int read_ranks(struct reading *reading, struct rs_error *err)
{
	const struct rs_window *window = &reading->input->window;
	json_t *hosts = json_object(), *report = reading->report;
	int ret = 0;

	for (size_t i = 0; !ret && i < rs_json_get_length(reading->manifest, "ranks"); i++)
		ret = add_rank(reading, i, hosts, err);
	add_totals(report, json_object_size(hosts));
	json_decref(hosts);
	if (ret)
		return ret;
	if (isnan(rs_json_get_figure(report, "to_s")) && reading->unreadable.code &&
	    (isfinite(window->from_s) || isfinite(window->to_s))) {
		*err = reading->unreadable;
		return -err->code;
	}
	if (rs_fleet_add_shares(report, reading->input->path, err) ||
	    rs_fleet_add_common_dips(report, &reading->onsets, err))
		return -err->code;
	return rs_fleet_add_worst(report, err);
}

static int check_manifest(const json_t *manifest, const char *folder, struct rs_error *err)
{
	if (!manifest)
		return -err->code;
	if (!rs_json_get_length(manifest, "ranks") ||
	    rs_json_get_length(manifest, "ranks") > RS_MAX_RANKS)
		return rs_refuse(err, "analyze each rank's folder by itself",
				 "%s/" RS_RUN_FILE " must list from 1 to %d ranks", folder,
				 RS_MAX_RANKS);
	return 0;
}

static void add_next_step(json_t *report, const char *parent)
{
	const json_t *worst = rs_json_get_item(report, "worst", 0);
	struct rs_command command = { "rocescope analyze" };

	if (!worst)
		return;
	rs_add_word(&command, rs_path("%s/%s", parent, rs_json_get_text(worst, "folder")).text);
	json_object_set_new(report, "next",
			    json_pack("{ss ss}", "command", command.text, "why",
				      "it gives the evidence on the worst link"));
}

static void note_end(void *context, const struct rs_row *row)
{
	double *end_s = context;

	*end_s = fmax(*end_s, row->end_s);
}

/* Clock times are rank 0's. Only the rows tell how long a rank ran that was killed. */
static int place_window(struct rs_input *input, const json_t *manifest, struct rs_error *err)
{
	const struct rs_wall_clock clock = rs_wall_clock_of(manifest);
	struct rs_window span = { 0, 0 };
	const json_t *rank;

	for (size_t i = 0; (rank = rs_json_get_item(manifest, "ranks", i)); i++) {
		const char *name = json_string_value(rs_json_get_item(rank, "folders", 0));
		json_t *flow = json_pack("{ss?}", "folder", name);

		/* A folder that cannot be read is reported with its flow. */
		if (rs_is_rank_folder(name, i))
			rs_fleet_scan(input->path, flow, note_end, &span.to_s,
				      &(struct rs_error){ 0 });
		json_decref(flow);
	}
	return rs_place_window(input, &clock, span, &input->window, err);
}

json_t *rs_fleet_open(const struct rs_input *given, struct rs_error *err)
{
	struct rs_input placed = *given, *input = &placed;
	json_t *manifest = rs_manifest_load(input->path, NULL, err);
	struct reading reading = { input, manifest, .onsets = RS_QUEUE_OF(struct rs_onset) };
	int ret = check_manifest(manifest, input->path, err);

	if (!ret && rs_has_clock_window(input))
		ret = place_window(input, manifest, err);
	reading.report = json_pack(
		"{ss sb so so so sI s[] s[]}", "kind", RS_FLEET_KIND, "simulated", false, "pattern",
		text_of(manifest, "pattern"), "status", text_of(manifest, "status"), "start_utc",
		text_of(manifest, "start_utc"), "rank_count",
		(json_int_t)rs_json_get_length(manifest, "ranks"), "lost_ranks", "flows");
	if (!ret)
		ret = reading.report ? read_ranks(&reading, err) : rs_out_of_memory(err);
	if (!ret)
		add_next_step(reading.report, input->path);
	rs_queue_free(&reading.onsets);
	json_decref(manifest);
	if (!ret)
		return reading.report;
	json_decref(reading.report);
	return NULL;
}
