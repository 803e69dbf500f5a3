/*
 * Single messages over one QP: SENDs with 32 bits of immediate data, and the plain WRITEs and READs
 * of a latency run. One thread at a time.
 */
#pragma once

#include "traffic/endpoint.h"

/* Keeps @count receives posted on @qp, or as many as it takes. */
int rs_single_expect(struct rs_endpoint *endpoint, size_t qp, size_t count, struct rs_error *err);

/* Up to the flow's size, and inline if the QP can. The flow's depth may be under way. */
int rs_single_send(struct rs_endpoint *endpoint, size_t qp, uint32_t bytes, uint32_t word,
		   struct rs_error *err);
/* On the first QP, and of the flow's size. A WRITE ends with @last_byte. */
int rs_single_write(struct rs_endpoint *endpoint, uint8_t last_byte, struct rs_error *err);
int rs_single_read(struct rs_endpoint *endpoint, struct rs_error *err);
/* A plain WRITE gives its target no completion. Returns the last byte if it has changed, or 0. */
uint8_t rs_single_written(struct rs_endpoint *endpoint);
/* Those of @qp whose completion rs_single_poll() has not yet seen. */
size_t rs_single_outstanding(const struct rs_endpoint *endpoint, size_t qp);

struct rs_arrival {
	size_t qp;
	uint32_t bytes, word; /* Empty messages are left over from rs_endpoint_meet(). */
	bool read;	      /* It is the data of our own READ. */
};

/* For the QPs of one thread. 1 with @arrival, 0 if none has come, negative if a QP has failed. */
int rs_single_poll(struct rs_endpoint *endpoint, size_t thread, struct rs_arrival *arrival,
		   struct rs_error *err);
