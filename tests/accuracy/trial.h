/*
 * One series with a planted answer. Times are in rows, and depths are shares of the level.
 * A step that returns false has drawn something unfair or impossible: the trial is drawn again.
 */
#pragma once

#include <stdio.h>

#include "dice.h"

#define MAX_ROWS 20000
#define MAX_DIPS 1000
#define MAX_FAULTS 2
#define EXPECTED_PRIORITY 3
/* The levels from which a counter is a finding. */
#define PAUSED_LEVEL 1e-3
#define PAUSE_LEVEL_A_SECOND 100
#define RNR_LEVEL 100
/* So many events at random times run all through. */
#define ALL_THROUGH_EVENTS 100
/* Clear of the 200 ppm that parts a clock mismatch from other climbs. */
#define SLOWEST_CLOCK_PPM 0.2
#define FASTEST_CLOCK_PPM 170
#define SLOWEST_RAMP_PPM 300
/* Dips that come more often may also be called an oscillation. */
#define SHORTEST_DIP_PERIOD 20
#define BIT(number) (UINT64_C(1) << (number))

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
	INCONCLUSIVE,
	RUN_FAILED,
	CAUSES
};

/* Of a finding. */
enum kind { ANY_KIND, DIPS, EVENT, LEVEL_CHANGE, OSCILLATION, STEADY_TROUBLE, QUEUE, KINDS };

enum counter {
	CNP_SENT,
	CNP_HANDLED,
	CNP_IGNORED,
	ECN_MARKED,
	OUT_OF_SEQ,
	SEQ_NAK,
	ACK_TIMEOUT,
	RETRANSMIT,
	SLOW_RESTART_CNP,
	RNR_NAK,
	NO_BUFFER,
	/* From here on they are the Ethernet port's, which has its own reader. */
	PAUSE_RX,
	PAUSE_TX,
	PAUSE_RX_US,
	PAUSE_TX_US,
	/* Of a priority that is not the expected one. */
	OTHER_PAUSE_RX,
	OTHER_PAUSE_TX,
	OTHER_PAUSE_RX_US,
	OTHER_PAUSE_TX_US,
	PORT_RX_DISCARDS,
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
#define AT_EITHER(counter) (AT_SENDER(counter) | AT_RECEIVER(counter))
#define CNP_COLUMNS (AT_RECEIVER(CNP_SENT) | AT_SENDER(CNP_HANDLED))
#define ECN_COLUMNS (CNP_COLUMNS | AT_RECEIVER(ECN_MARKED))
#define PAUSED_COLUMNS (AT_SENDER(PAUSE_RX) | AT_SENDER(PAUSE_RX_US))
#define PAUSE_COLUMNS (PAUSED_COLUMNS | AT_RECEIVER(PAUSE_TX) | AT_RECEIVER(PAUSE_TX_US))
#define SEQUENCE_COLUMNS (AT_RECEIVER(OUT_OF_SEQ) | AT_SENDER(SEQ_NAK))
#define RNR_COLUMNS (AT_RECEIVER(NO_BUFFER) | AT_SENDER(RNR_NAK))
#define OTHER_PAUSED_COLUMNS (AT_SENDER(OTHER_PAUSE_RX) | AT_SENDER(OTHER_PAUSE_RX_US))
#define OTHER_PAUSE_COLUMNS                                                                        \
	(OTHER_PAUSED_COLUMNS | AT_RECEIVER(OTHER_PAUSE_TX) | AT_RECEIVER(OTHER_PAUSE_TX_US))
#define PAUSE_TIME_COLUMNS                                                                         \
	(AT_EITHER(PAUSE_RX_US) | AT_EITHER(PAUSE_TX_US) | AT_EITHER(OTHER_PAUSE_RX_US) |          \
	 AT_EITHER(OTHER_PAUSE_TX_US))
#define LOSS_COLUMNS                                                                               \
	(SEQUENCE_COLUMNS | AT_SENDER(ACK_TIMEOUT) | AT_SENDER(RETRANSMIT) |                       \
	 AT_EITHER(SLOW_RESTART_CNP) | AT_RECEIVER(PORT_RX_DISCARDS))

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
	uint64_t traces;      /* The columns that it moves, whether there or not. */
	bool throughout;      /* They rise all through a dip, not only at its onset. */
	bool outage;	      /* The rate falls to nothing. */
	bool periodic;
	enum shape shape;
	enum queue queue;
	int dips;
	double length, depth, spread;
	double period, jitter, drift, missed_share;
	/* Of a period that drifts far: at the start, a third in, two thirds in, and at the end. */
	double periods[4];
	double lost; /* In rows at the full level. */
};

struct dip {
	double onset, length, depth;
	struct fault *fault;
};

struct range {
	double low, high;
};

/* A figure that changes over the run: what may be reported for its start and for its end. */
struct drift {
	struct range from, to;
};

/* A figure of 0 is not scored. */
struct answer {
	/* A bit for each cause: `cause` is an accepted one, and `causes` has the required ones. */
	unsigned accepted, required, allowed;
	unsigned risen; /* One of its counters rose, so it cannot be ruled out. */
	enum kind kind; /* Of the first finding. */
	bool counts_dips, aperiodic;
	int dip_count;
	double period_s[MAX_FAULTS], period_tolerance_s[MAX_FAULTS];
	double ppm;
	struct drift period_drift_s, ppm_drift;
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

	uint64_t columns;
	int other_priority;
	/* Columns that move whatever the rate does, and those of them that pass their level. */
	uint64_t background, over_level;
	bool has_stalls, has_probes;
	bool held_samplers; /* Our stalls hold up the local readers too. */
	const char *failure;
	struct reader readers[SIDES][2];
	double rtt_us, probe_sd_us, wild_share;
	int probe_pace;

	struct fault faults[MAX_FAULTS];
	int fault_count, dip_count;
	uint64_t steady; /* The columns that follow @events and @paused. */
	struct answer answer;
	char remarks[256];

	/* From here on, nothing is cleared between attempts. NAN is an empty cell. */
	struct dip dips[MAX_DIPS];
	double loss[MAX_ROWS], wobble[MAX_ROWS], reverse_gbps[MAX_ROWS];
	double stall_us[MAX_ROWS], probe_us[MAX_ROWS]; /* Until draw_probes(), only the queue. */
	double events[MAX_ROWS], paused[MAX_ROWS];     /* A count, and a share of the row. */
	double rises[COLUMNS][MAX_ROWS];
};

struct series_class {
	const char *name;
	bool (*plant)(struct trial *trial, enum cause cause);
	enum cause cause;
};

#define CLASSES 37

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
bool is_local(const struct trial *trial, int column);
const struct reader *reader_of(const struct trial *trial, int column);

/* faults.c: what each cause does. */
void add_fault(struct trial *trial, enum cause cause, bool periodic);
uint64_t sometimes(struct trial *trial, double share, uint64_t columns);
/* The traces of a switch whose queue is full: it marks, pauses or drops. */
uint64_t draw_full_switch(struct trial *trial);

/* answer.c: what the rules make of the planted faults and the recorded counters. */
/* The columns that speak for @cause in the data's direction. */
uint64_t columns_of(enum cause cause);
enum cause supported_by(const struct trial *trial, uint64_t traces);
/* The recorded total of the column among @columns that rose most. */
double largest_total(const struct trial *trial, uint64_t columns);
double cnp_level(const struct trial *trial);
void expect(struct trial *trial, enum cause cause, enum kind kind);
/* Takes @cause as a right answer too. */
void accept_too(struct trial *trial, enum cause cause);
/* @error is the standard error of @period, as a share of it. */
void expect_period(struct trial *trial, int rhythm, double period, double error);
/* From its values at the start, a third in, two thirds in, and at the end. */
struct drift drift_through(const double values[4]);
bool expect_faults(struct trial *trial);
/* Adds the findings of the counters that are over their levels. Comes last. */
bool expect_counters(struct trial *trial);

/* schedule.c: when the dips come. */
/* The rows in which the level is seen again through the noise. */
double rest(const struct trial *trial);
/* The same, and those in which the slowest counter shows a change. */
double margin(const struct trial *trial);
double shortest_cycle(const struct trial *trial);
double draw_length(struct trial *trial, const struct fault *fault);
bool place(struct trial *trial, struct fault *fault, double onset, double length);
void sort_dips(struct trial *trial);
bool schedule_dips(struct trial *trial, double most_intruders_a_beat);

/* rate.c */
bool draw_noise(struct trial *trial);
bool carve_dips(struct trial *trial);
void draw_bursts(struct trial *trial);
/* NAN if the row was not measured. */
double gbps_at(const struct trial *trial, int row);

/* counters.c */
/* Moves @columns wherever the rate is down: over their level, and paused for the lost time. */
void count_while_down(struct trial *trial, uint64_t columns);
void draw_counters(struct trial *trial);

/* timings.c: the round trips, and the gaps between polls. */
/* The least and the most that a queue adds to the round trip. */
struct range queue_range_us(const struct trial *trial);
/* Whether @climbs, each of @rows and @height_us, give their slope. */
bool is_measurable(const struct trial *trial, double climbs, double rows, double height_us);
/* Adds a line to the round trips of the rows whose middles lie between @from and @to. */
void add_line(struct trial *trial, double from, double to, double start_us, double us_a_row);
/* Whether a stall holds up our samplers at the end of @row. */
bool is_held(const struct trial *trial, int row);
bool draw_probes(struct trial *trial);
void draw_stalls(struct trial *trial);

/* evidence.c */
bool evidence_is_fair(const struct trial *trial);

/* files.c. Those that write return false with errno set. */
extern const char *const cause_names[CAUSES], *const kind_names[KINDS];
bool write_series(const struct trial *trial, const char *path);
bool write_run(const struct trial *trial, const char *path);
bool write_answer(const struct trial *trial, const char *path);
/* Adds to the description what the faults do not say. */
__attribute__((format(printf, 2, 3))) void remark(struct trial *trial, const char *format, ...);
void describe(const struct trial *trial, FILE *out);
