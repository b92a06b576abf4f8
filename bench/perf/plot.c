/* An SVG chart of time against size, on logarithmic axes. It holds no text of the user's. */
#include "perf/perf.h"

#include <math.h>

#define PUT(...) (void)fprintf(file, __VA_ARGS__) /* errors show when the file is closed */

enum { WIDTH = 720, HEIGHT = 440, LEFT = 70, RIGHT = 690, TOP = 50, BOTTOM = 385 };

typedef struct {
    double low, high; /* log2 of bytes, or log10 of microseconds */
} scale;

static double x_of(scale s, double log_bytes)
{
    return LEFT + (RIGHT - LEFT) * (log_bytes - s.low) / (s.high - s.low);
}

static double y_of(scale s, double log_time)
{
    return BOTTOM - (BOTTOM - TOP) * (log_time - s.low) / (s.high - s.low);
}

static void include(scale *s, double value)
{
    s->low = fmin(s->low, floor(value));
    s->high = fmax(s->high, fmax(ceil(value), s->low + 1));
}

static double time_of(const row *r, bool versus)
{
    return versus ? r->versus_us : r->place[0].time_us;
}

static void put_axes(FILE *file, scale x, scale y)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    for (int power = (int)x.low; power <= (int)x.high; power += 1 + (int)(x.high - x.low) / 10)
        PUT("<path d='M%.1f %dV%d' stroke='#ddd'/><text x='%.1f' y='%d' text-anchor='middle'>%d "
            "%s</text>\n",
            x_of(x, power), TOP, BOTTOM, x_of(x, power), BOTTOM + 18, 1 << power % 10,
            units[power / 10]);
    for (int power = (int)y.low; power <= (int)y.high; power++)
        PUT("<path d='M%d %.1fH%d' stroke='#ddd'/><text x='%d' y='%.1f' "
            "text-anchor='end'>%g</text>\n",
            LEFT, y_of(y, power), RIGHT, LEFT - 6, y_of(y, power) + 4, pow(10, power));
    PUT("<text x='%d' y='%d' text-anchor='middle'>message size</text>\n", (LEFT + RIGHT) / 2,
        HEIGHT - 14);
    PUT("<text transform='translate(16 %d) rotate(-90)' text-anchor='middle'>time out of place "
        "(microseconds)</text>\n",
        (TOP + BOTTOM) / 2);
}

/* Each sweep, of one type, reduction and root, is a line of its own. */
static void put_lines(FILE *file, const report *results, scale x, scale y, bool versus)
{
    const char *colour = versus ? "#d55e00" : "#0072b2";
    const row *before = NULL;
    for (const row *r = results->rows; r < results->rows + results->row_count; r++) {
        if (r->bytes == 0)
            continue;
        const double px = x_of(x, log2((double)r->bytes)), py = y_of(y, log10(time_of(r, versus)));
        if (before && before->bytes < r->bytes)
            PUT("<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='2'/>",
                x_of(x, log2((double)before->bytes)), y_of(y, log10(time_of(before, versus))), px,
                py, colour);
        PUT("<circle cx='%.1f' cy='%.1f' r='3' fill='%s'><title>%lld B, %s, %s: %.2f "
            "us</title></circle>\n",
            px, py, colour, (long long)r->bytes, r->type, r->op, time_of(r, versus));
        before = r;
    }
    PUT("<text x='%d' y='%d' fill='%s' font-weight='bold'>%s</text>\n", LEFT + 12,
        TOP + 20 + 18 * versus, colour, versus ? results->options->versus : "tutti");
}

void write_plot(FILE *file, const report *results)
{
    const options *o = results->options;
    const int sides = o->versus ? 2 : 1;
    scale x = {INFINITY, -INFINITY}, y = x;
    for (const row *r = results->rows; r < results->rows + results->row_count; r++)
        for (int versus = 0; versus < sides && r->bytes > 0; versus++) {
            include(&x, log2((double)r->bytes));
            include(&y, log10(time_of(r, versus)));
        }
    PUT("<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
        "font-size='12'>\n"
        "<rect width='100%%' height='100%%' fill='white'/>\n<text x='%d' y='28' font-size='16'>%s, "
        "%d ranks, %s backend</text>\n",
        WIDTH, HEIGHT, LEFT, collectives[o->collective].name, ranks,
        tutti_comm_capabilities(comm)->backend_name);
    if (x.low < x.high)
        put_axes(file, x, y);
    for (int versus = 0; versus < sides; versus++)
        put_lines(file, results, x, y, versus);
    PUT("</svg>\n");
}
