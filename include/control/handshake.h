/* The hellos, and the proofs that both ends have the token. No socket is touched here. */
#pragma once

#include <jansson.h>

#include "control/token.h"

/* Starts as all zeros. Without a token it stays so. */
struct rs_handshake {
	struct rs_token_hex of_client, of_server; /* Their challenges. */
	bool load_only; /* The server has admitted a client that lacks its token. */
};

/* The client's two messages, as new objects. On failure: NULL, with @err set. */
json_t *rs_handshake_hello(struct rs_handshake *handshake, struct rs_error *err);
/* @answer is the server's first message. */
json_t *rs_handshake_proof(struct rs_handshake *handshake, const json_t *answer,
			   struct rs_error *err);
/* Fails unless @hello is of our version, from a server that has our token if that is required. */
int rs_handshake_check_server(const struct rs_handshake *handshake, const json_t *hello,
			      struct rs_error *err);

/*
 * The server's side. Sets @challenge to a new message to send, or to NULL if the client is
 * admitted. Fails with -ENOKEY if the token is missing or wrong.
 */
int rs_handshake_receive(struct rs_handshake *handshake, const json_t *message, json_t **challenge,
			 struct rs_error *err);
/* The server's hello, a new object, for an admitted client. */
json_t *rs_handshake_welcome(const struct rs_handshake *handshake);
