# The layout. Everything that it draws is defined above. Heights are in pixels from the top.

height = sweep ? 900 : 1240
eval page(12)

# Okabe and Ito's colours, which stay apart for colour-blind readers. Each cause has a shape too.
array colours[5] = [0xcc79a7, 0xd55e00, 0x009e73, 0xe69f00, 0x303030]
array shapes[5] = [13, 7, 9, 5, 2]
array blocks[2] = ['$local', '$remote']
array starters[2] = ['this host', 'the remote host']
left = 0.06; right = 0.975
bottom_us = lowest / 1.5; top_us = highest * 2.5
lost_us = top_us / (top_us / bottom_us) ** 0.04

set lmargin at screen left; set rmargin at screen right
unset key
set multiplot

set label 1 finding_line[1:150] at screen 0.025, screen down(32) font bold(14)
set label 2 heading_line at screen 0.025, screen down(62) font points(13)
set label 3 'Started '.start_utc.'. The worst outliers are marked where they ended; a lost ping is drawn at the top, in a ring.' \
	at screen 0.025, screen down(88) textcolor rgb grey
set label 4 program at screen right, screen down(height - 12) right font points(9) textcolor rgb grey
heading = 'set label 5 heading_text at graph 0, 1 offset 0, 0.9 font bold(12)'

# A panel for each direction, over time or over the sizes

set logscale y; set yrange [bottom_us:top_us]; set format y '%.7g'
if (top_us / bottom_us < 30) { set ytics 2 }
if (sweep) {
	set logscale x 2; set xrange [first / 1.3:(last > first ? last : first) * 1.3]
	set format x '%.0b %BB'; set xtics 1, 4
} else {
	span = last > 0 ? last : 1
	set xrange [-0.01 * span:1.01 * span]
}
of(from, cause) = $1 == from && $2 == cause ? ($4 == 0 ? lost_us : $4) : NaN
set key at screen right, screen down(104) right top horizontal maxrows 1 samplen 1.5 Left reverse font ''.points(11)
do for [from = 1:2] {
	top = 165 + 360 * (from - 1)
	set tmargin at screen down(top); set bmargin at screen down(top + 295)
	heading_text = latency_heading.', us: pings that '.starters[from].' started'
	eval heading
	if (from == 2) { set xlabel (sweep ? 'size of a message' : 'seconds') offset 0, 0.5 }
	plot blocks[from] using 1:2:5 with filledcurves fillstyle solid 0.18 noborder \
		linecolor rgb '#0072b2' title 'min to max', \
	     blocks[from] using 1:4 with lines linewidth 1.2 linecolor rgb '#56b4e9' title '99%', \
	     blocks[from] using 1:3 with linespoints linewidth 2 pointtype 7 pointsize 0.3 \
		linecolor rgb '#0072b2' title 'typical', \
	     for [i = 1:5] $outliers using 3:(of(from, i)) with points pointtype shapes[i] \
		pointsize 1.1 linecolor rgb colours[i] title causes[i], \
	     $outliers using 3:($1 == from && $4 == 0 ? lost_us : NaN) with points pointtype 6 \
		pointsize 2.2 linecolor rgb grey notitle
	unset for [i = 1:4] label i; unset key
}

# The tail: a host's stalls show as a flat part, at the height of their share of the pings

if (!sweep) {
	set tmargin at screen down(905); set bmargin at screen down(1170)
	set logscale x; set xrange [bottom_us:top_us]; set format x '%.7g'
	if (top_us / bottom_us < 30) { set xtics 2 }
	set yrange [0.5 / (pings > 10 ? pings : 10):1.5]; set ytics 10; set format y '%g'
	set xlabel latency_is.', us' offset 0, 0.5
	set key inside right top vertical maxrows 2 samplen 2
	heading_text = 'Share of the pings that took at least this long'
	eval heading
	plot $local_tail with fsteps linewidth 2 linecolor rgb '#0072b2' title 'from this host', \
	     $remote_tail with fsteps linewidth 2 dashtype 2 linecolor rgb '#303030' title 'from the remote host'
}
unset multiplot
