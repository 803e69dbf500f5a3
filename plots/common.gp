# What every picture shares. A layout sets "height", in pixels, and then runs `eval page(FONT_SIZE)`.

# The picture goes beside this script, wherever gnuplot was started. The "./" keeps gnuplot from
# taking a name that starts with "|" for a command.
folder = ''
if (exists('ARG0')) {
	do for [i = 1:strlen(ARG0)] { if (ARG0[i:i] eq '/') { folder = ARG0[1:i] } }
}
picture_path = (folder[1:1] eq '/' ? '' : './').folder.picture
png(size) = sprintf("pngcairo size 1600,height font 'Sans,%d'", size)
svg(size) = sprintf("svg size 1600,height dynamic font 'sans-serif,%d' background 'white'", size + 4)
pdf(size) = sprintf("pdfcairo size 16,height / 100.0 font 'Sans,%d' fontscale 0.72 linewidth 1.5", size)
page(size) = 'set terminal '.(format eq 'png' ? png(size) : format eq 'svg' ? svg(size) : pdf(size)) \
	.' noenhanced'.(exists('piped') ? '' : '; set output picture_path')

family = format eq 'svg' ? 'sans-serif' : 'Sans'
scaled(size) = format eq 'svg' ? size * 4 / 3 : size
points(size) = sprintf('%s,%d', family, scaled(size))
bold(size) = sprintf('%s Bold,%d', family, scaled(size))
# The screen coordinate that is this many pixels below the top.
down(pixels) = 1 - pixels / real(height)
larger(a, b) = a > b ? a : b

grey = '#707070'
set border linecolor rgb grey
set tics nomirror textcolor rgb '#202020'
set grid back xtics ytics linetype 1 linecolor rgb '#e2e2e2' linewidth 0.8
