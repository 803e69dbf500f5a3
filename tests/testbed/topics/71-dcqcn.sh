# shellcheck shell=bash disable=SC2154
# `ab --vary` writes DCQCN parameters as each driver takes them, and puts them back.
steps+=(dcqcn)

dcqcn_tree=/dev/shm/dcqcn
dcqcn_held=/sys/module/softcc/parameters/held
# With one arm, this seed gives it the first round.
dcqcn_options=(198.51.100.1 -u 18 -s 16K -t 16 --interval 50ms --settle 0 --no-counters --seed 2
	--sysfs "$dcqcn_tree" -D 60)
# name, ending, and what the firmware holds during the round
dcqcn_rounds=(
	'rpg_ai_rate=1000 KILL 1000,0,1,8,40'
	'cnp_802p_prio=3 KILL 5,3,0,8,40'
	'g=10 both 5,0,1,10,40'
	'rtt=100 TERM 5,0,1,8,100'
)
dcqcn_refusals=(
	'rp_ai_rate=200000 did not take the parameter.*asked 200000, applied 68928'
	'g=300 did not take the parameter.*applied 44 '
	'g=200 refused the parameter: Invalid argument'
	'rtt=2000 did not take the parameter.*asked 2000, applied 40'
)

dcqcn_show() { # file
	local folders=(/sys/kernel/config/bnxt_re/*/)
	echo "$(<$dcqcn_held) $(</sys/module/softcc/parameters/is_staged) ${folders[*]}" >"$1"
}

dcqcn_round() { # setting ending
	local name=dcqcn-$1 ab watchdog=none
	PATH=/nowhere "$program" ab "${dcqcn_options[@]}" --vary "$1" --out "$name" >"$name.out" 2>"$name.err" &
	ab=$!
	until [ -e "$name/round-01/series.csv" ] || ! kill -0 $ab; do sleep 0.1; done
	dcqcn_show "$name.during"
	read -r watchdog _ <"/proc/$ab/task/$ab/children"
	if [ "$2" = both ]; then kill -STOP $ab && kill -KILL "$watchdog" $ab; else kill "-$2" $ab; fi
	wait $ab
	while grep -qs '^State:.[^Z]' "/proc/$watchdog/status"; do sleep 0.1; done
	[ "$2" != both ] || attempt dcqcn-restore rocescope qos restore --sysfs $dcqcn_tree
	dcqcn_show "$name.after"
}

# rxe0 has no PCI address, so a tree gives it one. The parameters in that tree are the kernel's.
b_dcqcn() {
	local row setting ending
	insmod "$modules/softcc.ko"
	mount -t debugfs none /sys/kernel/debug
	mount -t configfs none /sys/kernel/config
	mkdir -p $dcqcn_tree/{class/infiniband/rxe0,0000:17:00.0}
	ln -s /sys/kernel $dcqcn_tree
	ln -s /sys/class/net $dcqcn_tree/class
	ln -s /sys/class/infiniband/rxe0/ports $dcqcn_tree/class/infiniband/rxe0
	ln -s $dcqcn_tree/0000:17:00.0 $dcqcn_tree/class/infiniband/rxe0/device
	shape tbf rate 15mbit burst 128k limit 4m
	dcqcn_show dcqcn.before
	for row in "${dcqcn_rounds[@]}"; do
		read -r setting ending _ <<<"$row"
		dcqcn_round "$setting" "$ending"
	done
	for row in "${dcqcn_refusals[@]}"; do
		setting=${row%% *}
		attempt "dcqcn-$setting" rocescope ab "${dcqcn_options[@]}" --vary "$setting" --out "dcqcn-$setting"
		dcqcn_show "dcqcn-$setting.after"
	done
	shape
	umount /sys/kernel/debug /sys/kernel/config
	rmmod softcc
}

test_dcqcn_values_reach_the_firmware_and_are_put_back() {
	local row setting held
	same "$(<"$found/dcqcn.before")" '5,0,1,8,40 N /sys/kernel/config/bnxt_re/*/'
	for row in "${dcqcn_rounds[@]}"; do
		read -r setting _ held <<<"$row"
		has "$found/dcqcn-$setting.during" "^$held N "
		cmp "$found/dcqcn.before" "$found/dcqcn-$setting.after"
	done
	has "$found/dcqcn-restore.out" 'put back the DCQCN parameter .*: g from 10 \(0xa\) to 8$'
	has "$found/dcqcn-cnp_802p_prio=3.err" 'put back .* from 3 to that of the marked packet'
	holds "$found/dcqcn-cnp_802p_prio=3/run.json" '.arms[1].host_setting.kind == "mlx5-debugfs"'
	holds "$found/dcqcn-rpg_ai_rate=1000/run.json" '.arms[1].host_setting.kind == "mlx5-ofed"'
}

test_a_refused_or_truncated_dcqcn_value_labels_no_arm() {
	local row name
	for row in "${dcqcn_refusals[@]}"; do
		name=dcqcn-${row%% *}
		ended "$name" 1
		explained "$found/$name.err" "${row#* }"
		[ ! -e "$found/$name" ]
		cmp "$found/dcqcn.before" "$found/$name.after"
	done
}
