#include <unistd.h>

#include "base/queue.h"
#include "check.h"

struct item {
	uint32_t key, index, check;
};

static int by_key(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return (a->key > b->key) - (a->key < b->key);
}

/* The memory that the process has in mappings of temporary files; -1 if there is none. */
static long resident_kb(void)
{
	FILE *maps = fopen("/proc/self/smaps", "r");
	long total_kb = -1;
	bool ours = false;
	char line[PATH_MAX];

	while (fgets(line, sizeof(line), maps)) {
		ours |= strstr(line, "/rocescope-") && strstr(line, "(deleted)");
		if (ours && strncmp(line, "Rss:", 4) == 0) {
			total_kb = (total_kb < 0 ? 0 : total_kb) + strtol(line + 4, NULL, 10);
			ours = false;
		}
	}
	fclose(maps);
	return total_kb;
}

static void a_queue_keeps_its_items_with_or_without_room_for_the_file(void **state)
{
	enum { COUNT = 1 << 20 };
	const char *folder = scratch_folder();

	for (int room = 0; room <= 1; room++) {
		struct rs_queue queue = RS_PAGED_QUEUE_OF(uint64_t);
		uint64_t wrong = 0, *first;

		setenv("TMPDIR", room ? folder : "/dev/null", 1);
		for (uint64_t i = 0; i < COUNT; i++)
			wrong += !rs_queue_push(&queue, &(uint64_t){ 3 * i + 1 });
		first = rs_queue_at(&queue, 0);
		for (uint64_t i = 0; i < COUNT; i++)
			wrong += *(uint64_t *)rs_queue_at(&queue, i) != 3 * i + 1;
		assert_int_equal(wrong, 0);
		assert_int_equal(*first, 1);
		assert_true(room ? resident_kb() > 0 && resident_kb() < COUNT * 8 / 1024 / 2
				 : resident_kb() < 0);
		rs_queue_free(&queue);
		assert_true(resident_kb() < 0);
	}
}

static void any_order_is_sorted_and_no_item_is_lost(void **state)
{
	struct rs_random random = { 1 };

	for (unsigned trial = 0; trial < 10; trial++) {
		size_t count = trial ? rs_random_bits(&random) % 60000 : 0, wrong = 0;
		struct item *items = rs_paged_calloc(count + 1, sizeof(*items));
		bool *seen = calloc(count + 1, sizeof(*seen));

		for (uint32_t i = 0; i < count; i++) {
			const uint32_t keys[] = { rs_random_bits(&random), i, ~i, 7, i % 3 };

			wrong += items[i].key != 0;
			items[i] = (struct item){ keys[trial % 5], i, keys[trial % 5] ^ i };
		}
		rs_paged_sort(items, count, sizeof(*items), by_key);
		for (size_t i = 0; i < count; i++) {
			wrong += (i && items[i].key < items[i - 1].key) || seen[items[i].index] ||
				 items[i].check != (items[i].key ^ items[i].index);
			seen[items[i].index] = true;
		}
		assert_int_equal(wrong, 0);
		free(seen);
		rs_paged_free(items);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_queue_keeps_its_items_with_or_without_room_for_the_file),
		cmocka_unit_test(any_order_is_sorted_and_no_item_is_lost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
