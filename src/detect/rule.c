#include "detect/rule.h"

onset_rule onset_rule_geometric(double lower, double p) {
    if (p >= 1) return onset_rule_uniform(lower, lower);
    return (onset_rule){.kind = ONSET_RULE_STEADY_ODDS,
                        .lower = lower,
                        .upper = INFINITY,
                        .growth = {1 / (1 - p), p / (1 - p)},
                        .log_keep = -log1p(-p),
                        .log_hazard = log(p),
                        .start = -INFINITY};
}

onset_rule onset_rule_uniform(double lower, double upper) {
    return (onset_rule){
        .kind = ONSET_RULE_DEADLINE_ODDS, .lower = lower, .upper = upper, .start = -INFINITY};
}

onset_rule onset_rule_shiryaev_roberts(void) {
    return (onset_rule){
        .kind = ONSET_RULE_STEADY_ODDS, .upper = INFINITY, .growth = {1, 1}, .start = -INFINITY};
}

onset_rule onset_rule_cusum(void) {
    return (onset_rule){.kind = ONSET_RULE_CUSUM, .upper = INFINITY};
}

onset_rule onset_rule_custom(double start, const onset_function *step) {
    return (onset_rule){.kind = ONSET_RULE_CUSTOM, .upper = INFINITY, .start = start, .step = step};
}

double onset_log_odds_step(const onset_rule *rule, double time, double log_odds, double z) {
    if (time > rule->upper) return INFINITY;
    if (z == -INFINITY) return z;
    const bool steady = rule->kind == ONSET_RULE_STEADY_ODDS;
    const onset_growth growth = onset_rule_growth(rule, time);
    if (log_odds < ONSET_LARGEST_LOG_ODDS) return log(growth.keep * exp(log_odds) + growth.add) + z;
    return log_odds + ((steady ? rule->log_keep : log1p(growth.add)) + z);
}
