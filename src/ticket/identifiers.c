#include "identifiers.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdefABCDEF"
#define LABEL HEX "ghijklmnopqrstuvwxyzGHIJKLMNOPQRSTUVWXYZ-"

/* Each takes the text from where it may begin and the character before, and returns its length. */
typedef size_t matcher(const char *text, int before, struct rs_identifier *found);

static void set_key(struct rs_identifier *found, const char *text, size_t length, const char *drop)
{
	size_t used = 0;

	for (size_t i = 0; i < length && used + 1 < sizeof(found->key); i++)
		if (!strchr(drop, text[i]))
			found->key[used++] = (char)tolower((unsigned char)text[i]);
	found->key[used] = '\0';
}

static size_t ipv4_at(const char *text, int before, struct rs_identifier *found)
{
	unsigned long parts[4];
	const char *next = text;

	if (isdigit(before))
		return 0;
	/* Not inet_pton(), which refuses 010.001.002.003. */
	for (size_t i = 0; i < RS_COUNT_OF(parts); i++) {
		size_t digits = strspn(next, DIGITS);

		if (!digits || digits > 3 || (i < 3 && next[digits] != '.'))
			return 0;
		parts[i] = strtoul(next, NULL, 10);
		if (parts[i] > UINT8_MAX)
			return 0;
		next += digits + (i < 3);
	}
	found->kind = RS_IPV4;
	if (parts[0] != 0 && parts[0] != IN_LOOPBACKNET)
		snprintf(found->key, sizeof(found->key), "%lu.%lu.%lu.%lu", parts[0], parts[1],
			 parts[2], parts[3]);
	return (size_t)(next - text);
}

static size_t ipv6_at(const char *text, int before, struct rs_identifier *found)
{
	char copy[INET6_ADDRSTRLEN];
	struct in6_addr address;
	size_t length = strspn(text, HEX);

	if (isxdigit(before) || length > 4 || text[length] != ':')
		return 0;
	/* A port, a colon or a full stop may follow it. */
	for (length = MIN(strspn(text, HEX ":."), sizeof(copy) - 1); length > 2; length--) {
		snprintf(copy, sizeof(copy), "%.*s", (int)length, text);
		if (isxdigit((unsigned char)text[length]) ||
		    inet_pton(AF_INET6, copy, &address) != 1)
			continue;
		found->kind = IN6_IS_ADDR_V4MAPPED(&address) ? RS_IPV4 : RS_IPV6;
		if (found->kind == RS_IPV4)
			inet_ntop(AF_INET, &address.s6_addr[12], found->key, sizeof(found->key));
		else if (!IN6_IS_ADDR_LOOPBACK(&address) && !IN6_IS_ADDR_UNSPECIFIED(&address))
			inet_ntop(AF_INET6, &address, found->key, sizeof(found->key));
		return length;
	}
	return 0;
}

struct grouping {
	char separator;
	size_t min_digits, max_digits, min_groups;
};

static size_t groups_at(const char *text, const struct grouping *form, struct rs_identifier *found)
{
	size_t length = 0, groups = 0;

	for (const char *next = text;; next++) {
		size_t digits = strspn(next, HEX);

		if (digits < form->min_digits || digits > form->max_digits)
			break;
		groups++;
		next += digits;
		length = (size_t)(next - text);
		if (*next != form->separator)
			break;
	}
	if (groups < form->min_groups)
		return 0;
	found->kind = RS_HARDWARE_ID;
	set_key(found, text, length, ":-.");
	return length;
}

/* Also perftest's GID, which has 16 decimal bytes. */
static size_t mac_at(const char *text, int before, struct rs_identifier *found)
{
	static const struct grouping forms[] = { { ':', 2, 3, 6 },
						 { '-', 2, 2, 6 },
						 { '.', 4, 4, 3 } };
	size_t length = 0;

	for (size_t i = 0; !length && !isxdigit(before) && i < RS_COUNT_OF(forms); i++)
		length = groups_at(text, &forms[i], found);
	return length;
}

static size_t guid_at(const char *text, int before, struct rs_identifier *found)
{
	return isxdigit(before) ? 0 : groups_at(text, &(struct grouping){ ':', 4, 4, 4 }, found);
}

/* As in 0x0c42a10300aabbcc, or the interface enx0c42a1aabbcc; but not 1.15754896913e-61. */
static size_t bare_id_at(const char *text, int before, struct rs_identifier *found)
{
	size_t length = isxdigit(before) ? 0 : strspn(text, HEX), digits = strspn(text, DIGITS);

	if ((length != 12 && length != 16 && length != 32) ||
	    (tolower(before) != 'x' && digits + (before == '.') >= length))
		return 0;
	found->kind = RS_HARDWARE_ID;
	set_key(found, text, length, "");
	return length;
}

/* Folders are often named after hosts, users and sites. The kernel's own are not. */
static size_t path_at(const char *text, int before, struct rs_identifier *found)
{
	size_t length;

	if (text[0] != '/' || !strchr(" \t\n\"'`=(,", before))
		return 0;
	length = strcspn(text, " \t\r\n\"'`\\,:;)");
	if (length < 2 || !memchr(text + 1, '/', length - 1) || strncmp(text, "/sys/", 5) == 0 ||
	    strncmp(text, "/proc/", 6) == 0 || strncmp(text, "/dev/infiniband/", 16) == 0)
		return 0;
	found->kind = RS_FILE_PATH;
	set_key(found, text, length, "");
	return length;
}

static bool is_top_level_domain(const char *label)
{
	/* The two-letter ones are countries, but for the endings of files. */
	return rs_has_word("com net org edu gov mil int info biz cloud lan internal intranet corp "
			   "cluster localdomain example test",
			   label) ||
	       (strlen(label) == 2 && isalpha((unsigned char)label[0]) &&
		isalpha((unsigned char)label[1]) && !rs_has_word("gp gz xz sh md ko so py", label));
}

/* user@host, or a name with its domain. */
static size_t domain_name_at(const char *text, int before, struct rs_identifier *found)
{
	size_t length;
	const char *last;
	bool has_user;

	if (isalnum(before) || !isalnum((unsigned char)text[0]))
		return 0;
	length = strspn(text, LABEL "._");
	has_user = text[length] == '@' && isalnum((unsigned char)text[length + 1]);
	length = has_user ? length + 1 + strspn(text + length + 1, LABEL "._")
			  : strspn(text, LABEL ".");
	while (text[length - 1] == '.')
		length--;
	last = memrchr(text, '.', length);
	if (!has_user && (!last || text[length] == '_'))
		return 0;
	if (!has_user) {
		set_key(found, last + 1, (size_t)(text + length - last - 1), "");
		if (!is_top_level_domain(found->key) && strcmp(found->key, "local") != 0)
			return 0;
	}
	found->kind = RS_HOST_NAME;
	set_key(found, text, length, "");
	return length;
}

void rs_identifier_at(const char *text, size_t at, struct rs_identifier *found)
{
	static matcher *const matchers[] = { path_at, domain_name_at, mac_at,	 ipv6_at,
					     ipv4_at, guid_at,	      bare_id_at };
	int before = at ? (unsigned char)text[at - 1] : ' ';

	found->length = 0;
	/* For speed: most of a folder is commas and the inside of numbers. */
	if (isdigit((unsigned char)text[at]) ? isdigit(before) : strchr(", .\n", text[at]) != NULL)
		return;
	for (size_t i = 0; !found->length && i < RS_COUNT_OF(matchers); i++) {
		found->key[0] = '\0';
		found->length = matchers[i](text + at, before, found);
	}
}
