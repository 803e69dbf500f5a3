#include "redact.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/files.h"
#include "report/summary.h"

/* A shorter name, unless it has a digit, is too likely to be a part of some other word. */
enum { MIN_LENGTH_INSIDE_WORDS = 6, MIN_LENGTH_WITH_DIGIT = 4 };
/* A text of twice this length or more is looked for in pieces. */
enum { PIECE_LENGTH = 1000 };

struct rs_redactor {
	json_t *names;	 /* What is looked for, in lower case, and its alias. */
	json_t *aliases; /* The same for what was recognised by its form. */
	json_t *originals;
	unsigned counts[RS_IDENTIFIER_KINDS];
	/* For speed: the length of the longest name that begins with these two characters. */
	uint16_t longest[UCHAR_MAX + 1][UCHAR_MAX + 1];
};

struct rs_redactor *rs_redactor_create(void)
{
	struct rs_redactor *redactor = calloc(1, sizeof(*redactor));

	if (redactor) {
		redactor->names = json_object();
		redactor->aliases = json_object();
		redactor->originals = json_object();
	}
	return redactor;
}

void rs_redactor_destroy(struct rs_redactor *redactor)
{
	if (!redactor)
		return;
	json_decref(redactor->names);
	json_decref(redactor->aliases);
	json_decref(redactor->originals);
	free(redactor);
}

json_t *rs_redactor_aliases(const struct rs_redactor *redactor)
{
	return redactor->originals;
}

static struct rs_path lower_case(const char *text, size_t length)
{
	struct rs_path lower;

	length = MIN(length, sizeof(lower.text) - 1);
	for (size_t i = 0; i < length; i++)
		lower.text[i] = (char)tolower((unsigned char)text[i]);
	lower.text[length] = '\0';
	return lower;
}

/* An address keeps its family, on which the size of the headers and so the ceiling depend. */
const char *rs_redactor_alias(struct rs_redactor *redactor, enum rs_identifier_kind kind,
			      const char *key)
{
	static const char *const words[] = {
		[RS_HOST_NAME] = "host", [RS_HARDWARE_ID] = "id",	[RS_SERIAL] = "serial",
		[RS_FILE_PATH] = "path", [RS_USER_COMMAND] = "command",
	};
	struct rs_line alias = { "" };
	unsigned number;

	if (json_object_get(redactor->aliases, key))
		return rs_json_get_text(redactor->aliases, key);
	number = ++redactor->counts[kind];
	if (kind == RS_IPV4)
		RS_SAY(alias, "240.%u.%u.%u", number >> 16, (number >> 8) & 0xff, number & 0xff);
	else if (kind == RS_IPV6)
		RS_SAY(alias, "2001:db8::%x", number);
	else
		RS_SAY(alias, "anon-%s-%u", words[kind], number);
	json_object_set_new_nocheck(redactor->aliases, key, json_string(alias.text));
	if (kind <= RS_IPV6)
		rs_json_set_text(redactor->originals, alias.text, key);
	return rs_json_get_text(redactor->aliases, key);
}

static void look_for_piece(struct rs_redactor *redactor, const char *name, size_t length,
			   const char *alias)
{
	struct rs_path lower = lower_case(name, length);
	const unsigned char *start = (const unsigned char *)lower.text;

	if (!length || json_object_get(redactor->names, lower.text))
		return;
	json_object_set_new_nocheck(redactor->names, lower.text, json_string(alias));
	for (unsigned second = 0; second <= UCHAR_MAX; second++)
		if (length == 1 || second == start[1])
			redactor->longest[start[0]][second] =
				(uint16_t)MAX(redactor->longest[start[0]][second], length);
}

static void look_for(struct rs_redactor *redactor, const char *name, const char *alias)
{
	for (; strlen(name) / 2 >= PIECE_LENGTH; name += PIECE_LENGTH)
		look_for_piece(redactor, name, PIECE_LENGTH, alias);
	look_for_piece(redactor, name, strlen(name), alias);
}

/* Also as it is written in JSON, and as it may be in a file's name: 10-0-0-1, gpu_7. */
static void look_for_spellings(struct rs_redactor *redactor, const char *name, const char *alias)
{
	json_t *string = json_string(name);
	char *quoted = json_dumps(string, JSON_ENCODE_ANY);

	look_for(redactor, name, alias);
	if (quoted) {
		quoted[strlen(quoted) - 1] = '\0';
		look_for(redactor, quoted + 1, alias);
	}
	free(quoted);
	json_decref(string);
	for (const char *separator = "-_"; *separator; separator++) {
		struct rs_path other = rs_path("%s", name);

		for (char *at = other.text; (at = strpbrk(at, ".:-_")); at++)
			*at = *separator;
		look_for(redactor, other.text, alias);
	}
}

static void add_host(struct rs_redactor *redactor, const char *name)
{
	struct rs_path label = lower_case(name, strcspn(name, "."));
	const char *domain = name + strlen(label.text), *alias;
	struct rs_identifier address;

	rs_identifier_at(name, 0, &address);
	if (address.length && address.kind != RS_HOST_NAME) {
		if (address.key[0] && address.kind == RS_IPV4)
			look_for_spellings(redactor, address.key,
					   rs_redactor_alias(redactor, RS_IPV4, address.key));
		if (!name[address.length] || address.kind == RS_IPV6)
			return;
	}
	/* These are words of the folder's format, and tell nothing. */
	if (!label.text[0] ||
	    rs_has_word("local remote localhost simulated-sender simulated-receiver", label.text))
		return;
	alias = rs_redactor_alias(redactor, RS_HOST_NAME, label.text);
	look_for_spellings(redactor, name, alias);
	look_for_spellings(redactor, label.text, alias);
	if (domain[0] && strchr(domain + 1, '.'))
		look_for_spellings(redactor, domain + 1, "anon-domain");
}

/* What a command logs in to may also be named elsewhere, as in the name of its arm. */
static void add_ssh_hosts(struct rs_redactor *redactor, const char *command)
{
	struct rs_path copy = rs_path("%s", command);
	bool after_ssh = false, is_value = false;
	char *rest = copy.text, *word;

	while ((word = strtok_r(rest, " \t;&|()'\"", &rest))) {
		if (!after_ssh || is_value) {
			after_ssh |= strcmp(basename(word), "ssh") == 0;
			is_value = false;
		} else if (word[0] == '-') {
			is_value = word[1] && !word[2] && strchr("BbcDEeFIiJLlmOoPpQRSWw", word[1]);
		} else {
			add_host(redactor, strchr(word, '@') ? strrchr(word, '@') + 1 : word);
			after_ssh = false;
		}
	}
}

void rs_redactor_add(struct rs_redactor *redactor, enum rs_identifier_kind kind, const char *name)
{
	if (kind == RS_USER_COMMAND)
		add_ssh_hosts(redactor, name);
	if (kind == RS_HOST_NAME)
		add_host(redactor, name);
	/* Replacing the command "true" would break JSON, and so plain a word hides nothing. */
	else if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz")] && strlen(name) > 2 &&
		 strcmp(name, "/sys") != 0)
		look_for_spellings(
			redactor, name,
			rs_redactor_alias(redactor, kind, lower_case(name, strlen(name)).text));
}

void rs_redactor_add_folder(struct rs_redactor *redactor, const char *name, const char *alias)
{
	/* The alias stays as it is, although 1-run/ ends with run/. */
	look_for(redactor, alias, alias);
	look_for(redactor, rs_path("%s/", name).text, rs_path("%s/", alias).text);
}

/* NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth. */
static void add_value(struct rs_redactor *redactor, const char *key, json_t *value,
		      bool quotes_commands)
{
	const char *text = json_string_value(value), *inner_key;
	json_t *inner;
	size_t i;

	/* An arm's command is the user's. A cure's, which has no undo, is ours. */
	if (json_is_string(json_object_get(value, "undo")))
		rs_redactor_add(redactor, RS_USER_COMMAND, rs_json_get_text(value, "command"));
	json_object_foreach(value, inner_key, inner)
		add_value(redactor, inner_key, inner, quotes_commands);
	json_array_foreach(value, i, inner)
		add_value(redactor, key, inner, quotes_commands);
	if (!text)
		return;
	if (rs_has_word("host hosts hostname gid", key))
		rs_redactor_add(redactor, RS_HOST_NAME, text);
	else if (rs_has_word("token_file sysfs file", key) ||
		 (strcmp(key, "name") == 0 && (strchr(text, '/') || strstr(text, ".json"))))
		rs_redactor_add(redactor, RS_FILE_PATH, text);
	/* Nothing tells which words of the user's own text are names, so all of it goes. */
	else if (rs_has_word("undo description", key) ||
		 (quotes_commands && rs_has_word("failure why", key) && strchr(text, '`')))
		rs_redactor_add(redactor, RS_USER_COMMAND, text);
	/* Broadcom's 229.0.141.0 is no address. */
	else if (strcmp(key, "firmware") == 0 && strchr(text, '.') &&
		 !text[strspn(text, "0123456789.")])
		look_for(redactor, text, text);
}

/* A series from the user's file is named in free text, as "gpu-07 mlx5_0", and its folder too. */
static void add_series_name(struct rs_redactor *redactor, const char *name)
{
	struct rs_path host = rs_path("%s", name), in_folder;
	char *space = strrchr(host.text, ' ');

	if (fnmatch("@(mlx[45]_|mlx5_bond_|bnxt_re|ionic_|irdma|rxe)+([0-9])",
		    space ? space + 1 : name, FNM_EXTMATCH) == 0)
		*(space ? space : host.text) = '\0';
	/* The rank of srun's lines. */
	if (!host.text[strspn(host.text, "0123456789")])
		return;
	in_folder = host;
	for (char *at = in_folder.text; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '_')
			*at = '-';
	add_host(redactor, host.text);
	if (!json_object_get(redactor->names,
			     lower_case(in_folder.text, strlen(in_folder.text)).text))
		add_host(redactor, in_folder.text);
}

void rs_redactor_add_manifest(struct rs_redactor *redactor, json_t *manifest)
{
	/* The failure of an arm's command has the start of it, and the last line that it printed.
	 */
	bool quotes_commands = false;

	for (size_t i = 0; i < rs_json_get_length(manifest, "arms"); i++)
		quotes_commands |=
			!rs_json_text_is(rs_json_get_item(manifest, "arms", i), "undo", "");
	add_value(redactor, "", manifest, quotes_commands);
	add_series_name(redactor, rs_json_get_text(manifest, "name"));
	/* The file that a capture was read from. */
	rs_redactor_add(redactor, RS_FILE_PATH, rs_json_get_text(manifest, "source"));
}

static bool joins_word(char c, bool is_counter_table)
{
	return isalpha((unsigned char)c) || (is_counter_table && c == '_');
}

static bool counts_here(const char *text, size_t at, size_t length, bool is_counter_table)
{
	const char *start = text + at, *end = start + length;
	bool has_digit = strcspn(start, "0123456789") < length;
	char before = (char)(at ? start[-1] : ' ');

	if (before == '"' && *end == '"' && end[1] != ':')
		return true;
	/* 10.0.0.1 is not in 110.0.0.1 or in 10.0.0.12, and a host "42" not in every number. */
	if (strspn(start, "0123456789.-_") >= length)
		return length >= MIN_LENGTH_INSIDE_WORDS && !isdigit((unsigned char)before) &&
		       !isdigit((unsigned char)*end);
	if (has_digit && length >= MIN_LENGTH_WITH_DIGIT)
		return true;
	/* A host may be called "server" or "port", as a key of ours is. */
	if (strncmp(end + strspn(end, "abcdefghijklmnopqrstuvwxyz_"), "\":", 2) == 0)
		return false;
	if (length >= MIN_LENGTH_INSIDE_WORDS && !is_counter_table)
		return true;
	return !isdigit((unsigned char)before) && !joins_word(before, is_counter_table) &&
	       (end[-1] == '/' || !joins_word(*end, is_counter_table));
}

/* The length of the longest known name at @text[@at], or 0. */
static size_t name_at(const struct rs_redactor *redactor, const char *text, size_t at,
		      bool is_counter_table, const char **alias)
{
	const unsigned char *start = (const unsigned char *)text + at;
	size_t length = strnlen(text + at, redactor->longest[tolower(start[0])][tolower(start[1])]);
	struct rs_path lower;

	if (!length)
		return 0;
	for (lower = lower_case(text + at, length); length; lower.text[--length] = '\0') {
		*alias = json_string_value(json_object_get(redactor->names, lower.text));
		if (*alias && counts_here(text, at, length, is_counter_table))
			break;
	}
	return length;
}

void rs_redact(struct rs_redactor *redactor, const char *text, bool is_counter_table, FILE *out)
{
	for (size_t at = 0; text[at];) {
		const char *alias = NULL;
		size_t length = name_at(redactor, text, at, is_counter_table, &alias);
		size_t digits = length ? strspn(text + at + length, "0123456789") : 0;
		struct rs_identifier found;

		/* Beside a known node1, node12 is another host. */
		if (digits && strstr(alias, "-host-")) {
			length += digits;
			alias = rs_redactor_alias(redactor, RS_HOST_NAME,
						  lower_case(text + at, length).text);
		}
		rs_identifier_at(text, at, &found);
		if (found.length > length) {
			/* A known host keeps its alias where a domain follows it. */
			if (!length || found.kind != RS_HOST_NAME || text[at + length] != '.')
				alias = found.key[0]
						? rs_redactor_alias(redactor, found.kind, found.key)
						: NULL;
			length = found.length;
		}
		if (length && alias)
			fputs(alias, out);
		else if (length)
			fwrite(text + at, 1, length, out);
		else
			fputc_unlocked(text[at], out);
		at += length ? length : 1;
	}
}
