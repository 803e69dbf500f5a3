/* The server's half of `doctor`. */
#ifndef RS_SERVE_DOCTOR_REQUESTS_H
#define RS_SERVE_DOCTOR_REQUESTS_H

#include <jansson.h>

#include "serve/server.h"

/* The answer to an "inspect": a new object. On failure: NULL, with @err set. */
json_t *rs_answer_inspect(const json_t *request, const struct rs_server_config *config,
			  struct rs_error *err);

#endif
