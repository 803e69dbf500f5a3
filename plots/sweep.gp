# The layout of a sweep: its rate above, and below its messages a second, and its loss if it has any.

cell(size, field) = real(word($sizes[size], field))
is_known(size, field) = word($sizes[size], field) ne 'NaN'
place(bytes) = log(bytes) / log(2)
array most[9]
do for [field = 2:9] {
	most[field] = -1
	do for [i = 1:sizes] { if (is_known(i, field)) { most[field] = larger(most[field], cell(i, field)) } }
}
# A curve that nothing defines would be warned of, so it is drawn below the panel, without a title.
or_hidden(field, value) = most[field] > 0 ? value : -1
named(field, text) = most[field] > 0 ? text : ''
heading = 'set label 5 heading_text.(simulated ? " (simulated)" : "") at graph 0, 1 offset 0, 0.9 font bold(12)'

set multiplot
set lmargin at screen 0.065; set rmargin at screen 0.945
set xrange [place(cell(1, 1)) - 0.5:place(cell(sizes, 1)) + 0.5]
set xtics font ''.points(sizes > 24 ? 8 : 10) (names[sizes] place(cell(sizes, 1)))
do for [i = 1:sizes - 1] {
	if (place(cell(sizes, 1)) - place(cell(i, 1)) > 0.9) { set xtics add (names[i] place(cell(i, 1))) }
}
do for [i = 1:sizes] {
	if (cell(i, 9) > 0) {
		set object i rectangle from place(cell(i, 1)) - 0.45, graph 0 to place(cell(i, 1)) + 0.45, graph 1 \
			behind fillcolor rgb '#f9e2d0' fillstyle solid noborder
		set label 10 + i 'failed' at place(cell(i, 1)), graph 0.5 center rotate textcolor rgb red font bold(12)
	}
}

# The link's rate is in view unless it would flatten the curve.
top = larger(best, most[5])
top = top <= 0 ? 1 : 1.12 * (most[4] < 2 * top ? larger(top, most[4]) : top)
set tmargin at screen down(140); set bmargin at screen down(600)
set yrange [0:top]; set format y '%.6g'
heading_text = 'Rate and its spread, '.rate_unit
eval heading
plot $sizes using (place($1)):(or_hidden(4, $4)) with lines dashtype 2 linewidth 1.5 linecolor rgb grey \
	title named(4, 'link ceiling'), \
     $sizes using (place($1)):(or_hidden(5, $5)) with linespoints pointtype 5 linewidth 2 linecolor rgb green \
	title named(5, 'reverse'), \
     $sizes using (place($1)):(or_hidden(2, $2)):3 with yerrorlines pointtype 7 linewidth 2 linecolor rgb blue notitle, \
     $sizes using (place($1)):($8 > 0 ? $2 : -1) with points pointtype 6 pointsize 3 linewidth 2.5 linecolor rgb red \
	title named(8, 'outlier')
unset for [i = 1:4] label i; unset key

set tmargin at screen down(680); set bmargin at screen down(930)
set yrange [0:most[6] > 0 ? 1.12 * most[6] : 1]
set format y (most[6] < 5 ? '%g' : '%.1s%c')
heading_text = 'Messages a second'.(most[7] < 0 ? '' : '; bars, on the right: messages lost')
eval heading
set y2range [0:most[7] > 0 ? 1.12 * most[7] : 1]
if (most[7] >= 0) { set y2tics format '%g%%' textcolor rgb red }
set boxwidth 0.4
plot $sizes using (place($1)):(most[7] > 0 ? $7 : 0) axes x1y2 with boxes fillstyle solid 0.5 noborder linecolor rgb red, \
     $sizes using (place($1)):(or_hidden(6, $6)) with linespoints pointtype 7 linewidth 2 linecolor rgb blue
unset multiplot
