/*
 * Plays every rank but 0 of a fleet, as srun's variables describe it, at a real rank's pace.
 *
 *   ranks watch FOLDER     each sends the run in FOLDER, which has rows of 10 ms; prints the bytes
 *   ranks all-pairs PORT   eight to a host; each flow takes 2 s, and rank 0's go to `serve` on PORT
 */
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/json.h"
#include "doctor/gather.h"
#include "src/fleet/leader_client.h"

#define ROUND_NS (250 * RS_MS)
enum { ROWS_A_ROUND = 25, RAILS = 8 };

static struct rs_error err;
static size_t sent_bytes;
static int64_t ping_interval_ns;

static void must(bool fine)
{
	if (fine)
		return;
	fprintf(stderr, "ranks: %s\n", err.cause);
	exit(1);
}

static void say(struct rs_channel *channel, json_t *message)
{
	sent_bytes += sizeof(uint32_t) + json_dumpb(message, NULL, 0, JSON_COMPACT);
	must(!rs_channel_send(channel, message, &err));
}

static void await(struct rs_channel *channel, const char *type)
{
	json_t *message;

	must(!rs_channel_receive(channel, rs_now_ns() + 60 * RS_SECOND, &message, &err) &&
	     rs_message_is(message, type));
	json_decref(message);
}

/* Without a @server_port it is a watch. */
static void join_all(struct rs_fleet_config *config, struct rs_channel *channels, int server_port)
{
	size_t size = config->launch.size, per_host = server_port ? RAILS : 1;
	const char *found_at;

	for (size_t i = 1; i < size; i++) {
		json_t *details = json_pack("{so si so si}", "place", json_sprintf("%zu", i),
					    "tcp_port", server_port, "device",
					    json_sprintf("null%zu", i % per_host), "port", 1);

		config->launch.rank = i;
		config->launch.local_rank = i % per_host;
		snprintf(config->launch.host, sizeof(config->launch.host), "node%zu", i / per_host);
		must(!rs_join(config, details, &channels[i], &found_at, &err));
		json_decref(details);
	}
	for (size_t i = 1; i < size; i++) {
		await(&channels[i], "part");
		say(&channels[i], json_pack("{ss s[o]}", "type", "ready", "folders",
					    json_sprintf("rank-%zu", i)));
	}
}

static void send_rows(FILE *series, struct rs_channel *channels, size_t size)
{
	for (int64_t next_ns = rs_now_ns(); !feof(series); next_ns += ROUND_NS) {
		char lines[65536] = "";

		for (int row = 0; row < ROWS_A_ROUND; row++)
			if (!fgets(lines + strlen(lines), sizeof(lines) / ROWS_A_ROUND, series))
				break;
		while (rs_now_ns() < next_ns)
			rs_sleep_ns(next_ns - rs_now_ns());
		for (size_t i = 1; i < size && lines[0]; i++) {
			say(&channels[i],
			    json_pack("{ss s{si si si}}", "type", "ping", "clock", "late_ns", 0,
				      "drift_ns", 0, "error_ns", 50000));
			say(&channels[i], json_pack("{ss si ss ss}", "type", "file", "folder", 0,
						    "name", "series.csv", "lines", lines));
		}
		for (size_t i = 1; i < size && lines[0]; i++)
			await(&channels[i], "pong");
	}
}

/* Whoever measures rank 0 sends SIGUSR1 when the run may end. */
static void await_measuring(void)
{
	const struct timespec timeout = { .tv_sec = 60 };
	sigset_t wanted;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	printf("%zu\n", sent_bytes);
	fflush(stdout);
	sigtimedwait(&wanted, NULL, &timeout);
}

static void play_watch(const char *folder, struct rs_channel *channels, size_t size)
{
	FILE *series = fopen(rs_path("%s/series.csv", folder).text, "re");
	json_t *manifest = json_load_file(rs_path("%s/run.json", folder).text, 0, NULL);

	must(series && manifest);
	for (size_t i = 1; i < size; i++)
		await(&channels[i], "start");
	for (size_t i = 1; i < size; i++)
		say(&channels[i], json_pack("{ss si ss sO}", "type", "file", "folder", 0, "name",
					    "run.json", "about", manifest));
	send_rows(series, channels, size);
	fclose(series);
	await_measuring();
	for (size_t i = 1; i < size; i++)
		say(&channels[i], json_pack("{ss}", "type", "done"));
	for (size_t i = 1; i < size; i++)
		await(&channels[i], "leave");
}

static struct pair_rank {
	int64_t ping_ns, end_ns;
	json_int_t round;
} pair_ranks[RS_MAX_RANKS];

static void send_what_is_due(struct rs_channel *channel, struct pair_rank *rank, int64_t now_ns)
{
	if (now_ns >= rank->ping_ns) {
		rank->ping_ns = now_ns + ping_interval_ns;
		rs_channel_send(channel, json_pack("{ss}", "type", "ping"), &err);
	}
	if (!rank->end_ns || now_ns < rank->end_ns)
		return;
	rank->end_ns = 0;
	say(channel,
	    json_pack("{ss sI sf sf sf ss si si s{si si si si si si si si}}", "type", "result",
		      "round", rank->round, "mean_gbps", 0.974321, "baseline_gbps", 0.974321,
		      "expected_gbps", 0.980139, "cause", "healthy", "link_errors", 0, "loss", 0,
		      "counters", "out_of_seq", 0, "seq_nak", 0, "implied_nak", 0, "ack_timeout", 0,
		      "retransmit", 0, "icrc_errors", 0, "symbol_errors", 0, "link_down", 0));
}

static void play_pairs(struct rs_channel *channels, size_t size)
{
	json_t *host = rs_gather_host(&(struct rs_port_filter){ NULL, RS_ANY, RS_ANY }, "sys");
	static struct epoll_event events[RS_MAX_RANKS];
	int epoll = epoll_create1(0);

	for (size_t i = 1; i < size; i++) {
		say(&channels[i], json_pack("{ss sO}", "type", "port", "inventory",
					    rs_json_get_item(host, "ports", 0)));
		epoll_ctl(epoll, EPOLL_CTL_ADD, channels[i].fd,
			  &(struct epoll_event){ EPOLLIN, { .u64 = i } });
	}
	for (;;) {
		int count = epoll_wait(epoll, events, RS_MAX_RANKS, 0);

		for (int i = 0; i < count; i++) {
			struct pair_rank *rank = &pair_ranks[events[i].data.u64];
			json_t *message;

			must(!rs_channel_receive(&channels[events[i].data.u64], 0, &message, &err));
			if (rs_message_is(message, "leave"))
				return;
			if (rs_message_is(message, "flow")) {
				rank->round = rs_json_get_integer(message, "round");
				rank->end_ns = rs_now_ns() + 2 * RS_SECOND;
			}
			json_decref(message);
		}
		for (size_t i = 1; i < size; i++)
			send_what_is_due(&channels[i], &pair_ranks[i], rs_now_ns());
		rs_sleep_ns(5 * RS_MS);
	}
}

int main(int argc, char **argv)
{
	static const volatile sig_atomic_t never;
	struct rs_channel *channels = calloc(RS_MAX_RANKS, sizeof(*channels));
	bool watch = argc == 3 && strcmp(argv[1], "watch") == 0;
	struct rs_fleet_config config = { .pattern = watch ? RS_WATCH : RS_ALL_PAIRS,
					  .session.stop = &never,
					  .silence_ns = 10 * RS_SECOND,
					  .wait_ns = 60 * RS_SECOND };

	must(channels && argc == 3 && !rs_launch_read(NULL, &config.launch, &err) &&
	     !rs_token_load(&(struct rs_token_options){ 0 }, &err) &&
	     !rs_token_enter_fleet("", &err));
	ping_interval_ns = rs_ping_interval_ns(&config);
	join_all(&config, channels, watch ? 0 : (int)strtol(argv[2], NULL, 10));
	if (watch)
		play_watch(argv[2], channels, config.launch.size);
	else
		play_pairs(channels, config.launch.size);
	free(channels);
	return 0;
}
