# The layout. Everything that it draws is defined above.

# The lines at the top, broken at blanks. Styles: 1 the cause, 2 plain, 3 grey, 4 red, 5 bold red.
array lines[64]; array styles[64]; line_count = 0
blank(text, i) = i < 40 ? width : text[i:i] eq ' ' ? i : blank(text, i - 1)
do for [i = 1:worst + findings + 6] {
	n = i - worst - findings
	text = i == 1 ? cause_line : i <= worst + 1 ? worst_texts[i - 1] \
		: n <= 2 ? finding_lines[i - worst - 1] : n == 3 ? rates_line \
		: n == 4 ? reverse_line : n == 5 ? origin_line : ending_line
	style = i == 1 ? 1 : n <= 4 ? 2 : n == 5 ? 3 + simulated : 5
	width = style == 1 ? 118 : style == 5 ? 145 : 160
	while (text ne '') {
		last = strlen(text) > width ? blank(text, width) : strlen(text)
		line_count = line_count + 1
		lines[line_count] = text[1:last]; styles[line_count] = style
		text = text[last + 1:*]
	}
}

# Heights, in pixels. An empty panel is a line at the bottom, and the picture gets shorter.
line_height = 26; heading_height = 42; axis_height = 56; span_height = 30
rate_height = 300 + spans * span_height; rtt_height = 150; counter_height = 100
has_rtt = rtt_highest > 0; has_period = period_highest > 0
drawn_panels = int(sum [i = 1:panels] (shown[i] > 0))
below_rate = has_period || has_rtt || drawn_panels || switch_panels
clock_height = (clock_tics && below_rate) * 20; time_axis_height = axis_height + (clock_tics > 0) * 14
left_panels = (cnp_groups > 0) + (climb_rtt_highest > 0)
right_panels = (average_stretches > 0) + (average_rtt_highest > average_rtt_lowest)
detail_rows = larger(left_panels, right_panels)
details_height = detail_rows == 2 ? 600 : detail_rows * 360
empty_lines = !has_rtt + panels - drawn_panels + !cnp_groups + !average_stretches
height = 16 + line_count * line_height + heading_height + rate_height + clock_height \
	+ (has_rtt + has_period) * (heading_height + rtt_height) + (drawn_panels + switch_panels) * (heading_height + counter_height) \
	+ time_axis_height + details_height + empty_lines * line_height + 36
eval page(12)

# Okabe and Ito's colours, which stay apart for colour-blind readers.
blue = '#0072b2'; red = '#d55e00'; purple = '#a3487a'; green = '#009e73'
pale = '#cfe4f2'
array colours[5] = [red, green, '#cc79a7', '#e69f00', '#56b4e9']
array shapes[5] = [7, 4, 8, 12, 2]

left = 0.07; right = 0.945
set key right bottom horizontal maxrows 1 samplen 1.2 width 0 Left reverse font ''.points(10)
set datafile missing NaN
set multiplot

# Text

do for [i = 1:line_count] {
	style = styles[i]
	set label 100 + i lines[i] at screen left, down(i * line_height) \
		font (style == 1 ? bold(15) : style == 5 ? bold(12) : points(12)) \
		textcolor rgb (style < 3 ? 'black' : style == 3 ? grey : red)
}
set label 5 program at screen right, down(height - 14) right font points(9) textcolor rgb grey
bottom = height - 22 - empty_lines * line_height
empty = 'bottom = bottom + line_height; ' \
	.'set label 1000 + bottom heading at screen left, down(bottom) font bold(12); ' \
	.'set label 1001 + bottom note at screen 0.27, down(bottom) textcolor rgb grey'
if (!has_rtt) { heading = 'Round trip'; note = 'not recorded'; eval empty }
do for [i = drawn_panels + 1:panels] { heading = headings[i]; note = notes[i]; eval empty }
if (!cnp_groups) { heading = 'Throughput against CNP count'; note = cnp_label; eval empty }
if (!average_stretches) { heading = 'The average dip'; note = 'no dips'; eval empty }

# Begins a panel below the last, from "heading", "unit", "tall" and the edges "from" and "to".
panel = 'top = bottom + heading_height; bottom = top + tall; ' \
	.'set lmargin at screen from; set rmargin at screen to; ' \
	.'set tmargin at screen down(top); set bmargin at screen down(bottom); ' \
	.'set label 6 heading at screen from, down(top - 16) font bold(12); ' \
	.'set label 7 unit at screen from - 0.054, graph 0.5 center rotate; ' \
	.'set key at graph 1, screen down(top - 6)'
# Clock times are labels on an axis of time_s. The lowest panel adds the dates.
tics(texts) = clock_tics ? "set xtics (); set for [k = 1:clock_tics] xtics add (''.".texts." tic_times[k]); " : ''
time_axis = tics('tic_texts[k]."\n".tic_dates[k]')."set format x '%.10g'; set xlabel time_label offset 0, clock_tics ? -0.2 : 0.4"
# A step of 1, 2 or 5 that gives two to five tics.
rounded(x, ten) = ten * (x < 2 * ten ? 1 : x < 5 * ten ? 2 : 5)
step(span) = rounded(span / 2, 10.0 ** floor(log10(span / 2)))
count_format(count) = count < 1e4 ? '%g' : '%.0s%c'
# For round trips from "low" to "high", in us. At least a tenth is shown, so that flat looks flat.
rtt_axis = 'span = larger(high - low, 0.1 * high); set ytics step(span); ' \
	.'set yrange [larger(0, low - 0.1 * span):low + 1.2 * span]'
# Likewise at least 5% of the rate, so that a steady link looks steady.
rate_axis = 'span = larger(high - low, high > 0 ? 0.05 * high : 1); set ytics autofreq; ' \
	.'rate_from = larger(0, high - 1.08 * span); rate_to = high + 0.14 * span; ' \
	.'set yrange [rate_from:rate_to]'
rtt_style = 'with linespoints pointtype 7 pointsize 0.3 linecolor rgb blue notitle'
fit_style = 'with linespoints pointtype 6 linewidth 2.5 linecolor rgb red title fit_title'

# Throughput

from = left; to = right; bottom = 8 + line_count * line_height
heading = 'Throughput'.(simulated ? ' (simulated)' : '').(dense ? ', in slices of '.slice_length : '')
unit = rate_unit; tall = rate_height
eval panel
low = rate_lowest; high = rate_highest
eval rate_axis
mark = high + 0.08 * span
set yrange [rate_from:rate_from + (rate_to - rate_from) * tall / (tall - spans * span_height)]
set xrange [time_from:time_to]; set format x ''; set format y '%.6g'
eval tics('tic_texts[k]')
if (!below_rate) { eval time_axis }
beside(time) = time > (time_from + time_to) / 2 ? 'right offset -1, 0' : 'left offset 1, 0'
do for [i = 1:events] {
	set arrow i from event_times[i], graph 0 to event_times[i], graph 1 nohead front dashtype 4 linewidth 1.5 linecolor rgb purple
	eval 'set label 200 + i event_texts[i] at event_times[i], graph 0.06 + 0.075 * (i - 1) front ' \
		.beside(event_times[i]).' font points(10) textcolor rgb purple'
}
do for [i = 1:spans] {
	y = top + i * span_height - 4
	set arrow 50 + i from span_from[i], screen down(y) to span_to[i], screen down(y) \
		heads size screen 0.003, 90 fixed front linewidth 2 linecolor rgb red
	x = span_from[i] > (time_from + time_to) / 2 ? span_to[i] : span_from[i]
	eval 'set label 250 + i span_texts[i] at x, screen down(y - 12) front '.beside(x) \
		.' font points(10) textcolor rgb red'
}
do for [i = 1:worst] {
	set label 300 + i worst_texts[i][1:1] at worst_times[i], worst_rates[i] point pointtype 7 \
		linecolor rgb red offset -2, 0.4 front font bold(12) textcolor rgb red
}
# A mark for each of hundreds of dips would be a band. The panel of the period shows them.
if (dense && dips_drawn > 40) { dips_drawn = 0 }
if (dense && stalls_drawn > 40) { stalls_drawn = 0 }
box = 'with boxxyerror fillstyle solid noborder'
shade = 'using 1:(rate_from):1:2:(rate_from):(rate_to) '.box.' notitle'
flag = 'using 1:(mark) with points pointtype 11 pointsize 1.2'
eval 'plot '.(levels_drawn ? "$levels using 1:3:1:2:3:4 ".box." linecolor rgb '#f1e1ec' title 'lost rate', " : '') \
	.(dips_drawn ? "$dips ".shade." linecolor rgb '#fbe6d6', " : '') \
	.(stalls_drawn ? "$stalls ".shade." linecolor rgb '#e4e4e4', " : '') \
	."baseline with lines linecolor rgb grey dashtype 2 title 'baseline', " \
	.(dips_drawn ? "$dips ".flag." linecolor rgb red title 'dip', " : '') \
	.(stalls_drawn ? "$stalls ".flag." linecolor rgb grey title 'rocescope stalled', " : '') \
	.(both_ways ? "$reverse with lines linecolor rgb green linewidth 1.2 title 'reverse direction', " : '') \
	.(dense ? "$rates using 1:4 with lines linecolor rgb '#56b4e9' title 'highest', " \
		."$rates using 1:2 with lines linecolor rgb blue linewidth 1.2 title 'lowest'" \
		: "$rates with ".(time_to - time_from < 50 * row ? 'linespoints pointtype 7' : 'lines') \
		." linecolor rgb blue linewidth 1.6 notitle") \
	.(dense || rows_per_slice > 20 ? ", $rates using 1:3 with lines linecolor rgb '#002b45' linewidth 1 + dense title 'mean'" : '') \
	.(stretches ? ", $stretches with lines linecolor rgb '#e69f00' linewidth 3 title 'mean, --every'" : '')
unset label; unset for [i = 1:spans] arrow 50 + i
eval tics("''"); bottom = bottom + clock_height

# The period, round trips and counters, on the same time axis

if (has_period) {
	heading = period_heading; unit = 's'; tall = rtt_height
	eval panel
	low = period_lowest; high = period_highest
	eval rtt_axis
	if (!has_rtt && !drawn_panels && !switch_panels) { eval time_axis }
	eval 'plot $periods '.rtt_style
}
if (has_rtt) {
	heading = dense ? 'Mean round trip' : 'Round trip'; unit = 'us'; tall = rtt_height
	eval panel
	low = rtt_lowest; high = fit_title eq '' || dense ? rtt_highest : larger(rtt_highest, fit_top)
	eval rtt_axis
	if (!drawn_panels && !switch_panels) { eval time_axis }
	eval 'plot '.(dense ? '' : '$rtts using 1:3:4 with filledcurves linecolor rgb pale notitle, ') \
		.'$rtts using 1:2 '.rtt_style \
		.(rtt_empty > 0 ? ", rtt_empty with lines linecolor rgb grey dashtype 2 title 'empty queue'" : '') \
		.(fit_title ne '' && !dense ? ', $fit '.fit_style : '')
}
do for [p = 1:drawn_panels] {
	heading = headings[p]; unit = notes[p]; tall = counter_height
	eval panel
	if (p == drawn_panels && !switch_panels) { eval time_axis }
	set yrange [0:highest[p] * 1.2]; set ytics step(2 * highest[p]); set format y count_format(highest[p])
	rise(i) = column(columns[(p - 1) * max_keys + i]) > 0 ? column(columns[(p - 1) * max_keys + i]) : NaN
	dots = 'for [i = 1:shown[p]] $counters using 1:(rise(i)) with points pointtype shapes[i] ' \
		."pointsize (i == 1 ? 0.6 : 0.9) linecolor rgb colours[i] title ''.keys[(p - 1) * max_keys + i]"
	# Stems under a counter that rises in every slice would fill the panel.
	eval 'plot '.(dense && filled[p] > 40 ? '' \
		: 'for [i = shown[p]:1:-1] $counters using 1:(rise(i)) with impulses linecolor rgb colours[i] notitle, ').dots
}
do for [p = 1:switch_panels] {
	heading = switch_headings[p]; unit = switch_units[p]; tall = counter_height
	eval panel
	if (p == switch_panels) { eval time_axis }
	high = switch_highest[p]
	set yrange [0:high * 1.2]; set ytics step(2 * high); set format y count_format(high)
	eval sprintf('plot for [i = 1:switch_shown[p]] $switch%d index i - 1 with lines ', p) \
		."linewidth 1.6 linecolor rgb colours[i] title ''.switch_keys[(p - 1) * switch_max_keys + i]"
}
unset arrow; set format y '%.6g'
details_top = bottom + time_axis_height; set xlabel offset 0, 0.4
unset xtics; set xtics autofreq nomirror textcolor rgb '#202020'

# On the left: throughput against CNP count, and a short climb close up

bottom = details_top; to = right_panels ? 0.43 : right
tall = details_height / larger(left_panels, 1) - heading_height - axis_height
if (cnp_groups) {
	heading = 'Throughput against CNP count'; unit = rate_unit
	eval panel
	low = cnp_lowest; high = cnp_highest + 0.1 * (cnp_highest - cnp_lowest)
	eval rate_axis
	set xrange [0.5:cnp_groups + 0.5]; set xlabel cnp_label
	plot $cnps using 1:3:($1 - 0.2):($1 + 0.2):4:5:xtic(2) with boxxyerror fillstyle solid noborder linecolor rgb pale title 'range', \
	     $cnps using 1:3 with linespoints pointtype 7 pointsize 1.3 linewidth 2 linecolor rgb blue title 'mean', \
	     $cnps using 1:(rate_to):(sprintf('n = %d', $6)) with labels offset 0, -0.6 font points(9) textcolor rgb grey notitle
	unset xtics; set xtics autofreq nomirror textcolor rgb '#202020'
	bottom = bottom + axis_height
}
if (climb_rtt_highest > 0) {
	heading = 'The first climb, close up'; unit = 'us'
	eval panel
	low = fit_bottom - 0.1 * (fit_top - fit_bottom); high = fit_top + 0.2 * (fit_top - fit_bottom)
	eval rtt_axis
	set xrange [climb_from:climb_to]; set xlabel climb_unit.' from its start'
	eval 'plot $climb using 1:6 '.rtt_style.', $fit using ($0 * climb_length):2 '.fit_style
}

# On the right: the average dip or cycle, and its round trip

bottom = details_top; from = left_panels ? 0.51 : left; to = right
tall = details_height / larger(right_panels, 1) - heading_height - axis_height
if (average_stretches) {
	what = average_at_dips ? 'dip' : 'cycle'
	heading = average_stretches > 1 ? sprintf('The average of %d %ss', average_stretches, what) : 'The '.what
	unit = rate_unit
	eval panel
	low = average_lowest; high = average_highest
	eval rate_axis
	set xrange [average_from:average_to]; set xlabel average_unit.(average_at_dips ? ' from the start of the dip' : ', over two periods')
	if (average_count > 0) {
		set y2range [0:average_count * 2]; set format y2 count_format(average_count)
		set y2tics 0, step(2 * average_count), 2 * step(2 * average_count) textcolor rgb red
		set label 8 average_counter.', cumulative' at screen 0.99, graph 0.5 center rotate font points(9) textcolor rgb red
	}
	eval "plot $average using 1:3:4 with filledcurves linecolor rgb pale title 'range', " \
		.(average_count > 0 ? '$average using 1:5 axes x1y2 with lines linewidth 2 linecolor rgb red notitle, ' : '') \
		."$average using 1:2 with lines linecolor rgb blue linewidth 2 title 'mean'"
	unset y2tics; unset label 8
	bottom = bottom + axis_height
}
if (right_panels == 2) {
	heading = 'Round trip around the '.(average_stretches > 1 ? 'average ' : '').what; unit = 'us'
	eval panel
	low = average_rtt_lowest; high = average_rtt_highest
	eval rtt_axis
	eval 'plot $average using 1:6 '.rtt_style
}

unset multiplot
unset output
