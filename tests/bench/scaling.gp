# The README's plot, from what `make bench ONLY=scaling` measured:
#   gnuplot -c tests/bench/scaling.gp build/scaling.dat H100 >docs/speedup.svg
set terminal svg size 720,460 font 'sans,13' background 'white' noenhanced
set title 'Speed-up on slices of one '.ARG2.", not on boards\n".\
    'each node has 3% of the GPU and a link shaped to 1 Gbit/s'
set xlabel 'nodes (GPU slices)'
set ylabel 'speed-up over one node'
set xrange [0:17]
set yrange [0:17]
set xtics (1, 2, 4, 8, 16)
set ytics 2
set grid
set key top left reverse Left

names = 'pi-1e11 matmul-4096 nbody-262144-single nbody-262144-double nbody-65536-single nbody-16384-single'
titles = "'pi, 1e11 terms' 'one product of size 4,096' 'N-body, 262,144, single' ".\
    "'N-body, 262,144, double' 'N-body, 65,536, single' 'N-body, 16,384, single'"
plot x title 'ideal' dashtype 2 linecolor 'gray50', \
    for [i = 1:words(names)] ARG1 using 2:(strcol(1) eq word(names, i) ? $4 : NaN) \
    title word(titles, i) with linespoints linewidth 2 linetype (i < 5 ? i : i + 1) pointtype 2 * i + 3
