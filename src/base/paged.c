#include "base/paged.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/random.h"

enum { MIN_FILE_BYTES = 2 * RS_PAGED_BLOCK_BYTES, BLOCKS_KEPT = 8 };

/* Apart from its pages, so that releasing them does not bring one back. */
struct mapping {
	void *items;
	size_t bytes;
	struct mapping *next;
};

static struct mapping *mappings;
static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;

_Thread_local uintptr_t rs_paged_last_block;

/* The space is allocated now, since a full disk would later be a SIGBUS. */
static void *map_file(size_t bytes)
{
	int fd = rs_open_temporary();
	void *items = MAP_FAILED;

	if (fd < 0)
		return NULL;
	if (!posix_fallocate(fd, 0, (off_t)bytes))
		items = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (items == MAP_FAILED)
		return NULL;
	/* Read-ahead makes pages of up to 2 MB, which are then mapped whole. */
	madvise(items, bytes, MADV_RANDOM);
	return items;
}

void *rs_paged_calloc(size_t count, size_t item_size)
{
	struct mapping *mapping;
	size_t bytes;

	if (__builtin_mul_overflow(count, item_size, &bytes) || bytes < MIN_FILE_BYTES)
		return calloc(count, item_size);
	mapping = malloc(sizeof(*mapping));
	if (!mapping || !(mapping->items = map_file(bytes))) {
		free(mapping);
		return calloc(count, item_size);
	}
	mapping->bytes = bytes;
	pthread_mutex_lock(&mappings_lock);
	mapping->next = mappings;
	mappings = mapping;
	pthread_mutex_unlock(&mappings_lock);
	return mapping->items;
}

void rs_paged_free(void *items)
{
	struct mapping **link = &mappings, *mapping;

	pthread_mutex_lock(&mappings_lock);
	while ((mapping = *link) && mapping->items != items)
		link = &mapping->next;
	if (mapping)
		*link = mapping->next;
	pthread_mutex_unlock(&mappings_lock);
	if (mapping)
		munmap(items, mapping->bytes);
	free(mapping ? mapping : items);
}

void rs_paged_use_block(uintptr_t block)
{
	static _Thread_local uintptr_t used[BLOCKS_KEPT];
	static _Thread_local size_t used_count;

	rs_paged_last_block = block;
	for (size_t i = 0; i < used_count; i++)
		if (used[i] == block)
			return;
	if (used_count == BLOCKS_KEPT) {
		used_count = 0;
		pthread_mutex_lock(&mappings_lock);
		/* Of a shared mapping, this keeps the contents in the file. */
		for (const struct mapping *mapping = mappings; mapping; mapping = mapping->next)
			madvise(mapping->items, mapping->bytes, MADV_DONTNEED);
		pthread_mutex_unlock(&mappings_lock);
	}
	used[used_count++] = block;
}

struct part {
	char *items;
	size_t count;
};

static void swap(char *a, char *b, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		char kept = a[i];

		a[i] = b[i];
		b[i] = kept;
	}
}

/* Moves the first item to its place in the order, which it returns, with the smaller before it. */
static size_t partition(struct part part, size_t size, int (*compare)(const void *, const void *))
{
	size_t low = 0, high = part.count;

	for (;;) {
		while (++low < part.count &&
		       compare(rs_paged_use(part.items + low * size), part.items) < 0)
			;
		while (--high && compare(rs_paged_use(part.items + high * size), part.items) > 0)
			;
		if (low >= high)
			break;
		swap(part.items + low * size, part.items + high * size, size);
	}
	swap(part.items, part.items + high * size, size);
	return high;
}

void rs_paged_sort(void *items, size_t count, size_t item_size,
		   int (*compare)(const void *left, const void *right))
{
	/* The smaller side is sorted first, so there is one here for each bit of the count. */
	struct part waiting[8 * sizeof(size_t)] = { { items, count } };
	struct rs_random random = { 0 };

	for (size_t depth = count > 0; depth;) {
		struct part part = waiting[--depth];
		size_t at, after;

		if (part.count * item_size < MIN_FILE_BYTES) {
			qsort(rs_paged_use(part.items), part.count, item_size, compare);
			continue;
		}
		swap(part.items, part.items + rs_random_bits(&random) % part.count * item_size,
		     item_size);
		at = partition(part, item_size, compare);
		after = part.count - at - 1;
		waiting[depth + (at < after)] = (struct part){ part.items, at };
		waiting[depth + (at >= after)] =
			(struct part){ part.items + (at + 1) * item_size, after };
		depth += 2;
	}
}
