/*
 * The file that processes share: a slot for each QP, and the slots' inboxes. There is no lock,
 * because tests stop and kill processes at any moment.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "nullnic.h"

enum { SLOTS = 1 << 14, CELLS = 1 << 23, QPN_LIMIT = 1 << 24, FIRST_LONE_QPN = 17, REGIONS = 4096 };

struct cell {
	_Atomic uint64_t number; /* From 1. It is stored last, and says that the rest is there. */
	struct message message;
};

/* All zeros is an empty fabric, so the file is sparse and nobody has to set it up. */
static struct fabric {
	_Atomic uint32_t slots_tried, cells_used, last_key;
	struct region regions[REGIONS];
	struct slot slots[SLOTS];
	struct cell cells[CELLS];
} * fabric;

static void give_up(const char *why)
{
	fprintf(stderr, "nullnic: %s: %s\n", settings.fabric, why);
	abort();
}

static void map_fabric(void)
{
	int file = open(settings.fabric, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (file < 0 ||
	    (lseek(file, 0, SEEK_END) < (off_t)sizeof(*fabric) && ftruncate(file, sizeof(*fabric))))
		give_up(strerror(errno));
	fabric = mmap(NULL, sizeof(*fabric), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (fabric == MAP_FAILED)
		give_up(strerror(errno));
	/* Reading ahead would fill megabytes with zeros at the first touch. */
	madvise(fabric, sizeof(*fabric), MADV_RANDOM);
	close(file);
}

static void join_fabric(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, map_fabric);
}

struct region *region_for(uint32_t key)
{
	static struct region lone_regions[REGIONS];

	return &(settings.fabric ? fabric->regions : lone_regions)[key % REGIONS];
}

uint32_t new_key(void)
{
	static _Atomic uint32_t last_lone_key;

	if (!settings.fabric)
		return ++last_lone_key;
	join_fabric();
	return ++fabric->last_key;
}

bool owner_lives(const struct slot *slot)
{
	pid_t owner = slot->owner;

	return owner && (kill(owner, 0) == 0 || errno != ESRCH);
}

static struct slot *lone_slot(void)
{
	static atomic_uint next = FIRST_LONE_QPN;
	struct slot *slot = aligned_alloc(CACHE_LINE, sizeof(*slot));

	if (slot)
		*slot = (struct slot){ .qp_num = next++ };
	return slot;
}

/* In turn, so that a slot is reused as late as can be, and then under a new number. */
struct slot *claim_slot(void)
{
	if (!settings.fabric)
		return lone_slot();
	join_fabric();
	for (int i = 0; i < SLOTS; i++) {
		uint32_t qp_num = SLOTS + fabric->slots_tried++ % (QPN_LIMIT - 2 * SLOTS);
		struct slot *slot = &fabric->slots[qp_num % SLOTS];
		pid_t owner = slot->owner;

		if (!owner_lives(slot) &&
		    atomic_compare_exchange_strong(&slot->owner, &owner, getpid())) {
			slot->ready = false;
			slot->qp_num = qp_num;
			return slot;
		}
	}
	errno = ENOMEM;
	return NULL;
}

void release_slot(struct slot *slot)
{
	if (settings.fabric)
		slot->owner = 0;
	else
		free(slot);
}

struct slot *find_slot(uint32_t qp_num)
{
	struct slot *slot = &fabric->slots[qp_num % SLOTS];

	return qp_num && slot->qp_num == qp_num ? slot : NULL;
}

/* An inbox is a ring of cells: where it begins in the high half, and its size in the low. */
static struct cell *cell_of(uint64_t inbox, uint64_t place)
{
	return &fabric->cells[(inbox >> 32) + (place & ((uint32_t)inbox - 1))];
}

/* The sender makes it, since only the sender knows how far ahead it posts. */
static uint64_t fit_inbox(struct slot *slot, uint32_t in_flight)
{
	uint32_t size = mask_for(slot->receive_depth + in_flight) + 1;
	uint64_t inbox = slot->inbox, first;

	if ((uint32_t)inbox >= size || (inbox && slot->taken != slot->delivered))
		return inbox;
	first = atomic_fetch_add(&fabric->cells_used, size);
	if (first + size > CELLS)
		give_up("no room for another inbox");
	atomic_compare_exchange_strong(&slot->inbox, &inbox, first << 32 | size);
	return slot->inbox;
}

void put_message(struct slot *slot, const struct message *message, uint32_t in_flight)
{
	uint64_t inbox = fit_inbox(slot, in_flight), place = slot->delivered;
	struct cell *cell;

	do {
		if ((int64_t)(place - slot->taken) >= (uint32_t)inbox)
			return;
	} while (!atomic_compare_exchange_weak(&slot->delivered, &place, place + 1));
	cell = cell_of(inbox, place);
	cell->message = *message;
	atomic_store_explicit(&cell->number, place + 1, memory_order_release);
}

struct message *peek_message(struct slot *slot, uint32_t skip)
{
	uint64_t inbox = slot->inbox, place = slot->taken + skip;
	struct cell *cell = inbox ? cell_of(inbox, place) : NULL;

	return cell && cell->number == place + 1 ? &cell->message : NULL;
}
