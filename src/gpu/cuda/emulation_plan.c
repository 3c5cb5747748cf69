#include "gpu/cuda/emulation_plan.h"

#include "gpu/cuda/residues.h"

/* cuBLAS works in tiles of this many rows and columns. The wider panels would gain next to nothing.
 */
enum { TILE = 128, NARROWEST = 64, WIDEST = 8192 };

/* Costs, in bytes that memory could move meanwhile. cuBLAS's own reading is mostly hidden. */
#define CONVERSION_COST (sizeof(double) + PLANES)
#define READING_COST (0.125 * PLANES)
#define LAUNCHES_COST 8e6

static int narrower(int width, int side) {
    return side < width ? emulation_pad(side, EMULATION_SIDE_STEP) : width;
}

static Panels lay_out(int m, int n, int k, int rows, int columns) {
    const int depth = emulation_pad(k < MOST_DEPTH ? k : MOST_DEPTH, EMULATION_DEPTH_STEP);
    Panels panels = {.rows = narrower(rows, m), .columns = narrower(columns, n)};
    panels.b = panels.a + (size_t)PLANES * depth * panels.rows;
    panels.products = panels.b + (size_t)PLANES * depth * panels.columns;
    panels.exponents = panels.products + PLANES * sizeof(int32_t) * panels.rows * panels.columns;
    panels.end = panels.exponents + sizeof(int) * ((size_t)m + n);
    return panels;
}

static double cost_of(int m, int n, int k, const Panels *panels) {
    const double down = ceil((double)m / panels->rows), across = ceil((double)n / panels->columns);
    return fmin(k, MOST_DEPTH) * (CONVERSION_COST * m * (down > 1 ? across : 1) +
                                  READING_COST * (m * across + n * down)) +
           LAUNCHES_COST * down * across;
}

static int next_width(int width) {
    return width < TILE ? TILE : width + TILE;
}

Panels emulation_panels(int m, int n, int k, double most) {
    Panels best = lay_out(m, n, k, NARROWEST, NARROWEST);
    double least = cost_of(m, n, k, &best);
    for (int columns = NARROWEST; columns <= WIDEST && columns < n + TILE;
         columns = next_width(columns))
        for (int rows = NARROWEST; rows <= WIDEST && rows < m + TILE; rows = next_width(rows)) {
            const Panels panels = lay_out(m, n, k, rows, columns);
            if ((double)panels.end > most)
                break;
            const double cost = cost_of(m, n, k, &panels);
            if (cost < least)
                best = panels, least = cost;
        }
    return best;
}

size_t emulation_bytes(EmulationRoom room) {
    return room.m > 0 && room.n > 0 ? emulation_panels(room.m, room.n, room.k, room.most).end : 0;
}
