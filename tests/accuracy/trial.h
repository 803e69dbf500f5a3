/*
 * One series with a planted answer. Times are in rows, and depths are shares of the level.
 * A step that returns false has drawn something unfair or impossible: the trial is drawn again.
 */
#ifndef ACCURACY_TRIAL_H
#define ACCURACY_TRIAL_H

#include <stdio.h>

#include "dice.h"

#define MAX_ROWS 20000
#define MAX_DIPS 1000
#define MAX_FAULTS 2
#define BIT(number) (1u << (number))

/* Where several fit one dip, the earlier wins. */
enum cause {
	LINK_ERRORS,
	RECEIVER_NOT_READY,
	PACKET_LOSS,
	PFC_BACKPRESSURE,
	CLOCK_MISMATCH,
	ECN_CONGESTION,
	HOST_STALL,
	RATE_LIMIT,
	HOST_LIMIT,
	UNEXPLAINED,
	HEALTHY,
	CAUSES
};

enum counter {
	CNP_SENT,
	CNP_HANDLED,
	CNP_IGNORED,
	ECN_MARKED,
	OUT_OF_SEQ,
	SEQ_NAK,
	ACK_TIMEOUT,
	RNR_NAK,
	NO_BUFFER,
	/* From here on they are the Ethernet port's, which has its own reader. */
	PAUSE_RX,
	PAUSE_TX,
	PAUSE_RX_US,
	PAUSE_TX_US,
	PHY_ERRORS,
	LINK_DOWN,
	COUNTERS
};

/* Of the data. In a READ the sender is the remote host. */
enum side { SENDER, RECEIVER, SIDES };

/* A set of columns has a bit for each side's counter. */
#define COLUMNS (SIDES * COUNTERS)
#define AT_SENDER(counter) BIT(counter)
#define AT_RECEIVER(counter) BIT(COUNTERS + (counter))
#define CNP_COLUMNS (AT_RECEIVER(CNP_SENT) | AT_SENDER(CNP_HANDLED))
#define ECN_COLUMNS (CNP_COLUMNS | AT_RECEIVER(ECN_MARKED))
#define PAUSED_COLUMNS (AT_SENDER(PAUSE_RX) | AT_SENDER(PAUSE_RX_US))
#define PAUSE_COLUMNS (PAUSED_COLUMNS | AT_RECEIVER(PAUSE_TX) | AT_RECEIVER(PAUSE_TX_US))
#define SEQUENCE_COLUMNS (AT_RECEIVER(OUT_OF_SEQ) | AT_SENDER(SEQ_NAK))
#define RNR_COLUMNS (AT_RECEIVER(NO_BUFFER) | AT_SENDER(RNR_NAK))

enum form { BARE_CSV, RUN_FOLDER, WATCH_FOLDER };
enum noise { GAUSSIAN, STUDENT, LAPLACE, SKEWED, NOISES };
/* Those before VEE fall at once. */
enum shape { SQUARE, SAWTOOTH, EXPONENTIAL, STAIRS, TWIN, VEE, BELL, SLIDE, SHAPES };
/* What the round trip does about each dip. */
enum queue { NO_QUEUE, STEP, PLATEAU, STEEP_RAMP, EVEN_CLIMB, QUEUES };

struct host {
	double link_gbps, limit_gbps, pcie_gts;
	int pcie_lanes;
};

struct reader {
	int pace, lag;
	bool cached; /* Shows 0, not an empty cell, between readings. */
	bool uneven;
	double failing_share;
};

struct fault {
	enum cause cause;
	enum cause supported; /* By the columns that are there. */
	unsigned traces;      /* The columns that it moves, whether there or not. */
	bool throughout;      /* They rise all through a dip, not only at its onset. */
	bool outage;	      /* The rate falls to nothing. */
	bool periodic;
	enum shape shape;
	enum queue queue;
	int dips;
	double length, depth, spread;
	double period, jitter, drift, missed_share;
	double lost; /* In rows at the full level. */
};

struct dip {
	double onset, length, depth;
	struct fault *fault;
};

struct answer {
	enum cause cause;
	unsigned causes; /* A bit for each. */
	int dip_count;
	bool irregular;
	double period_s, period_tolerance_s; /* 0: not scored. */
	double ppm;			     /* 0: not scored. */
};

struct trial {
	/* Redrawing favours what is easy to make fair, so @kept repeats itself at each attempt. */
	struct dice kept, dice;

	enum form form;
	bool read;
	int rows, size_bytes, qps, depth, mtu_bytes;
	double interval_s, pacer_gbps, level_gbps;
	struct host hosts[SIDES];

	enum noise noise;
	double noise_sd, correlation, least_depth;

	unsigned columns, background;
	bool has_stalls, has_probes;
	struct reader readers[SIDES][2];
	double rtt_us, probe_sd_us, wild_share;
	int probe_pace;

	struct fault faults[MAX_FAULTS];
	int fault_count, dip_count;
	unsigned steady; /* The columns that account for a flat shortfall. */
	struct answer answer;

	/* From here on, nothing is cleared between attempts. NAN is an empty cell. */
	struct dip dips[MAX_DIPS];
	double loss[MAX_ROWS], wobble[MAX_ROWS], reverse_gbps[MAX_ROWS];
	double stall_us[MAX_ROWS], probe_us[MAX_ROWS];
	double rises[COLUMNS][MAX_ROWS];
};

struct series_class {
	const char *name;
	bool (*plant)(struct trial *trial, enum cause cause);
	enum cause cause;
};

#define CLASSES 18

/* classes.c */
extern const struct series_class classes[CLASSES];
void generate(struct trial *trial, const struct series_class *kind, uint64_t seed);

/* scene.c: the link, the settings, and what is recorded. */
void draw_scene(struct trial *trial, enum form form);
void slow_the_sender(struct trial *trial);
double payload_share(const struct trial *trial);
double pcie_gbps(const struct host *host);
/* How long the posted work lasts. */
double posted_us(const struct trial *trial);
/* The most rows from just before an event to the reading that shows it. */
int reach(const struct reader *reader);
int longest_reach(const struct trial *trial);
const struct reader *reader_of(const struct trial *trial, int column);

/* faults.c: what each cause does, and what the columns then support. */
void add_fault(struct trial *trial, enum cause cause, bool periodic);
enum cause supported_by(unsigned columns);
bool settle_answer(struct trial *trial);

/* schedule.c: when the dips come. */
bool schedule_dips(struct trial *trial, double most_intruders_a_beat);

/* rate.c */
bool draw_noise(struct trial *trial);
bool carve_dips(struct trial *trial);
void draw_bursts(struct trial *trial);
double gbps_at(const struct trial *trial, int row);

/* counters.c */
void draw_counters(struct trial *trial);

/* timings.c: the round trips, and the gaps between polls. */
bool draw_probes(struct trial *trial);
void draw_stalls(struct trial *trial);

/* evidence.c */
bool evidence_is_fair(const struct trial *trial);

/* files.c. Those that write return false with errno set. */
extern const char *const cause_names[CAUSES];
bool write_series(const struct trial *trial, const char *path);
bool write_run(const struct trial *trial, const char *path);
bool write_answer(const struct trial *trial, const char *path);
void describe(const struct trial *trial, FILE *out);

#endif
