/* The default token's file, in the user's configuration folder. Under sudo, that of its caller. */
#pragma once

#include "base/files.h"

/* Empty if the user has no home folder. */
struct rs_path rs_token_file_path(void);

/* The user who called sudo, whose file it must then be; otherwise NULL. */
const char *rs_token_file_owner(void);

/* As fopen(). errno is ENOENT also if the folder is out of reach. */
FILE *rs_token_file_open(void);

/* Writes @text to it, unless it is there already. Returns an errno value. */
int rs_token_file_create(const char *text);
