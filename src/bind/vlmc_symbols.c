// Lua's strings and integers to the codes of states, and back.
#include "bind/array.h"
#include "bind/vlmc.h"

static const char TYPE[] = "onset.symbols";

// The arguments of encode, and the slots of its cache.
enum { SEQUENCES = 1, CODES, STATES, MAY_GROW, CACHED = 1024, POLL_SYMBOLS = 1 << 20 };
enum { REFUSED = -1 };

onset_symbols *onset_push_symbols(lua_State *L, size_t count, size_t states) {
    if (count > ONSET_MOST_SYMBOLS) luaL_error(L, "a sequence holds at most 5e8 symbols");
    onset_symbols *symbols =
        lua_newuserdatauv(L, sizeof *symbols + (count + 1) * sizeof(onset_symbol), 1);
    symbols->count = count;
    symbols->at[0] = ONSET_GAP;
    luaL_setmetatable(L, TYPE);
    lua_pushinteger(L, (lua_Integer)states);
    lua_setiuservalue(L, -2, 1);
    return symbols;
}

static size_t states_of(lua_State *L, int index) {
    lua_getiuservalue(L, index, 1);
    const size_t states = (size_t)lua_tointeger(L, -1);
    lua_pop(L, 1);
    return states;
}

onset_symbols *onset_check_symbols(lua_State *L, int index, size_t states) {
    onset_symbols *symbols = luaL_checkudata(L, index, TYPE);
    luaL_argcheck(L, states_of(L, index) <= states, index, "has too many states");
    return symbols;
}

// A look-up in Lua's table costs several times one here.
typedef struct {
    uint64_t key;
    int code; // 0 while empty
} slot;

typedef struct {
    lua_State *L;
    onset_symbol *next;
    onset_call call;
    slot strings[CACHED], integers[CACHED], characters[CACHED];
} encoder;

// The code of the value on top of the stack, which stays there.
static int look_up(lua_State *L) {
    lua_pushvalue(L, -1);
    lua_rawget(L, CODES);
    lua_Integer code = lua_tointeger(L, -1);
    lua_pop(L, 1);
    const lua_Integer states = (lua_Integer)lua_rawlen(L, STATES);
    if (code > 0 && code <= states) return (int)code;
    if (!lua_toboolean(L, MAY_GROW) || states >= ONSET_MOST_STATES) return REFUSED;
    code = states + 1;
    lua_pushvalue(L, -1);
    lua_rawseti(L, STATES, code);
    lua_pushvalue(L, -1);
    lua_pushinteger(L, code);
    lua_rawset(L, CODES);
    return (int)code;
}

static slot *slot_for(slot *cache, uint64_t key) {
    slot *found = cache + (key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % CACHED;
    if (found->key != key) *found = (slot){key, 0};
    return found;
}

static int code_of_integer(encoder *self, lua_Integer value) {
    slot *cached = slot_for(self->integers, (uint64_t)value);
    if (cached->code) return cached->code;
    lua_pushinteger(self->L, value);
    cached->code = look_up(self->L);
    lua_pop(self->L, 1);
    return cached->code;
}

static int code_of_float(encoder *self, double value) {
    if (isnan(value)) return ONSET_GAP;
    if (!(fabs(value) < 0x1p63) || value != (double)(lua_Integer)value) return REFUSED;
    return code_of_integer(self, (lua_Integer)value);
}

static int code_of_top(encoder *self, int type) {
    lua_State *L = self->L;
    if (type == LUA_TNUMBER)
        return lua_isinteger(L, -1) ? code_of_integer(self, lua_tointeger(L, -1))
                                    : code_of_float(self, lua_tonumber(L, -1));
    if (type != LUA_TSTRING) return REFUSED;
    // The list keeps its strings alive, so an address names one.
    slot *cached = slot_for(self->strings, (uintptr_t)lua_topointer(L, -1));
    if (!cached->code) cached->code = look_up(L);
    return cached->code;
}

static void put(encoder *self, int code, size_t index) {
    *self->next++ = (onset_symbol)code;
    if (index % POLL_SYMBOLS == 0)
        onset_call_finish(self->L, &self->call.job, onset_job_poll(&self->call.job), 0);
}

// Each encodes the sequence on top of the stack, or else pushes what it refuses and returns false.

static bool encode_list(encoder *self) {
    enum { UNPOPPED = 8 }; // popping each element would be a quarter of the work
    const int list = lua_gettop(self->L);
    for (size_t i = 1, count = lua_rawlen(self->L, list); i <= count; i++) {
        const int code = code_of_top(self, lua_rawgeti(self->L, list, (lua_Integer)i));
        if (code == REFUSED) return false;
        if (i % UNPOPPED == 0) lua_settop(self->L, list);
        put(self, code, i);
    }
    lua_settop(self->L, list);
    return true;
}

static bool encode_array(encoder *self) {
    const onset_array *array = onset_check_rows(self->L, -1, 1);
    for (size_t i = 0; i < array->count; i++) {
        const int code = code_of_float(self, array->data[i]);
        if (code == REFUSED) {
            lua_pushnumber(self->L, array->data[i]);
            return false;
        }
        put(self, code, i);
    }
    return true;
}

// A character is a UTF-8 lead byte with its followers, or any other byte alone.
static bool encode_text(encoder *self) {
    size_t size;
    const unsigned char *text = (const unsigned char *)lua_tolstring(self->L, -1, &size);
    for (size_t i = 0, length; i < size; i += length) {
        uint64_t key = text[i];
        for (length = 1; text[i] >= 0xc0 && length < 4 && (text[i + length] & 0xc0) == 0x80;
             length++)
            key = key << 8 | text[i + length];
        slot *cached = slot_for(self->characters, key);
        if (!cached->code) {
            lua_pushlstring(self->L, (const char *)text + i, length);
            cached->code = look_up(self->L);
            if (cached->code == REFUSED) return false;
            lua_pop(self->L, 1);
        }
        put(self, cached->code, i);
    }
    return true;
}

static size_t room_for_sequences(lua_State *L) {
    size_t room = 0;
    for (size_t s = 1; s <= lua_rawlen(L, SEQUENCES); s++) {
        const int type = lua_rawgeti(L, SEQUENCES, (lua_Integer)s);
        room +=
            (s > 1) + (type == LUA_TSTRING || type == LUA_TTABLE ? lua_rawlen(L, -1)
                                                                 : onset_check_array(L, -1)->count);
        lua_pop(L, 1);
    }
    return room;
}

// native.vlmc_encode(sequences, codes, states, may_grow) joins the sequences with gaps. New states
// go into both tables. A refusal gives nil, the sequence, the position in it and the value.
static int encode(lua_State *L) {
    for (int i = SEQUENCES; i <= STATES; i++) luaL_checktype(L, i, LUA_TTABLE);
    lua_settop(L, MAY_GROW);
    onset_symbols *symbols = onset_push_symbols(L, room_for_sequences(L), 0);
    encoder self = {.L = L, .next = symbols->at};
    onset_call_begin(&self.call, L);
    symbols->count = 0;
    for (size_t s = 1; s <= lua_rawlen(L, SEQUENCES); s++) {
        const onset_symbol *gap = self.next;
        *self.next++ = ONSET_GAP;
        const int type = lua_rawgeti(L, SEQUENCES, (lua_Integer)s);
        if (!(type == LUA_TSTRING  ? encode_text
              : type == LUA_TTABLE ? encode_list
                                   : encode_array)(&self)) {
            lua_pushnil(L);
            lua_pushinteger(L, (lua_Integer)s);
            lua_pushinteger(L, self.next - gap);
            lua_pushvalue(L, -4);
            return 4;
        }
        lua_pop(L, 1);
        symbols->count = (size_t)(self.next - symbols->at) - 1;
    }
    lua_pushinteger(L, (lua_Integer)lua_rawlen(L, STATES));
    lua_setiuservalue(L, -2, 1);
    return 1;
}

static onset_symbols *check_any(lua_State *L) { return luaL_checkudata(L, 1, TYPE); }

static int count(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)check_any(L)->count);
    return 1;
}

// symbols:present() counts those that are not gaps.
static int present(lua_State *L) {
    const onset_symbols *symbols = check_any(L);
    lua_Integer found = 0;
    for (size_t t = 1; t <= symbols->count; t++) found += symbols->at[t] != ONSET_GAP;
    lua_pushinteger(L, found);
    return 1;
}

// symbols:relabel(new_codes), in place.
static int relabel(lua_State *L) {
    onset_symbols *symbols = check_any(L);
    const onset_array *given = onset_check_rows(L, 2, 1);
    luaL_argcheck(L, given->count == states_of(L, 1), 2, "needs a code for each state");
    onset_symbol *codes = onset_push_zeroed(L, (given->count + 1) * sizeof *codes);
    for (size_t j = 0; j < given->count; j++) {
        luaL_argcheck(L, given->data[j] >= 1 && given->data[j] <= (double)given->count, 2,
                      "is no code");
        codes[j + 1] = (onset_symbol)given->data[j];
    }
    for (size_t t = 1; t <= symbols->count; t++) symbols->at[t] = codes[symbols->at[t]];
    return 0;
}

static size_t copy_openings(const onset_symbols *symbols, size_t depth, onset_symbol *out) {
    size_t kept = 0;
    for (size_t t = 1, length = 0; depth > 0 && t <= symbols->count; t++) {
        const bool is_gap = symbols->at[t] == ONSET_GAP;
        if (is_gap ? length > 0 : length < depth) {
            if (out) out[kept] = symbols->at[t];
            kept++;
        }
        length = is_gap ? 0 : length + 1;
    }
    return kept;
}

// symbols:openings(depth) gives that many from the start of each stretch between gaps.
static int openings(lua_State *L) {
    const onset_symbols *symbols = check_any(L);
    const size_t depth = onset_check_size(L, 2), kept = copy_openings(symbols, depth, NULL);
    copy_openings(symbols, depth, onset_push_symbols(L, kept, states_of(L, 1))->at + 1);
    return 1;
}

// symbols:list(values, skipped) gives values[code] for each of the rest, where a gap is code 0.
static int list(lua_State *L) {
    const onset_symbols *symbols = check_any(L);
    luaL_checktype(L, 2, LUA_TTABLE);
    const size_t skipped = onset_check_size(L, 3);
    luaL_argcheck(L, skipped <= symbols->count, 3, "is past the end");
    // A copy from the stack costs less than a look-up.
    const int states = (int)states_of(L, 1), first = lua_gettop(L) + 1;
    luaL_checkstack(L, states + LUA_MINSTACK, NULL);
    for (int code = 0; code <= states; code++) lua_rawgeti(L, 2, code);
    lua_createtable(L, (int)(symbols->count - skipped), 0);
    for (size_t t = skipped + 1; t <= symbols->count; t++) {
        lua_pushvalue(L, first + symbols->at[t]);
        lua_rawseti(L, first + states + 1, (lua_Integer)(t - skipped));
    }
    return 1;
}

// symbols:text(alphabet, skipped) gives the rest as a string, with byte `code` of the alphabet,
// from 0, for each.
static int text(lua_State *L) {
    const onset_symbols *symbols = check_any(L);
    size_t letters;
    const char *alphabet = luaL_checklstring(L, 2, &letters);
    const size_t skipped = onset_check_size(L, 3);
    luaL_argcheck(L, letters > states_of(L, 1) && skipped <= symbols->count, 2, "does not fit");
    luaL_Buffer buffer;
    const size_t size = symbols->count - skipped;
    char *out = luaL_buffinitsize(L, &buffer, size);
    for (size_t i = 0; i < size; i++) out[i] = alphabet[symbols->at[skipped + 1 + i]];
    luaL_pushresultsize(&buffer, size);
    return 1;
}

void onset_open_vlmc_symbols(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"count", count}, {"present", present}, {"relabel", relabel}, {"openings", openings},
        {"list", list},   {"text", text},       {NULL, NULL}};
    onset_define_type(L, TYPE, methods, NULL);
    lua_pushcfunction(L, encode);
    lua_setfield(L, -2, "vlmc_encode");
}
