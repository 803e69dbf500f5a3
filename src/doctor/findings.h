/* What the checks share. They read facts and write findings, and touch nothing else. */
#pragma once

#include "doctor/doctor.h"

#define RS_HERE "local"
#define RS_THERE "remote"

struct rs_subject {
	json_t *report;
	const char *host;   /* RS_HERE or RS_THERE: where the fix is to be run. */
	const json_t *port; /* NULL for the host as a whole. */
};

/* Returns the finding's list of commands, for rs_fix(). */
json_t *rs_find(const struct rs_subject *subject, enum rs_severity severity, const char *id,
		const char *format, ...) __attribute__((format(printf, 4, 5)));
/* Facts go into a command only through rs_json_get_word(), or as numbers. */
void rs_fix(json_t *commands, const char *format, ...) __attribute__((format(printf, 2, 3)));
void rs_leave_unchecked(const struct rs_subject *subject, const char *check, const char *why);

const json_t *rs_facts_of_host(const json_t *report, const char *host);
/* The facts of the port at one @end of a pair, or NULL. */
const json_t *rs_facts_of_end(const json_t *report, const char *host, const json_t *end);
/* The end of a pair that is opposite the subject's port, or NULL. */
const json_t *rs_partner(const struct rs_subject *subject);

void rs_check_port(const struct rs_subject *subject);
/* Adds what raises the RDMA MTU of @port, a port's facts or the end of a pair, to @mtu_bytes. */
void rs_fix_mtu(json_t *commands, const json_t *port, int64_t mtu_bytes);

void rs_check_pcie(const struct rs_subject *subject);
/* @in_use: the GPU in the facts is a run's, and not just the nearest. */
void rs_check_gpu(const struct rs_subject *subject, bool in_use);
void rs_check_numa(const struct rs_subject *subject);
void rs_check_governors(const struct rs_subject *subject);
/* @needed_bytes is 0 if this is not for a run. */
void rs_check_memlock(const struct rs_subject *subject, const json_t *memlock,
		      int64_t needed_bytes);

/* Before the routes, whose fault may be one of these. */
void rs_check_subnets(const struct rs_subject *subject, const json_t *subnets);
void rs_check_route(const struct rs_subject *subject, const json_t *route);
void rs_check_pair(json_t *report, const json_t *pair);

/* Of all the active RoCE ports of both hosts, each alone and against the others. */
void rs_check_qos(json_t *report);
