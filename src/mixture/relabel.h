// Undoes label switching, after Stephens (1997, 2000). Each draw's components are matched to a
// pattern so as to lose the least information, and the pattern is fitted to the matches in turn.
// Sorting by the means would mix up components that differ only in their spread.
#ifndef ONSET_MIXTURE_RELABEL_H
#define ONSET_MIXTURE_RELABEL_H

#include "mixture/draws.h"

// Matching takes time cubic in the components, so with many of them only some draws are used.
size_t onset_mixture_relabel_count(const onset_draw_list *list);

// Copies that many evenly spaced draws of one size to `out`, with labels in the order of their
// median means.
onset_status onset_mixture_relabel(const onset_draw_list *list, double *out, onset_job *job);

#endif
