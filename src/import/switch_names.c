#include "switch_names.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

#include "base/text.h"

#define QUEUE_ROLE "queue_bytes"
/* Any punctuation: a gNMI path has "/" and "-", which its Prometheus output turns into "_". */
#define SEP "[^a-z0-9]"
#define GNMI_PATH "((qos|interfaces)" SEP ".*(state|counters)" SEP ")?"

/* The first that is found in a name holds. */
static const struct {
	const char *pattern, *role_name;
} known[] = {
	{ "sai_queue_stat_wred_ecn_marked_packets", "ecn_marked" },
	{ "sai_port_stat_ecn_marked_packets", "ecn_marked" },
	{ "sai_port_stat_pfc_[0-7]_tx_pkts", "pause_tx" },
	{ "sai_port_stat_pfc_[0-7]_rx_pkts", "pause_rx" },
	{ "sai_queue_stat_dropped_packets|sai_port_stat_if_(in|out)_discards", "drops" },
	{ "sai_queue_stat_(shared_watermark|curr_occupancy)_bytes", QUEUE_ROLE },

	{ GNMI_PATH "ecn" SEP "marked" SEP "pkts", "ecn_marked" },
	{ GNMI_PATH "out" SEP "(mac" SEP ")?pause" SEP "(pkts|frames)", "pause_tx" },
	{ GNMI_PATH "in" SEP "(mac" SEP ")?pause" SEP "(pkts|frames)", "pause_rx" },
	{ GNMI_PATH "((wred|no" SEP "buffer" SEP "uc)" SEP ")?dropped" SEP "pkts", "drops" },
	{ GNMI_PATH "(max|avg|instant)" SEP "queue" SEP "len", QUEUE_ROLE },

	{ "aristaEcnQueuePktsMarked", "ecn_marked" },
	{ "(ieee8021Pfc|aristaPfcPriority|cpfcIf(Priority)?)Requests|requestsPerPriority",
	  "pause_tx" },
	{ "(ieee8021Pfc|aristaPfcPriority|cpfcIf(Priority)?)Indications|indicationsPerPriority",
	  "pause_rx" },
	{ "if(In|Out)Discards", "drops" },

	{ "ecn_marked$", "ecn_marked" },
	{ "pause_tx$", "pause_tx" },
	{ "pause_rx$", "pause_rx" },
	{ "drops$", "drops" },
	{ QUEUE_ROLE "$", QUEUE_ROLE },
};

static bool find(const char *pattern, const char *text, regmatch_t *match)
{
	regex_t regex;
	bool found;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE) != 0)
		return false;
	found = regexec(&regex, text, 1, match, 0) == 0;
	regfree(&regex);
	return found;
}

/* "Ethernet8_q3_" becomes "Ethernet8 queue 3". */
static void add_words(struct rs_switch_counter *counter, const char *text, size_t length)
{
	char words[sizeof(counter->column)] = "", *rest = words;
	const char *word;

	rs_append(words, sizeof(words), "%.*s", (int)length, text);
	while ((word = strsep(&rest, "_ "))) {
		bool is_queue =
			tolower((unsigned char)word[0]) == 'q' && isdigit((unsigned char)word[1]);

		if (word[strspn(word, "/:.-")])
			rs_append(counter->place, sizeof(counter->place), "%s%s%s",
				  counter->place[0] ? " " : "", is_queue ? "queue " : "",
				  word + is_queue);
	}
}

bool rs_name_switch_counter(const char *port, const char *name, const char *role_name,
			    struct rs_switch_counter *counter)
{
	char column[sizeof("local_") + sizeof(counter->role_name)] = "";
	regmatch_t match = { 0 }, priority;
	size_t row = 0;

	while (row < RS_COUNT_OF(known) && !find(known[row].pattern, name, &match))
		row++;
	if (!role_name && row == RS_COUNT_OF(known))
		return false;
	rs_copy_printable(counter->role_name, sizeof(counter->role_name),
			  role_name ? role_name : known[row].role_name);
	rs_append(column, sizeof(column), "local_%s",
		  strcmp(counter->role_name, "drops") == 0 ? "discards" : counter->role_name);
	counter->role = rs_role_of(column);
	counter->is_level = strcmp(counter->role_name, QUEUE_ROLE) == 0;
	rs_copy_printable(counter->place, sizeof(counter->place), port);
	if (row == RS_COUNT_OF(known)) {
		rs_append(counter->place, sizeof(counter->place), "%s%s", port[0] ? " " : "", name);
		return true;
	}
	add_words(counter, name, (size_t)match.rm_so);
	add_words(counter, name + match.rm_eo, strlen(name + match.rm_eo));
	if (find("pfc_[0-7]_", name, &priority))
		rs_append(counter->place, sizeof(counter->place), "%spriority %c",
			  counter->place[0] ? " " : "", name[priority.rm_eo - 2]);
	if (!counter->place[0])
		rs_append(counter->place, sizeof(counter->place), "the switch");
	return true;
}
