/* docs/acceptance.md describes these racks. */
#include "racks.h"

#include "analysis/rack.h"
#include "check.h"

#define CEILING_GBPS 392.0

struct plant {
	enum rs_rack_part part;
	unsigned index, to;
	bool both_ways;
	double share;
};

struct world {
	struct rs_random random;
	unsigned hosts, rails, rounds, plant_count;
	double level, noise, missing, *port_levels;
	bool multiplies; /* Two faults on a flow: their product, or the worse. */
	struct plant plants[3];
	struct rs_rack_port *ports;
	struct rs_pair_flow *flows;
	size_t count;
};

static unsigned below(struct world *world, size_t limit)
{
	return rs_random_bits(&world->random) % limit;
}

static bool hits(const struct world *world, const struct plant *plant, unsigned from, unsigned to)
{
	switch (plant->part) {
	case RS_PART_FABRIC:
		return true;
	case RS_PART_RAIL:
		return world->ports[from].rail == plant->index;
	case RS_PART_HOST:
		return world->ports[from].host == plant->index ||
		       world->ports[to].host == plant->index;
	case RS_PART_PORT:
		return from == plant->index || to == plant->index;
	case RS_PART_SENDER:
		return from == plant->index;
	case RS_PART_RECEIVER:
		return to == plant->index;
	default:
		return (from == plant->index && to == plant->to) ||
		       (plant->both_ways && to == plant->index && from == plant->to);
	}
}

static double share_of(const struct world *world, unsigned from, unsigned to,
		       const struct plant *without)
{
	double share = 1;

	for (const struct plant *plant = world->plants; plant < world->plants + world->plant_count;
	     plant++)
		if (plant != without && hits(world, plant, from, to))
			share = world->multiplies ? share * plant->share
						  : fmin(share, plant->share);
	return share;
}

static bool has_port(const struct world *world, const struct plant *plant, unsigned port)
{
	return plant->part == RS_PART_FABRIC ||
	       (plant->part == RS_PART_RAIL   ? world->ports[port].rail == plant->index
		: plant->part == RS_PART_HOST ? world->ports[port].host == plant->index
					      : port == plant->index) ||
	       (plant->part == RS_PART_PATH && port == plant->to);
}

/* A fault must cost 10% beside the others, in most of its flows, or nothing could find it. */
static bool is_visible(const struct world *world, const struct plant *plant)
{
	size_t flows = 0, costly = 0;

	for (size_t i = 0; i < world->count; i++) {
		unsigned from = world->flows[i].from, to = world->flows[i].to;

		if (!hits(world, plant, from, to))
			continue;
		flows++;
		costly += share_of(world, from, to, NULL) <=
			  0.9001 * share_of(world, from, to, plant);
	}
	return 2 * costly > flows;
}

/* Two faults of one port or host, or of every rail, would go by another name. */
static bool is_distinct(const struct world *world, const struct plant *plant)
{
	unsigned rails = plant->part == RS_PART_RAIL, ports = 1;

	for (const struct plant *other = world->plants; other < plant; other++) {
		bool of_ports = plant->part >= RS_PART_PORT && other->part >= RS_PART_PORT;

		if ((of_ports || other->part == plant->part) && other->index == plant->index)
			return false;
		rails += other->part == RS_PART_RAIL;
		ports += of_ports && other->index / world->rails == plant->index / world->rails;
	}
	return rails < world->rails && (ports == 1 || ports < world->rails);
}

static void plant_fault(struct world *world)
{
	struct plant *plant = &world->plants[world->plant_count++];
	const struct rs_pair_flow *flow = &world->flows[below(world, world->count)];
	bool kept;

	*plant =
		(struct plant){ below(world, RS_PART_PATH + 1), flow->from, flow->to,
				below(world, 2), 1 - 0.1 * pow(10, uniform(&world->random, 0, 1)) };
	if (plant->part == RS_PART_HOST && world->rails == 1)
		plant->part = RS_PART_PORT;
	if (plant->part <= RS_PART_HOST)
		plant->index = plant->part == RS_PART_HOST   ? world->ports[flow->from].host
			       : plant->part == RS_PART_RAIL ? world->ports[flow->from].rail
							     : 0;
	kept = is_distinct(world, plant);
	for (unsigned i = 0; kept && world->plant_count > 1 && i < world->plant_count; i++)
		kept = is_visible(world, &world->plants[i]);
	world->plant_count -= !kept;
}

static void measure(struct world *world, struct rs_pair_flow *flow)
{
	flow->ceiling_gbps = CEILING_GBPS;
	flow->gbps = CEILING_GBPS * world->level * share_of(world, flow->from, flow->to, NULL) *
		     fmin(world->port_levels[flow->from], world->port_levels[flow->to]) *
		     (1 + world->noise * normal(&world->random));
	/* Now and then, something else disturbs a flow of the rounds. */
	if (!flow->retest && below(world, 10000) == 0)
		flow->gbps *= uniform(&world->random, 0.5, 0.95);
}

/* The circle method. The host past the last is the bye. */
static void pair_up(struct world *world)
{
	unsigned turning = (world->hosts + 1) / 2 * 2 - 1;

	for (unsigned round = 0; round < world->rounds; round++)
		for (unsigned pair = 0; pair <= turning / 2; pair++) {
			unsigned a = (round + pair) % turning;
			unsigned b = pair ? (round + turning - pair) % turning : turning;

			for (unsigned rail = 0; b < world->hosts && rail < world->rails; rail++) {
				unsigned from = a * world->rails + rail,
					 to = b * world->rails + rail;

				if (uniform(&world->random, 0, 1) < world->missing)
					continue;
				world->flows[world->count++] =
					(struct rs_pair_flow){ .from = from, .to = to };
				world->flows[world->count++] =
					(struct rs_pair_flow){ .from = to, .to = from };
			}
		}
}

static struct world make_world(struct rack_trial trial)
{
	struct world world = { .random = { trial.seed } };
	unsigned ports, faults;

	world.hosts = lround(4 * pow(trial.max_hosts / 4.0, uniform(&world.random, 0, 1)));
	world.rails = 1u << below(&world, 4);
	world.rounds = below(&world, 2) ? 3 : (world.hosts + 1) / 2 * 2 - 1;
	world.level = uniform(&world.random, 0.97, 1);
	world.noise = uniform(&world.random, 0.1, 1) * trial.max_noise;
	world.missing = below(&world, 4) ? 0 : 0.05;
	world.multiplies = below(&world, 2);
	ports = world.hosts * world.rails;
	world.ports = calloc(ports, sizeof(*world.ports));
	world.port_levels = calloc(ports, sizeof(double));
	world.flows = calloc((size_t)ports * world.rounds, sizeof(*world.flows));
	for (unsigned port = 0; port < ports; port++) {
		world.ports[port] = (struct rs_rack_port){ port / world.rails, port % world.rails };
		world.port_levels[port] = uniform(&world.random, 0.99, 1);
	}
	pair_up(&world);
	faults = below(&world, 4);
	for (int tries = 0; world.plant_count < faults && tries < 20; tries++)
		plant_fault(&world);
	for (size_t i = 0; i < world.count; i++)
		measure(&world, &world.flows[i]);
	return world;
}

static bool is_same(const struct plant *a, const struct plant *b)
{
	return a->part == b->part &&
	       (a->part != RS_PART_PATH ? a->index == b->index
					: (a->index == b->index && a->to == b->to) ||
						  (a->index == b->to && a->to == b->index));
}

static struct rack_score score_faults(const struct world *world, const struct rs_rack_faults *found)
{
	struct rack_score score = { .right = found->count == world->plant_count };

	for (size_t i = 0; i < found->count; i++) {
		struct plant named = { found->faults[i].part, found->faults[i].index,
				       .to = found->faults[i].to };
		bool planted = false;

		for (unsigned j = 0; j < world->plant_count; j++)
			planted |= is_same(&named, &world->plants[j]);
		score.right &= planted;
		for (unsigned port = 0; !planted && port < world->hosts * world->rails; port++) {
			bool sound = true;

			for (unsigned j = 0; j < world->plant_count; j++)
				sound &= !has_port(world, &world->plants[j], port);
			score.sound_failed |= sound && has_port(world, &named, port);
		}
	}
	return score;
}

static void print_rack(uint64_t seed, const struct world *world, const struct rs_rack_faults *found)
{
	static const char *const parts[] = { "fabric", "rail",	   "host", "port",
					     "sender", "receiver", "path" };

	printf("seed %llu: %ux%u, %u rounds, noise %.1f%%, %s. Planted", (unsigned long long)seed,
	       world->hosts, world->rails, world->rounds, 100 * world->noise,
	       world->multiplies ? "product" : "worse");
	for (unsigned i = 0; i < world->plant_count; i++)
		printf(" %s %u (%.0f%%)", parts[world->plants[i].part], world->plants[i].index,
		       100 * (1 - world->plants[i].share));
	printf("; named");
	for (size_t i = 0; i < found->count && i < 8; i++)
		printf(" %s %u (%.0f%%)", parts[found->faults[i].part], found->faults[i].index,
		       100 * found->faults[i].shortfall);
	putchar('\n');
}

struct rack_score try_rack(struct rack_trial trial)
{
	struct world world = make_world(trial);
	struct rs_rack_faults found;
	struct rack_score score;

	for (int pass = 0;; pass++) {
		struct rs_rack rack = { world.ports, world.flows, world.hosts * world.rails,
					world.count };

		if (!rs_find_rack_faults(&rack, &found))
			abort();
		if (pass == 2 || !found.retest_count)
			break;
		world.flows = reallocarray(world.flows, world.count + found.retest_count,
					   sizeof(*world.flows));
		for (size_t i = 0; i < found.retest_count; i++) {
			world.flows[world.count] =
				(struct rs_pair_flow){ found.retests[i].from, found.retests[i].to,
						       .retest = true };
			measure(&world, &world.flows[world.count++]);
		}
		rs_rack_faults_free(&found);
	}
	score = score_faults(&world, &found);
	if (trial.verbose && !score.right)
		print_rack(trial.seed, &world, &found);
	rs_rack_faults_free(&found);
	free(world.ports);
	free(world.port_levels);
	free(world.flows);
	return score;
}
