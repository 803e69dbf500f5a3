#include "record/port_bytes.h"

#include <string.h>

/* Lower is better. A counter's grade is one of these, plus its rank. */
enum { WHOLE_PORT_GRADE = 0, RDMA_GRADE = 1000, ALL_TRAFFIC_GRADE = 2000, PRIORITY_GRADE = 3000 };

static const char *const rdma_names[RS_DIRECTIONS] = { "tx_bytes", "rx_bytes" };
static const char *const port_names[RS_DIRECTIONS] = { "port_tx_bytes", "port_rx_bytes" };

static bool is_saturated(const struct rs_counter_name *name, uint64_t raw)
{
	uint64_t rise;

	return rs_counter_step(name, raw, raw, 0, &rise) == RS_STEP_SATURATED;
}

static unsigned grade_of(struct rs_byte_policy policy, const char *source,
			 const struct rs_byte_counter *counter)
{
	const struct rs_counter_name *name = counter->name;

	if (!name->ours || is_saturated(name, counter->raw))
		return RS_NO_GRADE;
	if (strcmp(name->ours, rdma_names[counter->direction]) == 0)
		return RDMA_GRADE + name->rank;
	if (strcmp(name->ours, port_names[counter->direction]) != 0)
		return RS_NO_GRADE;
	if (policy.netdev_lacks_rdma && strcmp(source, RS_SOURCE_NETDEV) == 0)
		return RS_NO_GRADE;
	return (policy.whole_port ? WHOLE_PORT_GRADE : ALL_TRAFFIC_GRADE) + name->rank;
}

unsigned rs_logged_byte_grade(const char *source, const struct rs_counter_name *name,
			      enum rs_direction direction)
{
	const char *after_priority = strchr(name->ours, '_');

	if (strncmp(name->ours, "prio", strlen("prio")) == 0 && after_priority &&
	    strcmp(after_priority + 1, rdma_names[direction]) == 0)
		return PRIORITY_GRADE;
	return grade_of((struct rs_byte_policy){ 0 }, source,
			&(struct rs_byte_counter){ .name = name, .direction = direction });
}

/* Adds the best counters that @sample has for @direction, and returns their grade. */
static unsigned choose_direction(struct rs_port_bytes *choice, const struct rs_sample *sample,
				 enum rs_direction direction)
{
	size_t first = choice->count;
	unsigned best = RS_NO_GRADE;

	for (size_t i = 0; i < sample->count; i++) {
		const struct rs_reading *reading = &sample->readings[i];
		struct rs_byte_counter counter = {
			.name = rs_counter_lookup(sample->source, reading->name),
			.direction = direction,
			.raw = reading->raw,
		};
		unsigned grade = reading->valid ? grade_of(choice->policy, sample->source, &counter)
						: RS_NO_GRADE;

		if (grade == RS_NO_GRADE || grade > best)
			continue;
		if (grade < best)
			choice->count = first;
		best = grade;
		memcpy(counter.vendor, reading->name, sizeof(counter.vendor));
		if (choice->count - first < RS_MAX_BYTE_COUNTERS / RS_DIRECTIONS)
			choice->counters[choice->count++] = counter;
	}
	return best;
}

/* Starts again from @sample if its counters are better than those followed. */
static bool choose(struct rs_port_bytes *port, const struct rs_sample *sample)
{
	struct rs_port_bytes choice = { .policy = port->policy,
					.readings = 1,
					.latest.time_ns = sample->time_ns };
	unsigned sent = choose_direction(&choice, sample, RS_SENT);
	unsigned received = choose_direction(&choice, sample, RS_RECEIVED);

	/* By its worse direction, so that a source with both beats any with one. */
	choice.grade = sent > received ? sent : received;
	if (!choice.count || (port->readings && choice.grade >= port->grade))
		return false;
	choice.all_traffic = true;
	for (size_t i = 0; i < choice.count; i++)
		choice.all_traffic &= strcmp(choice.counters[i].name->ours,
					     port_names[choice.counters[i].direction]) == 0;
	memcpy(choice.source, sample->source, sizeof(choice.source));
	memcpy(choice.latest.bytes, port->latest.bytes, sizeof(choice.latest.bytes));
	*port = choice;
	return true;
}

static const struct rs_reading *find_valid(const struct rs_sample *sample, const char *vendor)
{
	for (size_t i = 0; i < sample->count; i++)
		if (sample->readings[i].valid && strcmp(sample->readings[i].name, vendor) == 0)
			return &sample->readings[i];
	return NULL;
}

static bool follow(struct rs_port_bytes *port, const struct rs_sample *sample)
{
	struct rs_port_bytes next = *port;
	uint64_t rises[RS_DIRECTIONS] = { 0 };
	bool counted[RS_DIRECTIONS] = { false }, lost[RS_DIRECTIONS] = { false };

	for (size_t i = 0; i < next.count; i++) {
		struct rs_byte_counter *counter = &next.counters[i];
		const struct rs_reading *reading = find_valid(sample, counter->vendor);
		uint64_t rise = 0;

		/* These are totals, so the next reading makes up for it. */
		if (!reading)
			return false;
		if (is_saturated(counter->name, reading->raw)) {
			port->readings = 0;
			return choose(port, sample);
		}
		lost[counter->direction] |=
			rs_counter_step(counter->name, counter->raw, reading->raw,
					sample->time_ns - port->latest.time_ns,
					&rise) != RS_STEP_RISE;
		counted[counter->direction] = true;
		rises[counter->direction] += rise;
		counter->raw = reading->raw;
	}
	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++) {
		next.latest.measured[direction] = counted[direction] && !lost[direction];
		next.latest.bytes[direction] +=
			next.latest.measured[direction] ? rises[direction] : 0;
	}
	next.latest.time_ns = sample->time_ns;
	next.readings++;
	*port = next;
	return true;
}

bool rs_port_bytes_add(struct rs_port_bytes *port, const struct rs_sample *sample)
{
	if (!port->readings || strcmp(port->source, sample->source) != 0)
		return choose(port, sample);
	return sample->time_ns > port->latest.time_ns && follow(port, sample);
}
