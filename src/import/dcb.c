/* The phrases of iproute2's dcb. Most are a name and eight pairs: "prio-tc 0:0 1:0 ... 7:1". */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "qos/settings.h"
#include "qos_rules.h"

/* Each of these gives the number that @word stands for, or RS_UNKNOWN. */
typedef int64_t value_parser(const char *word);

static int64_t index_of(const char *word, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(word, names[i]) == 0)
			return (int64_t)i;
	return RS_UNKNOWN;
}

static int64_t parse_switch(const char *word)
{
	return index_of(word, (const char *[]){ "off", "on" }, 2);
}

static int64_t parse_tsa(const char *word)
{
	static const char *const names[] = { [RS_TSA_STRICT] = "strict",
					     [RS_TSA_CREDIT] = "cbs",
					     [RS_TSA_ETS] = "ets",
					     [RS_TSA_VENDOR] = "vendor" };

	return index_of(word, names, RS_COUNT_OF(names));
}

static int64_t parse_number(const char *word)
{
	return word[0] && !word[strspn(word, "0123456789")] ? strtoll(word, NULL, 10) : RS_UNKNOWN;
}

/* 130944b, 256Kb or 2Mb */
static int64_t parse_size(const char *word)
{
	char *unit;
	uint64_t count = strtoull(word, &unit, 10);
	int64_t power = index_of(unit, (const char *[]){ "b", "kb", "mb" }, 3);

	return unit == word || power == RS_UNKNOWN || count > UINT32_MAX
		       ? RS_UNKNOWN
		       : (int64_t)(count << (10 * power));
}

/* 0 for "0bit", and 1 for any other rate. */
static int64_t parse_has_limit(const char *word)
{
	return strstr(word, "bit") ? strcmp(word, "0bit") != 0 : RS_UNKNOWN;
}

/* A number, or a name from RFC 2474, 2597, 3246, 5865 or 8622. */
static int64_t parse_dscp(const char *word)
{
	static const char *const names[RS_DSCPS] = {
		[0] = "default", [1] = "le", [44] = "voice", [46] = "ef"
	};
	int64_t digits = strlen(word) > 2 ? parse_number(word + 2) : RS_UNKNOWN;

	for (int dscp = 0; dscp < RS_DSCPS; dscp++)
		if (names[dscp] && strcmp(word, names[dscp]) == 0)
			return dscp;
	if (strncmp(word, "cs", 2) == 0 && digits >= 0 && digits <= 7)
		return 8 * digits;
	if (strncmp(word, "af", 2) == 0 && digits >= 11 && digits <= 43)
		return 8 * (digits / 10) + 2 * (digits % 10);
	return parse_number(word);
}

static bool take_value(struct rs_qos_reader *reader, value_parser *parse, int64_t max,
		       int64_t *place)
{
	int64_t value = parse(reader->words.word);

	rs_words_next(&reader->words);
	return value != RS_UNKNOWN && value <= max && rs_qos_set_once(reader, place, value);
}

static bool take_pairs(struct rs_qos_reader *reader, value_parser *parse, int64_t max,
		       int64_t *places)
{
	for (int i = 0; i < RS_PRIORITIES; i++) {
		int64_t key = RS_UNKNOWN;

		if (!take_value(reader, parse_number, i, &key) || key != i ||
		    !take_value(reader, parse, max, &places[i]))
			return false;
	}
	return true;
}

/* A bit for each of eight pairs, or RS_UNKNOWN. */
static int64_t take_mask(struct rs_qos_reader *reader, value_parser *parse)
{
	int64_t on[RS_PRIORITIES], mask = 0;

	for (int i = 0; i < RS_PRIORITIES; i++)
		on[i] = RS_UNKNOWN;
	if (!take_pairs(reader, parse, 1, on))
		return RS_UNKNOWN;
	for (int i = 0; i < RS_PRIORITIES; i++)
		mask |= on[i] << i;
	return mask;
}

static bool read_pfc(struct rs_qos_reader *reader)
{
	int64_t mask = take_mask(reader, parse_switch);

	return mask != RS_UNKNOWN && rs_qos_set_once(reader, &reader->qos->pfc, mask);
}

static bool read_limits(struct rs_qos_reader *reader)
{
	int64_t limited = take_mask(reader, parse_has_limit);

	if (limited == RS_UNKNOWN)
		return false;
	if (limited)
		rs_qos_miss(reader->qos, RS_QOS_DCB, "run `rocescope qos` on that host",
			    "class %d has a rate limit, but dcb before iproute2 6.18 shows limits "
			    "125 times too low, and the text does not say which dcb this was",
			    __builtin_ctzll((uint64_t)limited));
	for (int i = 0; i < RS_CLASSES; i++)
		if (!(limited >> i & 1) &&
		    !rs_qos_set_once(reader, &reader->qos->maxrate_kbps[i], 0))
			return false;
	return true;
}

/* As in the kernel's table: any entry means that the DSCP is trusted, and the highest counts. */
static bool read_dscps(struct rs_qos_reader *reader)
{
	int64_t *priorities = reader->qos->dscp_priority;

	while (reader->words.word[0]) {
		int64_t dscp = RS_UNKNOWN, priority = RS_UNKNOWN;

		if (!take_value(reader, parse_dscp, RS_DSCPS - 1, &dscp))
			return false;
		rs_words_take(&reader->words, "admit"); /* Of VOICE-ADMIT. */
		if (!take_value(reader, parse_number, RS_PRIORITIES - 1, &priority))
			return false;
		if (priority > priorities[dscp])
			priorities[dscp] = priority;
	}
	return rs_qos_set_once(reader, &reader->qos->trust, RS_TRUST_DSCP);
}

static bool read_delay(struct rs_qos_reader *reader)
{
	return take_value(reader, parse_number, UINT16_MAX, &reader->qos->pfc_delay);
}

static bool read_classes(struct rs_qos_reader *reader)
{
	return take_pairs(reader, parse_number, RS_CLASSES - 1, reader->qos->priority_class);
}

static bool read_tsa(struct rs_qos_reader *reader)
{
	return take_pairs(reader, parse_tsa, RS_TSA_VENDOR, reader->qos->tsa);
}

static bool read_shares(struct rs_qos_reader *reader)
{
	return take_pairs(reader, parse_number, 100, reader->qos->ets_percent);
}

static bool read_buffer_map(struct rs_qos_reader *reader)
{
	return take_pairs(reader, parse_number, RS_BUFFERS - 1, reader->qos->priority_buffer);
}

static bool read_buffer_sizes(struct rs_qos_reader *reader)
{
	return take_pairs(reader, parse_size, UINT32_MAX, reader->qos->buffer_bytes);
}

static bool read_total_size(struct rs_qos_reader *reader)
{
	return take_value(reader, parse_size, UINT32_MAX, &reader->qos->total_buffer_bytes);
}

static bool read_dcbx_host(struct rs_qos_reader *reader)
{
	return rs_qos_set_once(reader, &reader->qos->dcbx, RS_DCBX_HOST);
}

static bool read_dcbx_firmware(struct rs_qos_reader *reader)
{
	return rs_qos_set_once(reader, &reader->qos->dcbx, RS_DCBX_FIRMWARE);
}

/* Not a title that happens to name the setting. */
static bool has_value(struct rs_word_cursor ahead)
{
	return parse_dscp(ahead.word) != RS_UNKNOWN || parse_size(ahead.word) != RS_UNKNOWN;
}

const struct rs_qos_rule rs_dcb_rules[] = {
	/* A pasted command says what was asked for, not what the NIC took. */
	{ "set dev", NULL, rs_qos_skip_line, NULL },
	{ "add dev", NULL, rs_qos_skip_line, NULL },
	{ "del dev", NULL, rs_qos_skip_line, NULL },
	{ "replace dev", NULL, rs_qos_skip_line, NULL },
	/* What the port recommends to its peer. */
	{ "reco prio", NULL, rs_qos_skip_line, NULL },
	{ "reco tc", NULL, rs_qos_skip_line, NULL },
	{ "prio pfc", has_value, read_pfc, "prio-pfc 0:on|off ... 7:on|off" },
	{ "delay", has_value, read_delay, "delay 7" },
	{ "prio tc", has_value, read_classes, "prio-tc 0:0-7 ... 7:0-7" },
	{ "tc tsa", has_value, read_tsa, "tc-tsa 0:strict|cbs|ets|vendor ... 7:ets" },
	{ "tc bw", has_value, read_shares, "tc-bw 0:0-100 ... 7:0-100" },
	{ "tc maxrate", has_value, read_limits, "tc-maxrate 0:0bit ... 7:50Gbit" },
	{ "dscp prio", has_value, read_dscps, "dscp-prio 26:3 CS6:6 ..." },
	{ "prio buffer", has_value, read_buffer_map, "prio-buffer 0:0-7 ... 7:0-7" },
	{ "buffer size", has_value, read_buffer_sizes, "buffer-size 0:256Kb ... 7:0b" },
	{ "total size", has_value, read_total_size, "total-size 2Mb" },
	{ "host ieee", NULL, read_dcbx_host, NULL },
	{ "host cee", NULL, read_dcbx_host, NULL },
	{ "lld managed", NULL, read_dcbx_firmware, NULL },
	{ 0 },
};
