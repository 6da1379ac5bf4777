#ifndef ONSET_BIND_RULE_H
#define ONSET_BIND_RULE_H

#include "bind/kit.h"
#include "detect/rule.h"

// Reads { kind, ... }, as made by lua/onset/detect/rules.lua. A custom rule borrows the table's
// `step`.
onset_rule onset_check_rule(lua_State *L, int table);

#endif
