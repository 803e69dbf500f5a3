/* The parts of a host's facts. */
#pragma once

#include "doctor/gather.h"
#include "sources/sysfs.h"

/* Sets @key if the file holds a whole number. */
void rs_gather_number(json_t *facts, const char *key, const char *path);

/* Adds the limit on locked memory, and whether this process is free of it. */
void rs_gather_memlock(json_t *host);
void rs_gather_governors(json_t *host, const char *sysfs);
void rs_gather_numa(json_t *facts, const struct rs_source_port *at);
/* Adds why verbs does not offer @device. */
void rs_gather_access(json_t *facts, const char *device);

/* For a port that verbs does not offer. False if the tree does not show its GIDs. */
bool rs_read_gids(const struct rs_source_port *at, struct rs_port *port);
/* A new object. @port is NULL if its GIDs are unknown. */
json_t *rs_gather_port(struct rs_source_port at, const struct rs_port *port, int64_t gid_index);
void rs_gather_qos(json_t *facts, struct rs_source_port at);

/* Adds @gid's subnet to the list @subnets, if several interfaces share it and it is not there. */
void rs_gather_subnet(json_t *subnets, const struct rs_gid *gid);

/* By the shorter of their prefixes. False if either is unknown. */
bool rs_subnets_overlap(const struct rs_gid *a, const struct rs_gid *b);
