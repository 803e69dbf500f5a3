/* Output that people bring, that we know, and that holds no series. */
#include <string.h>

#include "base/text.h"
#include "formats.h"

#define LIVE                                                                                       \
	"`rocescope doctor` checks a host's ports, and `rocescope watch` records their counters"
#define SWITCH                                                                                     \
	"log the switch's counters with their times, as docs/switch.md shows, and give that to "   \
	"`rocescope analyze RUN --with FILE`"
#define SONIC(command)                                                                             \
	.name = "SONiC's `" command "`",                                                           \
	.why_declined =                                                                            \
		"it has a switch's counts since they were cleared, and no throughput of a host",   \
	.remedy = SWITCH
#define STATUS(tool)                                                                               \
	.name = "the output of " tool,                                                             \
	.why_declined = "it describes ports, and has no counters over time", .remedy = LIVE
#define QOS(tool)                                                                                  \
	.name = "the output of " tool,                                                             \
	.why_declined = "it has settings, and no counters over time",                              \
	.remedy = "`rocescope qos --from FILE` reads it"
#define UNREAD(what)                                                                               \
	.name = (what), .why_declined = "its layout is not read",                                  \
	.remedy = "log `ethtool -S` or sysfs as docs/logs.md shows, or use `rocescope watch`"

/* Three rows that begin with a number are a table, whatever was pasted above it. */
enum { TABLE_ROWS = 3 };

static const struct declined {
	const char *words[2]; /* The head has both. */
	struct rs_log_format format;
} declined[] = {
	{ { "Port Rx", "PFC7" }, { SONIC("show pfc counters") } },
	{ { "Port Tx", "PFC7" }, { SONIC("show pfc counters") } },
	{ { "TxQ", "/pkts" }, { SONIC("show queue counters") } },
	{ { "IFACE", "RX_OK" }, { SONIC("show interfaces counters") } },
	{ { "QUEUE", "STORM DETECTED/RESTORED" }, { SONIC("show pfcwd stats") } },
	{ { "shared pool occupancy per", "Port" }, { SONIC("show ... watermark") } },
	{ { "CA type:", "Number of ports:" }, { STATUS("ibstat") } },
	{ { "Infiniband device", "phys state:" }, { STATUS("ibstatus") } },
	{ { "hca_id:", "transport:" }, { STATUS("ibv_devinfo") } },
	{ { " port ", " ==> " }, { STATUS("ibdev2netdev") } },
	{ { "INDEX", "fe80:" }, { STATUS("show_gids") } },
	{ { "link ", " physical_state " }, { STATUS("`rdma link`") } },
	{ { "driver:", "firmware-version:" }, { STATUS("`ethtool -i`") } },
	{ { "ROCE_CC_PRIO_MASK", "_P1" }, { STATUS("mlxconfig") } },
	{ { "PFC configuration", "enabled" }, { QOS("mlnx_qos") } },
	{ { "prio-pfc", "0:o" }, { QOS("dcb") } },
	{ { "PortXmitData:...", "PortRcvData:..." }, { UNREAD("the output of perfquery") } },
	{ { "Inter-|", " face |bytes" }, { UNREAD("/proc/net/dev") } },
	{ { "\n< ", "\n---\n> " },
	  { .name = "the output of diff",
	    .why_declined = "it lacks the counters that stood still",
	    .remedy = "give both snapshots in one file: `cat before after`" } },
	{ { "# HELP ", "# TYPE " },
	  { .name = "one scrape of a Prometheus exporter",
	    .why_declined = "it has one instant, which shows no rise",
	    .remedy = "save Prometheus's reply to /api/v1/query?query=SELECTOR[1h] instead" } },
	{ { "\"subscription-name\"", "\"timestamp\"" },
	  { .name = "the output of gnmic",
	    .why_declined = "its events are not read",
	    .remedy = SWITCH } },
};

static bool has_table(const char *head)
{
	int rows = 0;

	for (const char *line = head; *line && rows < TABLE_ROWS; line += strcspn(line, "\r\n")) {
		line += strspn(line, "\r\n \t\"");
		rows = *line >= '0' && *line <= '9' && !memchr(line, '=', strcspn(line, "\r\n"))
			       ? rows + 1
			       : 0;
	}
	return rows == TABLE_ROWS;
}

const struct rs_log_format *rs_declined_format_of(const char *head)
{
	for (size_t i = 0; i < RS_COUNT_OF(declined); i++)
		if (strstr(head, declined[i].words[0]) && strstr(head, declined[i].words[1]))
			return has_table(head) ? NULL : &declined[i].format;
	return NULL;
}
