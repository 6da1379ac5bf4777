"""The studies of studies.lua in Numba and JAX, on one core. Prints one line for each timing:
peer, study, runs, seconds, and a result by which to check that the study is the same.

Each peer gets onset's own shortcuts: one path serves all thresholds, and the odds stay linear. The
"tuned" forms also skip the steps before the prior's lower limit and score each pooled row only once;
Numba's has an inlined generator as well. Compiling is not timed.
"""

import os
import sys
import time

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax
import jax.numpy as jnp
import numba
import numpy as np

jax.config.update("jax_enable_x64", True)
folder, sizes = sys.argv[1], [int(runs) for runs in sys.argv[2:]]
ALPHAS = np.linspace(0.9, 0.05, 20)
LEVELS = (1 - ALPHAS) / ALPHAS
CUSUM_THRESHOLD = 4.0


def load(name):
    return np.loadtxt(f"{folder}/{name}.csv", delimiter=",", skiprows=1)


def quartic_z(x, exp):
    def score(t):
        gx = -2 * x[0] * x[1] ** 2 - 2 * x[0] + t * x[1]
        gy = -2 * x[0] ** 2 * x[1] - 2 * x[1] + t * x[0]
        return (gx * gx + gy * gy) / 2

    return 0.121 * (score(0.0) - score(1.0))


WEIGHTS = np.array(
    [
        [[-1, -0.5, 0.5, 1, 0.5, -0.5], [0.5, 0, 0.5, -0.5, -0.5, -0.5]],
        [[-0.5, -1, 0.5, 1, 0.5, -0.5], [0, 0.5, 0.5, -0.5, -0.5, -0.5]],
    ]
)
BIASES = np.array([[0, -0.5, 0.5, 0, 0, -0.5], [-0.5, 0, 0.5, 0, 0, -0.5]])


def rbm_z(x, exp):
    z = 0.0
    for model in range(2):
        w, sign = WEIGHTS[model], 1 - 2 * model
        for j in range(6):
            gain = (1 - 2 * x[j]) * (BIASES[model, j] + w[0, j] * x[6] + w[1, j] * x[7])
            z += sign / (1 + exp(-gain)) ** 2
        for i in range(2):
            total = 0.0
            for j in range(6):
                total += w[i, j] * x[j]
            z += sign / (1 + exp(-(1 - 2 * x[6 + i]) * total)) ** 2
    return 1.393 * z


@numba.njit(inline="always")
def tally(sums, k, t, nu):
    delay = max(t - nu, 0)
    sums[k, 0] += t <= nu
    sums[k, 1] += delay
    sums[k, 2] += delay * delay


@numba.njit(inline="always")
def splitmix(state):
    state += np.uint64(0x9E3779B97F4A7C15)
    word = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, word ^ (word >> np.uint64(31))


def numba_studies(z_of, lower, p):
    z_of = numba.njit(z_of, fastmath=True, error_model="numpy")
    exp = numba.njit(lambda x: np.exp(x))
    keep, add = 1 / (1 - p), p / (1 - p)

    @numba.njit(fastmath=True)
    def plain(before, after, runs, rng):
        sums = np.zeros((len(LEVELS), 3))
        for _ in range(runs):
            nu, t, k, odds = lower + rng.geometric(p) - 1, 0, 0, 0.0
            while k < len(LEVELS):
                t += 1
                row = int(rng.random() * len(before))
                z = z_of(before[row], exp) if t <= nu else z_of(after[row], exp)
                if t > lower:
                    odds = (odds * keep + add) * np.exp(z)
                while k < len(LEVELS) and odds >= LEVELS[k]:
                    tally(sums, k, t, nu)
                    k += 1
        return sums[-1, 1] / runs

    @numba.njit(fastmath=True)
    def tuned(before, after, runs, rng):
        size = len(before)
        ratios = np.empty(2 * size)
        for row in range(size):
            ratios[row] = np.exp(z_of(before[row], exp))
            ratios[size + row] = np.exp(z_of(after[row], exp))
        sums, state = np.zeros((len(LEVELS), 3)), np.uint64(1)
        for _ in range(runs):
            nu, t, k, odds = lower + int(rng.standard_exponential() / -np.log1p(-p)), lower, 0, 0.0
            while k < len(LEVELS):
                t += 1
                state, word = splitmix(state)
                row = (word >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)
                ratio = ratios[row + np.uint64(size * (t > nu))]
                odds = odds * (keep * ratio) + add * ratio
                while k < len(LEVELS) and odds >= LEVELS[k]:
                    tally(sums, k, t, nu)
                    k += 1
        return sums[-1, 1] / runs

    return plain, tuned


def in_batches(batch, runs):
    """Runs in lockstep wait for the slowest, so JAX does best on batches that fit the cache."""
    size = min(runs, 1000)
    keys = jax.random.split(jax.random.key(1), runs // size)
    return jax.lax.map(lambda key: batch(key, size), keys).mean()


def jax_study(z_of, lower, p):
    def study(before, after, runs):
        size = len(before)
        ratios = jnp.exp(z_of(jnp.concatenate([before, after]).T, jnp.exp))

        def batch(key, count):
            nu = lower + jax.random.geometric(key, p, (count,)) - 1

            def step(state):
                t, odds, peak, quiet = state
                row = (jax.random.uniform(jax.random.fold_in(key, t), (count,), jnp.float32) * size).astype(int)
                odds = (odds + p) / (1 - p) * ratios[row + size * (t + 1 > nu)]
                peak = jnp.maximum(peak, odds)
                return t + 1, odds, peak, quiet + (peak < LEVELS[:, None])

            zeros = jnp.zeros(count)
            start = (lower, zeros, zeros, jnp.zeros((len(LEVELS), count), jnp.int32))
            quiet = jax.lax.while_loop(lambda state: state[2].min() < LEVELS[-1], step, start)[3]
            return jnp.maximum(lower + 1 + quiet - nu, 0).mean(axis=1)[-1]

        return in_batches(batch, runs)

    return jax.jit(study, static_argnums=2)


@numba.njit(fastmath=True)
def numba_cusum(runs, rng):
    steps = np.zeros(2)
    for mean in range(2):
        for _ in range(runs):
            statistic, t = 0.0, 0
            while statistic < CUSUM_THRESHOLD:
                statistic = max(0.0, statistic + rng.standard_normal() + mean - 0.5)
                t += 1
            steps[mean] += t
    return steps[0] / runs


def jax_cusum(runs):
    def mean_length(mean):
        def batch(key, count):
            def step(state):
                t, statistic, running, total = state
                x = jax.random.normal(jax.random.fold_in(key, t), (count,), jnp.float32)
                statistic = jnp.maximum(0, statistic + x + mean - 0.5)
                return t + 1, statistic, running & (statistic < CUSUM_THRESHOLD), total + running.sum()

            start = (0, jnp.zeros(count), jnp.ones(count, bool), 0)
            return jax.lax.while_loop(lambda state: state[2].any(), step, start)[3] / count

        return in_batches(batch, runs)

    return mean_length(0.0), mean_length(1.0)


def report(peer, study, runs, action):
    best, result, deadline = np.inf, float(action()), time.perf_counter() + 1
    while best == np.inf or time.perf_counter() < deadline:
        started = time.perf_counter()
        float(action())
        best = min(best, time.perf_counter() - started)
    print(peer, study, runs, best, result, sep="\t", flush=True)


rng = np.random.default_rng(1)
for name, z_of, lower, p in [("quartic", quartic_z, 10, 1 / 18.5), ("rbm", rbm_z, 5, 0.1)]:
    pools = load(f"{name}-before"), load(f"{name}-after")
    on_device = [jnp.array(pool) for pool in pools]
    plain, tuned = numba_studies(z_of, lower, p)
    vectorised = jax_study(z_of, lower, p)
    for runs in sizes:
        report("Numba", name, runs, lambda: plain(*pools, runs, rng))
        report("Numba, tuned", name, runs, lambda: tuned(*pools, runs, rng))
        report("JAX, tuned", name, runs, lambda: vectorised(*on_device, runs))

compiled_cusum = jax.jit(jax_cusum, static_argnums=0)
for runs in sizes:
    report("Numba", "cusum", runs, lambda: numba_cusum(runs, rng))
    report("JAX", "cusum", runs, lambda: compiled_cusum(runs)[0])
