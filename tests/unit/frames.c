#include "frames.h"

#include "check.h"

static uint8_t *make_room(struct frame *frame, size_t count)
{
	assert_true(frame->size + count <= sizeof(frame->bytes));
	memmove(frame->bytes + count, frame->bytes, frame->size);
	frame->size += count;
	return frame->bytes;
}

void prepend(struct frame *frame, const char *format, ...)
{
	char text[512];
	uint8_t bytes[sizeof(text) / 2];
	size_t count = 0;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (const char *at = text; *(at += strspn(at, " ")); at += 2)
		bytes[count++] = strtoul((char[]){ at[0], at[1], '\0' }, NULL, 16);
	memcpy(make_room(frame, count), bytes, count);
}

struct frame transport(struct roce roce)
{
	size_t pad = -roce.payload_bytes % 4;
	struct frame frame = { .size = roce.extended_bytes + roce.payload_bytes + pad + 4 };

	memset(frame.bytes + roce.extended_bytes, FRAME_PAYLOAD_BYTE, roce.payload_bytes);
	if (roce.extended_bytes)
		frame.bytes[0] = roce.syndrome;
	prepend(&frame, "%02x %02zx ffff 00 %06x 00 %06x", roce.opcode, pad << 4, roce.qp,
		roce.psn & 0xffffff);
	return frame;
}

void in_udp(struct frame *frame)
{
	prepend(frame, "c000 12b7 %04zx 0000", frame->size + 8);
}

void in_ipv4(struct frame *frame, struct roce roce, uint8_t protocol)
{
	prepend(frame, "45 %02x %04zx 0000 4000 40 %02x 0000 c00002%02x c00002%02x", roce.tos,
		frame->size + 20, protocol, roce.from, roce.to);
}

void in_ipv6(struct frame *frame, struct roce roce, uint8_t protocol)
{
	prepend(frame, "6%02x00000 %04zx %02x 40 20010db8%024x 20010db8%024x", roce.tos,
		frame->size, protocol, roce.from, roce.to);
}

void in_ethernet(struct frame *frame, uint16_t type)
{
	prepend(frame, "020000000002 020000000001 %04x", type);
}

struct frame roce_frame(struct roce roce)
{
	struct frame frame = transport(roce);

	in_udp(&frame);
	in_ipv4(&frame, roce, 17);
	in_ethernet(&frame, 0x0800);
	return frame;
}

struct frame pfc_frame(unsigned priority, uint16_t quanta)
{
	struct frame frame = { .size = 26 };

	/* Every time is set, since only the vector says which of them count. */
	for (int i = 0; i < 8; i++)
		prepend(&frame, "%04x", quanta);
	prepend(&frame, "0180c2000001 020000000001 8808 0101 00%02x", 1U << priority);
	return frame;
}
