#include "core/csv.h"

#include <csv.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NUMBER = 400, CHUNK = 1 << 20 };

typedef struct {
    onset_csv *table;
    const onset_csv_format *format;
    locale_t plain_numbers; // a script may have changed the locale
    size_t line, row_line, cells;
    size_t empty_rows; // in a row, up to the last
    bool has_content;  // the current row
    int last_ending;
    onset_status status;
    onset_job *job;
} parser;

static void append(parser *self, onset_csv_list *list, const void *items, size_t count,
                   size_t size) {
    if (list->count + count > list->capacity) {
        size_t capacity = 2 * (list->count + count);
        void *grown = realloc(list->items, capacity * size);
        if (!grown) {
            self->status = ONSET_NO_MEMORY;
            return;
        }
        *list = (onset_csv_list){grown, list->count, capacity};
    }
    if (count > 0) memcpy((char *)list->items + list->count * size, items, count * size);
    list->count += count;
}

static void append_number(parser *self, double number) {
    append(self, &self->table->numbers, &number, 1, sizeof number);
}

static bool is_missing(const onset_csv_format *format, const char *text) {
    const char *end = format->missing + format->missing_size;
    for (const char *word = format->missing; word < end; word += strlen(word) + 1)
        if (*word == *text || (*word ^ *text) == 'a' - 'A')
            if (strcasecmp(word, text) == 0) return true;
    return false;
}

// Decimal notation and infinities only: strtod would also take hexadecimal and NaN.
static bool parse_number(const parser *self, const char *text, size_t length, double *number) {
    char plain[LONGEST_NUMBER + 1], *end;
    if (length > LONGEST_NUMBER) return false;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == 'x' || text[i] == 'X') return false;
        if (text[i] == '.' && self->format->decimal != '.') return false;
        plain[i] = text[i];
        if (text[i] == self->format->decimal) plain[i] = '.';
    }
    plain[length] = '\0';
    *number = strtod_l(plain, &end, self->plain_numbers);
    return end == plain + length && !isnan(*number);
}

static void on_cell(void *data, size_t length, void *context) {
    parser *self = context;
    onset_csv *table = self->table;
    const onset_csv_format *format = self->format;
    const char *text = length ? data : "";
    const size_t column = self->cells++;
    if (self->status != ONSET_OK) return;
    self->has_content |= length > 0;

    const bool as_text =
        table->rows == 0 || (column < format->as_text_size && format->as_text[column] == '1');
    double number = NAN;
    if (length > 0 &&
        (as_text || !(is_missing(format, text) || parse_number(self, text, length, &number)))) {
        onset_csv_text cell = {table->numbers.count, self->row_line, table->characters.count,
                               length};
        append(self, &table->texts, &cell, 1, sizeof cell);
        append(self, &table->characters, text, length, 1);
        for (size_t i = 0; i < length; i++) self->line += text[i] == '\n';
        number = NAN;
    }
    append_number(self, number);
}

static void on_row(int ending, void *context) {
    parser *self = context;
    onset_csv *table = self->table;
    const bool completes_crlf = ending == '\n' && self->last_ending == '\r' && self->cells == 0;
    self->last_ending = ending;
    if (self->status != ONSET_OK || completes_crlf) return;

    if (table->rows == 0 && self->has_content) table->columns = self->cells;
    const bool is_gap = table->columns == 1 && self->cells == 0; // a blank line in a single column
    if (is_gap) append_number(self, NAN);
    if (is_gap || (table->columns > 0 && self->cells == table->columns)) {
        table->rows++;
        self->empty_rows = self->has_content ? 0 : self->empty_rows + 1;
    } else if (!self->has_content) {
        table->numbers.count -= self->cells;
    } else {
        self->status = onset_job_refuse(self->job, self->cells > table->columns
                                                       ? "it has more cells than the first row"
                                                       : "it has fewer cells than the first row");
        return;
    }
    self->row_line = ++self->line;
    self->cells = 0;
    self->has_content = false;
}

static void check_quotes(parser *self, struct csv_parser *splitter) {
    if (self->status != ONSET_OK) return;
    self->status = csv_error(splitter) == CSV_EPARSE
                       ? onset_job_refuse(self->job, "a quote is misplaced or never closed")
                       : ONSET_NO_MEMORY;
}

onset_status onset_csv_parse(onset_csv *table, const char *bytes, size_t size,
                             const onset_csv_format *format, onset_job *job) {
    *table = (onset_csv){0};
    parser self = {.table = table, .format = format, .line = 1, .row_line = 1, .job = job};
    self.plain_numbers = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!self.plain_numbers) return ONSET_NO_MEMORY;
    struct csv_parser splitter;
    csv_init(&splitter, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_delim(&splitter, (unsigned char)format->delimiter);
    csv_set_blk_size(&splitter, CHUNK); // its buffer grows by this step, which is tiny by default

    for (size_t done = 0; done < size && self.status == ONSET_OK; done += CHUNK) {
        const size_t part = size - done < CHUNK ? size - done : CHUNK;
        if (csv_parse(&splitter, bytes + done, part, on_cell, on_row, &self) != part)
            check_quotes(&self, &splitter);
        if (self.status == ONSET_OK) self.status = onset_job_poll(job);
    }
    if (self.status == ONSET_OK && csv_fini(&splitter, on_cell, on_row, &self) != 0)
        check_quotes(&self, &splitter);
    table->rows -= self.empty_rows; // spreadsheets leave these at the end
    job->failure.position = self.row_line;
    csv_free(&splitter);
    freelocale(self.plain_numbers);
    return self.status;
}

void onset_csv_free(onset_csv *table) {
    free(table->numbers.items);
    free(table->texts.items);
    free(table->characters.items);
    *table = (onset_csv){0};
}
