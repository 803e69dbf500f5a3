# The layout of a diagnosis: a row for each experiment, with its rate and its round trip.

row = 230
height = 100 + row * larger(runs, 1)
eval page(10)

# The fastest run sets the scale of all rates, so that they can be compared.
top_gbps = 0
array high_us[runs + 1]
do for [i = 1:runs] {
	eval sprintf('stats $run%d using (valid(2) ? $2 : 0) nooutput', i)
	top_gbps = larger(top_gbps, STATS_max)
	eval sprintf('stats $run%d using (valid(3) ? $3 : 0) nooutput', i)
	high_us[i] = STATS_max < 1.5 * STATS_up_quartile || STATS_up_quartile == 0 ? STATS_max : 1.5 * STATS_up_quartile
}
unit = top_gbps > 0 && top_gbps < 1 ? 1000 : 1

set multiplot
unset key
set label 1 heading at screen 0.02, down(28) font bold(strlen(heading) > 130 ? 11 : 14)
set label 2 origin at screen 0.02, down(56) textcolor rgb grey
set label 3 program at screen 0.98, down(56) right textcolor rgb grey
if (runs == 0) { unset border; unset tics; plot [0:1][0:1] -1 }
set xlabel 'time, s' offset 0, 0.6
do for [i = 1:runs] {
	top = 90 + row * (i - 1)
	set tmargin at screen down(top + 32); set bmargin at screen down(top + row - 50)
	set xrange [0:seconds[i]]
	set label 4 names[i] at screen 0.02, down(top + 12) font bold(12)
	set label 5 seen[i] at screen 0.14, down(top + 12)
	set lmargin at screen 0.06; set rmargin at screen 0.49
	set ylabel (unit == 1 ? 'Gb/s' : 'Mb/s')
	set yrange [0:top_gbps > 0 ? 1.08 * unit * top_gbps : 1]
	eval sprintf("plot -1, $run%d using 1:($2 * unit) with lines linewidth 1.5 linecolor rgb '#0072b2'", i)
	unset label
	set lmargin at screen 0.55; set rmargin at screen 0.98
	set ylabel 'round trip, us'
	set yrange [0:high_us[i] > 0 ? 1.08 * high_us[i] : 1]
	eval sprintf("plot -1, $run%d using 1:3 with points pointtype 7 pointsize 0.3 linecolor rgb '#d55e00'", i)
}
unset multiplot
