/* The packet decoder and its counts. The first byte of an input picks the link type. */
#include <pcap/dlt.h>
#include <stdlib.h>

#include "base/text.h"
#include "src/capture/packet_stats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const int link_types[] = { DLT_EN10MB, DLT_LINUX_SLL, DLT_LINUX_SLL2,
					  DLT_RAW,    DLT_ERF,	     DLT_INFINIBAND };
	/* Kept from input to input, so that its table fills up. */
	static struct rs_packet_stats census;
	struct rs_packet packet, saved;
	int link_type;

	if (!size)
		return 0;
	link_type = link_types[*data++ % RS_COUNT_OF(link_types)];
	rs_decode(link_type, data, --size, &packet);
	require(packet.header_bytes <= size && packet.payload_bytes <= UINT16_MAX);
	require(rs_packet_is_roce(&packet) || !(packet.payload_bytes || packet.cnp || packet.ce));
	if (packet.whole)
		rs_icrc_matches(&packet);
	rs_packet_stats_add(&census, &packet, size, 0);

	/* The headers that a live capture saves must decode as the packet did. */
	rs_decode(link_type, data, packet.header_bytes, &saved);
	if (rs_packet_is_wanted(&packet))
		require(saved.kind == packet.kind && saved.payload_bytes == packet.payload_bytes &&
			saved.nak == packet.nak && saved.quanta[0] == packet.quanta[0]);
	return 0;
}
