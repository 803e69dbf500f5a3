/* Replaces what identifies a site, with the same alias wherever it appears. See docs/ticket.md. */
#pragma once

#include "base/json.h"
#include "identifiers.h"

struct rs_redactor;

/* NULL if out of memory. */
struct rs_redactor *rs_redactor_create(void);
void rs_redactor_destroy(struct rs_redactor *redactor);

/* All names must be added before the first text is redacted. */
void rs_redactor_add(struct rs_redactor *redactor, enum rs_identifier_kind kind, const char *name);
/* Adds the hosts, files and user's commands that a run.json names. */
void rs_redactor_add_manifest(struct rs_redactor *redactor, json_t *manifest);
/* From now on the folder @name, where a path has it, becomes @alias. */
void rs_redactor_add_folder(struct rs_redactor *redactor, const char *name, const char *alias);

/* The alias of @key, which is made on its first use. */
const char *rs_redactor_alias(struct rs_redactor *redactor, enum rs_identifier_kind kind,
			      const char *key);

/* In a table of counters, a host called "rx" is not looked for inside rx_bytes. */
void rs_redact(struct rs_redactor *redactor, const char *text, bool is_counter_table, FILE *out);

/* An object of each alias of a host or an address, and what it replaced. */
json_t *rs_redactor_aliases(const struct rs_redactor *redactor);
