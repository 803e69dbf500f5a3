/* The packet decoder, and the counts that are kept of what it finds. */
#include <pcap/dlt.h>

#include "check.h"
#include "frames.h"
#include "src/capture/packet_stats.h"

enum { UDP = 17, GRE = 47, WRAPPINGS = 19 };

static const struct roce marked_write = { 1, 2, 107, WRITE_FIRST, 0xabcdef, 77, 0, 16, 1001 };

static struct rs_packet decode(const struct frame *frame)
{
	struct rs_packet packet;

	rs_decode(DLT_EN10MB, frame->bytes, frame->size, &packet);
	return packet;
}

static struct frame mirrored(struct roce roce, const char *gre)
{
	struct frame frame = roce_frame(roce);

	prepend(&frame, "%s", gre);
	/* The tunnel's own marks and addresses are not the packet's. */
	in_ipv4(&frame, (struct roce){ .from = 8, .to = 9, .tos = ~roce.tos }, GRE);
	in_ethernet(&frame, 0x0800);
	return frame;
}

/* The same packet in each form that is decoded. Returns its link type. */
static int wrap(int form, struct roce roce, struct frame *frame)
{
	static const char *const tunnels[] = {
		"0000 88be",
		"1000 88be 00000001 1001000100000000",
		"b000 88be 00000000 00000007 00000001 1001000100000000",
		"1000 22eb 00000001 20010001 00000000 00000000",
		"1000 22eb 00000001 20010001 00000000 00000001 0c00000000000000",
	};
	static const struct {
		int link_type;
		bool ipv6;
		const char *header;
	} links[] = {
		{ DLT_EN10MB, false, "020000000002 020000000001 0800" },
		{ DLT_EN10MB, true, "020000000002 020000000001 86dd" },
		{ DLT_EN10MB, false, "020000000002 020000000001 8100 6064 0800" },
		{ DLT_EN10MB, true,
		  "020000000002 020000000001 88a8 0001 9100 0002 8100 0003 86dd" },
		{ DLT_LINUX_SLL, false, "0000 0001 0006 0200000000010000 0800" },
		{ DLT_LINUX_SLL, true, "0000 0001 0006 0200000000010000 8100 0064 86dd" },
		{ DLT_LINUX_SLL2, false, "0800 0000 00000002 0001 00 06 0200000000010000" },
		{ DLT_RAW, false, "" },
		{ DLT_RAW, true, "" },
		{ DLT_IPV6, true, "" },
		{ DLT_ERF, false,
		  "0000000000000000 8204000000000000 0000000000000000 0000 020000000002 "
		  "020000000001 0800" },
	};
	int link = form - (int)RS_COUNT_OF(tunnels), odd = link - (int)RS_COUNT_OF(links);

	if (link < 0) {
		*frame = mirrored(roce, tunnels[form]);
		return DLT_EN10MB;
	}
	*frame = transport(roce);
	if (odd != 0)
		in_udp(frame);
	if (odd < 0) {
		(links[link].ipv6 ? in_ipv6 : in_ipv4)(frame, roce, UDP);
		prepend(frame, "%s", links[link].header);
		return links[link].link_type;
	}
	if (odd == 0) {
		in_ipv6(frame, roce, 0x1b);
		in_ethernet(frame, 0x8915);
	} else if (odd == 1) {
		/* Hop-by-hop options, 16 bytes of destination options, and a first fragment. */
		prepend(frame,
			"3c00000000000000 2c01000000000000 0000000000000000 1100000100000001");
		in_ipv6(frame, roce, 0);
		in_ethernet(frame, 0x86dd);
	} else {
		prepend(frame, "01010100"); /* IPv4 options */
		in_ipv4(frame, roce, UDP);
		frame->bytes[0]++;
		in_ethernet(frame, 0x0800);
	}
	return DLT_EN10MB;
}

static void every_wrapping_gives_the_same_packet(void **state)
{
	for (int form = 0; form < WRAPPINGS; form++) {
		struct rs_packet packet;
		struct frame frame;
		int link_type = wrap(form, marked_write, &frame);

		assert_true(rs_can_decode(link_type));
		rs_decode(link_type, frame.bytes, frame.size, &packet);
		assert_int_equal(packet.kind, form == 16 ? RS_PACKET_ROCE_V1 : RS_PACKET_ROCE_V2);
		assert_int_equal(packet.mirrored, form < 5);
		assert_int_equal(packet.tos, 107);
		assert_true(packet.ce && !packet.cnp && !packet.nak);
		assert_int_equal(packet.key.qp, 0xabcdef);
		assert_int_equal(packet.psn, 77);
		assert_int_equal(packet.key.source[15], 1);
		assert_int_equal(packet.key.destination[15], 2);
		assert_int_equal(packet.payload_bytes, 1001);
		/* 3 of padding, and the ICRC. */
		assert_int_equal(packet.header_bytes, frame.size - 1001 - 3 - 4);
	}
	assert_false(rs_can_decode(DLT_IEEE802_11));
	assert_false(rs_can_decode(DLT_INFINIBAND));
}

/* Each copy has its exact size, so that ASan sees a read past the snap length. */
static void a_snap_length_either_keeps_the_payload_count_or_is_called_too_short(void **state)
{
	for (int form = 0; form < WRAPPINGS; form++) {
		struct frame frame;
		int link_type = wrap(form, marked_write, &frame);
		size_t end_of_bth = frame.size - 1001 - 3 - 4 - 16;

		for (size_t size = 1; size < end_of_bth + 40; size++) {
			uint8_t *copy = memcpy(malloc(size), frame.bytes, size);
			struct rs_packet packet;

			rs_decode(link_type, copy, size, &packet);
			assert_int_equal(packet.kind == RS_PACKET_CUT, size < end_of_bth);
			assert_int_equal(packet.payload_bytes, size < end_of_bth ? 0 : 1001);
			assert_null(packet.whole);
			assert_null(memchr(copy, FRAME_PAYLOAD_BYTE, packet.header_bytes));
			free(copy);
		}
	}
}

static void only_data_is_payload(void **state)
{
	static const struct {
		uint8_t opcode, extended_bytes;
		uint32_t qp, body_bytes, payload_bytes;
	} cases[] = {
		{ SEND_ONLY, 0, 9, 0, 0 }, { SEND_ONLY, 0, 9, 1, 1 }, { 0x05, 4, 9, 64, 64 },
		{ 0x0b, 20, 9, 64, 64 },   { 0x0c, 16, 9, 0, 0 },     { 0x0d, 4, 9, 64, 64 },
		{ 0x0e, 0, 9, 64, 64 },	   { ACK, 4, 9, 0, 0 },	      { 0x12, 12, 9, 0, 0 },
		{ 0x13, 28, 9, 0, 0 },	   { 0x17, 4, 9, 64, 64 },    { 0x2a, 16, 9, 64, 64 },
		{ 0x64, 8, 9, 64, 64 },	   { 0x65, 12, 9, 64, 64 },   { 0x64, 8, 1, 256, 0 },
		{ 0xaa, 20, 9, 64, 64 },   { CNP, 0, 9, 16, 0 },
	};

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		struct frame frame =
			roce_frame((struct roce){ .opcode = cases[i].opcode,
						  .qp = cases[i].qp,
						  .extended_bytes = cases[i].extended_bytes,
						  .payload_bytes = cases[i].body_bytes });

		frame.size += 18; /* Ethernet's padding and FCS. */
		assert_int_equal(decode(&frame).payload_bytes, cases[i].payload_bytes);
		assert_int_equal(decode(&frame).cnp, cases[i].opcode == CNP);
	}
}

static void a_syndrome_counts_only_in_an_aeth(void **state)
{
	for (unsigned syndrome = 0; syndrome < 256; syndrome++) {
		struct roce roce = { .opcode = ACK, .syndrome = syndrome, .extended_bytes = 4 };
		struct frame frame = roce_frame(roce);

		assert_int_equal(decode(&frame).nak, syndrome >= 0x60 && syndrome < 0x80);
		assert_int_equal(decode(&frame).rnr_nak, syndrome >= 0x20 && syndrome < 0x40);
		roce.opcode = WRITE_FIRST;
		frame = roce_frame(roce);
		assert_false(decode(&frame).nak || decode(&frame).rnr_nak);
	}
}

static void look_alikes_are_not_roce(void **state)
{
	struct frame frame = roce_frame(marked_write);

	frame.bytes[14 + 7] = 0xb9; /* A later fragment. */
	assert_int_equal(decode(&frame).kind, RS_PACKET_OTHER);
	frame = roce_frame(marked_write);
	memcpy(frame.bytes + 34, (uint8_t[]){ 0x12, 0xb7, 0, 53 },
	       4); /* From the port, not to it. */
	assert_int_equal(decode(&frame).kind, RS_PACKET_OTHER);
	frame = roce_frame(marked_write);
	frame.bytes[14 + 9] = 6; /* TCP */
	assert_int_equal(decode(&frame).kind, RS_PACKET_OTHER);
	frame = transport(marked_write);
	in_udp(&frame);
	prepend(&frame, "110005c800000001");
	in_ipv6(&frame, marked_write, 44);
	in_ethernet(&frame, 0x86dd);
	assert_int_equal(decode(&frame).kind, RS_PACKET_OTHER);
}

static void add(struct rs_packet_stats *stats, struct frame frame)
{
	struct rs_packet packet = decode(&frame);

	rs_packet_stats_add(stats, &packet, frame.size, 0);
}

static void pfc_counts_the_priorities_that_its_vector_names(void **state)
{
	struct rs_packet_stats *stats = calloc(1, sizeof(*stats));

	add(stats, pfc_frame(3, 65535));
	add(stats, pfc_frame(3, 100));
	add(stats, pfc_frame(3, 0));
	assert_int_equal(stats->flows.totals[RS_COUNT_PFC], 3);
	for (int priority = 0; priority < 8; priority++) {
		assert_int_equal(stats->priority_pauses[priority].pauses, priority == 3 ? 2 : 0);
		assert_int_equal(stats->priority_pauses[priority].quanta,
				 priority == 3 ? 65635 : 0);
	}
	assert_string_equal(rs_format_source(&stats->flows.list[0].key).text, "02:00:00:00:00:01");
	free(stats);
}

static void psns_tell_the_share_seen_across_their_wrap_and_past_reads(void **state)
{
	struct rs_packet_stats *stats = calloc(1, sizeof(*stats));
	struct roce roce = { .opcode = WRITE_MIDDLE, .qp = 9, .psn = 0xffff00, .payload_bytes = 8 };

	for (int i = 0; i <= 1000; i++, roce.psn++)
		if (i % 4 != 1)
			add(stats, roce_frame(roce));
	add(stats, roce_frame((struct roce){ .opcode = 0x0c, .qp = 9, .psn = roce.psn }));
	roce.psn += 500;
	add(stats, roce_frame(roce));
	add(stats, roce_frame(roce));
	assert_int_equal(stats->flows.psns, 1002);
	assert_int_equal(stats->flows.numbered_packets, 751 + 2);
	free(stats);
}

static void an_incast_is_one_direction(void **state)
{
	struct rs_packet_stats *stats = calloc(1, sizeof(*stats));
	struct rs_payload_direction direction;

	for (int from = 1; from <= 3; from++)
		add(stats, roce_frame((struct roce){ from, 9, 0, SEND_ONLY, 5, 0, 0, 0, 400 }));
	add(stats, roce_frame((struct roce){ 9, 1, 0, SEND_ONLY, 5, 0, 0, 0, 1000 }));
	assert_true(rs_main_direction(&stats->flows, &direction));
	assert_true(direction.inward);
	assert_string_equal(rs_format_address(direction.address).text, "192.0.2.9");
	assert_int_equal(direction.payload_bytes, 1200);
	free(stats);
}

static void the_table_and_its_rows_are_bounded_and_lose_no_count(void **state)
{
	struct rs_packet_stats *stats = calloc(1, sizeof(*stats));
	struct frame frame = roce_frame((struct roce){ .opcode = CNP });
	struct rs_packet packet = decode(&frame);
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	stats->flows.rows_written = RS_MAX_FLOW_ROWS;
	for (packet.key.qp = 0; packet.key.qp < RS_MAX_FLOWS + 50; packet.key.qp++) {
		rs_packet_stats_add(stats, &packet, 74, 0);
		rs_packet_stats_add(stats, &packet, 74, 0);
		rs_flows_write_rows(&stats->flows, out, 1000, false);
	}
	assert_int_equal(ftell(out), 0);
	rs_flows_write_rows(&stats->flows, out, 2000, true);
	fclose(out);
	assert_int_equal(stats->qp_numbers, RS_MAX_FLOWS + 50);
	assert_contains(text, "0.000002,192.0.2.0,192.0.2.0,0x003fff,2,0,2,0,0,0,0,0\n"
			      "0.000002,others,,,100,0,100,0,0,0,0,0\n");
	free(text);
	free(stats);
}

static void no_altered_frame_is_read_past_its_end(void **state)
{
	struct rs_packet_stats *stats = calloc(1, sizeof(*stats));
	struct rs_random random = { 3 };

	for (int i = 0; i < 20000; i++) {
		struct roce roce = { .opcode = i, .qp = 9, .payload_bytes = 24 };
		struct frame frame;
		int link_type = wrap(i % WRAPPINGS, roce, &frame);
		size_t size = frame.size - rs_random_bits(&random) % 2 * (i % frame.size);
		uint8_t *copy = memcpy(malloc(size), frame.bytes, size);
		struct rs_packet packet;

		for (int changes = 0; changes < 3; changes++)
			copy[rs_random_bits(&random) % size] = rs_random_bits(&random);
		rs_decode(link_type, copy, size, &packet);
		assert_true(packet.header_bytes <= size);
		rs_packet_stats_add(stats, &packet, size, i);
		free(copy);
	}
	assert_true(stats->kinds[RS_PACKET_ROCE_V2] > 5000 && stats->icrc_differs);
	free(stats);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_wrapping_gives_the_same_packet),
		cmocka_unit_test(
			a_snap_length_either_keeps_the_payload_count_or_is_called_too_short),
		cmocka_unit_test(only_data_is_payload),
		cmocka_unit_test(a_syndrome_counts_only_in_an_aeth),
		cmocka_unit_test(look_alikes_are_not_roce),
		cmocka_unit_test(pfc_counts_the_priorities_that_its_vector_names),
		cmocka_unit_test(psns_tell_the_share_seen_across_their_wrap_and_past_reads),
		cmocka_unit_test(an_incast_is_one_direction),
		cmocka_unit_test(the_table_and_its_rows_are_bounded_and_lose_no_count),
		cmocka_unit_test(no_altered_frame_is_read_past_its_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
