/* RoCE v2's invariant CRC: CRC-32 of the packet, with ones for all that the path may change. */
#include <endian.h>
#include <string.h>

#include "packet.h"

#define CRC32_POLYNOMIAL UINT32_C(0xedb88320)

/* The ICRC begins with ones in place of InfiniBand's local route header. */
enum { LRH_BYTES = 8, IPV4_BYTES = 20 };

static uint32_t add_to_crc(uint32_t crc, const uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		crc ^= bytes[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? CRC32_POLYNOMIAL : 0);
	}
	return crc;
}

bool rs_icrc_matches(const struct rs_packet *packet)
{
	uint8_t masked[LRH_BYTES + RS_IPV6_BYTES + RS_UDP_BYTES + RS_BTH_BYTES];
	size_t ip_bytes = packet->whole[0] >> 4 == 4 ? IPV4_BYTES : RS_IPV6_BYTES;
	size_t head = ip_bytes + RS_UDP_BYTES + RS_BTH_BYTES;
	size_t end = packet->whole_bytes - RS_ICRC_BYTES;
	uint8_t *ip = masked + LRH_BYTES, *udp = ip + ip_bytes;
	uint32_t crc, stored;

	memset(masked, 0xff, LRH_BYTES);
	memcpy(ip, packet->whole, head);
	if (ip_bytes == IPV4_BYTES) {
		ip[1] = ip[8] = ip[10] = ip[11] = 0xff; /* ToS, TTL, checksum */
	} else {
		ip[0] |= 0x0f; /* Class, flow label, hop limit */
		ip[1] = ip[2] = ip[3] = ip[7] = 0xff;
	}
	udp[6] = udp[7] = udp[RS_UDP_BYTES + 4] = 0xff; /* Checksum; the BTH's FECN and BECN */
	crc = add_to_crc(UINT32_MAX, masked, LRH_BYTES + head);
	crc = add_to_crc(crc, packet->whole + head, end - head);
	memcpy(&stored, packet->whole + end, sizeof(stored));
	return le32toh(stored) == ~crc;
}
