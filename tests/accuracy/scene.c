/* Draws the link, the settings, the kind of noise, and what is recorded how often. */
#include <math.h>
#include <string.h>

#include "trial.h"

/* Preamble, gap, Ethernet, IPv4, UDP, BTH and both checksums. */
#define HEADER_BYTES 82
#define OTHER_PRIORITY_COLUMNS                                                                     \
	(AT_EITHER(OTHER_PAUSE_RX) | AT_EITHER(OTHER_PAUSE_TX) | AT_EITHER(OTHER_PAUSE_RX_US) |    \
	 AT_EITHER(OTHER_PAUSE_TX_US))
#define ALL_COLUMNS (BIT(COLUMNS) - 1)
#define SENDER_COLUMNS (BIT(COUNTERS) - 1)
/* Most series are short, since the program's time goes with the rows. */
#define USUAL_MOST_ROWS 5000
#define SLOWEST_PACE_S 1.0
#define SLOWEST_PACE_ROWS 50

double payload_share(const struct trial *trial)
{
	return (double)trial->mtu_bytes / (trial->mtu_bytes + HEADER_BYTES);
}

double pcie_gbps(const struct host *host)
{
	return host->pcie_gts * host->pcie_lanes * 128 / 130;
}

double posted_us(const struct trial *trial)
{
	return 8e-3 * trial->size_bytes * trial->depth * trial->qps / trial->level_gbps;
}

const struct reader *reader_of(const struct trial *trial, int column)
{
	return &trial->readers[column / COUNTERS][column % COUNTERS >= PAUSE_RX];
}

bool is_local(const struct trial *trial, int column)
{
	return (column / COUNTERS == SENDER) != trial->read;
}

int reach(const struct reader *reader)
{
	return reader->pace + reader->pace / 4 + (reader->lag > 0 ? reader->lag : 0) + 2;
}

int longest_reach(const struct trial *trial)
{
	int longest = 0;

	for (int column = 0; column < COLUMNS; column++)
		longest = (int)fmax(longest, reach(reader_of(trial, column)));
	return longest;
}

/* A slot that carries the link even at its worst, or none known. */
static void draw_slot(struct dice *dice, struct host *host)
{
	host->pcie_gts = 8 << below(dice, 3);
	host->pcie_lanes = 8 << below(dice, 2);
	if (pcie_gbps(host) * 0.8 < host->link_gbps) {
		host->pcie_gts = 32;
		host->pcie_lanes = 16;
	}
	if (pcie_gbps(host) * 0.8 < host->link_gbps || chance(dice, 0.3))
		host->pcie_lanes = 0;
}

static void draw_path(struct trial *trial)
{
	static const double links_gbps[] = { 25, 40, 50, 100, 200, 400, 800 };
	static const int mtus_bytes[] = { 256, 512, 1024, 1024, 2048, 4096, 4096, 4096 };
	struct dice *dice = &trial->dice;
	double link_gbps = ONE_OF(&trial->kept, links_gbps);

	for (int side = 0; side < SIDES; side++) {
		trial->hosts[side].link_gbps = link_gbps;
		draw_slot(dice, &trial->hosts[side]);
	}
	/* The receiver's limit holds back only its acknowledgements. */
	if (chance(dice, 0.2))
		trial->hosts[RECEIVER].limit_gbps = round(link_gbps * between(dice, 0.2, 0.9));
	if (chance(dice, 0.1))
		trial->hosts[SENDER].limit_gbps = 2 * link_gbps;
	trial->mtu_bytes = ONE_OF(dice, mtus_bytes);
	trial->level_gbps = link_gbps * payload_share(trial) * between(dice, 0.997, 1);
	trial->rtt_us = log_between(dice, 2, 30);
	trial->size_bytes = 16384 << below(dice, 5);
	trial->qps = 1 << below(dice, 3);
	trial->depth = 8 << below(dice, 5);
	while (posted_us(trial) < 4 * trial->rtt_us)
		trial->depth *= 2;
}

/* In a folder it is our own pacer. A bare file tells of no ceiling, so any level is healthy. */
void slow_the_sender(struct trial *trial)
{
	struct host *sender = &trial->hosts[SENDER];

	trial->pacer_gbps = round(trial->level_gbps * between(&trial->dice, 0.2, 0.8));
	trial->level_gbps = trial->pacer_gbps;
	if (chance(&trial->dice, 0.4))
		sender->limit_gbps = round(sender->link_gbps * between(&trial->dice, 0.9, 0.97));
}

static void draw_noise_kind(struct trial *trial)
{
	struct dice *kept = &trial->kept;
	double kind = between(kept, 0, 1);

	trial->noise = below(kept, NOISES);
	/* Batching moves bytes from one row to the next, which is a negative correlation. */
	if (kind < 0.1)
		trial->correlation = between(kept, -0.5, -0.2);
	else if (kind < 0.5)
		trial->correlation = between(kept, 0.3, 0.95);
	if (!chance(kept, 0.03))
		trial->noise_sd = log_between(&trial->dice, 1e-4, 0.03);
}

static struct reader draw_reader(struct trial *trial, bool slow, bool remote)
{
	struct dice *dice = &trial->dice;
	double slowest = fmin(SLOWEST_PACE_ROWS, SLOWEST_PACE_S / trial->interval_s);
	struct reader reader = { .pace = slow ? (int)log_between(dice, 1, slowest + 1) : 1 };

	/* The error of the far host's clock can make its readings early. */
	if (chance(dice, 0.5))
		reader.lag = below(dice, reader.pace + 2 + remote) - remote;
	reader.cached = chance(dice, 0.25);
	reader.uneven = chance(dice, 0.5);
	reader.failing_share = chance(dice, 0.2) ? 0.02 : 0;
	return reader;
}

static uint64_t draw_columns(struct trial *trial)
{
	double kind = between(&trial->kept, 0, 1);
	uint64_t columns = 0;

	if (trial->form == WATCH_FOLDER)
		return SENDER_COLUMNS;
	if (kind < 0.04)
		return 0;
	if (kind < 0.16)
		return trial->read ? ALL_COLUMNS & ~SENDER_COLUMNS : SENDER_COLUMNS;
	if (kind > 0.55)
		return ALL_COLUMNS;
	for (int column = 0; column < COLUMNS; column++)
		if (chance(&trial->kept, 0.6))
			columns |= BIT(column);
	return columns;
}

void draw_scene(struct trial *trial, enum form form)
{
	static const double intervals_ms[] = { 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100 };
	struct dice *kept = &trial->kept, *dice = &trial->dice;
	bool slow = chance(kept, 0.55);

	trial->form = form;
	trial->read = form == RUN_FOLDER && chance(kept, 0.35);
	trial->interval_s = ONE_OF(kept, intervals_ms) * 1e-3;
	trial->rows = (int)log_between(dice, 1000, chance(dice, 0.25) ? MAX_ROWS : USUAL_MOST_ROWS);
	memset(trial->probe_us, 0, trial->rows * sizeof(trial->probe_us[0]));
	draw_path(trial);
	draw_noise_kind(trial);
	trial->columns = draw_columns(trial) & ~sometimes(trial, 0.85, OTHER_PRIORITY_COLUMNS);
	trial->other_priority = (EXPECTED_PRIORITY + 1 + below(dice, 7)) % 8;
	for (int side = 0; side < SIDES; side++)
		for (int source = 0; source < 2; source++)
			trial->readers[side][source] =
				draw_reader(trial, slow, (side == SENDER) == trial->read);
	trial->has_stalls = form != WATCH_FOLDER && chance(kept, 0.88);
	trial->has_probes = form != WATCH_FOLDER && chance(kept, 0.88);
	trial->probe_sd_us = trial->rtt_us * log_between(dice, 0.005, 0.2);
	trial->probe_pace = chance(kept, 0.7) ? 1 : 2 + below(dice, 9);
	trial->wild_share = chance(kept, 0.5) ? log_between(dice, 0.001, 0.05) : 0;
}
