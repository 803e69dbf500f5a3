/* One client's session at the server, from our hello to its stop. */
#pragma once

#include "pending_clients.h"
#include "quota.h"

/* Takes ownership of @client's channel. Reports a failure to the client and to @log. */
int rs_serve_session(const struct rs_pending_client *client, const struct rs_server_config *config,
		     struct rs_account account, struct rs_server_log *log);

/* @usual_ns, unless the config has a shorter timeout. */
int64_t rs_server_limit_ns(const struct rs_server_config *config, int64_t usual_ns);
