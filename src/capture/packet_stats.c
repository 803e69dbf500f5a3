#include "packet_stats.h"

#include "base/text.h"

/* A CRC costs more than all the rest, and a sample shows whether the capture alters packets. */
enum { ICRC_SAMPLE_BYTES = 1000000 };

static void add_pause(struct rs_pause_counts *counts, uint16_t quanta)
{
	counts->pauses += quanta != 0;
	counts->quanta += quanta;
	if (quanta > counts->longest_quanta)
		counts->longest_quanta = quanta;
}

static void add_roce(struct rs_census *census, const struct rs_packet *packet)
{
	uint8_t *seen = &census->qp_number_seen[packet->key.qp / 8];
	uint8_t bit = (uint8_t)(1 << packet->key.qp % 8);

	census->qp_numbers += !(*seen & bit);
	*seen |= bit;
	census->cut_acks += packet->cut_ack;
	census->by_opcode[packet->opcode]++;
	census->by_tos[packet->tos]++;
	if (packet->whole && census->icrc_bytes < ICRC_SAMPLE_BYTES) {
		census->icrc_bytes += packet->whole_bytes;
		++*(rs_icrc_matches(packet) ? &census->icrc_matches : &census->icrc_differs);
	}
}

void rs_census_add(struct rs_census *census, const struct rs_packet *packet, uint32_t wire_bytes,
		   int64_t time_ns)
{
	census->packets++;
	census->wire_bytes += wire_bytes;
	census->mirrored += packet->mirrored;
	census->kinds[packet->kind]++;
	census->last_ns = time_ns;
	if (rs_packet_is_roce(packet))
		add_roce(census, packet);
	else if (packet->kind == RS_PACKET_PAUSE)
		add_pause(&census->link_pauses, packet->quanta[0]);
	else if (packet->kind == RS_PACKET_PFC)
		for (size_t i = 0; i < RS_PAUSE_PRIORITIES; i++)
			add_pause(&census->priority_pauses[i], packet->quanta[i]);
	else
		return;
	rs_flows_add(&census->flows, packet, time_ns);
}

/* Pause frames end at the MAC, so only one that is seen proves that they can be. */
struct rs_sight rs_census_sight(const struct rs_census *census)
{
	const uint64_t *totals = census->flows.totals;

	return (struct rs_sight){ .roce = totals[RS_COUNT_PACKETS] != 0,
				  .naks = totals[RS_COUNT_PACKETS] && !census->cut_acks,
				  .pauses = totals[RS_COUNT_PFC] || totals[RS_COUNT_PAUSE] };
}

static bool can_see(struct rs_sight sight, enum rs_count count)
{
	if (count == RS_COUNT_NAK || count == RS_COUNT_RNR_NAK)
		return sight.naks;
	return count >= RS_COUNT_PFC ? sight.pauses : sight.roce;
}

struct rs_sweep *rs_capture_sweep(const uint64_t *totals, struct rs_sight sight, int64_t time_ns)
{
	static const enum rs_count swept[] = { RS_COUNT_PACKETS, RS_COUNT_CNP, RS_COUNT_CE,
					       RS_COUNT_NAK,	 RS_COUNT_PFC, RS_COUNT_PAUSE,
					       RS_COUNT_RNR_NAK };
	struct rs_sweep *sweep = rs_sweep_create(RS_SOURCE_CAPTURE);

	if (!sweep)
		return NULL;
	sweep->time_ns = time_ns;
	for (size_t i = 0; i < RS_COUNT_OF(swept); i++) {
		if (!rs_sweep_add(sweep, rs_count_names[swept[i]], totals[swept[i]],
				  can_see(sight, swept[i]))) {
			rs_sweep_destroy(sweep);
			return NULL;
		}
	}
	return sweep;
}
