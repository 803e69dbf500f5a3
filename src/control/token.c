#include "control/token.h"

#include <errno.h>
#include <nettle/base16.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "token_file.h"

enum { MIN_TOKEN_BYTES = 16, MAX_FILE_BYTES = 4096 };

#define BLANKS " \t\r\n"
#define UTF8_MARK "\xef\xbb\xbf"
#define MAKE_ONE "make one with: (umask 077; head -c 24 /dev/urandom | base64 > FILE)"

static struct token {
	bool is_set, is_required, is_declined;
	struct hmac_sha256_ctx key;
	struct rs_path exposed; /* The file, if everyone can read it. */
} token, outside_fleet;

/* @text has a zero after its @size bytes. @origin is for messages, which never quote the token. */
static int set_token(const char *text, size_t size, const char *origin, struct rs_error *err)
{
	const char *end = text + size;

	if (size > MAX_FILE_BYTES)
		return rs_refuse(err, MAKE_ONE, "%s holds over %d bytes, so it is not a token",
				 origin, MAX_FILE_BYTES);
	if (strncmp(text, UTF8_MARK, strlen(UTF8_MARK)) == 0)
		text += strlen(UTF8_MARK);
	text += strspn(text, BLANKS);
	while (end > text && end[-1] && strchr(BLANKS, end[-1]))
		end--;
	if (end == text)
		return rs_refuse(err, MAKE_ONE, "%s is empty, so it gives no token", origin);
	for (const char *at = text; at < end; at++)
		if (*at < ' ' || *at > '~')
			return rs_refuse(
				err, "save the token alone, as ASCII or UTF-8; or " MAKE_ONE,
				"%s has %s, and a token is one line of printable ASCII", origin,
				memchr(text, 0, (size_t)(end - text)) ? "zero bytes, as UTF-16 does"
				: strchr("\r\n", *at)		      ? "several lines"
								      : "other characters");
	if (end - text < MIN_TOKEN_BYTES)
		return rs_refuse(err, MAKE_ONE,
				 "the token in %s is too short: it needs at least %d characters",
				 origin, MIN_TOKEN_BYTES);
	hmac_sha256_set_key(&token.key, (size_t)(end - text), (const uint8_t *)text);
	token.is_set = true;
	token.exposed.text[0] = '\0';
	return 0;
}

/* Closes @in. */
static int read_token(FILE *in, const char *path, struct rs_error *err)
{
	char text[MAX_FILE_BYTES + 2] = "";
	size_t size = in ? fread(text, 1, MAX_FILE_BYTES + 1, in) : 0;
	struct stat status;
	int ret;

	if (in && !ferror(in))
		ret = set_token(text, size, path, err);
	else if (token.is_required)
		/* Not named: it may be the token itself, typed in place of its file. */
		ret = rs_refuse(err, "give --token-file the path of a file that holds the token",
				"cannot read the token file: %s", strerror(errno));
	else
		ret = rs_refuse(err, "make that file your own, or remove it",
				"cannot read the token in %s: %s", path, strerror(errno));
	if (!ret && in && fstat(fileno(in), &status) == 0 && (status.st_mode & S_IROTH))
		token.exposed = rs_path("%s", path);
	if (in)
		fclose(in);
	return ret;
}

int rs_token_load(const struct rs_token_options *options, struct rs_error *err)
{
	const char *text = getenv(RS_TOKEN_VARIABLE);
	struct rs_path path;
	FILE *in;

	token = (struct token){ .is_declined = options->none };
	if (options->none && options->file)
		return rs_refuse(err, "leave one out", "--no-token does not go with --token-file");
	if (options->none)
		return 0;
	token.is_required = options->file || text;
	if (options->file)
		return read_token(fopen(options->file, "re"), options->file, err);
	if (text)
		return set_token(text, strlen(text), "$" RS_TOKEN_VARIABLE, err);
	path = rs_token_file_path();
	in = rs_token_file_open();
	return !in && errno == ENOENT ? 0 : read_token(in, path.text, err);
}

int rs_token_ensure(struct rs_error *err)
{
	struct rs_token_hex random;
	struct rs_path path;
	int code;

	if (token.is_set || token.is_declined)
		return 0;
	if (rs_token_challenge(&random, err))
		return -err->code;
	path = rs_token_file_path();
	code = rs_token_file_create(random.text);
	if (!code)
		return read_token(rs_token_file_open(), path.text, err);
	return rs_fail(err, code,
		       "give one with --token-file or $" RS_TOKEN_VARIABLE
		       ", or set $XDG_CONFIG_HOME to a folder that you can write to; --no-token "
		       "admits anyone",
		       "cannot make a token in %s: %s", path.text[0] ? path.text : "a home folder",
		       strerror(code));
}

int rs_token_enter_fleet(const char *secret, struct rs_error *err)
{
	int ret;

	outside_fleet = token;
	if (token.is_required || token.is_declined)
		return 0;
	ret = secret[0] ? set_token(secret, strlen(secret), "the launcher's key", err)
			: rs_token_ensure(err);
	token.is_required = true;
	return ret;
}

void rs_token_leave_fleet(void)
{
	token = outside_fleet;
}

void rs_token_warn(const struct rs_notifier *notifier)
{
	if (token.exposed.text[0])
		rs_notify(notifier,
			  "every user of this host can read the token: run chmod 600 on %s",
			  token.exposed.text);
}

void rs_token_log_copy_command(const struct rs_notifier *notifier)
{
	if (token.is_set && !token.is_required)
		rs_notify(notifier,
			  "to copy the token to a client with another home folder: ssh CLIENT "
			  "'umask 077; mkdir -p .config/rocescope; cat >.config/rocescope/token' "
			  "<'%s'",
			  rs_token_file_path().text);
}

void rs_token_set_remedy(const char *host, struct rs_error *err)
{
	const struct rs_path parent = rs_parent_of(rs_token_file_path().text);
	const char *folder = parent.text, *owner = rs_token_file_owner();
	bool ipv6 = strchr(host, ':') != NULL;

	if (!token.is_required && !token.is_declined)
		snprintf(err->remedy, sizeof(err->remedy),
			 "copy it here%s%.24s: mkdir -p '%.100s' && scp -p "
			 "%s%.64s%s:.config/rocescope/token "
			 "'%.100s'; if the server was given one, use --token-file",
			 owner ? ", as " : "", owner ? owner : "", folder, ipv6 ? "[" : "", host,
			 ipv6 ? "]" : "", folder);
}

bool rs_token_is_set(void)
{
	return token.is_set;
}

bool rs_token_is_required(void)
{
	return token.is_required;
}

static struct rs_token_hex to_hex(const uint8_t bytes[RS_TOKEN_DIGEST_BYTES])
{
	struct rs_token_hex hex = { "" };

	base16_encode_update(hex.text, RS_TOKEN_DIGEST_BYTES, bytes);
	return hex;
}

int rs_token_challenge(struct rs_token_hex *challenge, struct rs_error *err)
{
	uint8_t bytes[RS_TOKEN_DIGEST_BYTES];

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		return rs_fail(err, errno, "allow the getrandom system call",
			       "cannot get random bytes: %s", strerror(errno));
	*challenge = to_hex(bytes);
	return 0;
}

struct rs_token_hex rs_token_sign(const char *text)
{
	struct hmac_sha256_ctx hmac = token.key;
	uint8_t digest[RS_TOKEN_DIGEST_BYTES];

	hmac_sha256_update(&hmac, strlen(text), (const uint8_t *)text);
	hmac_sha256_digest(&hmac, sizeof(digest), digest);
	return to_hex(digest);
}

bool rs_token_verify(const char *text, const char *signature)
{
	struct rs_token_hex expected = rs_token_sign(text);

	return strlen(signature) == strlen(expected.text) &&
	       memeql_sec(signature, expected.text, sizeof(expected.text));
}
