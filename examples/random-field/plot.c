#include "plot.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#define PUT(...) (void)fprintf(c->file, __VA_ARGS__) /* errors show when the file is closed */

enum { WIDTH = 720, HEIGHT = 480, LEFT = 80, RIGHT = 690, TOP = 64, BOTTOM = 425 };
enum { CURVE_STEPS = 300 };
static const char INPUT_COLOUR[] = "#d55e00", MEASURED_COLOUR[] = "#0072b2";

typedef struct {
    double low, high; /* powers of ten */
} scale;

typedef struct {
    FILE *file;
    scale k, power;
} chart;

/* What lies off a scale, as zero does, goes to its edge. */
static double part_of(scale s, double value)
{
    return value > 0 ? fmin(fmax((log10(value) - s.low) / (s.high - s.low), 0), 1) : 0;
}

static double x_of(const chart *c, double k)
{
    return LEFT + (RIGHT - LEFT) * part_of(c->k, k);
}

static double y_of(const chart *c, double power)
{
    return BOTTOM - (BOTTOM - TOP) * part_of(c->power, power);
}

static void include(scale *s, double value)
{
    if (value > 0) {
        s->low = fmin(s->low, floor(log10(value)));
        s->high = fmax(s->high, floor(log10(value)) + 1);
    }
}

/* A shell with no input holds only rounding errors, which must not stretch the scale. */
static void choose_scales(chart *c, const field *f)
{
    c->k = c->power = (scale){INFINITY, -INFINITY};
    for (const shell *s = f->shells; s < f->shells + f->shell_count; s++) {
        include(&c->k, s->k);
        include(&c->power, s->input);
        include(&c->power, s->input > 0 ? s->measured : 0);
    }
    if (c->power.low > c->power.high)
        c->power = (scale){0, 1};
}

/* Reads UTF-8. What XML forbids, even as a reference, becomes the replacement character. */
static void put_escaped(const chart *c, const char *text)
{
    const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
    while (*text) {
        wchar_t letter = 0;
        const size_t left = strlen(text), used = mbrtowc(&letter, text, left, &(mbstate_t){0});
        if (used > left || !iswprint((wint_t)letter))
            letter = 0xfffd;
        if (letter > '~' || strchr("<>&'\"", letter))
            PUT("&#%d;", (int)letter);
        else
            PUT("%c", (char)letter);
        text += used > left ? 1 : used;
    }
    uselocale(before);
    if (utf8)
        freelocale(utf8);
}

static void put_axes(const chart *c)
{
    for (int decade = (int)c->k.low; decade < (int)c->k.high; decade++)
        for (int digit = 1; digit <= (decade + 1 < (int)c->k.high ? 9 : 10); digit++) {
            const double k = digit * pow(10, decade);
            PUT("<path d='M%.1f %dV%d' stroke='#e4e4e4'/>\n", x_of(c, k), TOP, BOTTOM);
            if (10 % digit == 0)
                PUT("<text x='%.1f' y='%d' text-anchor='middle'>%g</text>\n", x_of(c, k),
                    BOTTOM + 18, k);
        }
    const int step = 1 + (int)(c->power.high - c->power.low) / 12;
    for (int decade = (int)c->power.low; decade <= (int)c->power.high; decade += step) {
        const double power = pow(10, decade);
        PUT("<path d='M%d %.1fH%d' stroke='#e4e4e4'/><text x='%d' y='%.1f' "
            "text-anchor='end'>%g</text>\n",
            LEFT, y_of(c, power), RIGHT, LEFT - 6, y_of(c, power) + 4, power);
    }
    PUT("<text x='%d' y='%d' text-anchor='middle'>wavenumber k, in the table's unit</text>\n",
        (LEFT + RIGHT) / 2, HEIGHT - 14);
    PUT("<text transform='translate(20 %d) rotate(-90)' text-anchor='middle'>power P(k), in the "
        "table's unit</text>\n",
        (TOP + BOTTOM) / 2);
}

static void put_input(const chart *c, const table *spectrum, const field *f)
{
    const double first = f->shells[0].k, last = f->shells[f->shell_count - 1].k;
    PUT("<polyline fill='none' stroke='%s' stroke-width='2' points='", INPUT_COLOUR);
    for (int step = 0; step <= CURVE_STEPS; step++) {
        const double k = first * pow(last / first, (double)step / CURVE_STEPS);
        PUT("%.1f,%.1f ", x_of(c, k), y_of(c, table_power(spectrum, k)));
    }
    PUT("'/>\n<text x='%d' y='%d' text-anchor='end' fill='%s'>line: input</text>\n", RIGHT,
        TOP - 28, INPUT_COLOUR);
}

static void put_measured(const chart *c, const field *f)
{
    for (const shell *s = f->shells; s < f->shells + f->shell_count; s++) {
        PUT("<path d='M%.1f %.1fV%.1f' stroke='%s'/>", x_of(c, s->k),
            y_of(c, s->measured - s->error), y_of(c, s->measured + s->error), MEASURED_COLOUR);
        PUT("<circle cx='%.1f' cy='%.1f' r='2.5' fill='%s'><title>k %.4g: measured %.4g, input "
            "%.4g, %lld modes</title></circle>\n",
            x_of(c, s->k), y_of(c, s->measured), MEASURED_COLOUR, s->k, s->measured, s->input,
            (long long)s->modes);
    }
    PUT("<text x='%d' y='%d' text-anchor='end' fill='%s'>dots: measured, with sampling "
        "error</text>\n",
        RIGHT, TOP - 12, MEASURED_COLOUR);
}

static void put_chart(const chart *c, const char *source, recipe r, const table *spectrum,
                      const field *f)
{
    const char *slash = strrchr(source, '/');
    PUT("<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
        "font-size='12'>\n<rect width='100%%' height='100%%' fill='white'/>\n"
        "<text x='%d' y='%d' font-size='16'>",
        WIDTH, HEIGHT, LEFT, TOP - 32);
    put_escaped(c, slash ? slash + 1 : source);
    PUT("</text>\n<text x='%d' y='%d'>%lld&#179; points, box %g, seed %llu</text>\n", LEFT,
        TOP - 12, (long long)r.grid, r.box, (unsigned long long)r.seed);
    put_axes(c);
    put_input(c, spectrum, f);
    put_measured(c, f);
    PUT("</svg>\n");
}

bool plot_write(const draft *d, const char *source, recipe r, const table *spectrum, const field *f,
                problem *why)
{
    chart c = {.file = fopen(d->temporary, "w")};
    bool written = false;
    if (c.file) {
        choose_scales(&c, f);
        put_chart(&c, source, r, spectrum, f);
        written = fflush(c.file) == 0 && !ferror(c.file) && fsync(fileno(c.file)) == 0;
        written &= fclose(c.file) == 0;
    }
    return written || FAIL(why, "cannot write %s: %s", d->name, strerror(errno));
}
