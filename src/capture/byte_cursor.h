/* The part of a frame that is still to be decoded. */
#pragma once

#include "packet.h"

struct rs_bytes {
	const uint8_t *at;
	size_t left;
	bool ran_out;
};

/* The next @count bytes; NULL if there are not so many. */
static inline const uint8_t *rs_take(struct rs_bytes *bytes, size_t count)
{
	const uint8_t *start = bytes->at;

	if (count > bytes->left) {
		bytes->ran_out = true;
		return NULL;
	}
	bytes->at += count;
	bytes->left -= count;
	return start;
}

static inline uint16_t rs_be16(const uint8_t *at)
{
	return (uint16_t)(at[0] << 8 | at[1]);
}

/* Decodes from the BTH on, which with the ICRC was @wire_bytes long. False if the BTH is cut. */
bool rs_decode_transport(struct rs_bytes *bytes, size_t wire_bytes, struct rs_packet *packet);
