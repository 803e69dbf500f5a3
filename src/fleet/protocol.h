/* What both ends of a connection to rank 0 agree on. */
#pragma once

#include "base/files.h"
#include "control/channel.h"
#include "control/clock_offset.h"
#include "control/messages.h"
#include "control/protocol.h"
#include "control/tcp.h"
#include "control/token.h"

#define RS_FOLDER_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

/* What @side signs with the token. Naming the side keeps a proof from being played back. */
static inline struct rs_path rs_fleet_claim(const char *side, const char *job,
					    const char *challenge)
{
	return rs_path("rocescope fleet %s %s %.64s", side, job, challenge);
}

static inline json_t *rs_fleet_proof(const char *side, const char *job, const char *challenge)
{
	return rs_token_is_set()
		       ? json_string(rs_token_sign(rs_fleet_claim(side, job, challenge).text).text)
		       : NULL;
}

#define RS_SAME_TOKEN                                                                              \
	"ranks that share no home folder need one token: before the launcher, export "             \
	"ROCESCOPE_TOKEN=$(head -c 24 /dev/urandom | base64), which mpirun passes on with -x "     \
	"ROCESCOPE_TOKEN; or give each the same --token-file"
