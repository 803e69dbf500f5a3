/* The phrases of NVIDIA's mlnx_qos. */
#include <math.h>
#include <stdlib.h>

#include "qos/settings.h"
#include "qos_rules.h"

static bool take_eight(struct rs_qos_reader *reader, int64_t *places, int64_t max)
{
	return rs_qos_take_numbers(reader, places, RS_PRIORITIES, max) &&
	       !rs_words_at_number(&reader->words);
}

static bool read_dcbx(struct rs_qos_reader *reader)
{
	if (rs_words_take(&reader->words, "os"))
		return rs_qos_set_once(reader, &reader->qos->dcbx, RS_DCBX_HOST);
	return rs_words_take(&reader->words, "firmware") &&
	       rs_qos_set_once(reader, &reader->qos->dcbx, RS_DCBX_FIRMWARE);
}

static bool read_trust(struct rs_qos_reader *reader)
{
	if (rs_words_take(&reader->words, "dscp"))
		return rs_qos_set_once(reader, &reader->qos->trust, RS_TRUST_DSCP);
	if (rs_words_take(&reader->words, "pcp"))
		return rs_qos_set_once(reader, &reader->qos->trust, RS_TRUST_PCP);
	return rs_words_take(&reader->words, "none");
}

static bool read_dscps(struct rs_qos_reader *reader)
{
	int64_t priority = RS_UNKNOWN;

	if (!rs_qos_take_numbers(reader, &priority, 1, RS_PRIORITIES - 1) ||
	    !rs_words_take(&reader->words, "dscp"))
		return false;
	while (rs_words_at_number(&reader->words)) {
		int64_t dscp = RS_UNKNOWN;

		if (!rs_qos_take_numbers(reader, &dscp, 1, RS_DSCPS - 1) ||
		    !rs_qos_set_once(reader, &reader->qos->dscp_priority[dscp], priority))
			return false;
	}
	return true;
}

static bool read_buffer_sizes(struct rs_qos_reader *reader)
{
	if (!take_eight(reader, reader->qos->buffer_bytes, UINT32_MAX))
		return false;
	return !(rs_words_take(&reader->words, "max_buffer_size") ||
		 rs_words_take(&reader->words, "total_size")) ||
	       rs_qos_take_numbers(reader, &reader->qos->total_buffer_bytes, 1, UINT32_MAX);
}

static bool read_cable(struct rs_qos_reader *reader)
{
	return rs_qos_take_numbers(reader, &reader->qos->pfc_delay, 1, UINT16_MAX);
}

static bool read_pfc(struct rs_qos_reader *reader)
{
	int64_t on[RS_PRIORITIES], mask = 0;

	for (int i = 0; i < RS_PRIORITIES; i++)
		on[i] = RS_UNKNOWN;
	if (!take_eight(reader, on, 1))
		return false;
	for (int i = 0; i < RS_PRIORITIES; i++)
		mask |= on[i] << i;
	return rs_qos_set_once(reader, &reader->qos->pfc, mask);
}

static bool read_buffer_map(struct rs_qos_reader *reader)
{
	return take_eight(reader, reader->qos->priority_buffer, RS_BUFFERS - 1);
}

static bool read_limit(struct rs_qos_reader *reader, int64_t *place)
{
	char *end;
	double kbps = strtod(reader->words.word, &end) * RS_KBPS_PER_GBPS;

	if (rs_words_take(&reader->words, "unlimited"))
		return rs_qos_set_once(reader, place, 0);
	if (end == reader->words.word || *end || !(kbps <= (double)RS_MAX_KBPS))
		return false;
	rs_words_next(&reader->words);
	return rs_words_take(&reader->words, "gbps") &&
	       rs_qos_set_once(reader, place, llround(kbps));
}

static bool read_class(struct rs_qos_reader *reader)
{
	struct rs_qos *qos = reader->qos;
	int64_t tc = RS_UNKNOWN;

	if (!rs_qos_take_numbers(reader, &tc, 1, RS_CLASSES - 1) ||
	    !rs_words_take(&reader->words, "ratelimit") ||
	    !read_limit(reader, &qos->maxrate_kbps[tc]))
		return false;
	reader->in_class = tc;
	if (rs_words_take(&reader->words, "tsa strict"))
		qos->tsa[tc] = RS_TSA_STRICT;
	else if (rs_words_take(&reader->words, "tsa vendor"))
		qos->tsa[tc] = RS_TSA_VENDOR;
	else if (rs_words_take(&reader->words, "tsa ets"))
		qos->tsa[tc] = RS_TSA_ETS;
	return !rs_words_take(&reader->words, "bw") ||
	       rs_qos_take_numbers(reader, &qos->ets_percent[tc], 1, 100);
}

static bool read_member(struct rs_qos_reader *reader)
{
	int64_t priority = RS_UNKNOWN;

	return reader->in_class == RS_UNKNOWN ||
	       (rs_qos_take_numbers(reader, &priority, 1, RS_PRIORITIES - 1) &&
		rs_qos_set_once(reader, &reader->qos->priority_class[priority], reader->in_class));
}

/* These keep a title or a remark that shares a word with the output from being taken for it. */
static bool is_a_row(struct rs_word_cursor ahead)
{
	bool first = rs_words_at_number(&ahead);

	rs_words_next(&ahead);
	return first && rs_words_at_number(&ahead);
}

static bool is_a_map(struct rs_word_cursor ahead)
{
	rs_words_next(&ahead);
	return rs_words_take(&ahead, "dscp") && rs_words_at_number(&ahead);
}

static bool is_a_class(struct rs_word_cursor ahead)
{
	rs_words_next(&ahead);
	return rs_words_take(&ahead, "ratelimit");
}

static bool is_a_member(struct rs_word_cursor ahead)
{
	if (!rs_words_at_number(&ahead))
		return false;
	rs_words_next(&ahead);
	return !ahead.word[0] || rs_words_take(&ahead, "priority") || rs_words_take(&ahead, "tc");
}

const struct rs_qos_rule rs_mlnx_qos_rules[] = {
	{ "dcbx mode", NULL, read_dcbx, "DCBX mode: OS|Firmware controlled" },
	{ "priority trust state", NULL, read_trust, "Priority trust state: pcp|dscp" },
	{ "prio", is_a_map, read_dscps, "prio:0-7 dscp:0-63,0-63,..." },
	{ "receive buffer size bytes", NULL, read_buffer_sizes,
	  "Receive buffer size (bytes): eight numbers" },
	{ "cable len", NULL, read_cable, "Cable len: 7" },
	{ "enabled", is_a_row, read_pfc, "enabled, then eight times 0 or 1" },
	/* dcb's, which the next row would take for its own. */
	{ "prio buffer", NULL, rs_qos_skip_line, NULL },
	{ "buffer", is_a_row, read_buffer_map, "buffer, then eight times 0-7" },
	{ "tc", is_a_class, read_class, "tc: 0-7 ratelimit: unlimited|399.0 Gbps, tsa: ..." },
	{ "priority", is_a_member, read_member, "priority: 0-7" },
	/* Before 2017. */
	{ "up", is_a_member, read_member, "up: 0-7" },
	{ 0 },
};
