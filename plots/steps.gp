# The page and its headings, for sizes and for rails. Heights are in pixels from the top.

eval page(12)

# Okabe and Ito's colours, which stay apart for colour-blind readers.
blue = 0x0072b2; green = 0x009e73; red = 0xd55e00; sky = 0x56b4e9

set label 1 conclusion_line[1:125] at screen 0.025, screen down(32) font bold(15)
set label 2 design_line at screen 0.025, screen down(62) font points(13)
set label 3 origin_line at screen 0.025, screen down(88) textcolor rgb (simulated ? red : grey)
set label 4 program at screen 0.975, screen down(height - 12) right font points(9) textcolor rgb grey
set key at graph 1, screen down(136) right bottom horizontal maxrows 1 samplen 1.5 Left reverse font ''.points(11)
