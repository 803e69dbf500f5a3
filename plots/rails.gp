# The layout of rails: a row for each, with a bar for its rate alone and one for its rate together.

cell(bar, field) = real(word($bars[bar], field))
lane(rail, stage) = rail - 0.19 + 0.38 * stage
longest = 8; reach = 0
do for [i = 1:rails] { longest = larger(longest, strlen(names[i][1:30])) }
do for [i = 1:2 * rails] { reach = larger(reach, cell(i, 3) + cell(i, 4)) }

set lmargin at screen 0.04 + 0.0075 * longest; set rmargin at screen 0.975
set tmargin at screen down(140); set bmargin at screen down(height - 70)
# A third is kept free for the words beside the bars.
set xrange [0:reach > 0 ? 1.5 * reach : 1]; set format x '%.6g'
set yrange [rails + 0.5:0.5]; unset ytics
set label 5 'Rate and its spread, '.rate_unit at graph 0, 1 offset 0, 0.9 font bold(12)
do for [i = 1:rails] {
	flagged = remarks[i] ne ''
	set label names[i][1:30] at graph 0, first i - 0.15 * flagged right offset -1, 0 font bold(12) \
		textcolor rgb (flagged ? red : 0x202020)
	set label remarks[i] at graph 0, first i + 0.17 right offset -1, 0 font points(10) textcolor rgb red
}
do for [i = 1:2 * rails] {
	set label labels[i] at cell(i, 3) + cell(i, 4), lane(cell(i, 1), cell(i, 2)) left offset 1, 0 front \
		font points(11) textcolor rgb (labels[i][1:6] eq 'failed' ? red : 0x202020)
}
set style fill solid noborder
plot for [stage = 0:1] $bars using ($2 == stage ? $3 / 2 : NaN):(lane($1, $2)):($3 / 2):(0.17) with boxxyerror \
	linecolor rgb (stage ? sky : blue) title (stage ? 'together' : 'alone'), \
     $bars using ($3 - $4):(lane($1, $2)):(2 * $4):(0) with vectors nohead linewidth 2 linecolor rgb '#202020' notitle
