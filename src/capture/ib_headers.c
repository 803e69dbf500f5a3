/* InfiniBand's transport headers, as RoCE carries them. */
#include <netinet/ip.h>

#include "byte_cursor.h"

enum { RETH = 16, AETH = 4, DETH = 8, RDETH = 4, XRCETH = 4, IMMEDIATE = 4, ATOMIC_ETH = 28 };
enum { INVALIDATE = 4, ATOMIC_RESULT = 8, FLUSH_ETH = 4, ATOMIC_WRITE_DATA = 8 };

/* An opcode is a service in its top three bits, and an operation in the rest. */
enum { SERVICE_MASK = 0xe0, OPERATION_MASK = 0x1f, OPERATION_ACK = 0x11, OPCODE_CNP = 0x81 };
enum { RD = 0x40, UD = 0x60, CONGESTION = 0x80, XRC = 0xa0, FIRST_VENDORS = 0xc0 };
enum { SYNDROME_MASK = 0xe0, SYNDROME_RNR_NAK = 0x20, SYNDROME_NAK = 0x60 };
/* Connection set-up and management go to QPs 0 and 1. */
enum { FIRST_DATA_QP = 2 };

struct operation {
	uint8_t header_bytes;
	bool has_payload, is_response, has_aeth;
	enum rs_psn_role role;
};

/* clang-format off */
#define DATA(bytes) { (bytes), true, false, false, RS_PSN_REQUEST }
#define REQUEST(bytes) { (bytes), false, false, false, RS_PSN_OTHER_REQUEST }
#define RESPONSE(bytes, role) { (bytes), (role) != RS_PSN_NONE, true, (bytes) != 0, (role) }
/* clang-format on */

static const struct operation operations[OPERATION_MASK + 1] = {
	[0x00] = DATA(0), /* SEND */
	[0x01] = DATA(0),
	[0x02] = DATA(0),
	[0x03] = DATA(IMMEDIATE),
	[0x04] = DATA(0),
	[0x05] = DATA(IMMEDIATE),
	[0x06] = DATA(RETH), /* WRITE */
	[0x07] = DATA(0),
	[0x08] = DATA(0),
	[0x09] = DATA(IMMEDIATE),
	[0x0a] = DATA(RETH),
	[0x0b] = DATA(RETH + IMMEDIATE),
	[0x0c] = REQUEST(RETH), /* READ */
	[0x0d] = RESPONSE(AETH, RS_PSN_RESPONSE),
	[0x0e] = RESPONSE(0, RS_PSN_RESPONSE),
	[0x0f] = RESPONSE(AETH, RS_PSN_LAST_RESPONSE),
	[0x10] = RESPONSE(AETH, RS_PSN_LAST_RESPONSE),
	[0x11] = RESPONSE(AETH, RS_PSN_NONE), /* ACK */
	[0x12] = RESPONSE(AETH + ATOMIC_RESULT, RS_PSN_NONE),
	[0x13] = REQUEST(ATOMIC_ETH),
	[0x14] = REQUEST(ATOMIC_ETH),
	[0x16] = DATA(INVALIDATE), /* SEND with invalidate */
	[0x17] = DATA(INVALIDATE),
	[0x1c] = REQUEST(FLUSH_ETH + RETH),
	[0x1d] = REQUEST(RETH + ATOMIC_WRITE_DATA),
};

static uint32_t be24(const uint8_t *at)
{
	return (uint32_t)at[0] << 16 | rs_be16(at + 1);
}

static struct operation operation_of(uint8_t opcode)
{
	if ((opcode & SERVICE_MASK) == CONGESTION)
		return (struct operation){ 0 };
	/* Their headers, such as DC's, are not published, and so pass for payload. */
	if (opcode >= FIRST_VENDORS)
		return (struct operation){ .has_payload = true };
	return operations[opcode & OPERATION_MASK];
}

/* What the service puts before the operation's own headers. */
static size_t service_bytes(uint8_t opcode, bool is_response)
{
	switch (opcode & SERVICE_MASK) {
	case RD:
		return is_response ? RDETH : RDETH + DETH;
	case UD:
		return DETH;
	case XRC:
		return is_response ? 0 : XRCETH;
	default:
		return 0;
	}
}

bool rs_decode_transport(struct rs_bytes *bytes, size_t wire_bytes, struct rs_packet *packet)
{
	const uint8_t *bth = rs_take(bytes, RS_BTH_BYTES);
	struct operation operation;
	size_t before, extended, overhead;

	if (!bth)
		return false;
	packet->opcode = bth[0];
	packet->key.qp = be24(bth + 5);
	packet->psn = be24(bth + 9);
	packet->cnp = packet->opcode == OPCODE_CNP;
	packet->ce = IPTOS_ECN(packet->tos) == IPTOS_ECN_CE;
	operation = operation_of(packet->opcode);
	/* One UD sender's PSNs are shared among all that it sends to. */
	packet->role = (packet->opcode & SERVICE_MASK) == UD ? RS_PSN_NONE : operation.role;

	before = service_bytes(packet->opcode, operation.is_response);
	if (operation.has_aeth && bytes->left > before) {
		packet->nak = (bytes->at[before] & SYNDROME_MASK) == SYNDROME_NAK;
		packet->rnr_nak = (bytes->at[before] & SYNDROME_MASK) == SYNDROME_RNR_NAK;
	} else if (operation.has_aeth) {
		packet->cut_ack = (packet->opcode & OPERATION_MASK) == OPERATION_ACK;
	}
	extended = before + operation.header_bytes;
	overhead = RS_BTH_BYTES + extended + (bth[1] >> 4 & 3U) + RS_ICRC_BYTES;
	if (operation.has_payload && packet->key.qp >= FIRST_DATA_QP && wire_bytes > overhead)
		packet->payload_bytes = (uint32_t)(wire_bytes - overhead);
	rs_take(bytes, extended < bytes->left ? extended : bytes->left);
	return true;
}
