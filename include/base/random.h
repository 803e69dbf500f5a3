/* A seeded generator (SplitMix64), so that results repeat on every machine and C library. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct rs_random {
	uint64_t state; /* Any value is a good seed. */
};

static inline uint64_t rs_random_bits(struct rs_random *random)
{
	uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
	return bits ^ (bits >> 31);
}

/* Never 0 or 1, so its logarithm is finite. */
static inline double rs_random_unit(struct rs_random *random)
{
	return ((double)(rs_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

/*
 * Keeps an even sample of a stream in @capacity slots: returns the slot for the item that follows
 * @seen others, or @capacity to drop it. A fixed stride would alias with a periodic series.
 */
static inline size_t rs_reservoir_slot(struct rs_random *random, uint64_t seen, size_t capacity)
{
	uint64_t slot = seen < capacity ? seen : rs_random_bits(random) % (seen + 1);

	return slot < capacity ? (size_t)slot : capacity;
}

/* Offers @value to such a sample, and counts it in @seen. */
static inline void rs_reservoir_add(struct rs_random *random, double *values, size_t capacity,
				    uint64_t *seen, double value)
{
	size_t slot = rs_reservoir_slot(random, (*seen)++, capacity);

	if (slot < capacity)
		values[slot] = value;
}

static inline size_t rs_reservoir_count(uint64_t seen, size_t capacity)
{
	return seen < capacity ? (size_t)seen : capacity;
}
