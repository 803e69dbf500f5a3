# The page and its headings, for sizes and for rails. Heights are in pixels from the top.

down(pixels) = 1 - pixels / (1.0 * height)

# The picture goes beside this script, wherever gnuplot was started. The "./" keeps gnuplot from
# taking a name that starts with "|" for a command.
folder = ''
if (exists('ARG0')) {
	do for [i = 1:strlen(ARG0)] { if (ARG0[i:i] eq '/') { folder = ARG0[1:i] } }
}
if (format eq 'png') { set terminal pngcairo noenhanced size 1600,height font 'Sans,12' }
if (format eq 'svg') { set terminal svg noenhanced size 1600,height dynamic font 'sans-serif,16' background 'white' }
if (format eq 'pdf') { set terminal pdfcairo noenhanced size 16,height / 100.0 font 'Sans,12' fontscale 0.72 linewidth 1.5 }
if (!exists('piped')) { set output (folder[1:1] eq '/' ? '' : './').folder.picture }
family = format eq 'svg' ? 'sans-serif' : 'Sans'
scaled(size) = format eq 'svg' ? size * 4 / 3 : size
points(size) = sprintf('%s,%d', family, scaled(size))
bold(size) = sprintf('%s Bold,%d', family, scaled(size))

# Okabe and Ito's colours, which stay apart for colour-blind readers.
blue = 0x0072b2; green = 0x009e73; red = 0xd55e00; sky = 0x56b4e9; grey = 0x707070
larger(a, b) = a > b ? a : b
set border linecolor rgb grey
set tics nomirror textcolor rgb '#202020'
set grid back xtics ytics linetype 1 linecolor rgb '#e2e2e2' linewidth 0.8

set label 1 conclusion_line[1:125] at screen 0.025, screen down(32) font bold(15)
set label 2 design_line at screen 0.025, screen down(62) font points(13)
set label 3 origin_line at screen 0.025, screen down(88) textcolor rgb (simulated ? red : grey)
set label 4 program at screen 0.975, screen down(height - 12) right font points(9) textcolor rgb grey
set key at graph 1, screen down(136) right bottom horizontal maxrows 1 samplen 1.5 Left reverse font ''.points(11)
