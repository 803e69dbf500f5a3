/* What each client's process holds, in memory that all of a server's processes share. */
#pragma once

#include "control/client.h"
#include "serve/server.h"

struct rs_quota;

/* One client's entry in it. */
struct rs_account {
	struct rs_quota *quota;
	size_t index;
};

/* On failure: NULL, with @err set. */
struct rs_quota *rs_quota_create(const struct rs_caps *caps, struct rs_error *err);
/* Accepts NULL. */
void rs_quota_destroy(struct rs_quota *quota);
/* Whether the latest setup said that its command will connect again. */
bool rs_quota_expects_more(const struct rs_quota *quota);

/* The listening process opens accounts, and closes each when its process has ended. */
int rs_account_open(struct rs_quota *quota, struct rs_account *account, struct rs_error *err);
void rs_account_close(struct rs_account account);
bool rs_account_has_setup(struct rs_account account);

/* The client's process makes these two calls. */
void rs_account_note_setup(struct rs_account account, bool more);
/* Fails, naming the cap and its option, if @setup needs more than is left after @timeout_ns. */
int rs_account_claim(struct rs_account account, const struct rs_setup *setup, int64_t timeout_ns,
		     struct rs_error *err);
