# The layout. Everything that it draws is defined above. Heights are in pixels from the top.

lane = arms > 8 ? 30 : 52
lanes = lane * (arms < 2 ? 2 : arms)
height = 700 + 2 * lanes
eval page(12)

# Okabe and Ito's colours, which stay apart for colour-blind readers.
array colours[6] = [0x0072b2, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x303030]
colour(arm) = arm == 1 ? 0xd55e00 : colours[(int(arm) - 2) % 6 + 1]
smaller(a, b) = a < b ? a : b
cell(arm, field) = real(word($arms[arm], field))
is_known(arm, field) = word($arms[arm], field) ne 'NaN'
# The distance between tics, for about three of them.
tic(span) = (power = 10.0 ** floor(log10(span / 2.5)), \
	power * (span / power > 12.5 ? 5 : span / power > 5 ? 2 : 1))

longest = 6
do for [i = 1:arms] { longest = larger(longest, smaller(strlen(names[i]), 36)) }
left = 0.025 + 0.0072 * longest; right = 0.975
unset key

# All ranges are found first, because `stats` sees only what lies within the current ones.
stats $traces using 3:4 name 'trace' nooutput
stats $traces using 2 name 'time' nooutput
array lowest[7]; array highest[7]
do for [field = 2:7] {
	lowest[field] = 1; highest[field] = 0
	do for [i = 1:arms] {
		if (is_known(i, field) && lowest[field] > highest[field]) {
			stats $rounds using (column(field)) nooutput
			lowest[field] = STATS_min; highest[field] = STATS_max
		}
	}
}
set multiplot

# A round of each arm over time

set label 1 conclusion_line[1:125] at screen 0.025, screen down(32) font bold(15)
set label 2 design_line at screen 0.025, screen down(62) font points(13)
set label 3 origin_line at screen 0.025, screen down(88) textcolor rgb (simulated ? '#d55e00' : grey)
set label 4 program at screen right, screen down(height - 12) right font points(9) textcolor rgb grey
heading = 'set label 5 heading_text at graph 0, 1 offset 0, 0.9 font bold(12)'

# At least 5% of the rate is shown, so that a steady link looks steady.
span = larger(trace_max_y - trace_min_x, trace_max_y > 0 ? 0.05 * trace_max_y : 1)
set lmargin at screen left; set rmargin at screen right
set tmargin at screen down(140); set bmargin at screen down(440)
set xrange [0:time_max > 0 ? time_max + time_min : 1]
set yrange [larger(0, trace_max_y - 1.08 * span):trace_max_y + 0.08 * span]
set format y '%.6g'; set xlabel 'seconds' offset 0, 0.5
heading_text = sprintf('A typical %s of each arm, %s%s', round, rate_unit, simulated ? ' (simulated)' : '')
eval heading
# Where the key would cover the title, the coloured names below serve as one.
if (longest <= 20 && arms * (longest + 5) <= 84) { set key at graph 1, screen down(136) right bottom horizontal maxrows 1 samplen 1.5 Left reverse font ''.points(11) }
of(arm, value) = column(1) == arm ? value : NaN
plot for [i = 1:arms] $traces using 2:(of(i, $3)):(of(i, $4)) with filledcurves \
	fillstyle transparent solid 0.3 noborder linecolor rgb colour(i) notitle, \
     for [i = 1:arms] $traces using 2:(of(i, $3)) with lines linewidth 2 linecolor rgb colour(i) \
	title names[i][1:20]
unset for [i = 1:4] label i; unset key; unset xlabel

# A row for each arm: dots are rounds, and the bar is their mean

set yrange [arms + 0.5:0.5]; set ytics 1 scale 0; set format y ''; set format x '%.6g'
place = 'set tmargin at screen down(top); set bmargin at screen down(top + lanes); ' \
	.'width = (right - left + 0.03) / across; set lmargin at screen left + (at - 1) * width; ' \
	.'set rmargin at screen left + at * width - 0.03; ' \
	.'unset for [i = 1:arms] label 10 + i; unset label 6; eval heading'
name_lanes = 'set for [i = 1:arms] label 10 + i names[i][1:36] at graph 0, first i right ' \
	.'offset -1, 0 font bold(12) textcolor rgb colour(i)'
array headings[7] = ['', 'Mean, '.rate_unit, '1% low, '.rate_unit, 'Dips a minute', \
	'CNPs a second', 'Pauses a second', 'Median round trip, us']
# Rounds that agree are spread across the row, so that all can be seen.
spread(row) = 0.5 * (row * 0.618 - floor(row * 0.618) - 0.5)

do for [field = 2:7] {
	top = field < 4 ? 540 : 630 + lanes
	across = field < 4 ? 3 : 4
	at = field == 2 ? 1 : field == 3 ? 3 : field - 3
	heading_text = headings[field].(field == 2 ? sprintf(' (a dot is a %s)', round) : '')
	eval place
	if (at == 1) { eval name_lanes }
	if (lowest[field] > highest[field]) {
		set label 6 'not recorded' at graph 0.5, 0.5 center front textcolor rgb grey
		set xrange [0:1]; unset xtics
		plot -1
	} else {
		from = field < 4 ? lowest[field] : 0
		span = larger(highest[field] - from, highest[field] > 0 ? 0.002 * highest[field] : 1)
		set xrange [from - 0.1 * span:from + 1.1 * span]
		set xtics tic(span) nomirror textcolor rgb '#202020'
		plot $rounds using (column(field)):($1 + spread($0)):(colour($1) + 0x50000000) \
			with points pointtype 7 pointsize 1.1 linecolor rgb variable, \
		     $arms using (column(field)):($1 - 0.38):(0):(0.76):(colour($1)) \
			with vectors nohead linewidth 2.5 linecolor rgb variable
	}
}

# The verdict: an interval that leaves out 0 is a difference shown

top = 540; across = 3; at = 2
heading_text = 'Gain in mean, %, with its 95% interval'
eval place
from = 0; to = 0; gains = 0
do for [i = 1:arms] {
	do for [field = 8:10] {
		if (is_known(i, field)) {
			from = smaller(from, cell(i, field)); to = larger(to, cell(i, field)); gains = 1
		}
	}
}
span = larger(to - from, 0.1)
set xrange [from - 0.15 * span:from + 1.15 * span]
set xtics tic(span) nomirror textcolor rgb '#202020'
set arrow 1 from 0, graph 0 to 0, graph 1 nohead linewidth 1.5 dashtype 2 linecolor rgb colour(1)
do for [i = 2:arms] {
	if (is_known(i, 8)) {
		on_left = cell(i, 8) > from + span / 2
		eval 'set label 10 + i sprintf("%+.2f%%: %s", cell(i, 8), verdicts[i]) at cell(i, 8), i - 0.36 ' \
			.(on_left ? 'right offset 1, 0' : 'left offset -1, 0').' front font points(10)'
	}
}
if (gains) {
	plot $arms using 9:1:($10 - $9):(0):(colour($1)) with vectors nohead linewidth 3 linecolor rgb variable, \
	     $arms using 8:1:(colour($1)) with points pointtype 13 pointsize 1.5 linecolor rgb variable
} else {
	set label 6 'nothing to compare' at graph 0.5, 0.5 center front textcolor rgb grey
	unset arrow 1; unset xtics
	plot -1
}
unset multiplot
