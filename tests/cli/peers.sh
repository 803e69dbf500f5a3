#!/usr/bin/env bash
# Text from a peer is inert, in both directions, and a false server gains nothing.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/mock/client.sh
. "$root/tests/mock/client.sh"

# As JSON: a formula, ESC, CSI, a new line, a change of direction, and what gnuplot would run.
# shellcheck disable=SC2016
evil='"=EVIL\u001b[2J\u009b\n\u202e\",`touch ran`@x'"'"'"'

mock=$(mktemp)
trap 'rm -f "$mock"' EXIT
cc -D_GNU_SOURCE -o "$mock" "$root/tests/mock/server.c"

# Leaves the files that the mock answers with. Every text in them that may be evil is.
write_answers() {
	local unseen='{"why":'$evil',"remedy":'$evil'}'
	mkdir answers
	cd answers
	echo '{"type":"hello","version":2,"program":'"$evil"',"ports":[{"device":'"$evil"',"port":1,"active":true,"roce":true,"state":'"$evil"',"mtu_bytes":4096,"lid":0,"lmc":0,"gids":[{"index":0,"address":"127.0.0.1","prefix_bits":104,"roce_version":2,"netdev":'"$evil"'}]}]}' >hello
	echo '{"type":"pong","ping_ns":0,"time_ns":1}' >ping
	cat >setup <<-END
		{"type":"readings","source":$evil,"time_ns":1,"changed":{$evil:1}}
		{"type":"readings","source":"hw_counters","time_ns":1,"changed":{$evil:1}}
		{"type":"ready","address":{"gid":"127.0.0.1","buffer":4096,"rkey":1,"psn":1,"reads":1,"lid":0,"lmc":0,"cm_port":0,"qpns":[9999]},"notices":[$evil],"host":{"hostname":$evil,"driver":$evil,"firmware":$evil,"model":$evil,"counters":$evil,"link_gbps":1e308,"pcie_gts":-1e308,"pcie_lanes":9223372036854775807,$evil:$evil},"qos":{"netdev":$evil,"algorithm":$evil,"bond_mismatch":$evil,"parameters":{$evil:1},"unseen":{"dcb":$unseen}}}
	END
	echo '{"type":"met","address":{"gid":"127.0.0.1","buffer":4096,"rkey":1,"psn":1,"reads":1,"lid":0,"lmc":0,"cm_port":0,"qpns":[9999]}}' >meet
	cat >stop <<-END
		{"type":"heartbeat","port_up":true,"notices":[$evil]}
		{"type":"qos-changed","time_ns":1000000000000000000,"detail":$evil}
		{"type":"readings","source":"hw_counters","time_ns":1000000000000000000,"changed":{$evil:2}}
		{"type":"stopped","notices":[$evil],"sources":{$evil:{"method":$evil,"stuck":true},"deep":$(printf '[%.0s' {1..2045})$(printf ']%.0s' {1..2045})},"capture":{"device":$evil,"method":$evil,"ended_early":$evil,"roce_packets":5,"busiest_qps":[{"source":$evil,"destination":$evil,"qp":1}],"opcodes":{$evil:1}}}
	END
	cd ..
}

start_mock() {
	rm -f heard
	(cd answers && exec "$mock") >heard &
	eventually test -s heard
	client=("${standin[@]}" run 127.0.0.1 -p "$(head -n 1 heard)" -D 0.1 --no-probe)
}

is_inert() { # file...
	local file
	for file; do
		if LC_ALL=C grep -aqE $'\033|\302\233|\342\200\256|\\\\u(001|009|202)|^[^ ]{0,3}",`' "$file"; then
			fail "$file is not inert: $(grep -a EVIL "$file" | cat -v)"
		fi
	done
}

test_a_servers_text_is_inert_in_every_file_and_on_the_screen() {
	write_answers
	start_mock
	status 0 "${client[@]}" --out run
	for file in err run/{run.json,readings.csv,events.csv}; do has "$file" EVIL; done
	holds run/run.json '[.remote_capture.device, (.hosts.remote.sources | keys[0])] | all(test("^=EVIL[ -~]+$"))'
	rocescope analyze run >again
	is_inert out err again run/*.{json,csv,gp}
	for file in run/*.csv; do lacks "$file" '(^|,)"?=EVIL'; done
	lacks run/dashboard.gp '`touch'
	has run/dashboard.png PNG
	[ -z "$(find . -name ran)" ]
}

test_a_servers_error_is_inert_and_its_bulk_is_refused() {
	write_answers
	printf '{"type":"ready","host":{"x":"%0200000d"}}\n' 0 >answers/setup
	start_mock
	refused 1 '"ready" is over' "${client[@]}" --out run
	echo '{"type":"error","version":2,"cause":'"$evil"',"remedy":'"$evil"'}' >answers/hello
	start_mock
	refused 1 'says: =EVIL' "${client[@]}" --out run
	is_inert err
}

test_a_false_server_is_found_out_and_never_hears_the_token() {
	write_answers
	mv answers/hello answers/proof
	printf '{"type":"challenge","challenge":"%064d"}\n' 0 >answers/hello
	start_mock
	ROCESCOPE_TOKEN='correct horse battery' refused 1 'did not prove that it has the token' "${client[@]}"
	has heard '"proof":"[0-9a-f]{64}"'
	lacks heard 'horse|setup'
}

test_a_clients_text_is_inert_in_the_log_and_in_the_answers() {
	local key
	start_server --no-counters --no-token
	for key in device job op transport; do
		compose_setup "\"$key\":$evil"
		dial
		say '{"type":"hello","version":2,"program":'"$evil"'}' "{\"type\":$evil}" "$setup" '{"type":"stop"}'
		hear_out >>answers
	done
	stop_server
	has server.log EVIL
	has answers 'unknown request ."=EVIL'
	is_inert server.log answers
	same "$(sed '/^20[0-9-]*T/d' server.log)" ''
}

run_tests
