/* The secret that a server and its clients share. A process has one, or none. */
#pragma once

#include "base/error.h"

#define RS_TOKEN_VARIABLE "ROCESCOPE_TOKEN"

struct rs_token_options {
	const char *file; /* --token-file */
	bool none;	  /* --no-token */
};

/*
 * Before any thread. Takes the token from @options, or else from $ROCESCOPE_TOKEN, or else from the
 * default file if there is one.
 */
int rs_token_load(const struct rs_token_options *options, struct rs_error *err);
/* After that, for a listener: with no token and no --no-token, it makes the default file. */
int rs_token_ensure(struct rs_error *err);

/*
 * The same for the ranks of a fleet, but the launcher's @secret comes before the default file. It
 * may be empty. Leaving brings back what rs_token_load() gave, for a server outside the fleet.
 */
int rs_token_enter_fleet(const char *secret, struct rs_error *err);
void rs_token_leave_fleet(void);

bool rs_token_is_set(void);
/* Whether the other end must prove that it has it. The default one is only offered. */
bool rs_token_is_required(void);

/* Says so if other users can read the token's file. */
void rs_token_warn(const struct rs_notifier *notifier);
/* For a server's log: how to get the default token to a client. */
void rs_token_log_copy_command(const struct rs_notifier *notifier);
/* For a client that @host has refused: puts into @err how to get the token from there. */
void rs_token_set_remedy(const char *host, struct rs_error *err);

enum { RS_TOKEN_DIGEST_BYTES = 32 };

struct rs_token_hex {
	char text[2 * RS_TOKEN_DIGEST_BYTES + 1];
};

/* New random bytes, for the other end to sign. */
int rs_token_challenge(struct rs_token_hex *challenge, struct rs_error *err);
/* HMAC-SHA-256 of @text under the token. */
struct rs_token_hex rs_token_sign(const char *text);
/* In a time that does not depend on where they differ. */
bool rs_token_verify(const char *text, const char *signature);
