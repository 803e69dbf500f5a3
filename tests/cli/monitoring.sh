#!/usr/bin/env bash
# examples/monitoring/, against a real Prometheus that scrapes watch through a real node_exporter.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"

examples=$root/examples/monitoring

# The loopback address on which a process of ours listens, once it does.
address_of() { # pid
	ss -Hltnp | awk -v pid="pid=$1," 'index($0, pid) { print $4; found = 1 } END { exit !found }'
}

start_prometheus() {
	mkdir metrics
	prometheus-node-exporter --web.listen-address 127.0.0.1:0 --web.disable-exporter-metrics \
		--collector.disable-defaults --collector.textfile --collector.textfile.directory metrics \
		>exporter.log 2>&1 &
	eventually address_of $! >exporter
	cat >prometheus.yml <<-END
		global: {scrape_interval: 250ms}
		rule_files: ["$examples/alerts.yml"]
		scrape_configs: [{job_name: node, static_configs: [{targets: ["$(<exporter)"]}]}]
	END
	prometheus --config.file prometheus.yml --storage.tsdb.path data \
		--web.listen-address 127.0.0.1:0 >prometheus.log 2>&1 &
	eventually address_of $! >server
}

query() { # expression
	curl -fsS --noproxy '*' "http://$(<server)/api/v1/query" --data-urlencode "query=$1"
}

has_data() { # expression
	[ "$(query "$1" | jq '.data.result | length > 0')" = true ]
}

must_have_data() { # expression
	has_data "$1" || fail "no data for $1"
}

# As Grafana would fill them in. A variable's own query is reduced to its selector.
dashboard_queries() {
	jq -r --arg instance "$(<exporter)" '
		(.panels[].targets[]?.expr, (.templating.list[].query | capture("label_values\\((?<of>.*),").of))
		| gsub("\\$job"; "node") | gsub("\\$instance"; $instance) | gsub("\\$device"; ".*")
		| gsub("\\$__rate_interval"; "1m")' "$examples/grafana-dashboard.json" | sort -u
}

# A --sysfs tree has no pause counters, so the simulator supplies those.
simulate_pauses() { # seconds
	PATH=/nowhere "$program" run --sim slow-receiver -D "$1" --interval 100ms --out "sim-$1" \
		--prometheus metrics/sim.prom >/dev/null 2>&1
}

# Just after the end of the first (0) or last (-1) row that reply.json saw.
row_time() { # index
	date -u +%FT%T.%3NZ -d "@$(jq ".data.result[] | select(.metric.__name__ | test(\"last_row\"))
		| .values[$1][1] | tonumber + 0.01" reply.json)"
}

test_the_alert_rules_fire_at_their_thresholds() {
	needs_programs promtool
	promtool test rules "$root/tests/cli/alerts_test.yml"
	sed -n 's/.*- alert: //p' "$examples/alerts.yml" | while read -r alert; do
		has "$root/tests/cli/alerts_test.yml" "alertname=\"$alert\""
	done
}

test_prometheus_answers_every_query_of_the_dashboard() {
	local expression direction
	needs_programs prometheus prometheus-node-exporter curl ss
	start_prometheus
	simulate_pauses 0.5
	add_port mlx5_0
	add_port mlx5_1
	keep_busy 0.02 mlx5_0 mlx5_1 &
	start_watch --json --prometheus metrics/watch.prom
	eventually has_data 'count_over_time(rocescope_pause_rx_total[1m]) > 1'
	simulate_pauses 4
	eventually has_data 'changes(rocescope_bytes_total{device="mlx5_1"}[1m]) >= 8'
	query '{__name__=~"rocescope_.*", device="mlx5_0"}[1m]' >reply.json
	stop_watch

	must_have_data 'node_textfile_scrape_error == 0'
	must_have_data 'rate(rocescope_pause_rx_seconds_total[1m]) > 0'
	dashboard_queries >queries
	[ "$(wc -l <queries)" -ge 16 ] || fail "too few queries: $(cat queries)"
	# The rules' own test makes up its series, so check here that their names are real.
	grep -Eo 'rocescope_[a-z_]+' "$examples/alerts.yml" | sort -u >>queries
	while read -r expression; do
		must_have_data "$expression"
	done <queries

	rocescope analyze reply.json --json >from-reply
	rocescope analyze run/mlx5_0-1 --from "$(row_time 0)" --to "$(row_time -1)" --json >from-folder
	for direction in sent received; do
		holds from-reply ".watch.$direction.mean_gbps
			| . > 5 and near($(jq ".watch.$direction.mean_gbps" from-folder); 0.03)"
	done
}

run_tests
