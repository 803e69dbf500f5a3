/* Rank 0's copies of the ranks' folders. A rank's messages are not trusted. */
#pragma once

#include <jansson.h>

#include "fleet/folder.h"

/* Fails if @parent holds a run, or a rank's folder. */
int rs_check_parent_is_free(const char *parent, struct rs_error *err);

/* Stores a "file" message for the folder @name. One that is malformed fails with EPROTO. */
int rs_store_upload(const char *parent, const char *name, const json_t *message,
		    struct rs_error *err);

/* Drops the copy if the rank's own folder shows here, and moves it to that place if not. */
void rs_finish_upload(const char *parent, const char *name);
