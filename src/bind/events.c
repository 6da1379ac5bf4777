#include <math.h>

#include "bind/array.h"
#include "events/classic.h"
#include "events/detections.h"
#include "events/overdispersed.h"

static const char TYPE[] = "onset.event_sampler";

typedef struct {
    onset_count_series series;
    onset_tree tree;
} event_sampler;

static int release(lua_State *L) {
    event_sampler *self = luaL_checkudata(L, 1, TYPE);
    onset_count_series_release(&self->series);
    onset_tree_release(&self->tree);
    return 0;
}

// The table keeps the array alive.
static const onset_array *array_field(lua_State *L, int table, const char *key) {
    lua_getfield(L, table, key);
    const onset_array *array = onset_check_rows(L, -1, 1);
    lua_pop(L, 1);
    return array;
}

static const double *numbers_field(lua_State *L, int table, const char *key, size_t count) {
    const onset_array *array = array_field(L, table, key);
    if (array->count != count) luaL_error(L, "'%s' has the wrong length", key);
    return array->data;
}

static size_t size_field(lua_State *L, int table, const char *key, double least, double most) {
    const double size = onset_number_field(L, table, key);
    if (!(size >= least && size <= most)) luaL_error(L, "'%s' is out of range", key);
    return (size_t)size;
}

static const double *places_field(lua_State *L, int table, const char *key, size_t count,
                                  size_t bound) {
    const double *places = numbers_field(L, table, key, count);
    for (size_t i = 0; i < count; i++)
        if (!(places[i] >= 0 && places[i] < (double)bound))
            luaL_error(L, "'%s' is out of range", key);
    return places;
}

// native.event_sampler { counts, cells, parts, concentrations, day_groups, profile_groups }, all
// arrays: see events/series.h and events/tree.h.
static int new_sampler(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    const onset_array *counts = array_field(L, 1, "counts"), *parts = array_field(L, 1, "parts");
    luaL_argcheck(L, counts->count > 0 && counts->count < INT32_MAX, 1, "bad length");
    luaL_argcheck(L, parts->count > 0 && parts->count <= ONSET_MOST_LEVELS, 1, "bad depth");
    const double *concentrations = numbers_field(L, 1, "concentrations", parts->count);
    event_sampler *self = onset_push_object(L, TYPE, sizeof *self, 0);
    double cells = 1;
    for (size_t k = 0; k < parts->count; k++) {
        cells *= parts->data[k];
        luaL_argcheck(L, parts->data[k] >= 1 && cells < INT32_MAX, 1, "bad period");
        self->tree.levels[k].parts = (size_t)parts->data[k];
        self->tree.levels[k].concentration = concentrations[k];
    }
    self->tree.depth = parts->count;
    const size_t days = self->tree.levels[0].parts;
    onset_status status =
        onset_tree_build(&self->tree, places_field(L, 1, "day_groups", days, days),
                         places_field(L, 1, "profile_groups", days, days));
    if (status == ONSET_OK)
        status =
            onset_count_series_build(&self->series, counts->data,
                                     places_field(L, 1, "cells", counts->count, self->tree.cells),
                                     counts->count, self->tree.cells);
    return onset_call_finish(L, &(onset_job){0}, status, 1);
}

static event_sampler *check_sampler(lua_State *L) {
    event_sampler *self = luaL_checkudata(L, 1, TYPE);
    luaL_argcheck(L, self->series.bins > 0, 1, "released");
    return self;
}

// sampler:typical() gives each cell's typical count, and its number of counts.
static int typical(lua_State *L) {
    const onset_count_series *series = &check_sampler(L)->series;
    onset_typical_counts(series, onset_push_array(L, series->cells, 0)->data);
    double *bins = onset_push_array(L, series->cells, 0)->data;
    for (size_t cell = 0; cell < series->cells; cell++) bins[cell] = series->cell_bins[cell];
    return 2;
}

static onset_event_model read_model(lua_State *L, int table, const event_sampler *self) {
    const size_t cells = self->series.cells, states = size_field(L, table, "states", 2, 3);
    onset_event_model model = {.series = &self->series,
                               .tree = &self->tree,
                               .states = states,
                               .rates = numbers_field(L, table, "rates", cells)};
    const double *transitions = numbers_field(L, table, "transitions", states * states);
    for (size_t from = 0; from < states; from++)
        for (size_t to = 0; to < states; to++)
            model.transition_prior.from[from].of[to] = *transitions++;
    if (onset_flag_field(L, table, "is_classic")) {
        model.background = &onset_classic_background;
        model.classic.base_shape = onset_number_field(L, table, "base_shape");
        model.classic.base_rate = onset_number_field(L, table, "base_rate");
        model.classic.size = onset_event_size_of(onset_number_field(L, table, "event_shape"),
                                                 onset_number_field(L, table, "event_rate"));
    } else {
        model.background = &onset_overdispersed_background;
        model.overdispersed.shape = onset_number_field(L, table, "shape");
        model.overdispersed.least_shape = onset_number_field(L, table, "least_shape");
        model.overdispersed.most_shape = onset_number_field(L, table, "most_shape");
        model.overdispersed.means = numbers_field(L, table, "means", cells);
        const bool has_weights = onset_flag_field(L, table, "weights");
        model.overdispersed.weights = has_weights
                                          ? numbers_field(L, table, "weights", self->tree.effects)
                                          : self->tree.pseudo_counts;
        model.overdispersed.event_sizes = numbers_field(L, table, "event_sizes", cells);
    }
    return model;
}

static void add_events(lua_State *L, const onset_event_model *model,
                       const onset_event_posterior *posterior) {
    lua_newtable(L);
    onset_detection found;
    lua_Integer count = 0;
    for (size_t from = 0; onset_next_detection(model, posterior, from, &found);
         from = found.last + 1) {
        lua_newtable(L);
        onset_set_integer(L, "first", (lua_Integer)found.first + 1);
        onset_set_integer(L, "last", (lua_Integer)found.last + 1);
        onset_set_number(L, "observed", found.observed);
        onset_set_number(L, "expected", found.expected);
        onset_set_number(L, "variance", found.variance);
        onset_set_number(L, "probability", found.probability);
        onset_set_number(L, "evidence", found.evidence);
        lua_pushstring(L, found.state == ONSET_BURST ? "burst" : "drop");
        lua_setfield(L, -2, "kind");
        lua_rawseti(L, -2, ++count);
    }
    lua_setfield(L, -2, "events");
}

// sampler:run(model, plan [, show_progress]) gives the posterior of events/sampler.h, and its
// events with positions from 1.
static int run(lua_State *L) {
    const event_sampler *self = check_sampler(L);
    luaL_checktype(L, 2, LUA_TTABLE);
    luaL_checktype(L, 3, LUA_TTABLE);
    lua_settop(L, 4);
    const onset_event_model model = read_model(L, 2, self);
    lua_getfield(L, 3, "seed");
    const onset_event_plan plan = {
        .chains = size_field(L, 3, "chains", 1, 1e3),
        .warmup = size_field(L, 3, "warmup", 0, 1e6),
        .draws = size_field(L, 3, "draws", 1, 1e6),
        .key = {(uint64_t)luaL_checkinteger(L, -1), size_field(L, 3, "salt", 0, 1e6)}};
    lua_newtable(L);
    onset_event_posterior posterior = {0};
    posterior.draws = onset_add_array(L, "draws", plan.chains * plan.draws, ONSET_EVENT_COLUMNS);
    posterior.rates = onset_add_array(L, "rates", self->series.cells, 0);
    posterior.rate_variances = onset_add_array(L, "rate_variances", self->series.cells, 0);
    posterior.bursts = onset_add_array(L, "bursts", self->series.bins, 0);
    posterior.drops = onset_add_array(L, "drops", self->series.bins, 0);
    if (onset_flag_field(L, 3, "marginal")) {
        luaL_argcheck(L, model.background == &onset_classic_background && plan.warmup > 0, 3,
                      "needs the classic model and a warm-up");
        posterior.log_marginals = onset_add_array(L, "log_marginals", plan.chains, 0);
    }
    onset_call call;
    onset_call_begin(&call, L);
    call.progress = lua_isfunction(L, 4) ? 4 : 0;
    const onset_status status = onset_event_sample(&model, &plan, &posterior, &call.job);
    if (status == ONSET_OK) {
        onset_set_number(L, "shape", posterior.shape);
        add_events(L, &model, &posterior);
    }
    return onset_call_finish(L, &call.job, status, 1);
}

// native.sum_by(values, places, count) adds up the values, if not missing, at each place.
static int sum_by(lua_State *L) {
    const onset_array *values = onset_check_rows(L, 1, 1), *places = onset_check_rows(L, 2, 1);
    luaL_argcheck(L, places->count == values->count, 2, "wrong length");
    const size_t count = onset_check_size(L, 3);
    double *sums = onset_push_array(L, count, 0)->data;
    for (size_t i = 0; i < count; i++) sums[i] = 0;
    for (size_t i = 0; i < places->count; i++) {
        const double place = places->data[i];
        luaL_argcheck(L, place >= 0 && place < (double)count, 2, "out of range");
        if (!isnan(values->data[i])) sums[(size_t)place] += values->data[i];
    }
    return 1;
}

void onset_open_events(lua_State *L) {
    static const luaL_Reg methods[] = {{"typical", typical}, {"run", run}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"event_sampler", new_sampler}, {"sum_by", sum_by}, {NULL, NULL}};
    onset_define_type(L, TYPE, methods, release);
    luaL_setfuncs(L, functions, 0);
}
