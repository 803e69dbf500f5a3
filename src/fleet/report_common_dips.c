/* Labels each flow with the hosts and rails that it uses, and groups the dips found in common. */
#include <stdlib.h>

#include "report_private.h"

/* Two onsets of one event each lie within a row of it, on clocks that are each a little off. */
enum { WINDOW_ROWS = 2, WINDOW_ERRORS = 2 };

static const char *const part_names[] = { "receiver", "sender", "host", "rail", "unknown" };

struct labels {
	json_t *index;	       /* From "host node7" to its place in the two below. */
	json_t *names;	       /* "node7" */
	struct rs_queue parts; /* Of enum rs_shared_part. */
};

static void add_label(struct labels *labels, struct rs_labelled_flow *flow,
		      enum rs_shared_part part, const char *first, const char *second)
{
	struct rs_line name = { "" }, key = { "" };
	size_t label = labels->parts.count;

	RS_SAY(name, "%.64s%s%s", first, second[0] ? " " : "", second);
	RS_SAY(key, "%s %s", part_names[part], name.text);
	if (json_object_get(labels->index, key.text))
		label = rs_json_get_count(labels->index, key.text);
	else if (!first[0] || !rs_queue_push(&labels->parts, &part))
		return;
	else if (!json_object_set_new(labels->index, key.text, json_integer((json_int_t)label)))
		json_array_append_new(labels->names, json_string(name.text));
	for (size_t i = 0; i < flow->label_count; i++)
		if (flow->labels[i] == label)
			return;
	flow->labels[flow->label_count++] = label;
}

static bool has_rails(const json_t *report)
{
	const char *first = NULL;
	const json_t *flow;

	for (size_t i = 0; (flow = rs_json_get_item(report, "flows", i)); i++) {
		const char *port = rs_json_get_text(json_object_get(flow, "from"), "port");

		if (port[0] && first && strcmp(port, first) != 0)
			return true;
		if (port[0])
			first = port;
	}
	return false;
}

static void label_flows(const json_t *report, struct labels *labels, struct rs_labelled_flow *flows)
{
	bool rails = has_rails(report);
	const json_t *flow;

	for (size_t i = 0; (flow = rs_json_get_item(report, "flows", i)); i++) {
		const json_t *ends[] = { [RS_SHARED_PART_RECEIVER] = json_object_get(flow, "to"),
					 [RS_SHARED_PART_SENDER] = json_object_get(flow, "from") };

		flows[i].seconds =
			rs_json_get_figure(flow, "to_s") - rs_json_get_figure(flow, "from_s");
		for (enum rs_shared_part end = RS_SHARED_PART_RECEIVER;
		     end <= RS_SHARED_PART_SENDER; end++) {
			const char *host = rs_json_get_text(ends[end], "host");
			const char *port = rs_json_get_text(ends[end], "port");

			if (!rs_fleet_watches(report))
				add_label(labels, &flows[i], end, host, port);
			add_label(labels, &flows[i], RS_SHARED_PART_HOST, host, "");
			if (rails)
				add_label(labels, &flows[i], RS_SHARED_PART_RAIL, port, "");
		}
	}
}

static double detail_s(const json_t *flow)
{
	return rs_json_get_figure(flow, "detail_s");
}

static double clock_error_s(const json_t *flow)
{
	return rs_json_get_figure(json_object_get(flow, "clock"), "error_s");
}

/* The common dips that share one thing. */
struct group {
	json_t *json;
	size_t causes[RS_CAUSE_COUNT];
};

static struct group *group_of(struct group *groups, const struct labels *labels,
			      const struct rs_common_dip *dip)
{
	return &groups[dip->label == SIZE_MAX ? labels->parts.count : dip->label];
}

static void add_dip(struct group *group, const struct labels *labels,
		    const struct rs_common_dip *dip)
{
	const enum rs_shared_part *part = rs_queue_at(&labels->parts, dip->label);

	if (!group->json)
		group->json = json_pack("{ss sO? s{} s[]}", "shared",
					part_names[part ? *part : RS_SHARED_PART_NONE], "name",
					json_array_get(labels->names, dip->label), "flows", "dips");
	rs_json_set_number(group->json, "chance",
			   fmax(dip->p_value, rs_json_get_figure(group->json, "chance")));
	json_array_append_new(
		json_object_get(group->json, "dips"),
		json_pack("{sf sI}", "time_s", dip->time_s, "flow_count", (json_int_t)dip->flows));
}

/* Its "flows" have been keys so far, to keep them distinct. */
static void finish(struct group *group)
{
	json_t *folders = json_array(), *value;
	enum rs_cause commonest = 0;
	const char *folder;

	for (enum rs_cause cause = 0; cause < RS_CAUSE_COUNT; cause++)
		if (group->causes[cause] > group->causes[commonest])
			commonest = cause;
	json_object_foreach(json_object_get(group->json, "flows"), folder, value)
		json_array_append_new(folders, json_string(folder));
	json_object_update_new(group->json, json_pack("{so ss}", "flows", folders, "cause",
						      rs_cause_name(commonest)));
}

static int most_dips_first(const void *left, const void *right)
{
	const json_t *a = ((const struct group *)left)->json,
		     *b = ((const struct group *)right)->json;

	if (rs_json_get_length(a, "dips") != rs_json_get_length(b, "dips"))
		return rs_json_get_length(a, "dips") > rs_json_get_length(b, "dips") ? -1 : 1;
	return strcmp(rs_json_get_text(a, "name"), rs_json_get_text(b, "name"));
}

static int sum_up(json_t *report, const struct rs_common_dip_search *input,
		  const struct labels *labels, const struct rs_queue *dips, struct rs_error *err)
{
	struct group *groups = calloc(input->label_count + 1, sizeof(*groups));
	const struct rs_common_dip *dip;

	if (!groups)
		return rs_out_of_memory(err);
	for (size_t i = 0; (dip = rs_queue_at(dips, i)); i++)
		add_dip(group_of(groups, labels, dip), labels, dip);
	for (size_t i = 0; i < input->onset_count; i++) {
		const struct rs_onset *onset = &input->onsets[i];
		struct group *group;

		if (!onset->event)
			continue;
		group = group_of(groups, labels, rs_queue_at(dips, onset->event - 1));
		group->causes[onset->cause]++;
		json_object_set_new(
			json_object_get(group->json, "flows"),
			rs_json_get_text(rs_json_get_item(report, "flows", onset->flow), "folder"),
			json_true());
	}
	qsort(groups, input->label_count + 1, sizeof(*groups), most_dips_first);
	for (size_t i = 0; i <= input->label_count && groups[i].json; i++) {
		finish(&groups[i]);
		json_array_append_new(json_object_get(report, "common_dips"), groups[i].json);
	}
	free(groups);
	return 0;
}

int rs_fleet_add_common_dips(json_t *report, const struct rs_queue *onsets, struct rs_error *err)
{
	struct rs_labelled_flow *flows =
		calloc(rs_json_get_length(report, "flows") + 1, sizeof(*flows));
	struct labels labels = { json_object(), json_array(), RS_QUEUE_OF(enum rs_shared_part) };
	struct rs_queue dips = RS_QUEUE_OF(struct rs_common_dip);
	struct rs_common_dip_search input = {
		flows,
		rs_json_get_length(report, "flows"),
		.onsets = rs_queue_at(onsets, 0),
		.onset_count = onsets->count,
		.window_s = fmax(0, WINDOW_ROWS * rs_fleet_median(report, detail_s)) +
			    fmax(0, WINDOW_ERRORS * rs_fleet_median(report, clock_error_s)),
	};
	int ret = flows ? 0 : rs_out_of_memory(err);

	json_object_set_new(report, "common_dips", json_array());
	if (flows)
		label_flows(report, &labels, flows);
	input.bonds = rs_queue_at(&labels.parts, 0);
	input.label_count = labels.parts.count;
	if (!ret)
		ret = rs_find_common_dips(&input, &dips, err);
	if (!ret)
		ret = sum_up(report, &input, &labels, &dips, err);
	rs_json_set_number(report, "common_within_s", input.window_s);
	rs_queue_free(&dips);
	rs_queue_free(&labels.parts);
	json_decref(labels.index);
	json_decref(labels.names);
	free(flows);
	return ret;
}
