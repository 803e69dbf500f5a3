/* Reads the files that fleet/pairs_folder.h describes. */
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/stats.h"
#include "fleet/launcher_env.h"
#include "fleet/pairs_folder.h"
#include "import/table_file.h"
#include "record/json_file.h"
#include "record/manifest.h"
#include "sheet_private.h"

/* As in RS_PAIRS_HEADER. */
enum column {
	ROUND,
	RETEST,
	FROM,
	TO,
	STATE,
	START,
	MEAN,
	BASELINE,
	DUE,
	CAUSE,
	LINK_ERRORS,
	LOSS,
	FOLDER,
	DETAIL,
	COLUMNS
};

/* Past so many notes, only retests get theirs. */
enum { MAX_NOTES = 65536 };

struct reading {
	struct rs_pairs *pairs;
	struct rs_line cells[COLUMNS];
	size_t columns, lines, bad_line;
	bool out_of_memory;
};

static struct rs_line note_key(size_t flow)
{
	struct rs_line key = { "" };

	RS_SAY(key, "%zu", flow);
	return key;
}

json_t *rs_pairs_note(const struct rs_pairs *pairs, size_t flow)
{
	return json_object_get(pairs->notes, note_key(flow).text);
}

static void take_cell(void *field, size_t length, void *context)
{
	struct reading *reading = context;

	if (reading->columns < COLUMNS)
		rs_copy_printable(reading->cells[reading->columns].text, sizeof(struct rs_line),
				  length ? field : "");
	reading->columns++;
}

/* NAN for an empty cell. Marks the line as bad unless it is that, or a number from 0. */
static double number_in(struct reading *reading, enum column column)
{
	const char *text = reading->cells[column].text;
	char *end;
	double value = strtod(text, &end);

	if (!text[0])
		return NAN;
	if (*end || !(value >= 0 && value < 0x1p64))
		reading->bad_line = reading->lines;
	return value;
}

static void add_to_totals(struct rs_sheet_totals *totals, const struct rs_pair_flow *flow)
{
	totals->flows += !flow->retest;
	totals->most_gbps = fmax(totals->most_gbps, flow->gbps);
}

static void add_flow(struct reading *reading, struct rs_pair_flow flow, bool done, double loss)
{
	struct rs_pairs *pairs = reading->pairs;
	struct rs_sheet_port *from = &pairs->ports[flow.from], *to = &pairs->ports[flow.to];
	size_t index = pairs->flows.count;

	add_to_totals(&from->sent, &flow);
	add_to_totals(&to->received, &flow);
	reading->out_of_memory |= !rs_queue_push(&pairs->flows, &flow);
	/* A retest's loss counts only where the rounds showed none, so that it is one fault. */
	if (loss > 0 && !(flow.retest && (from->lossy_flows || to->lossy_flows))) {
		reading->out_of_memory |= !rs_queue_push(&pairs->lossy, &index);
		from->lossy_flows++;
		to->lossy_flows++;
	}
	if (flow.retest || (!done && json_object_size(pairs->notes) < MAX_NOTES))
		json_object_set_new(pairs->notes, note_key(index).text,
				    json_pack("{si si sf ss ss ss}", "from_rank", flow.from,
					      "to_rank", flow.to, "gbps", flow.gbps, "cause",
					      reading->cells[CAUSE].text, "detail",
					      reading->cells[DETAIL].text, "folder",
					      reading->cells[FOLDER].text));
}

static void take_row(struct reading *reading)
{
	struct rs_pairs *pairs = reading->pairs;
	double from = number_in(reading, FROM), to = number_in(reading, TO);
	double round = number_in(reading, ROUND), gbps = number_in(reading, MEAN);
	double errors = number_in(reading, LINK_ERRORS), loss = number_in(reading, LOSS);
	double ceiling_gbps = number_in(reading, DUE);
	const char *state = reading->cells[STATE].text;
	bool retest = number_in(reading, RETEST) > 0, done = strcmp(state, "done") == 0;
	struct rs_pair_flow flow;

	if (reading->bad_line ||
	    !(from < (double)pairs->port_count && to < (double)pairs->port_count) || isnan(round) ||
	    !state[0] || !rs_has_word("done failed lost", state)) {
		reading->bad_line = reading->lines;
		return;
	}
	/* A flow that ended without a rate carried nothing that was measured. */
	flow = (struct rs_pair_flow){ (uint32_t)from, (uint32_t)to, done ? fmax(gbps, 0) : 0,
				      ceiling_gbps, retest };
	if (!retest)
		pairs->rounds = MAX(pairs->rounds, (size_t)round);
	if (!isnan(errors))
		pairs->ports[flow.from].link_errors =
			fmax(pairs->ports[flow.from].link_errors, 0) + errors;
	/* A flow breaks off before a hung rank is known to be lost. Its partner is not to blame. */
	if (strcmp(state, "lost") == 0 ||
	    (!done && (pairs->ports[flow.from].lost || pairs->ports[flow.to].lost)))
		return;
	if (!isnan(loss))
		pairs->ports[flow.from].loss = fmax(pairs->ports[flow.from].loss, 0) + loss;
	add_flow(reading, flow, done, loss);
}

static bool is_header(const struct reading *reading)
{
	struct rs_line header = { "" };

	for (size_t i = 0; i < COLUMNS; i++)
		RS_SAY(header, "%s%s", i ? "," : "", reading->cells[i].text);
	return strcmp(header.text, RS_PAIRS_HEADER) == 0;
}

static void end_line(int terminator, void *context)
{
	struct reading *reading = context;

	(void)terminator;
	if (reading->bad_line)
		return;
	if (++reading->lines == 1 ? !is_header(reading) : reading->columns < COLUMNS)
		reading->bad_line = reading->lines;
	else if (reading->lines > 1)
		take_row(reading);
	reading->columns = 0;
}

static struct rs_sheet_totals *totals_of(struct rs_pairs *pairs, size_t port, bool sent)
{
	return sent ? &pairs->ports[port].sent : &pairs->ports[port].received;
}

/* False if memory ran out. */
static bool set_medians(struct rs_pairs *pairs, bool sent)
{
	double *rates = calloc(pairs->flows.count + 1, sizeof(*rates));
	size_t *next = calloc(pairs->port_count + 1, sizeof(*next));
	const struct rs_pair_flow *flow;
	bool done = rates && next;

	for (size_t port = 0; done && port < pairs->port_count; port++)
		next[port + 1] = next[port] + totals_of(pairs, port, sent)->flows;
	for (size_t i = 0; done && (flow = rs_queue_at(&pairs->flows, i)); i++)
		if (!flow->retest)
			rates[next[sent ? flow->from : flow->to]++] = flow->gbps;
	for (size_t port = 0; done && port < pairs->port_count; port++) {
		struct rs_sheet_totals *totals = totals_of(pairs, port, sent);

		totals->median_gbps = rs_median(rates + next[port] - totals->flows, totals->flows);
	}
	free(next);
	free(rates);
	return done;
}

static int read_flows(const char *path, struct rs_pairs *pairs, struct rs_error *err)
{
	struct reading reading = { .pairs = pairs };

	/* A run that ended before its first round has none. */
	if (!rs_exists(path) && !rs_json_text_is(pairs->manifest, "status", "complete"))
		return 0;
	if (rs_read_table(path, take_cell, end_line, &reading, err))
		return -err->code;
	if (reading.bad_line)
		return rs_refuse(err, RS_COPY_AGAIN, "line %zu of %s is not as `fleet` writes it",
				 reading.bad_line, path);
	return reading.out_of_memory ? rs_out_of_memory(err) : 0;
}

/* @numbers has the index of each name in pairs->hosts. A rank that never joined has the host "". */
static uint32_t host_number(struct rs_pairs *pairs, json_t *numbers, const char *name)
{
	if (!json_object_get(numbers, name)) {
		json_object_set_new(numbers, name,
				    json_integer((json_int_t)json_array_size(pairs->hosts)));
		json_array_append_new(pairs->hosts, rs_json_text(name));
	}
	return (uint32_t)rs_json_get_integer(numbers, name);
}

static json_t *qos_of(const json_t *port)
{
	return json_object_get(json_object_get(port, "inventory"), "qos");
}

static void fill_in_qos(const struct rs_pairs *pairs, json_t *port)
{
	size_t first = rs_json_get_count(port, "qos_as_rank");

	if (json_object_del(port, "qos_as_rank") == 0 && first < pairs->port_count)
		json_object_update_missing(qos_of(port), qos_of(pairs->ports[first].json));
}

static int read_ports(const char *path, struct rs_pairs *pairs, struct rs_error *err)
{
	size_t count = rs_json_get_length(pairs->port_file, "ports");
	json_t *numbers;

	if (!count || count > RS_MAX_RANKS || count != rs_json_get_length(pairs->manifest, "ranks"))
		return rs_refuse(err, RS_COPY_AGAIN,
				 "%s must list each of the run's ranks, %d at most", path,
				 RS_MAX_RANKS);
	pairs->ports = calloc(count, sizeof(*pairs->ports));
	pairs->places = calloc(count, sizeof(*pairs->places));
	if (!pairs->ports || !pairs->places)
		return rs_out_of_memory(err);
	numbers = json_object();
	for (; pairs->port_count < count; pairs->port_count++) {
		size_t rank = pairs->port_count;
		json_t *json = rs_json_get_item(pairs->port_file, "ports", rank);
		const json_t *lost =
			json_object_get(rs_json_get_item(pairs->manifest, "ranks", rank), "lost");

		if (!json_is_object(json) || rs_json_get_count(json, "rail") >= count)
			break;
		fill_in_qos(pairs, json);
		pairs->ports[rank] =
			(struct rs_sheet_port){ json, lost ? rs_json_get_text(lost, "text") : NULL,
						.link_errors = NAN, .loss = NAN };
		pairs->places[rank] =
			(struct rs_rack_port){ host_number(pairs, numbers,
							   rs_json_get_text(json, "host")),
					       (uint32_t)rs_json_get_count(json, "rail") };
	}
	json_decref(numbers);
	if (pairs->port_count < count)
		return rs_refuse(err, RS_COPY_AGAIN, "%s gives rank %zu no rail that it can have",
				 path, pairs->port_count);
	return 0;
}

int rs_pairs_read(const char *folder, struct rs_pairs *pairs, struct rs_error *err)
{
	struct rs_path path = rs_path("%s/" RS_PORTS_FILE, folder);

	*pairs = (struct rs_pairs){ .manifest = rs_manifest_load(folder, NULL, err),
				    .hosts = json_array(),
				    .notes = json_object(),
				    .flows = RS_QUEUE_OF(struct rs_pair_flow),
				    .lossy = RS_QUEUE_OF(size_t) };
	if (pairs->manifest)
		pairs->port_file = rs_read_json(path.text, err);
	if (!pairs->port_file || read_ports(path.text, pairs, err) ||
	    read_flows(rs_path("%s/" RS_PAIRS_FILE, folder).text, pairs, err))
		return -err->code;
	return set_medians(pairs, true) && set_medians(pairs, false) ? 0 : rs_out_of_memory(err);
}

void rs_pairs_free(struct rs_pairs *pairs)
{
	json_decref(pairs->manifest);
	json_decref(pairs->port_file);
	json_decref(pairs->hosts);
	json_decref(pairs->notes);
	free(pairs->ports);
	free(pairs->places);
	rs_queue_free(&pairs->flows);
	rs_queue_free(&pairs->lossy);
}
