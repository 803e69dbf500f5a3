/*
 * A kernel and a NIC, preloaded under the real libibverbs and its providers. It answers their
 * commands, reads the work queue entries that they write, and writes completion entries. It copies
 * no payload, and aborts where a kernel or a NIC would refuse.
 *
 *   RIG_PROVIDER  the provider whose layouts to use; $SYSFS_PATH must hold a device that it takes
 *   RIG_FABRIC    a file; processes that name the same one reach each other
 *   RIG_GBPS      the rate of payload at which a process's requests are carried out
 *   RIG_PINGS     if set, a plain WRITE carries its last byte, as `latency --op write` needs
 *   RIG_LOG       a file that gets "QPN OPERATION BYTES" for each request, if set
 *   RIG_QUICK     for benchmarks on mlx5: RC WRITEs complete at once and unchecked. It names a
 *                 file, which gets the share of the time that the NIC worked
 *   RIG_THREAD    with RIG_QUICK: the NIC is a thread that spins
 */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* Of each kind. Numbers are not used again, so a stale one is always noticed. */
enum { MAX_OBJECTS = 1024 };
enum { MAX_RECEIVES = 65536 };
/* Beside the IBV_ACCESS_ flags: every registration allows it. */
enum { LOCAL_READ = 1 << 30 };

enum operation { SEND, SEND_IMM, WRITE, WRITE_IMM, READ, OPERATIONS };

/* The producer moves @tail, and the consumer @head. Both count entries, and never go back. */
struct ring {
	char *buffer;
	uint32_t entries, entry_bytes, head, tail;
	const volatile uint32_t *doorbell_record;
	uint32_t last_signalled, signal_step; /* With RIG_QUICK. */
};

struct message {
	enum operation operation;
	uint32_t bytes, immediate;
};

/* A send queue entry, decoded. */
struct request {
	struct message message;
	struct ibv_sge local; /* The first only. Empty if the data is inline. */
	uint64_t remote_address;
	uint32_t rkey, ud_qpn, ud_qkey;
	uint32_t entries; /* That it takes of the ring. */
	bool signalled;
	uint8_t last_inline_byte;
};

struct region {
	uint64_t start, bytes;
	uint32_t pd;
	_Atomic uint32_t access; /* 0 once it is deregistered. */
};

/* What other processes see of a QP. Only one QP may send to it. */
struct responder {
	_Atomic uint32_t state, receives_posted, arrived;
	uint32_t pd, access, qkey;
	_Atomic uint64_t
		written; /* A WRITE's last byte, below its address; 0 once it has landed. */
	struct message inbox[MAX_RECEIVES];
};

struct fabric {
	_Atomic uint32_t last_qpn, last_key, last_pd;
	struct region regions[MAX_OBJECTS];
	struct responder responders[MAX_OBJECTS];
};

struct qp {
	uint32_t number;
	enum ibv_qp_type type;
	uint64_t user_handle; /* By which the provider finds the QP of a completion. */
	struct ring sends, receives, *send_cq, *receive_cq;
	struct responder *responder;
	struct ib_uverbs_query_qp_resp attributes;
	struct qp *next;
};

/* Of the entry at the head of @qp's send or receive queue. */
struct completion {
	const struct qp *qp;
	struct message message;
	bool is_receive, flushed;
};

/* A provider's own part of each command and response follows the common part. */
struct provider {
	const char *name;
	struct ib_uverbs_query_device_resp device;
	bool has_uc, checks_qp_access, flushes;
	void (*get_context)(void *own_response);
	void (*create_cq)(struct ring *cq, const struct ib_uverbs_create_cq *command,
			  struct ib_uverbs_create_cq_resp *response);
	void (*create_qp)(struct qp *qp, const struct ib_uverbs_create_qp *command,
			  void *own_response);
	/* After each call that posts or polls. @page is the device's last mapping. */
	void (*read_doorbells)(void *page);
	struct request (*read_send)(const struct qp *qp);
	/* Passes over WRITEs that are not signalled. True if it stops at one that is. */
	bool (*skip_writes)(struct ring *sends);
	struct ibv_sge (*read_receive)(const void *entry);
	void (*write_completion)(const struct ring *cq, const struct completion *completion);
};

extern const struct provider mlx5_provider, bnxt_re_provider, *provider;
extern bool has_dmabuf; /* This process has registered one. */
extern struct fabric *fabric;
extern struct ring cqs[MAX_OBJECTS];
extern struct qp qps[MAX_OBJECTS], *live_qps;

static inline void *ring_entry(const struct ring *ring, uint32_t index)
{
	return ring->buffer + (size_t)(index % ring->entries) * ring->entry_bytes;
}

/* A doorbell has only the low bits of an index. */
static inline void move_index(uint32_t *index, uint32_t low_bits, uint32_t mask)
{
	*index += (low_bits - *index) & mask;
}

static inline bool is_rdma(enum operation operation)
{
	return operation != SEND && operation != SEND_IMM;
}

/* Commands carry the process's addresses as numbers. */
static inline void *pointer(uint64_t address)
{
	return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

_Noreturn void refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns 0 or an errno. */
int run_command(const struct ib_uverbs_cmd_hdr *header);
void check_state_change(const struct qp *qp, enum ibv_qp_state to, uint32_t mask);

enum operation operation_of(const uint8_t opcodes[OPERATIONS], uint8_t opcode);
void start_nic(double gbps, const char *log_path, bool pings);
/* Does what has become due. Without RIG_THREAD, the NIC works when the program posts or polls. */
void run_nic(void);
/* Returns whether there were any. */
bool complete_writes(void);
double now_ns(void);

#pragma GCC visibility pop
