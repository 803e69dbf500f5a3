#include "bond_sum.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "sources/counter_names.h"
#include "sources/host_info.h"

/* Slots kept free for the names that we know, wherever a driver lists them. */
enum { RESERVED_FOR_KNOWN = 256 };

struct sum {
	char name[RS_NAME_SIZE];
	bool gauge;
	uint64_t value;
	uint32_t netdevs, first_netdevs; /* A bit for each that has given it. */
};

int rs_bond_sum_init(struct rs_bond_sum *sums, const char *source,
		     const struct rs_source_port *port, struct rs_error *err)
{
	*sums = (struct rs_bond_sum){
		.source = source,
		.port = port,
		.netdevs = rs_physical_netdevs(port),
		.virtual_function = rs_is_virtual_function(port),
		.all = RS_QUEUE_OF(struct sum),
	};
	return sums->netdevs.count ? 0 : rs_fail(err, ENODEV, NULL, "it has no netdev here");
}

void rs_bond_sum_release(struct rs_bond_sum *sums)
{
	rs_queue_free(&sums->all);
}

void rs_bond_sum_start(struct rs_bond_sum *sums)
{
	struct sum *sum;

	for (size_t i = 0; (sum = rs_queue_at(&sums->all, i)); i++) {
		sum->value = 0;
		sum->netdevs = 0;
	}
	sums->next_index = 0;
	sums->out_of_memory = false;
}

/* "rx12_bytes", "ch3_poll", "[0]: rx_discards", "tx-4.bytes", "rx_queue_0_drops" */
static bool is_of_one_queue(const char *name)
{
	static const char *const marks[] = {
		"rx", "tx", "ch", "[", "rx-", "tx-", "queue_", "queue-"
	};
	size_t digit = strcspn(name, "0123456789");

	for (size_t i = 0; name[digit] && i < RS_COUNT_OF(marks); i++) {
		size_t length = strlen(marks[i]);

		if (digit >= length && strncmp(name + digit - length, marks[i], length) == 0)
			return true;
	}
	return false;
}

/* A VF may list the physical port's counters as 0, which would wrongly rule out the fabric. */
static bool counts_the_function(const char *name)
{
	return strstr(name, "_vport_") || strcmp(name + strcspn(name, "_"), "_bytes") == 0;
}

/* NULL if it is not to be kept. */
static struct sum *add_name(struct rs_bond_sum *sums, const char *name)
{
	const struct rs_counter_name *known = rs_counter_lookup(sums->source, name);
	struct sum sum = { .gauge = known->gauge };

	if (sums->all.count + (known->ours ? 0 : RESERVED_FOR_KNOWN) >= RS_MAX_SAMPLE_READINGS ||
	    (known->ours && sums->virtual_function && !counts_the_function(name)))
		return NULL;
	snprintf(sum.name, sizeof(sum.name), "%s", name);
	if (!rs_queue_push(&sums->all, &sum)) {
		sums->out_of_memory = true;
		return NULL;
	}
	return rs_queue_at(&sums->all, sums->all.count - 1);
}

/* Names come in the same order each time, so the search starts after the last one found. */
static struct sum *find_name(struct rs_bond_sum *sums, const char *name)
{
	for (size_t i = 0; i < sums->all.count; i++) {
		size_t index = (sums->next_index + i) % sums->all.count;
		struct sum *sum = rs_queue_at(&sums->all, index);

		if (sum && strcmp(sum->name, name) == 0) {
			sums->next_index = index + 1;
			return sum;
		}
	}
	return add_name(sums, name);
}

void rs_bond_sum_add(struct rs_bond_sum *sums, size_t netdev, const char *name, uint64_t value)
{
	struct sum *sum = is_of_one_queue(name) ? NULL : find_name(sums, name);
	uint32_t bit = UINT32_C(1) << netdev;

	/* All-ones is what a NIC that has dropped off the bus reads as. */
	if (!sum || sum->netdevs & bit || value == UINT64_MAX)
		return;
	sum->netdevs |= bit;
	if (!sum->gauge)
		sum->value += value;
	else if (value > sum->value)
		sum->value = value;
}

int rs_bond_sum_finish(struct rs_bond_sum *sums, struct rs_sample *sample, struct rs_error *err)
{
	struct sum *sum;

	for (size_t i = 0; (sum = rs_queue_at(&sums->all, i)); i++) {
		if (!sum->first_netdevs)
			sum->first_netdevs = sum->netdevs;
		if (!rs_sample_add(sample, sum->name, sum->value,
				   sum->netdevs && sum->netdevs == sum->first_netdevs))
			return rs_out_of_memory(err);
	}
	return sums->out_of_memory ? rs_out_of_memory(err) : 0;
}
