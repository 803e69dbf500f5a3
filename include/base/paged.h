/*
 * Arrays that grow with the input. A large one is a mapping of an unnamed temporary file, of which
 * only the pages in recent use are kept in the process. Its items are reached by plain pointers,
 * which stay valid until it is freed.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* As calloc(). Without room for the file, the array is kept in memory. */
void *rs_paged_calloc(size_t count, size_t item_size);
/* Accepts NULL. */
void rs_paged_free(void *items);

/* Only for RS_PAGED(). A block is what the kernel maps at one fault. */
enum { RS_PAGED_BLOCK_BYTES = 64 * 1024 };
extern _Thread_local uintptr_t rs_paged_last_block;
void rs_paged_use_block(uintptr_t block);

static inline void *rs_paged_use(const void *item)
{
	uintptr_t block = (uintptr_t)item / RS_PAGED_BLOCK_BYTES;

	if (block != rs_paged_last_block)
		rs_paged_use_block(block);
	return (void *)item;
}

/*
 * The same item, of any array. Every few blocks this releases the pages of all paged arrays, so a
 * loop needs it only for the array with the largest items. Leaving it out costs only memory.
 */
#define RS_PAGED(item) (*(__typeof__(&(item)))rs_paged_use(&(item)))

/* As qsort(), which would take a second array in memory. */
void rs_paged_sort(void *items, size_t count, size_t item_size,
		   int (*compare)(const void *left, const void *right));
