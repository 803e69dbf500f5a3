/* Recognises, by their form alone, the parts of a text that identify a host or a site. */
#pragma once

#include <stddef.h>

enum rs_identifier_kind {
	RS_HOST_NAME,
	RS_IPV4,
	RS_IPV6,
	RS_HARDWARE_ID, /* A MAC address or a GUID. */
	RS_SERIAL,
	RS_FILE_PATH,
	RS_USER_COMMAND,
	RS_IDENTIFIER_KINDS
};

struct rs_identifier {
	enum rs_identifier_kind kind;
	size_t length; /* In the text. 0 if there is none. */
	char key[256]; /* The same for every spelling of it. Empty if it identifies nobody. */
};

/* The one that begins at @text[@at]. */
void rs_identifier_at(const char *text, size_t at, struct rs_identifier *found);
