#include "csv/column_name.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define BRACKETS " ()[]<>*?"
#define SECONDS "s sec secs second seconds"
#define RATE_WORDS "rate irate bitrate bw bandwidth throughput tput thr goodput speed"
#define RECEIVED_WORDS "rx rcv recv receive received"
#define SENT_WORDS "tx xmit send sent transmit transmitted"

enum { BYTE_BITS = 8, WORD_BITS = 32 };

struct rs_label rs_label_of(const char *text)
{
	static const char *const spellings[][2] = {
		{ "\xc2\xb5", "u" }, { "\xce\xbc", "u" }, { "\xb5s", "us" }, { "\xc2\xa0", " " }
	};
	struct rs_label label, raw;
	size_t used = 0;

	while (*text && used + 2 < sizeof(raw.text)) {
		size_t i = 0;

		while (i < RS_COUNT_OF(spellings) && strncmp(text, spellings[i][0], 2) != 0)
			i++;
		if (i < RS_COUNT_OF(spellings)) {
			used = (size_t)(stpcpy(raw.text + used, spellings[i][1]) - raw.text);
			text += 2;
		} else {
			raw.text[used++] = *text++;
		}
	}
	while (used && raw.text[used - 1] == ' ')
		used--;
	raw.text[used] = '\0';
	rs_copy_printable(label.text, sizeof(label.text), raw.text + strspn(raw.text, " "));
	return label;
}

struct rs_label rs_label_key(const char *label)
{
	struct rs_label key = rs_label_of(label);

	for (char *at = key.text; *at; at++)
		*at = (char)(*at == ' ' || *at == '-' ? '_' : tolower(*at));
	return key;
}

static bool word_starts(const char *label, const char *at)
{
	return isalpha(*at) &&
	       (at == label || !isalpha(at[-1]) || (islower(at[-1]) && isupper(*at)));
}

static bool word_ends(const char *at)
{
	return !isalpha(*at) || (islower(at[-1]) && isupper(*at));
}

static size_t longest_of(const char *text, const char *words, bool whole)
{
	size_t longest = 0;

	for (const char *end = words; *end; words = end + 1) {
		size_t length;

		end = strchrnul(words, ' ');
		length = (size_t)(end - words);
		if (length > longest && tolower(*text) == *words &&
		    strncasecmp(text, words, length) == 0 && (!whole || word_ends(text + length)))
			longest = length;
	}
	return longest;
}

/* The length of the longest of @words that @text starts with, in any case. */
static size_t match(const char *text, const char *words)
{
	return longest_of(text, words, false);
}

static size_t match_word(const char *text, const char *words)
{
	return longest_of(text, words, true);
}

static bool is_all_of(const char *label, const char *start, const char *end)
{
	return label + strspn(label, BRACKETS) == start && !end[strspn(end, BRACKETS)];
}

bool rs_label_has(const char *label, const char *words)
{
	for (const char *at = label; *at; at++)
		if (word_starts(label, at) && match_word(at, words))
			return true;
	return false;
}

bool rs_label_names_time(const char *label)
{
	return rs_label_has(label,
			    "t ts time times timestamp tstamp stamp datetime date epoch unix "
			    "unixtime utc elapsed uptime runtime walltime clock mono monotonic "
			    "interval start end") ||
	       rs_label_unit_ns(label, true) > 0;
}

bool rs_label_names_rate(const char *label)
{
	return rs_label_has(label, RATE_WORDS);
}

bool rs_label_names_received(const char *label)
{
	return rs_label_has(label, RECEIVED_WORDS) && !rs_label_has(label, "remote");
}

bool rs_label_names_totals(const char *label)
{
	return rs_label_has(label, "total totals sum summary overall average avg mean median min "
				   "max minimum maximum std stdev stddev");
}

bool rs_label_names_source(const char *label)
{
	size_t length = match(label, "port vport dev device if iface interface nic hca host node "
				     "hostname instance netdev rail flow stream qp qpn rank");
	const char *rest = label + length + strspn(label + length, " _-");

	return length && !rest[match(rest, "id idx index name")];
}

static const struct {
	double ns;
	const char *name, *words;
} time_units[] = {
	{ 1, "ns", "ns nsec nsecs nano nanos nanosec nanosecond nanoseconds" },
	{ 1e3, "us", "us usec usecs micro micros microsec microsecond microseconds" },
	{ 1e6, "ms", "ms msec msecs milli millis millisec millisecond milliseconds" },
	{ 1e9, "s", SECONDS },
	{ 60e9, "min", "min mins minute minutes" },
	{ 3600e9, "h", "h hr hrs hour hours" },
	{ 86400e9, "days", "d days" },
};

double rs_label_unit_ns(const char *label, bool alone)
{
	for (const char *at = label; *at; at++) {
		for (size_t i = 0; word_starts(label, at) && i < RS_COUNT_OF(time_units); i++) {
			size_t length = match_word(at, time_units[i].words);

			if (length && (!alone || is_all_of(label, at, at + length)))
				return time_units[i].ns;
		}
	}
	return 0;
}

const char *rs_time_unit_name(double unit_ns)
{
	size_t i = 0;

	while (i + 1 < RS_COUNT_OF(time_units) && time_units[i].ns != unit_ns)
		i++;
	return time_units[i].name;
}

/* The length of "ps", "/s", "_per_sec", "/100ms" and the like. Sets @seconds to the time named. */
static size_t match_per_time(const char *text, double *seconds)
{
	const char *at = text + strspn(text, " _-/");
	bool divides = memchr(text, '/', (size_t)(at - text)) || match(at, "per");
	double count = 1;

	*seconds = 1;
	if (match_word(text, "ps"))
		return 2;
	at += match(at, "per");
	at += strspn(at, " _-");
	if (divides && isdigit(*at)) {
		char *end;

		count = strtod(at, &end);
		at = end + strspn(end, " _-");
	}
	if ((at == text && !isupper(*at)) || !isnormal(count))
		return 0;
	for (size_t i = 0; i < RS_COUNT_OF(time_units); i++) {
		size_t length = match_word(at, time_units[i].words);

		/* "bytes_s" is a rate, but "bytes_min" need not be. */
		if (length && (divides || time_units[i].ns == 1e9)) {
			*seconds = count * time_units[i].ns / 1e9;
			return (size_t)(at - text) + length;
		}
	}
	return 0;
}

/* "(100 Mbps)" and "10^6 bits/s" may give the column's scale, or the link's speed. */
static bool follows_power_of_ten(const char *label, const char *unit)
{
	const char *end = unit - (unit > label && unit[-1] == ' '), *digits = end;

	while (digits > label && isdigit(digits[-1]))
		digits--;
	if (digits == end)
		return false;
	if (digits > label + 1 && isdigit(digits[-2]) && strchr("^eE", digits[-1]))
		return true;
	return (digits == label || strchr("([x*", digits[-1])) && *digits == '1' &&
	       end > digits + 1 && digits + 1 + strspn(digits + 1, "0") == end;
}

/* Whether the case of a lone "b" in a unit can be trusted. */
static bool is_caseless(const char *label, const char *start, const char *end, bool binary)
{
	bool lower = false, upper = false;

	for (const char *at = start; at < end; at++) {
		lower |= islower(*at) != 0;
		upper |= isupper(*at) != 0;
	}
	/* Nobody counts in mebibits; a title's capital makes "Mib" of "mib". */
	if (binary)
		return islower(start[2]) && upper;
	/* By custom "mbps" is bits, also in capitals. */
	if (end - start > 2 && strncasecmp(end - 3, "bps", 3) == 0)
		return false;
	if (lower)
		return !upper;
	/* Capitals are meant where the rest of the name has small letters, or nothing is left. */
	return !strpbrk(label, "abcdefghijklmnopqrstuvwxyz") && end - start > 2;
}

/* perftest's "BW average[MB/sec]" and iperf's "MBytes/sec" count in powers of 1024. */
static bool is_binary_by_origin(const char *label, const char *unit)
{
	return strncmp(unit + 1, "Bytes/sec", strlen("Bytes/sec")) == 0 ||
	       (strncmp(label, "BW", 2) == 0 && strcmp(unit, "MB/sec]") == 0);
}

/* Sets @end past the unit that starts at @start, if one does. */
static struct rs_data_unit data_unit_at(const char *label, const char *start, const char **end)
{
	static const char *const prefixes[] = { "k kilo", "m mega", "g giga", "t tera", "p peta" };
	struct rs_data_unit unit = { .bits = 1 };
	const char *at = start;
	bool binary = false;
	size_t length, per, gap;
	double seconds;

	for (size_t i = 0; at == start && i < RS_COUNT_OF(prefixes); i++) {
		at += match(at, prefixes[i]);
		binary = at == start + 1 && tolower(*at) == 'i';
		if (at > start)
			unit.bits = pow(binary || is_binary_by_origin(label, start) ? 1024 : 1000,
					(double)i + 1);
		at += binary;
	}
	/* "Mi B/s" is one unit with a space in it; "t_bytes" may not be. */
	gap = at > start && strspn(at, " _-") == 1;
	at += gap;
	length = match(at, "b bit bits byte bytes octet octets word words dwords");
	if (!length)
		return (struct rs_data_unit){ 0 };
	per = match_per_time(at + length, &seconds);
	*end = at + length + per;
	if (!word_ends(*end))
		return (struct rs_data_unit){ 0 };
	unit.per_second = per > 0;
	unit.unclear =
		gap ? at == start + 2 : length == 1 && is_caseless(label, start, *end, binary);
	unit.unclear |= follows_power_of_ten(label, start);
	unit.bits /= seconds;
	if (match(at, "word dword"))
		unit.bits *= WORD_BITS;
	else if (length > 1
			 ? !match(at, "bit")
			 : (*at == 'B' && strncmp(at, "BPS", 3) != 0) || (binary && !unit.unclear))
		unit.bits *= BYTE_BITS;
	return unit;
}

struct rs_data_unit rs_label_data_unit(const char *label, bool alone)
{
	struct rs_data_unit found = { 0 };

	for (const char *at = label, *end = at; *at; at++) {
		/* sar writes "rxkB/s". */
		bool starts = word_starts(label, at) || (at == label + 2 && match(label, "rx tx"));
		struct rs_data_unit unit;

		if (!starts)
			continue;
		unit = data_unit_at(label, at, &end);
		/* In a name, a lone B is just a letter. */
		if (!(unit.bits > 0) || (end == at + 1 && (!alone || *at == 'b')))
			continue;
		/* In "bytes (MB/s)" and "bytes (MB)" the later one is the unit. */
		if ((unit.per_second || !found.per_second) && (!alone || is_all_of(label, at, end)))
			found = unit;
		at = end - 1;
	}
	return found;
}

struct rs_label rs_label_without_measure(const char *label)
{
	struct rs_label rest = { "" };
	size_t used = 0;

	for (const char *at = label, *end; *at;) {
		bool starts = word_starts(label, at);
		size_t length = starts ? match_word(at, RECEIVED_WORDS " " SENT_WORDS " " RATE_WORDS
								       " total")
				       : 0;

		if (starts && !length && data_unit_at(label, at, &end).bits > 0 && end > at + 1)
			length = (size_t)(end - at);
		if (!length && (used || isalnum(*at)))
			rest.text[used++] = *at;
		at += length ? length : 1;
	}
	while (used && !isalnum(rest.text[used - 1]))
		rest.text[--used] = '\0';
	return rest;
}

struct rs_data_unit rs_cell_data_unit(const char *suffix)
{
	struct rs_data_unit unit = rs_label_data_unit(rs_label_of(suffix).text, true);

	unit.unclear &= strcmp(suffix + (*suffix == 'k'), "b/s") != 0;
	return unit;
}

struct rs_label rs_data_unit_name(double bits)
{
	struct rs_label name = { "" };

	for (int power = 1; power <= 5; power++) {
		char prefix = "kMGTP"[power - 1];

		if (bits == pow(1000, power) || bits == BYTE_BITS * pow(1000, power))
			rs_append(name.text, RS_LABEL_SIZE, "%c%c", prefix,
				  bits == pow(1000, power) ? 'b' : 'B');
		else if (bits == BYTE_BITS * pow(1024, power))
			rs_append(name.text, RS_LABEL_SIZE, "%ciB", toupper(prefix));
	}
	if (bits == 1 || bits == BYTE_BITS)
		return rs_label_of(bits == 1 ? "bits" : "bytes");
	if (bits == WORD_BITS)
		return rs_label_of("4-byte words");
	if (!name.text[0])
		rs_append(name.text, RS_LABEL_SIZE, "units of %.6g bits", bits);
	return name;
}

bool rs_label_is_unit(const char *label)
{
	return rs_label_unit_ns(label, true) > 0 || rs_label_data_unit(label, true).bits > 0;
}

bool rs_label_is_known(const char *label)
{
	return rs_label_names_time(label) || rs_label_names_rate(label) ||
	       rs_label_data_unit(label, false).bits > 0;
}
