/*
 * A stand-in RDMA device for LD_PRELOAD. It copies no payload: it only gives completions. So it
 * measures a generator's own cost per message, and how truly it reports a known rate.
 *
 *   NULLNIC_GBPS=392           complete at this payload rate (unset: at once); a list gives each
 *                              device its own, and the last goes for the rest
 *   NULLNIC_DIP=0.5,0.005,0.5  every 0.5 s, for 0.005 s, run at 0.5 of that rate
 *   NULLNIC_SLEEP=1            an empty poll of a paced link sleeps, so many loads share a core
 *   NULLNIC_HOST=node3         what gethostname() gives
 *   NULLNIC_DEVICES=3          have null0 to null2, each with a link of its own
 *   NULLNIC_PORTS=2            each has this many ports; 0 is no device at all
 *   NULLNIC_DOWN=FILE          the ports are down while FILE exists
 *   NULLNIC_DOWN_DEVICE=null1  only those of this device are
 *   NULLNIC_FAIL=12            complete with this status, from a second after the first send
 *   NULLNIC_LID=48             the ports are InfiniBand; the next device has the next range
 *   NULLNIC_LMC=3              with this LID mask control
 *   NULLNIC_EXTENDED=1         offer thread domains, extended CQs and QPs, and ibv_wr_*
 *   NULLNIC_DRIVER=bnxt_re     behave as that driver does (profiles.c), and check memory
 *   NULLNIC_ECE=3              the ECE options that an mlx5 profile has
 *   NULLNIC_QUEUE_US=300       an empty message waits so long on a path that carries a load
 *   NULLNIC_EVENT=18           raise this async event when a context's first QP can send
 *   NULLNIC_DEPTH=4063         refuse a deeper send queue, though the devices report more
 *   NULLNIC_LOG=FILE           append a JSON line for each address vector, change of a QP's
 *                              access flags, memory region and use of extended verbs; and
 *                              under NULLNIC_DRIVER, for each inline send, and one with the count
 *                              of writes that shared a cache line
 *   NULLNIC_FABRIC=FILE        deliver to the QPs of all processes that name FILE (unset: to none)
 *
 * On a fabric:
 *
 *   NULLNIC_LATENCY_US=2       a message arrives so long after it has left
 *   NULLNIC_PINGS=1            a READ takes twice that time, and a plain WRITE carries its last
 *                              byte, which lands when the target polls the CQ of its receives
 *   NULLNIC_RECEIVE_GBPS=50    a paced RC or UC QP sends to this process no faster; or a list
 *   NULLNIC_PATH=50,node3      nor does one of this process to that NULLNIC_HOST
 *   NULLNIC_DROP=50            lose every 50th message that this process sends
 *   NULLNIC_SWAP=50            let the next overtake it, if one follows within 50 ms
 *   NULLNIC_TWICE=50           deliver it twice
 *
 * Those faults count the UC and UD messages that are delivered and not empty. UC and UD also
 * lose a message that finds no receive when it arrives. RC waits for one, for ever, and the sender
 * must post or poll to go on. RC fails with status 12 after its ACK timeouts if the peer cannot
 * receive, or if either end's DLID is not the other's LID plus path bits. A READ needs the peer
 * QP's leave. Apart from the LIDs, a plain WRITE or READ does not notice that its peer has gone.
 *
 * Each process has its own links. On a paced one, empty messages take 5 us and wait only in the
 * queue of their QP's path. One thread at a time may use a CQ and the queues that feed it.
 *
 * As hardware does, it refuses a wrong change of state or attribute mask, and an overrun breaks a
 * CQ. It aborts if two threads are in one thread domain. Keys, bounds and READ depths are checked
 * only under NULLNIC_DRIVER, since that costs as much as all else.
 */
#pragma once

#include <infiniband/verbs.h>
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#pragma GCC visibility push(hidden)

/* Times are seconds of CLOCK_MONOTONIC, which all processes share. */
#define NEVER ((double)INFINITY)

enum { MAX_QUEUE = 32768, MAX_CQE = 1 << 22, CACHE_LINE = 64, PATHS = 2 * 509, MAX_READS = 16 };

/* All zeros is a NIC of no known make, which does as it is told. */
struct profile {
	const char *name;
	uint32_t vendor_id, part_id;
	uint32_t max_depth, max_inline; /* 0 for no limit of its own. */
	bool no_uc, needs_sge, ignores_qp_access, has_ece;
	bool path_by_qpn; /* It ignores the flow label. */
	bool bonded;	  /* QPs get its two ports in turn. */
	bool reports_dscp, reports_no_path;
	uint8_t default_dscp, default_priority; /* These replace a DSCP of 0. */
};

struct settings {
	double dip_period, dip_length, dip_share, latency, queue, path_gbps;
	/* Links count from here: after days of uptime, a double cannot add a small message. */
	double origin;
	int devices, ports, fail_status, lid, lmc, drop, swap, twice, depth, ece, event;
	struct profile profile;
	bool extended, pings, sleeps;
	const char *down, *down_device, *log, *fabric, *host, *path_host;
};

struct device { /* NOLINT(*.Padding): what changes has its own cache line. */
	struct ibv_device base;
	double gbps, receive_gbps;
	int lid;
	_Alignas(CACHE_LINE) _Atomic double free_at;
	_Atomic double loaded_until[PATHS];
};

struct context {
	int event_writer;
	atomic_uint qps_initialised;
	atomic_bool event_raised;
	struct verbs_context verbs; /* Last, as libibverbs has it. */
};

struct thread_domain {
	struct ibv_td base;
	_Atomic(const void *) thread; /* The one that is in it. */
};

struct pd {
	struct ibv_pd base;
	struct thread_domain *thread_domain;
};

/* What other processes see of a memory region. */
struct region {
	_Atomic uint32_t key; /* 0 once it is deregistered. */
	pid_t owner;
	int access;
	uint64_t address, bytes;
};

/* A message on its way, as the receiver needs it. */
struct message {
	double arrival;
	uint32_t bytes, imm_data, source;
	uint8_t opcode;
	bool yields;	   /* To the next. */
	uint8_t last_byte; /* These two are a plain WRITE's. */
	uint8_t *target;
};

/* What other processes see of a QP. It stays readable after the QP has gone, until it is reused. */
struct slot { /* NOLINT(*.Padding): sender and receiver write to separate cache lines. */
	_Atomic pid_t owner;
	_Atomic uint32_t qp_num, access, qkey, source_lid, dlid, receive_depth, reads;
	_Atomic bool ready;
	_Atomic double closed_at;
	_Atomic uint64_t inbox;
	double receive_gbps;
	char host[32];
	/* These three count on from one owner to the next. */
	_Alignas(CACHE_LINE) _Atomic uint64_t delivered;
	_Alignas(CACHE_LINE) _Atomic uint64_t taken, receives;
};

/* A send request that has not left yet. */
struct request {
	uint64_t wr_id;
	uint64_t address, remote_address;
	uint32_t bytes, imm_data, remote_qpn, qkey, lkey, rkey;
	uint8_t opcode, flags;
	bool has_sge;
};

struct completion {
	uint64_t wr_id;
	double due;
	struct qp *qp;
	uint32_t retires;
	uint8_t status, opcode;
};

struct receive {
	uint64_t wr_id;
	double posted_at;
	uint32_t bytes;
};

struct qp {
	union {
		struct ibv_qp base;
		struct ibv_qp_ex extended;
	};
	struct ibv_qp_cap cap;
	struct device *device;
	struct slot *slot;
	double gbps; /* Its device's, unless its path or its peer is slower. */
	_Atomic double closed_at;
	uint32_t dest_qp_num, forced_flags;
	uint8_t timeout, retry_cnt, reads, bond_port;
	struct ibv_ah_attr vector;
	uint32_t ece_asked, ece;
	uint64_t send_ops;

	/* Sends are posted, then issued to the link, then retired by polling. */
	uint32_t posted, issued, retired, send_mask;
	struct request *requests;
	_Atomic bool direct; /* A plain WRITE needs no check. */
	bool is_backlogged;
	struct qp *next_backlogged;
	double unanswered_since;
	uint32_t staged; /* Since ibv_wr_start(). */
	int staging_error;
	bool wr_logged;

	uint32_t receive_head, receive_tail, receive_mask;
	struct receive *receives;
	bool is_receiver;
	struct qp *next_receiver;
};

/* It holds the sends' completions. Receives are taken straight from the inboxes. */
struct cq {
	union {
		struct ibv_cq base;
		struct ibv_cq_ex extended;
	};
	struct device *device;
	struct qp *backlogged, *receivers, *turn;
	struct thread_domain *thread_domain;
	bool receives_first, overrun;
	uint32_t head, tail, mask;
	struct completion ring[];
};

extern struct settings settings;

static inline double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

/* Of the least ring that holds @entries. */
static inline uint32_t mask_for(uint32_t entries)
{
	return entries > 1 ? UINT32_MAX >> __builtin_clz(entries - 1) : 0;
}

static inline uint32_t total_bytes(const struct ibv_sge *list, int count)
{
	uint32_t bytes = 0;

	for (int i = 0; i < count; i++)
		bytes += list[i].length;
	return bytes;
}

static inline struct context *context_of(struct ibv_context *context)
{
	return (struct context *)((char *)context - offsetof(struct context, verbs.context));
}

/* device.c */
void raise_event(struct ibv_context *context, struct ibv_async_event event);
/* @fields is a format for the line's other members, each after a comma. */
void log_call(const char *call, const char *fields, ...) __attribute__((format(printf, 2, 3)));

/* profiles.c */
struct profile profile_named(const char *name);
/* What the driver makes of a QP's address vector, and what it says of it later. */
void set_vector(struct qp *qp, const struct ibv_ah_attr *vector);
struct ibv_ah_attr report_vector(const struct qp *qp);
/* Below PATHS. */
uint32_t path_of(const struct qp *qp);

/* rules.c */
bool is_valid_change(const struct qp *qp, const struct ibv_qp_attr *attr, int mask);
bool may_use(const struct ibv_sge *piece, int access);
/* The status that its keys, bounds and form earn it. */
int check_memory(const struct qp *qp, const struct request *request);
/* Counts it if a write of another QP, or to another address, was the last in one of its lines. */
void note_write(const struct qp *qp, uint64_t address, uint32_t bytes);
void note_shared_line(void);
uint64_t take_shared_lines(void);

/* fabric.c */
/* It may hold another key. */
struct region *region_for(uint32_t key);
uint32_t new_key(void);
struct slot *claim_slot(void);
void release_slot(struct slot *slot);
struct slot *find_slot(uint32_t qp_num);
bool owner_lives(const struct slot *slot);
/* Loses the message if the inbox is full. @in_flight is the most that the sender posts ahead. */
void put_message(struct slot *slot, const struct message *message, uint32_t in_flight);
/* The oldest but @skip, or NULL. The owner may change it, and removes it by adding to taken. */
struct message *peek_message(struct slot *slot, uint32_t skip);

/* queues.c */
void close_qp(struct qp *qp, double at);

/* send.c */
int post_send(struct ibv_qp *base, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int check_request(const struct qp *qp, const struct request *request);
void issue_requests(struct qp *qp);
int poll_cq(struct ibv_cq *base, int room, struct ibv_wc *wc);

/* receive.c */
int post_recv(struct ibv_qp *base, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int poll_receives(struct cq *cq, int room, struct ibv_wc *wc);

/* extended.c */
void extend_context(struct verbs_context *context);

#pragma GCC visibility pop
