#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit {
	const char *suffix;
	double factor;
};

static const struct unit time_units[] = {
	{ "", 1e9 },	 { "ns", 1 },	  { "us", 1e3 },    { "\xc2\xb5s", 1e3 },
	{ "ms", 1e6 },	 { "s", 1e9 },	  { "sec", 1e9 },   { "m", 60e9 },
	{ "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 }, { 0 },
};

static const struct unit size_units[] = {
	{ "", 1 },	   { "b", 1 },	     { "k", 0x1p10 },	{ "kb", 0x1p10 },
	{ "kib", 0x1p10 }, { "m", 0x1p20 },  { "mb", 0x1p20 },	{ "mib", 0x1p20 },
	{ "g", 0x1p30 },   { "gb", 0x1p30 }, { "gib", 0x1p30 }, { 0 },
};

static const struct unit rate_units[] = {
	{ "", 1e9 },	 { "k", 1e3 },	  { "kbit", 1e3 }, { "kbps", 1e3 }, { "kb/s", 1e3 },
	{ "m", 1e6 },	 { "mbit", 1e6 }, { "mbps", 1e6 }, { "mb/s", 1e6 }, { "g", 1e9 },
	{ "gbit", 1e9 }, { "gbps", 1e9 }, { "gb/s", 1e9 }, { 0 },
};

static bool parse_scaled(const char *text, const struct unit *units, int64_t *value)
{
	const struct unit *unit = units;
	char *suffix;
	double number = strtod(text, &suffix);

	while (unit->suffix && strcasecmp(suffix + strspn(suffix, " "), unit->suffix) != 0)
		unit++;
	if (suffix == text || !isfinite(number) || !unit->suffix)
		return false;
	/* Too large stays too large, for the caller's range check to name. */
	number = fmax(-0x1p62, fmin(number * unit->factor, 0x1p62));
	if (units == size_units && number != floor(number))
		return false;
	*value = llround(number);
	return true;
}

bool rs_parse_duration(const char *text, int64_t *ns)
{
	return parse_scaled(text, time_units, ns);
}

bool rs_parse_size(const char *text, int64_t *bytes)
{
	return parse_scaled(text, size_units, bytes);
}

bool rs_parse_rate(const char *text, int64_t *bits_per_s)
{
	/* "GB/s" is bytes to some and bits to others. */
	return !strchr(text, 'B') && parse_scaled(text, rate_units, bits_per_s);
}

bool rs_parse_integer(const char *text, int64_t *value)
{
	char *end;

	/* Not base 0: "010" is ten to the person who typed it. */
	errno = 0;
	*value = strtoll(text, &end, text[0] == '0' && tolower(text[1]) == 'x' ? 16 : 10);
	return end != text && !*end && !errno;
}

/* @units go from large to small, and the last takes all smaller values. */
static struct rs_quantity format_scaled(double value, int digits, const struct unit *units)
{
	struct rs_quantity out;
	double scaled;

	/* The margin lets a value that rounds up to 1 take the larger unit. */
	while (units[1].suffix && fabs(value) < units->factor * 0.9995)
		units++;
	scaled = value / units->factor;
	if (fabs(scaled) >= 999.5 && fabs(scaled) < 1e9)
		snprintf(out.text, sizeof(out.text), "%.0f %s", scaled, units->suffix);
	else
		snprintf(out.text, sizeof(out.text), "%.*g %s", digits, scaled, units->suffix);
	return out;
}

struct rs_quantity rs_format_seconds(double seconds)
{
	static const struct unit hours[] = { { "h", 3600 }, { 0 } };
	static const struct unit whole[] = { { "s", 1 }, { 0 } };
	static const struct unit parts[] = { { "ms", 1e-3 }, { "us", 1e-6 }, { 0 } };

	if (seconds >= 7200)
		return format_scaled(seconds, 3, hours);
	return format_scaled(seconds, 3, seconds > 0.1001 || seconds == 0 ? whole : parts);
}

struct rs_quantity rs_format_rate(double gbps)
{
	static const struct unit units[] = {
		{ "Gb/s", 1 }, { "Mb/s", 1e-3 }, { "kb/s", 1e-6 }, { "b/s", 1e-9 }, { 0 },
	};

	/* Below half a bit a second, the rate is rounding error. */
	return fabs(gbps) < 0.5e-9 ? (struct rs_quantity){ "0 Mb/s" }
				   : format_scaled(gbps, 4, units);
}

struct rs_quantity rs_format_size(double bytes)
{
	enum { KIB = 1024, MIB = KIB * KIB };
	double unit = fmod(bytes, MIB) == 0 ? MIB : fmod(bytes, KIB) == 0 ? KIB : 1;
	struct rs_quantity size = { "-" };

	if (isfinite(bytes))
		snprintf(size.text, sizeof(size.text), "%.0f %s", bytes / unit,
			 unit == MIB   ? "MiB"
			 : unit == KIB ? "KiB"
				       : "B");
	return size;
}

struct rs_quantity rs_format_bytes(double bytes)
{
	static const struct unit units[] = {
		{ "TB", 1e12 }, { "GB", 1e9 }, { "MB", 1e6 }, { "KB", 1e3 }, { "B", 1 }, { 0 },
	};

	return format_scaled(bytes, 3, units);
}
