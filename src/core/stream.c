#include "core/stream.h"

void onset_stream_start(onset_stream *stream, onset_key key, uint64_t number) {
    stream->next = (onset_address){key, number, 0};
    stream->uniforms_left = stream->normals_left = 0;
}

static void fill(onset_stream *stream, void (*kernel)(const onset_draws *, uint64_t, double *),
                 double *out) {
    uint64_t streams[ONSET_COLUMNS], groups[ONSET_COLUMNS];
    for (size_t column = 0; column < ONSET_COLUMNS; column++) {
        streams[column] = stream->next.stream;
        groups[column] = stream->next.index++;
    }
    kernel(&(onset_draws){stream->next.key, ONSET_COLUMNS, streams, groups}, 0, out);
}

void onset_stream_uniforms(onset_stream *stream, double *out) {
    fill(stream, onset_random_block()->uniform, out);
}
void onset_stream_normals(onset_stream *stream, double *out) {
    fill(stream, onset_random_block()->normal, out);
}

onset_address onset_stream_address(onset_stream *stream) {
    onset_address at = stream->next;
    at.index = ONSET_GROUP * stream->next.index++;
    return at;
}
