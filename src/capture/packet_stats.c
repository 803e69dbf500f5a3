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

static void add_roce(struct rs_packet_stats *stats, const struct rs_packet *packet)
{
	uint8_t *seen = &stats->qp_number_seen[packet->key.qp / 8];
	uint8_t bit = (uint8_t)(1 << packet->key.qp % 8);

	stats->qp_numbers += !(*seen & bit);
	*seen |= bit;
	stats->cut_acks += packet->cut_ack;
	stats->by_opcode[packet->opcode]++;
	stats->by_tos[packet->tos]++;
	if (packet->whole && stats->icrc_bytes < ICRC_SAMPLE_BYTES) {
		stats->icrc_bytes += packet->whole_bytes;
		++*(rs_icrc_matches(packet) ? &stats->icrc_matches : &stats->icrc_differs);
	}
}

void rs_packet_stats_add(struct rs_packet_stats *stats, const struct rs_packet *packet,
			 uint32_t wire_bytes, int64_t time_ns)
{
	stats->packets++;
	stats->wire_bytes += wire_bytes;
	stats->mirrored += packet->mirrored;
	stats->kinds[packet->kind]++;
	stats->last_ns = time_ns;
	if (rs_packet_is_roce(packet))
		add_roce(stats, packet);
	else if (packet->kind == RS_PACKET_PAUSE)
		add_pause(&stats->link_pauses, packet->quanta[0]);
	else if (packet->kind == RS_PACKET_PFC)
		for (size_t i = 0; i < RS_PAUSE_PRIORITIES; i++)
			add_pause(&stats->priority_pauses[i], packet->quanta[i]);
	else
		return;
	rs_flows_add(&stats->flows, packet, time_ns);
}

/* Pause frames end at the MAC, so only one that is seen proves that they can be. */
struct rs_visibility rs_packet_stats_sight(const struct rs_packet_stats *stats)
{
	const uint64_t *totals = stats->flows.totals;

	return (struct rs_visibility){ .roce = totals[RS_COUNT_PACKETS] != 0,
				       .naks = totals[RS_COUNT_PACKETS] && !stats->cut_acks,
				       .pauses = totals[RS_COUNT_PFC] || totals[RS_COUNT_PAUSE] };
}

static bool is_visible(struct rs_visibility visibility, enum rs_packet_counter count)
{
	if (count == RS_COUNT_NAK || count == RS_COUNT_RNR_NAK)
		return visibility.naks;
	return count >= RS_COUNT_PFC ? visibility.pauses : visibility.roce;
}

struct rs_sample *rs_capture_sample(const uint64_t *totals, struct rs_visibility visibility,
				    int64_t time_ns)
{
	static const enum rs_packet_counter sampled[] = { RS_COUNT_PACKETS, RS_COUNT_CNP,
							  RS_COUNT_CE,	    RS_COUNT_NAK,
							  RS_COUNT_PFC,	    RS_COUNT_PAUSE,
							  RS_COUNT_RNR_NAK };
	struct rs_sample *sample = rs_sample_create(RS_SOURCE_CAPTURE);

	if (!sample)
		return NULL;
	sample->time_ns = time_ns;
	for (size_t i = 0; i < RS_COUNT_OF(sampled); i++) {
		if (!rs_sample_add(sample, rs_count_names[sampled[i]], totals[sampled[i]],
				   is_visible(visibility, sampled[i]))) {
			rs_sample_destroy(sample);
			return NULL;
		}
	}
	return sample;
}
