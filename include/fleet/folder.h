/* Where a fleet keeps its ranks' runs. */
#pragma once

#include "base/files.h"

#define RS_FLEET_KIND "fleet"
#define RS_RANK_PREFIX "rank-"
#define RS_RANKS_LOG "ranks.log"
/* Rank 0's copies are kept apart: on a shared file system the ranks' own folders are there too. */
#define RS_GATHERED_FOLDER "gathered"

enum { RS_MAX_RANK_FOLDERS = 64, RS_RANK_FOLDER_SIZE = 96 };

/* Whether @name, which may be NULL, is "rank-3" or "rank-3-mlx5_0-1" for a @rank of 3. */
bool rs_is_rank_folder(const char *name, size_t rank);

/* The rank's own folder or rank 0's copy of it, whichever has more rows. */
struct rs_path rs_fullest_folder(const char *parent, const char *name);
