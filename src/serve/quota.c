#include "quota.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "memory/buffer.h"

enum { DEFAULT_CLIENTS = 2048, DEFAULT_QPS = 65536, DEFAULT_THREADS = 256 };
/* A generous work request and its completion, which the driver pins beside the buffer. */
enum { QUEUE_ENTRY_BYTES = 256 + 64 };
enum { QPS, MEMORY, THREADS, GPU_MEMORY, KINDS };

#define DEFAULT_CLIENT_MEMORY_BYTES (INT64_C(16) << 30)
#define DEFAULT_GPU_BYTES (INT64_C(16) << 30)
#define RETRY_NS (20 * RS_MS)

/* Atomic, so that the listening process never waits for the lock. */
struct usage {
	atomic_bool open, has_setup;
	_Atomic int64_t held[KINDS];
};

struct rs_quota {
	struct rs_caps caps;
	pthread_mutex_t lock; /* Between claims. */
	atomic_bool more;
	struct usage usages[];
};

static int64_t or_default(int64_t given, int64_t preset)
{
	return given ? given : preset;
}

static struct rs_caps with_defaults(const struct rs_caps *caps)
{
	int64_t host_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);

	return (struct rs_caps){
		.clients = or_default(caps->clients, DEFAULT_CLIENTS),
		.message_bytes = or_default(caps->message_bytes, RS_MAX_SIZE_BYTES),
		.each = { or_default(caps->each.qps, RS_MAX_QPS),
			  or_default(caps->each.memory_bytes, DEFAULT_CLIENT_MEMORY_BYTES),
			  or_default(caps->each.threads, RS_MAX_THREADS), INT64_MAX },
		.total = { or_default(caps->total.qps, DEFAULT_QPS),
			   or_default(caps->total.memory_bytes, host_bytes / 2),
			   or_default(caps->total.threads, DEFAULT_THREADS),
			   or_default(caps->total.gpu_bytes, DEFAULT_GPU_BYTES) },
	};
}

static size_t quota_bytes(const struct rs_caps *caps)
{
	return sizeof(struct rs_quota) + (size_t)caps->clients * sizeof(struct usage);
}

struct rs_quota *rs_quota_create(const struct rs_caps *caps, struct rs_error *err)
{
	struct rs_caps full = with_defaults(caps);
	struct rs_quota *quota = mmap(NULL, quota_bytes(&full), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t shared;

	if (quota == MAP_FAILED) {
		rs_out_of_memory(err);
		return NULL;
	}
	quota->caps = full;
	pthread_mutexattr_init(&shared);
	pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	/* A process may be killed while it holds the lock. */
	pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&quota->lock, &shared);
	pthread_mutexattr_destroy(&shared);
	return quota;
}

void rs_quota_destroy(struct rs_quota *quota)
{
	if (quota)
		munmap(quota, quota_bytes(&quota->caps));
}

bool rs_quota_expects_more(const struct rs_quota *quota)
{
	return quota->more;
}

static struct usage *usage_of(struct rs_account account)
{
	return &account.quota->usages[account.index];
}

int rs_account_open(struct rs_quota *quota, struct rs_account *account, struct rs_error *err)
{
	for (size_t i = 0; i < (size_t)quota->caps.clients; i++)
		if (!atomic_exchange(&quota->usages[i].open, true)) {
			*account = (struct rs_account){ quota, i };
			return 0;
		}
	return rs_fail(err, EBUSY,
		       "wait for one to finish, or start the server with a higher --max-clients",
		       "it is full: its cap on clients is %" PRId64, quota->caps.clients);
}

void rs_account_close(struct rs_account account)
{
	struct usage *usage = usage_of(account);

	for (size_t kind = 0; kind < KINDS; kind++)
		usage->held[kind] = 0;
	usage->has_setup = false;
	usage->open = false;
}

bool rs_account_has_setup(struct rs_account account)
{
	return usage_of(account)->has_setup;
}

void rs_account_note_setup(struct rs_account account, bool more)
{
	account.quota->more = more;
	usage_of(account)->has_setup = true;
}

static int64_t queue_entries(const struct rs_flow *flow)
{
	int64_t sends = flow->qps * (rs_end_sends(flow, RS_SERVER) ? flow->depth : 1);

	if (!rs_end_receives(flow, RS_SERVER))
		return sends + flow->qps;
	return sends + flow->qps * rs_flow_receive_depth(flow);
}

static struct rs_resources needs_of(const struct rs_setup *setup)
{
	const struct rs_flow *flow = &setup->flow;

	return (struct rs_resources){
		.qps = flow->qps + flow->probe,
		.memory_bytes = (int64_t)rs_flow_buffer_bytes(flow) +
				queue_entries(flow) * (QUEUE_ENTRY_BYTES + flow->inline_bytes),
		.threads = setup->job[0] ? rs_flow_threads(flow) : 0,
		.gpu_bytes = rs_gpu_bytes_needed(flow),
	};
}

static int64_t amount(const struct rs_resources *resources, size_t kind)
{
	return kind == QPS	 ? resources->qps
	       : kind == MEMORY	 ? resources->memory_bytes
	       : kind == THREADS ? resources->threads
				 : resources->gpu_bytes;
}

static struct rs_quantity show(size_t kind, int64_t count)
{
	struct rs_quantity out;

	if (kind == MEMORY || kind == GPU_MEMORY)
		return rs_format_bytes((double)count);
	snprintf(out.text, sizeof(out.text), "%" PRId64, count);
	return out;
}

static int check(const struct rs_quota *quota, size_t kind, int64_t need, struct rs_error *err)
{
	static const struct {
		const char *what, *option, *flags;
	} words[KINDS] = {
		[QPS] = { "QPs", "qps", "-q" },
		[MEMORY] = { "of registered memory", "memory", "-s, -q, -t or -r" },
		[THREADS] = { "polling threads", "threads", "--threads" },
		[GPU_MEMORY] = { "of GPU memory, with the driver's own", "gpu-memory", "-s" },
	};
	int64_t each = amount(&quota->caps.each, kind), total = amount(&quota->caps.total, kind);
	int64_t held = 0;
	char remedy[sizeof(err->remedy)];

	for (int64_t i = 0; i < quota->caps.clients; i++)
		held += quota->usages[i].held[kind];
	if (need <= each && need <= total - held)
		return 0;
	snprintf(remedy, sizeof(remedy), "%slower %s, or start the server with a higher --max-%s%s",
		 need <= each && need <= total ? "wait for other runs to end, " : "",
		 words[kind].flags, need > each ? "client-" : "", words[kind].option);
	if (need > each)
		return rs_fail(err, EDQUOT, remedy,
			       "the run needs %s %s, and the cap for one client is %s",
			       show(kind, need).text, words[kind].what, show(kind, each).text);
	return rs_fail(err, need <= total ? EBUSY : EDQUOT, remedy,
		       "the run needs %s %s, others hold %s, and the cap for all clients is %s",
		       show(kind, need).text, words[kind].what, show(kind, held).text,
		       show(kind, total).text);
}

static int try_claim(struct rs_account account, const struct rs_resources *needs,
		     struct rs_error *err)
{
	struct rs_quota *quota = account.quota;
	int ret = 0;

	if (pthread_mutex_lock(&quota->lock) == EOWNERDEAD)
		pthread_mutex_consistent(&quota->lock);
	for (size_t kind = 0; !ret && kind < KINDS; kind++)
		ret = check(quota, kind, amount(needs, kind), err);
	for (size_t kind = 0; !ret && kind < KINDS; kind++)
		usage_of(account)->held[kind] = amount(needs, kind);
	pthread_mutex_unlock(&quota->lock);
	return ret;
}

int rs_account_claim(struct rs_account account, const struct rs_setup *setup, int64_t timeout_ns,
		     struct rs_error *err)
{
	int64_t max_bytes = account.quota->caps.message_bytes;
	int64_t deadline_ns = rs_now_ns() + timeout_ns;
	struct rs_resources needs = needs_of(setup);
	int ret;

	if (setup->flow.size_bytes > max_bytes)
		return rs_fail(err, EDQUOT,
			       "lower -s, or start the server with a higher --max-message",
			       "a message of %" PRId64 " B is above the cap of %" PRId64 " B",
			       setup->flow.size_bytes, max_bytes);
	while ((ret = try_claim(account, &needs, err)) == -EBUSY && rs_now_ns() < deadline_ns)
		rs_sleep_ns(RETRY_NS);
	return ret;
}
