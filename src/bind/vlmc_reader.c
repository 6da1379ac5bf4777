#include "bind/array.h"
#include "bind/vlmc.h"
#include "core/arena.h"
#include "vlmc/candidates.h"
#include "vlmc/window.h"

static const char TYPE[] = "onset.context_reader", CURSOR[] = "onset.context_cursor";

onset_vlmc_reader *onset_check_reader(lua_State *L, int index) {
    return luaL_checkudata(L, index, TYPE);
}

static int release(lua_State *L) {
    onset_vlmc_free_tables(onset_check_reader(L, 1));
    return 0;
}

int onset_new_reader(lua_State *L) {
    const onset_vlmc_reader given = {.tree = onset_check_tree(L, 1),
                                     .smoothing = luaL_checknumber(L, 2)};
    const bool tabulates = lua_toboolean(L, 3);
    onset_vlmc_reader *reader = onset_push_object(L, TYPE, sizeof *reader, 1);
    onset_keep(L, 1, 1);
    *reader = given;
    onset_call call;
    onset_call_begin(&call, L);
    const onset_status status = tabulates ? onset_vlmc_tabulate(reader, &call.job) : ONSET_OK;
    const size_t kilobytes =
        reader->move_count * (sizeof *reader->moves + sizeof *reader->logs) / 1024;
    if (kilobytes > 0) lua_gc(L, LUA_GCSTEP, (int)kilobytes); // the collector cannot see the tables
    return onset_call_finish(L, &call.job, status, 1);
}

static const onset_symbols *check_input(lua_State *L, const onset_vlmc_reader *reader) {
    return onset_check_symbols(L, 2, reader->tree->states);
}

// reader:score(symbols, skipped) gives the fields of an onset_vlmc_likelihood.
static int score(lua_State *L) {
    const onset_vlmc_reader *reader = onset_check_reader(L, 1);
    onset_vlmc_likelihood found = {0};
    onset_call call;
    onset_call_begin(&call, L);
    const onset_status status =
        onset_vlmc_score(reader, check_input(L, reader), onset_check_size(L, 3), &found, &call.job);
    lua_pushnumber(L, found.value);
    lua_pushinteger(L, (lua_Integer)found.scored);
    lua_pushinteger(L, (lua_Integer)found.present);
    lua_pushinteger(L, (lua_Integer)found.stretches);
    return onset_call_finish(L, &call.job, status, 4);
}

static int score_counts(lua_State *L) {
    lua_pushnumber(L, onset_vlmc_score_counts(onset_check_reader(L, 1)));
    return 1;
}

// reader:trace(symbols)
static int trace(lua_State *L) {
    const onset_vlmc_reader *reader = onset_check_reader(L, 1);
    const onset_symbols *symbols = check_input(L, reader);
    double *nodes = onset_push_array(L, symbols->count + 1, 0)->data;
    onset_call call;
    onset_call_begin(&call, L);
    return onset_call_finish(L, &call.job, onset_vlmc_trace(reader, symbols, nodes, &call.job), 1);
}

static uint32_t node_at(lua_State *L, const onset_vlmc_reader *reader, const onset_array *nodes,
                        size_t i) {
    luaL_argcheck(L, nodes->data[i] >= 0 && nodes->data[i] < (double)reader->tree->node_count, 2,
                  "holds no node");
    return (uint32_t)nodes->data[i];
}

// reader:laws(nodes) gives a row of probabilities for each.
static int laws(lua_State *L) {
    const onset_vlmc_reader *reader = onset_check_reader(L, 1);
    const onset_array *nodes = onset_check_rows(L, 2, 1);
    double *out = onset_push_array(L, nodes->count, reader->tree->states)->data;
    for (size_t i = 0; i < nodes->count; i++) {
        const uint32_t node = node_at(L, reader, nodes, i);
        for (size_t code = 1; code <= reader->tree->states; code++)
            *out++ = onset_vlmc_probability(reader, node, (onset_symbol)code);
    }
    return 1;
}

// reader:simulate(start, count, seed, salt, stream, index) gives the start and `count` symbols
// more.
static int simulate(lua_State *L) {
    const onset_vlmc_reader *reader = onset_check_reader(L, 1);
    const onset_symbols *start = check_input(L, reader);
    const onset_address from = {{(uint64_t)luaL_checkinteger(L, 4), onset_check_size(L, 5)},
                                onset_check_size(L, 6),
                                onset_check_size(L, 7)};
    luaL_argcheck(L, from.index % ONSET_GROUP == 0, 7, "must start a group");
    onset_symbols *symbols =
        onset_push_symbols(L, start->count + onset_check_size(L, 3), reader->tree->states);
    memcpy(symbols->at + 1, start->at + 1, start->count * sizeof *start->at);
    onset_call call;
    onset_call_begin(&call, L);
    return onset_call_finish(
        L, &call.job, onset_vlmc_simulate(reader, symbols, start->count, from, &call.job), 1);
}

// reader:candidates(openings, cutoffs, to_own_depth) gives the arrays of vlmc/candidates.h.
static int candidates(lua_State *L) {
    const onset_vlmc_reader *reader = onset_check_reader(L, 1);
    const onset_array *cutoffs = onset_check_rows(L, 3, 1);
    luaL_argcheck(L, cutoffs->count > 0, 3, "is empty");
    onset_vlmc_candidates all = {.cutoffs = cutoffs->data,
                                 .count = cutoffs->count,
                                 .openings = check_input(L, reader),
                                 .to_own_depth = lua_toboolean(L, 4)};
    lua_newtable(L);
    all.log_likelihood = onset_add_array(L, "log_likelihood", all.count, 0);
    all.depth = onset_add_array(L, "depth", all.count, 0);
    all.contexts = onset_add_array(L, "contexts", all.count, 0);
    all.nodes = onset_add_array(L, "nodes", all.count, 0);
    onset_call call;
    onset_call_begin(&call, L);
    return onset_call_finish(L, &call.job, onset_vlmc_score_candidates(reader, &all, &call.job), 1);
}

// A reader's place in a stream.
typedef struct {
    const onset_vlmc_reader *reader;
    uint32_t state;
    onset_window window;
    onset_symbol room[];
} cursor;

static int new_cursor(lua_State *L) {
    const onset_vlmc_reader *reader = onset_check_reader(L, 1);
    const size_t depth = reader->tree->depth;
    cursor *self = onset_push_object(
        L, CURSOR, sizeof *self + onset_window_room(depth) * sizeof(onset_symbol), 1);
    onset_keep(L, 1, 1);
    self->reader = reader;
    self->window = (onset_window){.depth = depth, .at = self->room};
    return 1;
}

static onset_symbol check_code(lua_State *L, const cursor *self) {
    const size_t code = onset_check_size(L, 2);
    luaL_argcheck(L, code <= self->reader->tree->states, 2, "is no code");
    return (onset_symbol)code;
}

static double chance_of(const cursor *self, onset_symbol symbol) {
    if (symbol == ONSET_GAP) return NAN;
    return onset_vlmc_probability(self->reader, onset_vlmc_node_of(self->reader, self->state),
                                  symbol);
}

static void move_past(cursor *self, onset_symbol symbol) {
    self->state =
        onset_vlmc_step(self->reader, self->state, onset_window_push(&self->window, symbol));
}

// cursor:chance(code) gives the probability that it comes next, or NaN for a gap.
static int chance(lua_State *L) {
    const cursor *self = luaL_checkudata(L, 1, CURSOR);
    lua_pushnumber(L, chance_of(self, check_code(L, self)));
    return 1;
}

// cursor:push(code)
static int push(lua_State *L) {
    cursor *self = luaL_checkudata(L, 1, CURSOR);
    move_past(self, check_code(L, self));
    return 0;
}

// cursor:read(symbols, count [, rows, column]) moves past that many, and notes their chances.
static int read_symbols(lua_State *L) {
    cursor *self = luaL_checkudata(L, 1, CURSOR);
    const onset_symbols *symbols = check_input(L, self->reader);
    const size_t count = onset_smaller(onset_check_size(L, 3), symbols->count);
    const onset_array *rows = onset_test_array(L, 4);
    const size_t column = rows ? onset_check_size(L, 5) - 1 : 0;
    luaL_argcheck(L, !rows || (column < rows->width && count <= rows->count), 4, "does not fit");
    onset_call call;
    onset_call_begin(&call, L);
    for (size_t t = 1; t <= count; t++) {
        if (rows) rows->data[(t - 1) * rows->width + column] = chance_of(self, symbols->at[t]);
        move_past(self, symbols->at[t]);
        if (t % 4096 == 0) onset_call_finish(L, &call.job, onset_job_poll(&call.job), 0);
    }
    return 0;
}

// cursor:past() lists the codes that can still matter.
static int past(lua_State *L) {
    const onset_window *window = &((cursor *)luaL_checkudata(L, 1, CURSOR))->window;
    const size_t kept = onset_smaller(window->count, window->depth);
    lua_createtable(L, (int)kept, 0);
    for (size_t i = 1; i <= kept; i++) {
        lua_pushinteger(L, window->at[window->count - kept + i]);
        lua_rawseti(L, -2, (lua_Integer)i);
    }
    return 1;
}

// native.vlmc_rows(count, width) gives an array for cursors to fill.
static int new_rows(lua_State *L) {
    const onset_array *rows = onset_push_array(L, onset_check_size(L, 1), onset_check_size(L, 2));
    memset(rows->data, 0, onset_array_size(rows) * sizeof *rows->data);
    return 1;
}

void onset_open_vlmc_reader(lua_State *L) {
    static const luaL_Reg methods[] = {{"score", score},       {"score_counts", score_counts},
                                       {"trace", trace},       {"laws", laws},
                                       {"simulate", simulate}, {"candidates", candidates},
                                       {"cursor", new_cursor}, {NULL, NULL}};
    static const luaL_Reg cursor_methods[] = {
        {"chance", chance}, {"push", push}, {"read", read_symbols}, {"past", past}, {NULL, NULL}};
    onset_define_type(L, TYPE, methods, release);
    onset_define_type(L, CURSOR, cursor_methods, NULL);
    lua_pushcfunction(L, new_rows);
    lua_setfield(L, -2, "vlmc_rows");
}
