/* `make rack-accuracy`: usage is rack_accuracy FIRST_SEED RACKS MAX_HOSTS MAX_NOISE_PERCENT. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/racks.h"

int main(int argc, char **argv)
{
	unsigned long racks, right = 0, sound_failed = 0;

	if (argc != 5) {
		fputs("usage: rack_accuracy FIRST_SEED RACKS MAX_HOSTS MAX_NOISE_PERCENT\n",
		      stderr);
		return 2;
	}
	racks = strtoul(argv[2], NULL, 10);
	for (unsigned long i = 0; i < racks; i++) {
		struct rack_score score = try_rack((struct rack_trial){
			strtoull(argv[1], NULL, 10) + i, strtoul(argv[3], NULL, 10),
			strtod(argv[4], NULL) / 100, true });

		right += score.right;
		sound_failed += score.sound_failed;
	}
	printf("%lu simulated racks: the right parts in %lu, a sound port failed in %lu\n", racks,
	       right, sound_failed);
	return 100 * right < 99 * racks || 100 * sound_failed > racks;
}
