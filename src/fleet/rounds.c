#include "rounds.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/rack.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/folder.h"
#include "fleet/pairs_folder.h"
#include "memory/gpu.h"
#include "port_table.h"

#define PROGRESS_NS (10 * RS_SECOND)
/* Each flow that never ends costs all ranks its timeout, so a rank is allowed only so many. */
enum { MAX_TIMEOUTS = 3, MAX_COUNTERS = 256 };
/* They run one after another, and this many take under two minutes by default. */
enum { MAX_RETESTS = 48 };

struct flow {
	struct rs_rank *to; /* NULL if this rank sends nothing in this round. */
	json_t *result;	    /* NULL until it has ended. */
	int64_t ended_ns;
	unsigned timeouts; /* Of the rank's latest flows. */
};

struct rs_rounds {
	struct rs_schedule_grid grid;
	size_t planned, round;		   /* The one under way, from 1. */
	struct rs_queue measured, retests; /* Of struct rs_pair_flow, and of struct rs_retest. */
	struct flow *flows;		   /* By the sender's rank. */
	int64_t began_ns, shown_ns;
	FILE *rows;
};

static struct rs_path rows_path(const struct rs_leader *leader)
{
	return rs_path("%s/" RS_PAIRS_FILE, leader->config->session.folder);
}

static struct flow *flow_from(const struct rs_leader *leader, const struct rs_rank *rank)
{
	return &leader->rounds->flows[rs_rank_number(&leader->table, rank)];
}

static bool is_retest(const struct rs_rounds *rounds)
{
	return rounds->round > rounds->planned;
}

static int gpu_ends(const struct rs_flow *flow)
{
	return (flow->gpu != 0) + (flow->remote_memory == RS_REMOTE_GPU);
}

static json_t *describe_settings(const struct rs_fleet_config *config, size_t planned, size_t all)
{
	return json_pack(
		"{sf sI sI sb si so}", "round_s", rs_seconds(config->session.duration_ns), "rounds",
		(json_int_t)planned, "all_rounds", (json_int_t)all, "cross_rail",
		config->cross_rail, "gpu_ends", gpu_ends(&config->session.flow), "expect_link_gbps",
		rs_json_number(config->expect_link_bps ? (double)config->expect_link_bps / 1e9
						       : NAN));
}

int rs_rounds_open(struct rs_leader *leader, struct rs_error *err)
{
	const struct rs_fleet_config *config = leader->config;
	struct rs_rounds *rounds = calloc(1, sizeof(*rounds));
	size_t all;

	leader->rounds = rounds;
	if (!rounds || !(rounds->flows = calloc(leader->table.size, sizeof(*rounds->flows))))
		return rs_out_of_memory(err);
	rounds->measured = RS_QUEUE_OF(struct rs_pair_flow);
	rounds->retests = RS_QUEUE_OF(struct rs_retest);
	if (rs_make_grid(&leader->table, &rounds->grid, err))
		return -err->code;
	all = rs_schedule_rounds(&rounds->grid);
	rounds->planned = config->rounds ? MIN((size_t)config->rounds, all) : all;
	leader->table.settings = describe_settings(config, rounds->planned, all);
	rounds->rows = fopen(rows_path(leader).text, "wxe");
	if (!rounds->rows)
		return rs_write_failed(err, errno, rows_path(leader).text);
	fputs(RS_PAIRS_HEADER "\n", rounds->rows);
	rounds->shown_ns = rs_now_ns();
	rs_notify(&config->notifier, RS_ALL_PAIRS_NAME ": %zu ports, %zu round%s of %s",
		  leader->table.size, rounds->planned, rounds->planned == 1 ? "" : "s",
		  rs_format_seconds(rs_seconds(config->session.duration_ns)).text);
	return rs_save_ports(&leader->table, err);
}

/* A retest's folder is added to the sender's, and the order has its index there. */
static void order_flow(struct rs_leader *leader, struct rs_rank *from, struct rs_rank *to)
{
	size_t round = leader->rounds->round;
	json_t *order = json_pack("{ss sI so}", "type", "flow", "round", (json_int_t)round,
				  "target", rs_rank_address_to_json(to));

	if (is_retest(leader->rounds)) {
		from->folders = from->folders ? from->folders : json_array();
		json_object_set_new(order, "folder",
				    json_integer((json_int_t)json_array_size(from->folders)));
		json_array_append_new(from->folders,
				      json_sprintf(RS_RANK_PREFIX "%zu-round-%zu",
						   rs_rank_number(&leader->table, from), round));
	}
	flow_from(leader, from)->to = to;
	rs_rank_listener_send(&leader->listener, from->connection, order);
}

static void order_pair(void *context, size_t port, size_t partner)
{
	struct rs_leader *leader = context;
	struct rs_rank *one = &leader->table.ranks[port], *other = &leader->table.ranks[partner];

	if (rs_rank_is_lost(one) || rs_rank_is_lost(other))
		return;
	order_flow(leader, one, other);
	if (!is_retest(leader->rounds))
		order_flow(leader, other, one);
}

void rs_rounds_take_result(struct rs_leader *leader, struct rs_rank *rank, const json_t *message)
{
	struct flow *flow = leader->rounds ? flow_from(leader, rank) : NULL;

	if (!flow || !flow->to || flow->result ||
	    rs_json_get_count(message, "round") != leader->rounds->round)
		return;
	flow->result = json_deep_copy(message);
	flow->ended_ns = rs_now_ns();
	flow->timeouts = 0;
}

/* A flow that failed may be the first sign of a host that went down, which is no port's fault. */
static bool is_settled(const struct rs_rank *from, const struct flow *flow)
{
	if (!flow->to || rs_rank_is_lost(from) || rs_rank_is_lost(flow->to))
		return true;
	return flow->result && (!json_object_get(flow->result, "failure") ||
				rs_was_heard_after(flow->to, flow->ended_ns));
}

static void write_figure(FILE *out, const json_t *result, const char *key)
{
	double value = rs_json_get_figure(result, key);

	if (value >= 0)
		fprintf(out, "%.6g", value);
	fputc(',', out);
}

static void write_text(FILE *out, const char *text, char end)
{
	char printable[1024];

	rs_copy_printable(printable, sizeof(printable), text);
	rs_write_csv_text(out, printable);
	fputc(end, out);
}

static void write_row(const struct rs_leader *leader, const struct rs_rank *from,
		      const struct flow *flow)
{
	const struct rs_rounds *rounds = leader->rounds;
	bool lost = rs_rank_is_lost(from) || rs_rank_is_lost(flow->to);
	const json_t *result = lost ? NULL : flow->result;
	const json_t *failure = json_object_get(result, "failure");
	const json_t *folder = json_array_get(from->folders, json_array_size(from->folders) - 1);
	const char *state = failure ? "failed" : "done";
	FILE *out = rounds->rows;

	fprintf(out, "%zu,%d,%zu,%zu,%s,%.2f,", rounds->round, is_retest(rounds),
		rs_rank_number(&leader->table, from), rs_rank_number(&leader->table, flow->to),
		lost ? "lost" : state, rs_seconds(rounds->began_ns - leader->table.origin_ns));
	write_figure(out, result, "mean_gbps");
	write_figure(out, result, "baseline_gbps");
	write_figure(out, result, "expected_gbps");
	write_text(out, rs_json_get_text(result, "cause"), ',');
	write_figure(out, result, "link_errors");
	write_figure(out, result, "loss");
	write_text(out, rs_json_get_flag(result, "uploaded") ? json_string_value(folder) : "", ',');
	write_text(out, rs_json_get_text(result, failure ? "failure" : "detail"), '\n');
}

static void add_counters(struct rs_rank *rank, json_t *counters)
{
	const json_t *rise;
	const char *name;

	json_object_foreach(counters, name, rise) {
		rank->counters = rank->counters ? rank->counters : json_object();
		if (json_object_size(rank->counters) < MAX_COUNTERS &&
		    !name[strspn(name, RS_FOLDER_CHARACTERS)])
			json_object_set_new(rank->counters, name,
					    rs_json_count(rs_json_get_number(rank->counters, name) +
							  json_number_value(rise)));
	}
}

static void keep_figures(struct rs_leader *leader, struct rs_rank *from, const struct flow *flow)
{
	const struct rs_pair_flow measured = {
		(uint32_t)rs_rank_number(&leader->table, from),
		(uint32_t)rs_rank_number(&leader->table, flow->to),
		json_object_get(flow->result, "failure")
			? 0
			: fmax(rs_json_get_number(flow->result, "mean_gbps"), 0),
		rs_json_get_figure(flow->result, "expected_gbps"),
		is_retest(leader->rounds),
	};

	add_counters(from, json_object_get(flow->result, "counters"));
	if (!rs_queue_push(&leader->rounds->measured, &measured))
		rs_out_of_memory(&leader->failure);
}

static void end_round(struct rs_leader *leader)
{
	struct rs_rounds *rounds = leader->rounds;

	for (size_t i = 0; i < leader->table.size; i++) {
		struct rs_rank *from = &leader->table.ranks[i];
		struct flow *flow = &rounds->flows[i];

		if (flow->to && is_settled(from, flow))
			write_row(leader, from, flow);
		if (flow->to && flow->result && !rs_rank_is_lost(from) &&
		    !rs_rank_is_lost(flow->to))
			keep_figures(leader, from, flow);
		if (flow->to && (!flow->result || flow->timeouts))
			rs_rank_listener_send(&leader->listener, from->connection,
					      json_pack("{ss}", "type", "cancel"));
		json_decref(flow->result);
		*flow = (struct flow){ .timeouts = flow->timeouts };
	}
	if ((fflush(rounds->rows) || ferror(rounds->rows)) && !leader->failure.code)
		rs_write_failed(&leader->failure, errno, rows_path(leader).text);
}

/* The rank still answers, so it is its NIC, its driver or its partner's that does not. */
static void time_out_flow(struct rs_leader *leader, struct rs_rank *from, int64_t now_ns)
{
	struct flow *flow = flow_from(leader, from);
	int64_t waited_ns = now_ns - leader->rounds->began_ns;
	struct rs_error why;

	flow->ended_ns = now_ns;
	flow->result =
		json_pack("{so}", "failure",
			  json_sprintf("it had not ended after %.0f s", rs_seconds(waited_ns)));
	if (++flow->timeouts < MAX_TIMEOUTS)
		return;
	rs_fail(&why, ETIMEDOUT, "look at that host's NIC and dmesg; --silence gives a flow longer",
		"%d flows in a row did not end", MAX_TIMEOUTS);
	rs_leader_lose(leader, from, RS_RANK_HUNG, now_ns, &why);
}

/* Twice the silence, so that a rank that hangs as the round ends is found to be the cause. */
static bool round_is_over(struct rs_leader *leader, int64_t now_ns)
{
	const struct rs_fleet_config *config = leader->config;
	struct rs_rounds *rounds = leader->rounds;
	/* Each end of a flow is a new process, which starts the GPU's driver. */
	bool late = now_ns - rounds->began_ns >
		    config->session.duration_ns + 2 * config->silence_ns +
			    gpu_ends(&config->session.flow) * RS_GPU_START_NS;
	bool over = true;

	for (size_t i = 0; i < leader->table.size; i++) {
		struct rs_rank *from = &leader->table.ranks[i];

		if (late && !rounds->flows[i].result && !is_settled(from, &rounds->flows[i]))
			time_out_flow(leader, from, now_ns);
		over &= is_settled(from, &rounds->flows[i]);
	}
	return over;
}

static void show_progress(const struct rs_leader *leader)
{
	struct rs_rounds *rounds = leader->rounds;
	double done = (double)rounds->round - 1;

	if (rounds->round < 2 || rounds->began_ns - rounds->shown_ns < PROGRESS_NS)
		return;
	rounds->shown_ns = rounds->began_ns;
	rs_notify(&leader->config->notifier, "round %zu of %zu; about %.0f s to go", rounds->round,
		  rounds->planned,
		  rs_seconds(rounds->began_ns - leader->table.origin_ns) / done *
			  ((double)rounds->planned - done));
}

/* Adds the retests that the flows so far call for. False if memory ran out. */
static bool plan_retests(struct rs_leader *leader)
{
	struct rs_rounds *rounds = leader->rounds;
	struct rs_rack_port *ports = calloc(leader->table.size, sizeof(*ports));
	const struct rs_rack rack = { ports, rs_queue_at(&rounds->measured, 0), leader->table.size,
				      rounds->measured.count };
	size_t room = MAX_RETESTS - rounds->retests.count;
	struct rs_rack_faults found = { 0 };
	json_t *hosts = json_object();
	bool fine = ports != NULL;

	for (size_t i = 0; fine && i < rack.port_count; i++) {
		const struct rs_rank *rank = &leader->table.ranks[i];

		ports[i] = (struct rs_rack_port){ (uint32_t)rs_index_of(hosts, rank->host),
						  (uint32_t)rank->rail };
	}
	fine = fine && rs_find_rack_faults(&rack, &found);
	for (size_t i = 0; fine && i < MIN(found.retest_count, room); i++)
		fine = rs_queue_push(&rounds->retests, &found.retests[i]);
	if (fine && found.retest_count)
		rs_notify(&leader->config->notifier,
			  "retesting %zu of %zu suspect flows, each alone",
			  MIN(found.retest_count, room), found.retest_count);
	rs_rack_faults_free(&found);
	json_decref(hosts);
	free(ports);
	return fine;
}

static bool begin_retest(struct rs_leader *leader)
{
	struct rs_rounds *rounds = leader->rounds;
	size_t turn = rounds->round - 1 - rounds->planned;
	const struct rs_retest *retest;

	if (turn == rounds->retests.count && turn < MAX_RETESTS && !plan_retests(leader))
		return !rs_out_of_memory(&leader->failure);
	retest = rs_queue_at(&rounds->retests, turn);
	rounds->began_ns = rs_now_ns();
	if (retest)
		order_pair(leader, retest->from, retest->to);
	return retest != NULL;
}

bool rs_rounds_advance(struct rs_leader *leader, int64_t now_ns)
{
	struct rs_rounds *rounds = leader->rounds;

	if (!round_is_over(leader, now_ns))
		return true;
	end_round(leader);
	if (leader->failure.code)
		return false;
	rounds->round++;
	if (is_retest(rounds))
		return begin_retest(leader);
	rounds->began_ns = rs_now_ns();
	show_progress(leader);
	return rs_schedule_visit(&rounds->grid, rounds->round - 1, order_pair, leader) ||
	       !rs_out_of_memory(&leader->failure);
}

void rs_rounds_close(struct rs_leader *leader)
{
	struct rs_rounds *rounds = leader->rounds;
	struct rs_error err;

	if (!rounds)
		return;
	if (rounds->rows) {
		end_round(leader);
		fclose(rounds->rows);
		if (rs_save_ports(&leader->table, &err) && !leader->failure.code)
			leader->failure = err;
	}
	rs_queue_free(&rounds->measured);
	rs_queue_free(&rounds->retests);
	free(rounds->grid.ports);
	free(rounds->flows);
	free(rounds);
	leader->rounds = NULL;
}
