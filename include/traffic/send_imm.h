/* Single SENDs over one QP, each with 32 bits of immediate data. One thread at a time. */
#pragma once

#include "traffic/endpoint.h"

/* Keeps @count receives posted on @qp, or as many as it takes. */
int rs_send_imm_expect(struct rs_endpoint *endpoint, size_t qp, size_t count, struct rs_error *err);

/* Up to the flow's size, and inline if that is small. The flow's depth may be under way. */
int rs_send_imm_send(struct rs_endpoint *endpoint, size_t qp, uint32_t bytes, uint32_t word,
		     struct rs_error *err);
/* Those of @qp whose completion rs_send_imm_poll() has not yet seen. */
size_t rs_send_imm_outstanding(const struct rs_endpoint *endpoint, size_t qp);

struct rs_arrival {
	size_t qp;
	uint32_t bytes, word; /* Empty messages are left over from rs_endpoint_meet(). */
};

/* For the QPs of one thread. 1 with @arrival, 0 if none has come, negative if a QP has failed. */
int rs_send_imm_poll(struct rs_endpoint *endpoint, size_t thread, struct rs_arrival *arrival,
		     struct rs_error *err);
