// Variates one after another, for a Markov chain. They are made a block at a time, and depend only
// on the key, the stream's number and the order of the calls.
#ifndef ONSET_CORE_STREAM_H
#define ONSET_CORE_STREAM_H

#include "core/function.h"

typedef struct {
    onset_address next; // its index counts the groups that have been used
    size_t uniforms_left, normals_left;
    double uniforms[ONSET_BLOCK], normals[ONSET_BLOCK];
} onset_stream;

void onset_stream_start(onset_stream *stream, onset_key key, uint64_t number);

// Each fills a whole block.
void onset_stream_uniforms(onset_stream *stream, double *out);
void onset_stream_normals(onset_stream *stream, double *out);

// An address that is not used again, for the other variates of core/random.h.
onset_address onset_stream_address(onset_stream *stream);

static inline double onset_stream_uniform(onset_stream *stream) {
    if (stream->uniforms_left == 0) {
        onset_stream_uniforms(stream, stream->uniforms);
        stream->uniforms_left = ONSET_BLOCK;
    }
    return stream->uniforms[--stream->uniforms_left];
}

static inline double onset_stream_normal(onset_stream *stream) {
    if (stream->normals_left == 0) {
        onset_stream_normals(stream, stream->normals);
        stream->normals_left = ONSET_BLOCK;
    }
    return stream->normals[--stream->normals_left];
}

#endif
