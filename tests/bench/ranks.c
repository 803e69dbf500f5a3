/*
 * ranks FOLDER: plays every rank but 0 of a watch, as srun's variables describe it. Each sends the
 * run in FOLDER, which has rows of 10 ms, at a real rank's pace. Prints the bytes that they sent.
 */
#include <stdlib.h>
#include <string.h>

#include "src/fleet/join.h"

#define ROUND_NS (250 * RS_MS)
enum { ROWS_A_ROUND = 25 };

static struct rs_error err;
static size_t sent_bytes;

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

static void join_all(struct rs_fleet_config *config, struct rs_channel *channels)
{
	size_t size = config->launch.size;
	const char *found_at;

	for (size_t i = 1; i < size; i++) {
		json_t *details =
			json_pack("{so si}", "place", json_sprintf("%zu", i), "tcp_port", 0);

		config->launch.rank = i;
		snprintf(config->launch.host, sizeof(config->launch.host), "node%zu", i);
		must(!rs_knock(config, details, &channels[i], &found_at, &err));
		json_decref(details);
	}
	for (size_t i = 1; i < size; i++) {
		await(&channels[i], "part");
		say(&channels[i], json_pack("{ss s[o]}", "type", "ready", "folders",
					    json_sprintf("rank-%zu", i)));
	}
	for (size_t i = 1; i < size; i++)
		await(&channels[i], "start");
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

int main(int argc, char **argv)
{
	static const volatile sig_atomic_t never;
	struct rs_channel *channels = calloc(RS_MAX_RANKS, sizeof(*channels));
	struct rs_fleet_config config = { .pattern = RS_WATCH,
					  .session.stop = &never,
					  .wait_ns = 60 * RS_SECOND };
	FILE *series = argc == 2 ? fopen(rs_path("%s/series.csv", argv[1]).text, "re") : NULL;
	json_t *manifest =
		series ? json_load_file(rs_path("%s/run.json", argv[1]).text, 0, NULL) : NULL;

	must(channels && manifest && !rs_launch_read(NULL, &config.launch, &err) &&
	     !rs_token_load(&(struct rs_token_options){ 0 }, &err) &&
	     !rs_token_enter_fleet("", &err));
	join_all(&config, channels);
	for (size_t i = 1; i < config.launch.size; i++)
		say(&channels[i], json_pack("{ss si ss sO}", "type", "file", "folder", 0, "name",
					    "run.json", "about", manifest));
	send_rows(series, channels, config.launch.size);
	await_measuring();
	for (size_t i = 1; i < config.launch.size; i++)
		say(&channels[i], json_pack("{ss}", "type", "done"));
	for (size_t i = 1; i < config.launch.size; i++)
		await(&channels[i], "leave");
	free(channels);
	return 0;
}
