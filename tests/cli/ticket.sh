#!/usr/bin/env bash
# ticket. Most tests run without gnuplot, which takes a second for each picture.
# shellcheck disable=SC2016 # The stand-ins' own variables
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/fleet.sh
. "$root/tests/fleet.sh"

# Stand-ins for ethtool and lldpcli, so that no test asks this host's own. Both log their arguments.
make_tools() {
	local tool
	mkdir bin
	for tool in tar gzip cat "$@"; do ln -s "$(command -v "$tool")" bin/; done
	cat >bin/ethtool <<-'EOF'
		#!/bin/sh
		echo "ethtool $*" >>"${0%/*}/calls"
		[ "$1" = -m ] || { echo "Active FEC encoding: RS"; exit; }
		cat "${0%/*}/optics"
	EOF
	cat >bin/lldpcli <<-'EOF'
		#!/bin/sh
		echo "lldpcli $*" >>"${0%/*}/calls"
		cat "${0%/*}/neighbours" || exit
	EOF
	chmod +x bin/{ethtool,lldpcli}
	printf '\t%-30s : %s\n' 'Vendor PN' MMA4Z00-NS 'Vendor SN' 'MT2219FT04711   ' >bin/optics
	jq -n '{lldp: [{interface: [{name: "eth7",
		chassis: [{name: [{value: "Spine-Kestrel"}], descr: [{value: "rack of wombat"}]}],
		port: [{id: [{type: "ifname", value: "Ethernet48"}], descr: [{value: "to wombat"}]}],
		"unknown-tlvs": [{"unknown-tlv": [{oui: "00,80,C2", subtype: "11", value: "08,08"},
			{oui: "00,90,69", subtype: "1", value: "57,4F,4D"}]}]}]}]}' >bin/neighbours
}

ticket() {
	PATH=$PWD/bin "$program" ticket "$@"
}

# A short run that passes for a real one, from the host $2 to the host $3.
forge_run() { # folder local remote [jq filter]
	PATH=/nowhere rocescope run --sim clock-mismatch --set sender_ppm=20 -D 0.5 --out "$1" >/dev/null 2>&1
	jq --arg here "$2" --arg there "$3" 'del(.simulation) | .simulated = false | .settings.host = $there
		| .hosts.local += {hostname: $here, netdev: "eth7", gid: "10.7.0.1", psid: "MT_0000000838", firmware: "229.0.141.0"}
		| .hosts.local.qos.parameters = {rpg_time_reset: 300}
		| .hosts.remote += {hostname: $there, gid: "10.7.0.12"} | '"${4:-.}" "$1/run.json" >new.json
	mv new.json "$1/run.json"
	sed -i 's/simulated//' "$1/series.csv"
}

# Unpacks it to ticket/, and leaves in "all" its headers, its files and the text of its PDF.
unpack() { # tarball
	rm -rf ticket && tar -xf "$1"
	gzip -dc "$1" | tr -d '\0' >all
	[ ! -f ticket/ticket.pdf ] || pdftotext -layout ticket/ticket.pdf - >>all
	# The scripts spell some characters in octal.
	find ticket -name '*.gp' -exec sed 's/\\\([0-7]\{3\}\)"\."/\\0\1/g' {} + >scripts
	printf '%b' "$(<scripts)" >>all
}

hides() { # text...
	local text
	for text; do
		if grep -aiFq -- "$text" all; then fail "$text leaks: $(grep -aiF -m 3 -- "$text" all | cut -c 1-300)"; fi
	done
}

test_the_pdf_has_what_a_vendor_asks_for_and_no_redacted_name() {
	command -v pdftotext >/dev/null || [ -n "${CI:-}" ] || skip "pdftotext is missing: run scripts/install-deps test"
	make_tools gnuplot
	forge_run run "$(uname -n)" Osprey7
	status 0 ticket run --redact
	same "$(<out)" $'run/ticket.pdf\nrun/ticket.tar.gz'
	pdftotext -layout run/ticket.pdf text
	has text "^ *Cause: $(jq -r .cause run/report.json)"
	has text 'rocescope run anon-host-[0-9]'
	has text 'PSID +MT_0000000838 +-'
	has text 'Firmware +229.0.141.0'
	has text 'rpg_time_reset +300'
	has text "local +rp_cnp_handled +hw_counters +0 +[0-9]+ +\+$(column_sum run/series.csv local_cnp_handled)$"
	lacks text SIMULATED
	same "$(pdfimages -list run/ticket.pdf | grep -c ' image  *1600 ')" 1
	unpack run/ticket.tar.gz
	hides osprey 10.7.0. kestrel wombat MT2219FT04711 57,4F,4D
	has ticket/link/eth7-optics.txt 'Vendor PN +: MMA4Z00-NS'
	has ticket/link/eth7-optics.txt 'Vendor SN +: anon-serial-1$'
	holds ticket/link/eth7-lldp.json '.port == "Ethernet48" and .dcbx[0].value == "08,08"'
	same "$(tar -tvf run/ticket.tar.gz | awk '{ print $2 }' | sort -u)" 0/0
}

test_names_go_in_every_spelling_and_place() {
	make_tools
	forge_run on-heron9 node1 Node10.lab.plover.org '.status = "failed"
		| .failure = "NODE1 lost node10, node12 and myNode1x at [fd12:3456::7]:18515 via 0C:42:A1:AA:BB:CC: see /data/egret/x"
		| .failure_remedy = "ask root@tern3 about lab.plover.org, dunlin.corp.acme.com, or Avocet; 10_7_0_1 is in on-heron9/x"
		| .options = {token_file: "keys/stilt/token"} | .hosts.remote.netdev = "enx0c42a1aabbcc"'
	echo '0.1,2026-01-31T12:00:00Z,local,nic-event,GID 0000:0000:0000:0000:0000:ffff:0a07:0001 of 0c42:a103:00aa:bbcc' >>on-heron9/events.csv
	echo node1 | tee on-heron9/{capture.pcap,curlew-notes.txt} >/dev/null
	cp -r on-heron9 copy && mv copy on-heron9/from-snipe
	status 0 ticket on-heron9 --redact-name avocet
	has err 'left out on-heron9/curlew-notes.txt'
	has err 'anon-host-[0-9]+ stands for node10$'
	unpack on-heron9/ticket.tar.gz
	hides node1 plover fd12 0c:42 0c42 egret tern3 dunlin acme avocet 10_7_0 10.7.0 0a07 heron stilt curlew snipe
	has ticket/not-included.txt '^1-run/capture.pcap: it cannot be redacted'
	holds ticket/1-run/run.json '.hosts as {local: $l, remote: $r} | $l.hostname != $r.hostname
		and .settings.host == $r.hostname and (.failure | startswith("\($l.hostname) lost \($r.hostname), anon-host-"))
		and $l.gid != $r.gid and ($l.gid | test("^240[.]"))'
	has ticket/1-run/events.csv "GID $(jq -r .hosts.local.gid ticket/1-run/run.json) of anon-id"
	[ ! -e bin/calls ] || fail "this host was asked about another: $(<bin/calls)"
}

test_redaction_changes_no_figure_whatever_the_hosts_are_called() {
	local names
	make_tools
	for names in 'rx e' 'size 42' 'remote settings'; do
		rm -rf run
		# shellcheck disable=SC2086 # Two words.
		forge_run run $names
		rocescope analyze run --json | jq '[.cause, .mean_gbps, .counters, .ceiling]' >expected
		status 0 ticket run --redact
		unpack run/ticket.tar.gz
		same "$(jq '[.cause, .mean_gbps, .counters, .ceiling]' ticket/1-run/report.json)" "$(<expected)"
		cmp run/series.csv ticket/1-run/series.csv
		cmp run/readings.csv ticket/1-run/readings.csv
		holds ticket/1-run/run.json '.hosts.remote.hostname | startswith("anon-host-")'
	done
}

test_a_fleet_and_an_experiment_are_reported_anew() {
	make_tools
	forge_fleet fleet 12 0.5 'r == 11 ? 50 : 100'
	sed -i 's/"node/"a-very-long-name-of-a-gannet-in-rack-/' fleet/run.json
	PATH=/nowhere rocescope analyze fleet --out fleet >/dev/null 2>&1
	PATH=/nowhere rocescope ab --sim clock-mismatch --limit 399 -D 0.2 --rounds 6 --out ab >/dev/null 2>&1
	jq '.arms[1] += {name: "Puffin4-ecn", command: "ssh -p 22 admin@puffin4 \"set skua\"", undo: ("./undo " + "\"7\" " * 800 + "fulmar")}
		| .status = "failed" | .failure = "`./undo \"7` ended with status 1: no route to gadwall"' ab/run.json >new.json
	mv new.json ab/run.json
	status 0 ticket fleet ab --redact --out sent
	unpack sent/ticket.tar.gz
	hides gannet a-very puffin skua fulmar gadwall
	has ticket/1-fleet/report.txt anon-host-12
	holds ticket/2-ab/report.json '.rounds | length == 12 and all(.counted)'
	has ticket/ticket.gp 'SIMULATED in part'
	has ticket/ticket.gp '2-ab \(SIMULATED\)'
}

test_the_names_of_a_converted_files_series_go_from_its_folders_too() {
	local t host
	make_tools
	echo 'time,gannet-07 mlx5_0,"Skua (rack B/2) eth1",tern.dc1' >table.csv
	for t in {1..12}; do echo "2026-01-31 12:00:$((10 + t)),378 Gb/s,383 Gb/s,381 Gb/s"; done >>table.csv
	for host in qx puffin.b_2; do
		printf "$host: %s\n" 'RDMA_Write BW Test' '#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]' \
			'65536 5000 0.00 92.57 0.176563'
	done >pdsh.txt
	PATH=/nowhere rocescope analyze table.csv --out table >/dev/null 2>&1
	PATH=/nowhere rocescope analyze pdsh.txt --out pdsh >/dev/null 2>&1
	status 0 ticket table pdsh --redact
	unpack table/ticket.tar.gz
	hides gannet skua 'rack B' rack-B tern.dc1 tern-dc1 qx puffin
	has ticket/1-ports/report.txt 'anon-host-[0-9]+ mlx5_0'
	lacks ticket/not-included.txt 'a report on'
}

test_a_latency_sweep_stays_whole_and_every_csv_is_packed() {
	make_tools
	start_server --no-counters
	status 0 env PATH=/nowhere "${standin[@]:1}" latency 127.0.0.1 -p "$port" -a -s 4 -n 20 --no-counters --out sweep
	stop_server
	status 0 ticket sweep --redact
	unpack sweep/ticket.tar.gz
	lacks ticket/not-included.txt 'a report on'
	forge_run run a b
	PATH=/nowhere rocescope analyze run --every 0.1 --out stretches >/dev/null 2>&1
	status 0 ticket stretches
	unpack stretches/ticket.tar.gz
	cmp stretches/every.csv ticket/1-stretches/every.csv
}

test_without_redact_files_and_tools_are_whole_and_nothing_is_overwritten() {
	make_tools
	forge_run run "$(uname -n)" osprey7
	echo mine | tee run/{ticket.pdf,ticket-2.tar.gz,token,capture.pcap} >/dev/null
	rm run/dashboard.gp
	cp -r run before
	status 0 ticket run
	same "$(<out)" run/ticket-3.tar.gz
	has err 'no PDF, since gnuplot is not installed'
	has err 'not included: optics, FEC and LLDP of osprey7'
	same "$(diff -r before run || true)" 'Only in run: ticket-3.tar.gz'
	unpack run/ticket-3.tar.gz
	cmp run/run.json ticket/1-run/run.json
	has ticket/1-run/dashboard.gp '^cause_line = '
	cmp run/capture.pcap ticket/1-run/capture.pcap
	[ ! -e ticket/1-run/token ] || fail "a file of the user's was packed"
	cmp bin/optics ticket/link/eth7-optics.txt
	cmp bin/neighbours ticket/link/eth7-lldp.json
	same "$(<bin/calls)" $'ethtool -m eth7\nethtool --show-fec eth7\nlldpcli -f json0 show neighbors ports eth7 details'
}

test_what_a_tool_cannot_give_is_named() {
	make_tools
	forge_run run "$(uname -n)" "$(uname -n)"
	printf 'Offset\t\tValues\n0x00a0:\t\t4d 54 32 32 31 39\n' >bin/optics
	rm bin/neighbours
	status 0 ticket run --redact
	unpack run/ticket.tar.gz
	hides '4d 54 32' "$PWD"
	has ticket/not-included.txt 'optics of eth7: ethtool printed it in a form that cannot be redacted'
	has ticket/not-included.txt 'LLDP neighbour of eth7: lldpcli failed: .*No such file'
}

test_wrong_input_is_refused_and_leaves_nothing() {
	make_tools
	forge_run run a b
	mkdir empty report && cp run/report.json report
	refused 2 'takes 1 to 16 folders' ticket
	refused 2 'there is no folder gone' ticket run gone
	refused 2 'empty has no run.json' ticket empty
	refused 2 'are the same folder' ticket run ./run/
	refused 2 'which hosts its report names' ticket report --redact
	rm bin/tar
	refused 1 'tar could not pack' ticket run
	same "$(find . -name '*ticket*')" ''
}

run_tests
