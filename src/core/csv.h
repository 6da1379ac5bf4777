// Delimited text to a table of cells, which are numbers where they can be. The first row that is
// not blank sets the number of columns.
#ifndef ONSET_CORE_CSV_H
#define ONSET_CORE_CSV_H

#include "core/job.h"

typedef struct {
    char delimiter, decimal;
    const char *missing; // texts that mean a missing value, in any letter case, each ended by a NUL
    size_t missing_size;
    const char *as_text; // a byte for each column: '1' keeps even its numbers as text
    size_t as_text_size;
} onset_csv_format;

typedef struct {
    size_t cell, line; // line from 1
    size_t start, length;
} onset_csv_text;

typedef struct {
    void *items;
    size_t count, capacity;
} onset_csv_list;

typedef struct {
    size_t columns, rows;      // the first row included
    onset_csv_list numbers;    // a double for each cell, by rows: NaN if it is missing or text
    onset_csv_list texts;      // an onset_csv_text for each cell of text, and all of the first row
    onset_csv_list characters; // what those refer to
} onset_csv;

// A failure's position is a line. Free the table whatever the status.
onset_status onset_csv_parse(onset_csv *table, const char *bytes, size_t size,
                             const onset_csv_format *format, onset_job *job);
void onset_csv_free(onset_csv *table);

#endif
