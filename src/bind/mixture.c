#include "bind/array.h"
#include "mixture/predict.h"
#include "mixture/relabel.h"
#include "mixture/survey.h"
#include "mixture/tally.h"

static const char CHAINS[] = "onset.mixture_chains";

typedef struct {
    size_t count;
    onset_mixture_chain chains[];
} chain_set;

static int release(lua_State *L) {
    chain_set *set = luaL_checkudata(L, 1, CHAINS);
    for (size_t i = 0; i < set->count; i++) onset_mixture_chain_free(&set->chains[i]);
    return 0;
}

// native.mixture_survey(values) gives the fields of mixture/survey.h.
static int survey(lua_State *L) {
    const onset_array *values = onset_check_rows(L, 1, 1);
    size_t present = 0;
    for (size_t i = 0; i < values->count; i++) present += !isnan(values->data[i]);
    luaL_argcheck(L, present > 0, 1, "all missing");
    lua_newtable(L);
    onset_survey found = {.ordered = onset_add_array(L, "ordered", present, 0)};
    const onset_status status = onset_survey_values(values->data, values->count, &found);
    onset_set_number(L, "median", found.median);
    onset_set_number(L, "commonest", found.commonest);
    onset_set_integer(L, "ties", (lua_Integer)found.ties);
    onset_set_number(L, "step", found.step);
    return onset_call_finish(L, &(onset_job){0}, status, 1);
}

// The table keeps the array alive.
static const onset_array *array_field(lua_State *L, int table, const char *key) {
    lua_getfield(L, table, key);
    const onset_array *array = onset_check_rows(L, -1, 1);
    lua_pop(L, 1);
    return array;
}

static lua_Integer integer_field(lua_State *L, int table, const char *key, lua_Integer least) {
    lua_getfield(L, table, key);
    const lua_Integer value = luaL_checkinteger(L, -1);
    luaL_argcheck(L, value >= least, table, key);
    lua_pop(L, 1);
    return value;
}

static onset_mixture_prior check_prior(lua_State *L, int table) {
    luaL_checktype(L, table, LUA_TTABLE);
    const onset_array *sizes = array_field(L, table, "sizes");
    const onset_array *weights = array_field(L, table, "weights");
    luaL_argcheck(L, sizes->count > 0 && sizes->count <= ONSET_MOST_COMPONENTS, table, "sizes");
    luaL_argcheck(L, weights->count == sizes->count, table, "weights");
    return (onset_mixture_prior){.most = sizes->count,
                                 .sizes = sizes->data,
                                 .weights = weights->data,
                                 .mean = onset_number_field(L, table, "mean"),
                                 .mean_variance = onset_number_field(L, table, "mean_variance"),
                                 .precision_shape = onset_number_field(L, table, "precision_shape"),
                                 .precision_rate = onset_number_field(L, table, "precision_rate"),
                                 .rate_shape = onset_number_field(L, table, "rate_shape"),
                                 .rate_rate = onset_number_field(L, table, "rate_rate")};
}

static void add_moves(lua_State *L, const char *key, const uint64_t *counts) {
    static const char *const names[ONSET_MOVE_COUNT] = {"split", "merge", "birth", "death"};
    lua_newtable(L);
    for (size_t move = 0; move < ONSET_MOVE_COUNT; move++)
        onset_set_integer(L, names[move], (lua_Integer)counts[move]);
    lua_setfield(L, -2, key);
}

// Moves the chains' draws into one array, whose size the collector can see.
static void add_draws(lua_State *L, chain_set *set) {
    size_t length = 0;
    for (size_t i = 0; i < set->count; i++) length += set->chains[i].kept.length;
    double *out = onset_add_array(L, "kept", length, 0);
    for (size_t i = 0; i < set->count; i++) {
        const onset_mixture_draws *kept = &set->chains[i].kept;
        if (kept->length > 0) memcpy(out, kept->numbers, kept->length * sizeof *out);
        out += kept->length;
        onset_mixture_chain_free(&set->chains[i]);
    }
}

// native.mixture_sample(observations, prior, run, progress) takes the fields of mixture/chain.h,
// and gives those of mixture/tally.h with the kept draws.
static int sample(lua_State *L) {
    const onset_array *observations = onset_check_rows(L, 1, 1);
    luaL_checktype(L, 3, LUA_TTABLE);
    luaL_checktype(L, 4, LUA_TFUNCTION);
    const onset_mixture_run run = {.prior = check_prior(L, 2),
                                   .observations = observations->data,
                                   .count = observations->count,
                                   .resolution = onset_number_field(L, 3, "resolution"),
                                   .seed = (uint64_t)integer_field(L, 3, "seed", LUA_MININTEGER),
                                   .chains = (size_t)integer_field(L, 3, "chains", 1),
                                   .warmup = (size_t)integer_field(L, 3, "warmup", 0),
                                   .draws = (size_t)integer_field(L, 3, "draws", 2),
                                   .thin = (size_t)integer_field(L, 3, "thin", 1)};
    chain_set *set =
        onset_push_object(L, CHAINS, sizeof *set + run.chains * sizeof *set->chains, 0);
    set->count = run.chains;
    lua_newtable(L);
    onset_mixture_tally tally = {0};
    tally.probabilities = onset_add_array(L, "probabilities", run.prior.most, 0);
    tally.errors = onset_add_array(L, "errors", run.prior.most, 0);
    tally.occupied = onset_add_array(L, "occupied", run.prior.most, 0);
    onset_call call;
    onset_call_begin(&call, L);
    call.progress = 4;
    onset_status status = onset_mixture_sample(&run, set->chains, &call.job);
    if (status == ONSET_OK) status = onset_mixture_count(&run, set->chains, &tally);
    if (status != ONSET_OK) return onset_call_finish(L, &call.job, status, 0);
    onset_set_number(L, "ess", tally.ess);
    onset_set_number(L, "rhat", tally.rhat);
    add_moves(L, "tried", tally.moves.tried);
    add_moves(L, "accepted", tally.moves.accepted);
    add_draws(L, set);
    return 1;
}

// Lists the draws in argument 1 that have this many components, in memory left on the stack.
static onset_draw_list push_list(lua_State *L, size_t components) {
    const onset_array *array = onset_check_array(L, 1);
    const onset_mixture_draws draws = {.numbers = array->data, .length = onset_array_size(array)};
    onset_draw_list list = {.count = onset_draws_find(&draws, components, NULL)};
    list.draws = lua_newuserdatauv(L, list.count * sizeof *list.draws, 0);
    onset_draws_find(&draws, components, list.draws);
    return list;
}

// native.mixture_sizes(draws) gives the number of components in each.
static int sizes(lua_State *L) {
    const onset_draw_list list = push_list(L, 0);
    double *out = onset_push_array(L, list.count, 0)->data;
    for (size_t i = 0; i < list.count; i++) out[i] = list.draws[i][0];
    return 1;
}

static size_t check_components(lua_State *L, int index) {
    const size_t components = onset_check_size(L, index);
    luaL_argcheck(L, components >= 1 && components <= ONSET_MOST_COMPONENTS, index, "out of range");
    return components;
}

// native.mixture_relabel(draws, components) gives draws of that size, as rows.
static int relabel(lua_State *L) {
    const size_t components = check_components(L, 2);
    const onset_draw_list list = push_list(L, components);
    const size_t count = onset_mixture_relabel_count(&list);
    double *out = onset_push_array(L, count, onset_draw_length(components))->data;
    onset_call call;
    onset_call_begin(&call, L);
    return onset_call_finish(L, &call.job, onset_mixture_relabel(&list, out, &call.job), 1);
}

static int predict(lua_State *L, size_t width,
                   onset_status (*kernel)(const onset_prediction *, onset_job *)) {
    const onset_array *x = onset_check_rows(L, 2, 1);
    onset_prediction prediction = {.list = push_list(L, width), .x = x->data, .count = x->count};
    luaL_argcheck(L, prediction.list.count > 0, 1, "no draws");
    prediction.out = onset_push_array(L, x->count, width)->data;
    onset_call call;
    onset_call_begin(&call, L);
    return onset_call_finish(L, &call.job, kernel(&prediction, &call.job), 1);
}

// native.mixture_density(draws, x)
static int density(lua_State *L) { return predict(L, 0, onset_mixture_density); }

// native.mixture_membership(draws, x, components)
static int membership(lua_State *L) {
    return predict(L, check_components(L, 3), onset_mixture_membership);
}

void onset_open_mixture(lua_State *L) {
    static const luaL_Reg functions[] = {{"mixture_survey", survey},
                                         {"mixture_sample", sample},
                                         {"mixture_sizes", sizes},
                                         {"mixture_relabel", relabel},
                                         {"mixture_density", density},
                                         {"mixture_membership", membership},
                                         {NULL, NULL}};
    onset_define_type(L, CHAINS, (const luaL_Reg[]){{NULL, NULL}}, release);
    luaL_setfuncs(L, functions, 0);
}
