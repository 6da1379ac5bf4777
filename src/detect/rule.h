// Stopping rules. Each turns increments z, the score of `before` minus that of `after`, into a
// statistic. With h the hazard of a change just before observation t:
//
//   Shiryaev           O <- (O + h) / (1 - h) * exp z     the odds of a change
//   Shiryaev-Roberts   R <- (R + 1) * exp z
//   CUSUM              S <- max(0, S + z)
//
// The first two share one form, odds <- (keep * odds + add) * exp z, and report its log.
#ifndef ONSET_DETECT_RULE_H
#define ONSET_DETECT_RULE_H

#include <math.h>

#include "core/function.h"

typedef enum {
    ONSET_RULE_STEADY_ODDS,   // Shiryaev with a geometric prior, and Shiryaev-Roberts
    ONSET_RULE_DEADLINE_ODDS, // Shiryaev with a uniform prior
    ONSET_RULE_CUSUM,
    ONSET_RULE_CUSTOM,
} onset_rule_kind;

typedef struct {
    double keep, add;
} onset_growth;

typedef struct {
    onset_rule_kind kind;
    double lower;                // this many observations surely come before the change
    double upper;                // at most this many do
    onset_growth growth;         // of steady odds
    double log_keep, log_hazard; // likewise
    double start;                // of the statistic
    const onset_function *step;  // custom: (statistic, z) to statistic
} onset_rule;

onset_rule onset_rule_geometric(double lower, double p);
onset_rule onset_rule_uniform(double lower, double upper);
onset_rule onset_rule_shiryaev_roberts(void);
onset_rule onset_rule_cusum(void);
onset_rule onset_rule_custom(double start, const onset_function *step);

static inline bool onset_rule_has_odds(const onset_rule *rule) {
    return rule->kind <= ONSET_RULE_DEADLINE_ODDS;
}

// For observation `time`, between lower + 1 and upper. Later, the odds are infinite.
static inline onset_growth onset_deadline_growth(double upper, double time) {
    const double add = 1 / (upper + 1 - time);
    return (onset_growth){1 + add, add};
}

static inline onset_growth onset_rule_growth(const onset_rule *rule, double time) {
    return rule->kind == ONSET_RULE_STEADY_ODDS ? rule->growth
                                                : onset_deadline_growth(rule->upper, time);
}

// Arranged so that only one product and one sum wait for the last step.
static inline double onset_odds_step(onset_growth growth, double odds, double ratio) {
    return odds * (growth.keep * ratio) + growth.add * ratio;
}

// An observation that `after` cannot produce clears even an infinite statistic. Loops pass a `zero`
// that the compiler cannot see, and so get a maximum instead of a branch that is a coin toss.
static inline double onset_cusum_step(double statistic, double z, double zero) {
    const double sum = statistic + z;
    return sum > zero ? sum : zero;
}

// Odds are kept as they are between exp(-600) and exp(600), and as logs beyond.
#define ONSET_LARGEST_LOG_ODDS 600.0
#define ONSET_LARGEST_ODDS 3.7e260

// The same step for log odds of any size, and any time after `lower`.
double onset_log_odds_step(const onset_rule *rule, double time, double log_odds, double z);

#endif
