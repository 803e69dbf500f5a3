#include "flow_table.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"

enum { PSN_MODULUS = 1 << 24 };
/* A longer step either way is a new connection on an old QP number. */
enum { MAX_PSN_STEP = 1 << 20 };

const char *const rs_count_names[RS_COUNTS] = {
	"packets", "payload_bytes", "cnp", "ce", "nak", "rnr_nak", "pfc", "pause",
};

uint64_t rs_hash_key(const struct rs_flow_key *key)
{
	struct rs_random mixer = { key->qp };
	uint64_t words[4];

	memcpy(words, key, sizeof(words));
	for (size_t i = 0; i < RS_COUNT_OF(words); i++)
		mixer.state = rs_random_bits(&mixer) ^ words[i];
	return rs_random_bits(&mixer);
}

static size_t find_or_add(struct rs_flows *flows, const struct rs_flow_key *key)
{
	size_t slot = rs_hash_key(key) % RS_COUNT_OF(flows->slots);

	for (; flows->slots[slot]; slot = (slot + 1) % RS_COUNT_OF(flows->slots))
		if (memcmp(&flows->list[flows->slots[slot] - 1].key, key, sizeof(*key)) == 0)
			return flows->slots[slot] - 1U;
	if (flows->count == RS_MAX_FLOWS)
		return RS_MAX_FLOWS;
	flows->list[flows->count].key = *key;
	flows->slots[slot] = (uint16_t)(flows->count + 1);
	return flows->count++;
}

static void follow_psns(struct rs_flows *flows, struct rs_flow_counts *flow,
			const struct rs_packet *packet)
{
	bool is_response = packet->role == RS_PSN_RESPONSE || packet->role == RS_PSN_LAST_RESPONSE;
	struct rs_psn_run *run = is_response ? &flow->responses : &flow->requests;
	uint32_t step = (packet->psn - run->highest) % PSN_MODULUS;

	if (packet->role == RS_PSN_OTHER_REQUEST) {
		run->begun = false;
		return;
	}
	if (!run->begun || (step > MAX_PSN_STEP && step < PSN_MODULUS - MAX_PSN_STEP))
		step = 1;
	flows->numbered_packets++;
	if (step <= MAX_PSN_STEP) {
		flows->psns += step;
		run->highest = packet->psn;
	}
	run->begun = packet->role != RS_PSN_LAST_RESPONSE;
}

void rs_count_packet(uint64_t *counts, const struct rs_packet *packet)
{
	counts[RS_COUNT_PACKETS] += rs_packet_is_roce(packet);
	counts[RS_COUNT_PAYLOAD_BYTES] += packet->payload_bytes;
	counts[RS_COUNT_CNP] += packet->cnp;
	counts[RS_COUNT_CE] += packet->ce;
	counts[RS_COUNT_NAK] += packet->nak;
	counts[RS_COUNT_RNR_NAK] += packet->rnr_nak;
	counts[RS_COUNT_PFC] += packet->kind == RS_PACKET_PFC;
	counts[RS_COUNT_PAUSE] += packet->kind == RS_PACKET_PAUSE;
}

void rs_flows_add(struct rs_flows *flows, const struct rs_packet *packet, int64_t time_ns)
{
	size_t index = find_or_add(flows, &packet->key);
	struct rs_flow_counts *flow = &flows->list[index];

	if (packet->payload_bytes) {
		if (!flow->counts[RS_COUNT_PAYLOAD_BYTES])
			flow->first_payload_ns = time_ns;
		flow->last_payload_ns = time_ns;
	}
	rs_count_packet(flow->counts, packet);
	rs_count_packet(flows->totals, packet);
	if (!flow->changed)
		flows->changed[flows->changed_count++] = (uint16_t)index;
	flow->changed = true;
	if (packet->role != RS_PSN_NONE && index < RS_MAX_FLOWS)
		follow_psns(flows, flow, packet);
}

struct rs_gid_text rs_format_address(const uint8_t *address)
{
	struct in6_addr ipv6;

	memcpy(&ipv6, address, sizeof(ipv6));
	return rs_format_gid(&ipv6);
}

struct rs_gid_text rs_format_source(const struct rs_flow_key *key)
{
	struct rs_gid_text out = { "" };

	if (key->qp != RS_NO_QP)
		return rs_format_address(key->source);
	for (size_t i = 0; i < RS_MAC_BYTES; i++)
		rs_append(out.text, sizeof(out.text), "%s%02x", i ? ":" : "", key->source[i]);
	return out;
}

void rs_flows_write_header(FILE *out)
{
	fputs("time_s,source,destination,qp", out);
	for (size_t i = 0; i < RS_COUNTS; i++)
		fprintf(out, ",%s", rs_count_names[i]);
	fputc('\n', out);
}

static void write_key(FILE *out, const struct rs_flow_key *key)
{
	fprintf(out, "%s,", rs_format_source(key).text);
	if (key->qp == RS_NO_QP)
		fputc(',', out);
	else
		fprintf(out, "%s,0x%06" PRIx32, rs_format_address(key->destination).text, key->qp);
}

void rs_flows_write_rows(struct rs_flows *flows, FILE *out, int64_t time_ns, bool last)
{
	if (!last && flows->rows_written >= RS_MAX_FLOW_ROWS)
		return;
	for (size_t i = 0; i < flows->changed_count; i++) {
		struct rs_flow_counts *flow = &flows->list[flows->changed[i]];

		fprintf(out, "%.6f,", rs_seconds(time_ns));
		if (flows->changed[i] == RS_MAX_FLOWS)
			fputs("others,,", out);
		else
			write_key(out, &flow->key);
		for (size_t c = 0; c < RS_COUNTS; c++)
			fprintf(out, ",%" PRIu64, flow->counts[c] - flow->written[c]);
		fputc('\n', out);
		memcpy(flow->written, flow->counts, sizeof(flow->written));
		flow->changed = false;
	}
	flows->rows_written += flows->changed_count;
	flows->changed_count = 0;
}
