# The layout. Everything that it draws is defined above. Heights are in pixels from the top.

map_top = column_count ? 140 : 340
map = lanes <= 5 ? 240 : lanes <= 16 ? 48 * lanes : lanes * (768 / lanes)
height = map_top + map + (column_count ? 220 : 130)
eval page(11)

blue = 0x0072b2; orange = 0xd55e00
longest = 8
do for [i = 1:name_count] { longest = strlen(names[i]) > longest ? strlen(names[i]) : longest }
left = 0.02 + 0.0058 * longest; right = 0.84
to = from + slices * slice
set tics nomirror out textcolor rgb '#202020'
set tics nomirror out; unset key
set multiplot

# The sum

set label 1 title_line at screen 0.02, screen down(32) font bold(15)
set label 2 headline at screen 0.02, screen down(62) font points(13)
set label 3 note_line at screen 0.02, screen down(88) textcolor rgb orange
set label 4 program at screen 0.98, screen down(height - 12) right font points(9) textcolor rgb grey
set label 5 sprintf('All %s together, %s', nouns, rate_unit) at graph 0, 1 offset 0, 0.9 font bold(12)
if (has_common) { set label 6 'a triangle marks a dip common to several flows' at graph 1, 1 right offset 0, 0.9 textcolor rgb orange }
set lmargin at screen left; set rmargin at screen right
set tmargin at screen down(140); set bmargin at screen down(map_top - 55)
set xrange [from:to]; if (by_clock) { set xtics time }
set format x ''
top = most_total > 0 ? 1.15 * most_total : 1
power = 10.0 ** floor(log10(top / 2.5))
set yrange [0:top]; set ytics power * (top / power > 12.5 ? 5 : top / power > 5 ? 2 : 1); set format y '%.6g'
if (!column_count) {
	plot $total using (from + ($0 + 0.5) * slice):1 with lines linewidth 2 linecolor rgb blue, \
	     $common using 1:(0.94 * top) with points pointtype 11 pointsize 1.3 linecolor rgb orange
	unset for [i = 1:6] label i
}
unset grid

# The map. Its colours span at least a tenth of the rate, so that steady rates look steady.

set label 5 sprintf('%s of each %s, %s', column_count && per_lane == 1 ? 'Rates' : extreme.' rate', per_lane > 1 ? sprintf('%d %s', per_lane, nouns) : noun, rate_unit) \
	at graph 0, 1 offset 0, 0.9 font bold(12)
set label 6 legend at graph 1, 1 right offset 0, 0.9 textcolor rgb grey
do for [i = 1:name_count] {
	set label 10 + i names[i] at graph 0, first name_lanes[i] right offset -0.7, 0 \
		textcolor rgb (name_is_worst[i] ? orange : 0x202020)
}
set tmargin at screen down(map_top); set bmargin at screen down(map_top + map)
set yrange [lanes - 0.5:-0.5]; unset ytics
set format x '%.6g'; set xlabel axis_label offset 0, 0.3
if (by_clock) { set format x (to - from > 172800 ? '%m-%d %H:%M' : '%H:%M:%S') timedate }
if (column_count) {
	unset xtics; set xlabel axis_label offset 0, -5.5
	do for [i = 1:column_count] {
		set label 100 + i column_names[i] at first (i - 1) * column_step + 0.5, graph 0 \
			right rotate by 90 offset 0, -0.4
	}
}
set object 1 rectangle from graph 0, 0 to graph 1, 1 behind fillcolor rgb '#c8c8c8' fillstyle solid noborder
set palette defined (0 '#200040', 1 '#9c2460', 2 '#e86a30', 3 '#f8c060', 4 '#fcf4d0')
set cbrange [least < 0.9 * most ? least : 0.9 * most:most > 0 ? most : 1]; set format cb '%.5g'
set colorbox horizontal user origin screen left, down(height - 40) size screen 0.25, 14.0 / height
set cbtics scale 0 offset 0, 0.4
# A viewer would blur an image of few lanes, so those are drawn as boxes.
style = format ne 'png' && lanes <= 32 ? 'image pixels' : 'image'
eval 'plot $heat matrix using (from + ($1 + 0.5) * slice):(lanes > 1 ? $2 : $2 / 2 - 0.25):($3 < 0 ? NaN : $3) with '.style \
	.', $flows using 4:1 with points pointtype 2 pointsize 2 linewidth 3 linecolor rgb blue'
unset for [i = 1:name_count] label 10 + i; unset label 6; unset object 1; unset colorbox; unset xlabel
unset for [i = 1:4] label i; unset for [i = 101:100 + column_count] label i

# The mean of each

set label 5 (column_count ? 'Median, ' : 'Mean, ').rate_unit at graph 0, 1 offset 0, 0.9 font bold(12)
set lmargin at screen right + 0.02; set rmargin at screen 0.98
top = most_mean > 0 ? 1.08 * most_mean : 1
power = 10.0 ** floor(log10(top / 1.5))
set xtics numeric; set format x '%.6g' numeric
set xrange [0:top]; set xtics power * (top / power > 7.5 ? 5 : top / power > 3 ? 2 : 1)
set grid back xtics linetype 1 linecolor rgb '#e2e2e2' linewidth 0.8
plot $flows using 2:1 with points pointtype 7 pointsize (lanes > 64 ? 0.4 : 1.2) linecolor rgb blue, \
     $flows using 2:($3 > 0 ? $1 : -9) with points pointtype 7 pointsize 1.2 linecolor rgb orange
unset multiplot
