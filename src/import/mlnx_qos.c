/*
 * A line is taken as its words and numbers, and a phrase may begin anywhere in it. Indentation,
 * punctuation, Markdown and a prefix from pdsh or a log then make no difference.
 */
#include "import/mlnx_qos.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "qos/settings.h"
#include "word_cursor.h"

enum { MAX_BYTES = 1 << 20 };

#define SAVE_IT_AGAIN "give the output of one `mlnx_qos -i NETDEV`, unedited"

struct reader {
	struct rs_word_cursor words;
	int64_t in_class; /* Whose priorities are being listed. */
	bool repeated;
	struct rs_qos *qos;
};

static bool set(struct reader *reader, int64_t *place, int64_t value)
{
	reader->repeated = *place != RS_UNKNOWN;
	*place = value;
	return !reader->repeated;
}

static bool take_numbers(struct reader *reader, int64_t *places, int count, int64_t max)
{
	for (int i = 0; i < count; i++, rs_words_next(&reader->words)) {
		int64_t value = strtoll(reader->words.word, NULL, 10);

		if (!rs_words_at_number(&reader->words) || value > max ||
		    !set(reader, &places[i], value))
			return false;
	}
	return true;
}

static bool take_eight(struct reader *reader, int64_t *places, int64_t max)
{
	return take_numbers(reader, places, RS_PRIORITIES, max) &&
	       !rs_words_at_number(&reader->words);
}

static bool read_dcbx(struct reader *reader)
{
	if (rs_words_take(&reader->words, "os"))
		return set(reader, &reader->qos->dcbx, RS_DCBX_HOST);
	return rs_words_take(&reader->words, "firmware") &&
	       set(reader, &reader->qos->dcbx, RS_DCBX_FIRMWARE);
}

static bool read_trust(struct reader *reader)
{
	if (rs_words_take(&reader->words, "dscp"))
		return set(reader, &reader->qos->trust, RS_TRUST_DSCP);
	if (rs_words_take(&reader->words, "pcp"))
		return set(reader, &reader->qos->trust, RS_TRUST_PCP);
	return rs_words_take(&reader->words, "none");
}

static bool read_dscps(struct reader *reader)
{
	int64_t priority = RS_UNKNOWN;

	if (!take_numbers(reader, &priority, 1, RS_PRIORITIES - 1) ||
	    !rs_words_take(&reader->words, "dscp"))
		return false;
	while (rs_words_at_number(&reader->words)) {
		int64_t dscp = RS_UNKNOWN;

		if (!take_numbers(reader, &dscp, 1, RS_DSCPS - 1) ||
		    !set(reader, &reader->qos->dscp_priority[dscp], priority))
			return false;
	}
	return true;
}

static bool read_buffer_sizes(struct reader *reader)
{
	if (!take_eight(reader, reader->qos->buffer_bytes, UINT32_MAX))
		return false;
	return !(rs_words_take(&reader->words, "max_buffer_size") ||
		 rs_words_take(&reader->words, "total_size")) ||
	       take_numbers(reader, &reader->qos->total_buffer_bytes, 1, UINT32_MAX);
}

static bool read_cable(struct reader *reader)
{
	return take_numbers(reader, &reader->qos->pfc_delay, 1, UINT16_MAX);
}

static bool read_pfc(struct reader *reader)
{
	int64_t on[RS_PRIORITIES], mask = 0;

	for (int i = 0; i < RS_PRIORITIES; i++)
		on[i] = RS_UNKNOWN;
	if (!take_eight(reader, on, 1))
		return false;
	for (int i = 0; i < RS_PRIORITIES; i++)
		mask |= on[i] << i;
	return set(reader, &reader->qos->pfc, mask);
}

static bool read_buffer_map(struct reader *reader)
{
	return take_eight(reader, reader->qos->priority_buffer, RS_BUFFERS - 1);
}

static bool read_limit(struct reader *reader, int64_t *place)
{
	char *end;
	double kbps = strtod(reader->words.word, &end) * RS_KBPS_PER_GBPS;

	if (rs_words_take(&reader->words, "unlimited"))
		return set(reader, place, 0);
	if (end == reader->words.word || *end || !(kbps <= (double)RS_MAX_KBPS))
		return false;
	rs_words_next(&reader->words);
	return rs_words_take(&reader->words, "gbps") && set(reader, place, llround(kbps));
}

static bool read_class(struct reader *reader)
{
	struct rs_qos *qos = reader->qos;
	int64_t tc = RS_UNKNOWN;

	if (!take_numbers(reader, &tc, 1, RS_CLASSES - 1) ||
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
	       take_numbers(reader, &qos->ets_percent[tc], 1, 100);
}

static bool read_member(struct reader *reader)
{
	int64_t priority = RS_UNKNOWN;

	return reader->in_class == RS_UNKNOWN ||
	       (take_numbers(reader, &priority, 1, RS_PRIORITIES - 1) &&
		set(reader, &reader->qos->priority_class[priority], reader->in_class));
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

static const struct rule {
	const char *phrase;
	bool (*fits)(struct rs_word_cursor ahead); /* NULL if the phrase is enough. */
	bool (*read)(struct reader *reader);
	const char *form;
} rules[] = {
	{ "dcbx mode", NULL, read_dcbx, "DCBX mode: OS|Firmware controlled" },
	{ "priority trust state", NULL, read_trust, "Priority trust state: pcp|dscp" },
	{ "prio", is_a_map, read_dscps, "prio:0-7 dscp:0-63,0-63,..." },
	{ "receive buffer size bytes", NULL, read_buffer_sizes,
	  "Receive buffer size (bytes): eight numbers" },
	{ "cable len", NULL, read_cable, "Cable len: 7" },
	{ "enabled", is_a_row, read_pfc, "enabled, then eight times 0 or 1" },
	{ "buffer", is_a_row, read_buffer_map, "buffer, then eight times 0-7" },
	{ "tc", is_a_class, read_class, "tc: 0-7 ratelimit: unlimited|399.0 Gbps, tsa: ..." },
	{ "priority", is_a_member, read_member, "priority: 0-7" },
	/* Before 2017. */
	{ "up", is_a_member, read_member, "up: 0-7" },
};

static const struct rule *take_phrase(struct reader *reader)
{
	for (size_t i = 0; i < RS_COUNT_OF(rules); i++) {
		struct rs_word_cursor ahead = reader->words;

		/* Comparing first letters rejects nearly every word cheaply. */
		if (reader->words.word[0] == rules[i].phrase[0] &&
		    rs_words_take(&ahead, rules[i].phrase) &&
		    (!rules[i].fits || rules[i].fits(ahead))) {
			reader->words = ahead;
			return &rules[i];
		}
	}
	return NULL;
}

/* The rule that @line breaks, or NULL. */
static const struct rule *read_line(struct reader *reader, const char *line)
{
	reader->words.at = line;
	for (rs_words_next(&reader->words); reader->words.word[0];) {
		const struct rule *rule = take_phrase(reader);

		if (!rule)
			rs_words_next(&reader->words);
		else if (!rule->read(reader))
			return rule;
	}
	return NULL;
}

static int read_lines(char *text, const char *name, struct rs_qos *qos, struct rs_error *err)
{
	struct reader reader = { .in_class = RS_UNKNOWN, .qos = qos };
	const char *line_end = strchr(text, '\n') ? "\n" : "\r";

	for (size_t number = 1; text; number++) {
		char *line = strsep(&text, line_end), shown[100];
		const struct rule *broken = read_line(&reader, line);

		if (!broken)
			continue;
		line[strcspn(line, "\r")] = '\0';
		rs_copy_printable(shown, sizeof(shown), line + strspn(line, " \t"));
		if (reader.repeated)
			return rs_refuse(err, "keep one output in a file",
					 "line %zu of %s, \"%s\", gives a setting a second time",
					 number, name, shown);
		return rs_refuse(err, SAVE_IT_AGAIN, "line %zu of %s, \"%s\", is not like \"%s\"",
				 number, name, shown, broken->form);
	}
	return 0;
}

static int finish(const char *name, struct rs_qos *qos, struct rs_error *err)
{
	bool all_placed = true, any_class = false;

	for (int i = 0; i < RS_PRIORITIES; i++) {
		all_placed &= qos->priority_class[i] != RS_UNKNOWN;
		any_class |= qos->maxrate_kbps[i] != RS_UNKNOWN;
	}
	if (!any_class && qos->pfc == RS_UNKNOWN && qos->trust == RS_UNKNOWN)
		return rs_refuse(
			err, SAVE_IT_AGAIN ", or run `rocescope qos` on that host",
			"%s is not output of mlnx_qos: it has no trust state, PFC table or "
			"traffic classes",
			name);
	/* mlnx_qos hides a class that has no priority, and such a class limits nothing. */
	for (int i = 0; all_placed && i < RS_CLASSES; i++)
		if (qos->maxrate_kbps[i] == RS_UNKNOWN)
			qos->maxrate_kbps[i] = 0;
	if (!all_placed || qos->pfc == RS_UNKNOWN || qos->trust == RS_UNKNOWN)
		rs_qos_miss(qos, RS_QOS_DCB, "save all that mlnx_qos prints", "the text lacks %s",
			    qos->trust == RS_UNKNOWN ? "the trust state"
			    : qos->pfc == RS_UNKNOWN ? "the PFC table"
						     : "the class of some priorities");
	rs_qos_miss(qos, RS_QOS_OVERRIDE, "run `rocescope qos` on that host",
		    "mlnx_qos does not print it");
	qos->unseen[RS_QOS_CONGESTION] = qos->unseen[RS_QOS_OVERRIDE];
	return 0;
}

int rs_mlnx_qos_read(FILE *in, const char *name, struct rs_qos *qos, struct rs_error *err)
{
	char *text = malloc(MAX_BYTES + 1);
	size_t size = text ? fread(text, 1, MAX_BYTES + 1, in) : 0;
	int ret;

	*qos = rs_qos_unknown();
	if (!text)
		return rs_out_of_memory(err);
	if (ferror(in)) {
		ret = rs_refuse(err, SAVE_IT_AGAIN, "cannot read %s: %s", name, strerror(errno));
	} else if (size > MAX_BYTES) {
		ret = rs_refuse(err, SAVE_IT_AGAIN, "%s is larger than 1 MiB", name);
	} else if (memchr(text, '\0', size)) {
		ret = rs_refuse(err, "save it as text in UTF-8",
				"%s is not plain text: it is binary, or in UTF-16", name);
	} else {
		text[size] = '\0';
		ret = read_lines(text, name, qos, err);
	}
	free(text);
	return ret ? ret : finish(name, qos, err);
}
