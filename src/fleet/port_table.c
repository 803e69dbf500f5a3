#include "port_table.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/text.h"
#include "fleet/pairs_folder.h"

/* "mlx5_0/1", or empty if the rank found no port. */
static struct rs_path name_of(const struct rs_rank *rank)
{
	return rank->port.number ? rs_path("%s/%u", rank->port.device, rank->port.number)
				 : (struct rs_path){ "" };
}

static struct rs_path key_of(const struct rs_rank *rank, const char *name)
{
	return rs_path("%zu %s", rank->row, name);
}

size_t rs_index_of(json_t *indexes, const char *key)
{
	if (!json_object_get(indexes, key))
		json_object_set_new(indexes, key,
				    json_integer((json_int_t)json_object_size(indexes)));
	return rs_json_get_count(indexes, key);
}

static size_t count_up(json_t *counts, const char *key)
{
	size_t before = rs_json_get_count(counts, key);

	json_object_set_new(counts, key, json_integer((json_int_t)before + 1));
	return before;
}

/* On one host, ranks that share a port form a rail. If any has a port to itself, all form one. */
static void place_on_one_host(struct rs_rank_table *table)
{
	json_t *rails = json_object(), *counts = json_object();
	struct rs_rank *rank;
	bool alone = false;

	rs_for_each_joined(rank, table) {
		rank->rail = rs_index_of(rails, name_of(rank).text);
		rank->row = count_up(counts, name_of(rank).text);
	}
	rs_for_each_joined(rank, table)
		alone |= rs_json_get_count(counts, name_of(rank).text) == 1;
	rs_for_each_joined(rank, table)
		if (alone) {
			rank->rail = 0;
			rank->row = rs_rank_number(table, rank);
		}
	json_decref(rails);
	json_decref(counts);
}

/* Two ranks on one port would halve each other's rate, and fail their partners' ports too. */
static void refuse_shared_ports(struct rs_leader *leader, bool *is_short)
{
	json_t *taken = json_object();
	struct rs_rank *rank;
	struct rs_error why;

	rs_for_each_joined(rank, &leader->table) {
		if (!rank->port.number || !count_up(taken, key_of(rank, name_of(rank).text).text))
			continue;
		rs_fail(&why, ENODEV,
			"`rocescope doctor` there says which port is down; start one rank for each "
			"port, and give -d all or a list",
			"its host has fewer active ports than ranks");
		rank->port = (struct rs_listed_port){ 0 };
		is_short[rank->row] = true;
		rs_leader_lose(leader, rank, RS_RANK_FAILED, rs_now_ns(), &why);
	}
	json_decref(taken);
}

/*
 * Where a port is down, `-d all` gives the later ranks the next rail's port. So the ranks of such a
 * host go to the rail on which the other hosts have a port of that name.
 */
static void match_rails_by_name(struct rs_rank_table *table, const bool *is_short)
{
	json_t *rails = json_object();
	struct rs_rank *rank, *other;

	rs_for_each_joined(rank, table)
		if (!is_short[rank->row] && rank->port.number &&
		    !json_object_get(rails, name_of(rank).text))
			json_object_set_new(rails, name_of(rank).text,
					    json_integer((json_int_t)rank->rail));
	rs_for_each_joined(rank, table) {
		size_t rail = rs_json_get_count(rails, name_of(rank).text);

		if (!is_short[rank->row] || !json_object_get(rails, name_of(rank).text))
			continue;
		rs_for_each_joined(other, table)
			if (other->row == rank->row && other->rail == rail)
				other->rail = rank->rail;
		rank->rail = rail;
	}
	json_decref(rails);
}

void rs_place_ports(struct rs_leader *leader)
{
	struct rs_rank_table *table = &leader->table;
	bool *is_short = calloc(table->size, sizeof(*is_short));
	json_t *hosts = json_object(), *counts = json_object();
	struct rs_rank *rank;

	/* Ranks of a host count up as its local ranks do, and a launcher need not give those. */
	rs_for_each_joined(rank, table) {
		size_t before = count_up(counts, rank->host);

		rank->row = rs_index_of(hosts, rank->host);
		rank->rail = rank->local_rank ? rank->local_rank : before;
	}
	if (!is_short) {
		rs_out_of_memory(&leader->failure);
	} else if (json_object_size(hosts) == 1) {
		place_on_one_host(table);
	} else {
		refuse_shared_ports(leader, is_short);
		match_rails_by_name(table, is_short);
	}
	json_decref(hosts);
	json_decref(counts);
	free(is_short);
}

int rs_make_grid(const struct rs_rank_table *table, struct rs_schedule_grid *grid,
		 struct rs_error *err)
{
	const struct rs_rank *rank;

	*grid = (struct rs_schedule_grid){ 1, 1, .cross_rail = table->config->cross_rail };
	rs_for_each_joined(rank, table) {
		grid->hosts = MAX(grid->hosts, rank->row + 1);
		grid->rails = MAX(grid->rails, rank->rail + 1);
	}
	grid->ports = reallocarray(NULL, grid->hosts * grid->rails, sizeof(*grid->ports));
	if (!grid->ports)
		return rs_out_of_memory(err);
	for (size_t i = 0; i < grid->hosts * grid->rails; i++)
		grid->ports[i] = RS_NO_PORT;
	rs_for_each_joined(rank, table)
		if (rank->state == RS_RANK_READY)
			grid->ports[rank->rail * grid->hosts + rank->row] =
				rs_rank_number(table, rank);
	return 0;
}

static json_t *port_to_json(const struct rs_rank_table *table, const struct rs_rank *rank)
{
	static const char *const keys[] = { "inventory", "findings" };
	json_t *port = json_pack("{sI}", "rank", (json_int_t)rs_rank_number(table, rank));

	if (!rank->joined)
		return port;
	json_object_update_new(port, json_pack("{ss sI sO*}", "host", rank->host, "rail",
					       (json_int_t)rank->rail, "counters", rank->counters));
	if (!rank->port.device[0])
		return port;
	rs_json_set_text(port, "device", rank->port.device);
	if (rank->port.number)
		json_object_set_new(port, "port", json_integer(rank->port.number));
	for (size_t i = 0; i < RS_COUNT_OF(keys); i++)
		json_object_set(port, keys[i], json_object_get(rank->description, keys[i]));
	return port;
}

static json_t *unused_ports(const struct rs_rank_table *table)
{
	json_t *unused = json_array(), *seen = json_object();
	const struct rs_rank *rank;
	const json_t *port;
	size_t i;

	rs_for_each_joined(rank, table)
		count_up(seen, rs_path("%s %s", rank->host, name_of(rank).text).text);
	rs_for_each_joined(rank, table)
		json_array_foreach(json_object_get(rank->description, "asked"), i, port) {
			const char *device = rs_json_get_word(port, "device", "?");
			json_int_t number = rs_json_get_integer(port, "port");

			if (!count_up(seen, rs_path("%s %s/%lld", rank->host, device, number).text))
				json_array_append_new(unused,
						      json_pack("{ss ss sI}", "host", rank->host,
								"device", device, "port", number));
		}
	json_decref(seen);
	return unused;
}

/*
 * QoS is most of a port's values, and written for each of 8,192 ports it passes the JSON reader's
 * limit. @firsts has the first rank with each set of settings.
 */
static json_t *share_qos(json_t *port, json_t *firsts)
{
	json_t *inventory = json_copy(json_object_get(port, "inventory"));
	json_t *settings = json_copy(json_object_get(inventory, "qos"));
	json_t *own = json_pack("{sO*}", "netdev", json_object_get(settings, "netdev"));
	char *key;

	json_object_del(settings, "netdev");
	key = json_dumps(settings, JSON_COMPACT);
	if (key && json_object_get(firsts, key)) {
		json_object_set(inventory, "qos", own);
		json_object_set(port, "inventory", inventory);
		json_object_set(port, "qos_as_rank", json_object_get(firsts, key));
	} else if (key) {
		json_object_set(firsts, key, json_object_get(port, "rank"));
	}
	free(key);
	json_decref(own);
	json_decref(settings);
	json_decref(inventory);
	return port;
}

int rs_save_ports(const struct rs_rank_table *table, struct rs_error *err)
{
	json_t *ports = json_array(), *firsts = json_object(), *all;
	int ret;

	for (size_t i = 0; i < table->size; i++)
		json_array_append_new(ports,
				      share_qos(port_to_json(table, &table->ranks[i]), firsts));
	json_decref(firsts);
	all = json_pack("{so so}", "ports", ports, "unused_ports", unused_ports(table));
	ret = rs_json_save(rs_path("%s/" RS_PORTS_FILE, table->config->session.folder).text, all,
			   err);
	json_decref(all);
	return ret;
}
