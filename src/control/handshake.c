#include "control/handshake.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "control/messages.h"

#define GIVE_TOKEN "with --token-file FILE or $" RS_TOKEN_VARIABLE

struct statement {
	char text[32 + 2 * sizeof(struct rs_token_hex)];
};

/* It names the signer, so that neither end's proof can be played back to it. */
static struct statement statement_of(const char *signer, const struct rs_handshake *handshake)
{
	struct statement out;

	snprintf(out.text, sizeof(out.text), "rocescope %s %s %s", signer,
		 handshake->of_client.text, handshake->of_server.text);
	return out;
}

static json_t *signed_by(const char *signer, const struct rs_handshake *handshake, json_t *message)
{
	json_object_set_new(message, "proof",
			    json_string(rs_token_sign(statement_of(signer, handshake).text).text));
	return message;
}

static bool is_signed_by(const char *signer, const struct rs_handshake *handshake,
			 const json_t *message)
{
	return rs_token_verify(statement_of(signer, handshake).text,
			       rs_json_get_text(message, "proof"));
}

static int take_challenge(const json_t *message, struct rs_token_hex *challenge,
			  struct rs_error *err)
{
	const char *text = rs_json_get_text(message, "challenge");
	size_t digits = strspn(text, "0123456789abcdef");

	if (digits != sizeof(challenge->text) - 1 || text[digits])
		return rs_malformed("challenge", err);
	memcpy(challenge->text, text, sizeof(challenge->text));
	return 0;
}

json_t *rs_handshake_hello(struct rs_handshake *handshake, struct rs_error *err)
{
	json_t *hello;

	if (rs_token_is_set() && rs_token_challenge(&handshake->of_client, err))
		return NULL;
	hello = rs_hello_to_json();
	if (!hello)
		rs_out_of_memory(err);
	if (rs_token_is_set())
		json_object_set_new(hello, "challenge", json_string(handshake->of_client.text));
	return hello;
}

json_t *rs_handshake_proof(struct rs_handshake *handshake, const json_t *answer,
			   struct rs_error *err)
{
	json_t *proof;

	if (take_challenge(answer, &handshake->of_server, err))
		return NULL;
	proof = json_pack("{ss}", "type", "proof");
	if (!proof)
		rs_out_of_memory(err);
	return signed_by("client", handshake, proof);
}

int rs_handshake_check_server(const struct rs_handshake *handshake, const json_t *hello,
			      struct rs_error *err)
{
	if (rs_hello_check(hello, RS_SERVER, err))
		return -err->code;
	if (!rs_token_is_required() || is_signed_by("server", handshake, hello))
		return 0;
	if (!handshake->of_server.text[0])
		return rs_fail(err, EKEYREJECTED,
			       "start the server " GIVE_TOKEN "; or give neither here",
			       "it has no token, so it cannot prove who it is");
	return rs_fail(err, EKEYREJECTED,
		       "give both ends the same token, and check the host and -p: another program "
		       "may listen there",
		       "it did not prove that it has the token");
}

int rs_handshake_receive(struct rs_handshake *handshake, const json_t *message, json_t **challenge,
			 struct rs_error *err)
{
	*challenge = NULL;
	if (handshake->of_server.text[0]) {
		if (rs_message_is(message, "proof") && is_signed_by("client", handshake, message))
			return 0;
		return rs_fail(err, ENOKEY, "give both ends the same token, " GIVE_TOKEN,
			       "the token is wrong");
	}
	if (rs_hello_check(message, RS_CLIENT, err))
		return -err->code;
	if (!rs_token_is_set())
		return 0;
	if (!json_object_get(message, "challenge"))
		return rs_fail(err, ENOKEY, "give the client the server's token, " GIVE_TOKEN,
			       "a token is needed, and the client has none");
	if (take_challenge(message, &handshake->of_client, err) ||
	    rs_token_challenge(&handshake->of_server, err))
		return -err->code;
	*challenge =
		json_pack("{ss ss}", "type", "challenge", "challenge", handshake->of_server.text);
	return *challenge ? 0 : rs_out_of_memory(err);
}

json_t *rs_handshake_welcome(const struct rs_handshake *handshake)
{
	json_t *hello = rs_hello_to_json();

	return rs_token_is_set() && !handshake->load_only ? signed_by("server", handshake, hello)
							  : hello;
}
