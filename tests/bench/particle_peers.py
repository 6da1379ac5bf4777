"""The particle step of particles.lua in Numba and JAX, on one core: the Hyvärinen score of a normal
model, the Shiryaev-Roberts update, and the ESS. Prints the peer, its seconds, and the last log total.
What depends only on a particle is worked out beforehand, and compiling is not timed.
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
stream, means, sds = (np.fromfile(path) for path in sys.argv[1:4])
SCALE = 0.6
slopes, heights = -SCALE / 2 / sds**4, SCALE / sds**2


@numba.njit(fastmath=True)
def with_numba(stream, means, slopes, heights):
    mass, sizes, inflow, total = np.zeros(len(means)), np.empty(len(stream)), 1 / len(means), 0.0
    for t, x in enumerate(stream):
        base, total, squares = SCALE * (x * x / 2 - 1), 0.0, 0.0
        for i in range(len(means)):
            gap = x - means[i]
            mass[i] = (mass[i] + inflow) * np.exp(base + heights[i] + slopes[i] * gap * gap)
            total += mass[i]
            squares += mass[i] * mass[i]
        sizes[t] = total * total / squares
    return np.log(total), sizes


@jax.jit
def with_jax(stream, means, slopes, heights):
    def step(mass, x):
        z = SCALE * (x * x / 2 - 1) + heights + slopes * (x - means) ** 2
        mass = (mass + 1 / len(means)) * jnp.exp(z)
        return mass, mass.sum() ** 2 / (mass @ mass)

    mass, sizes = jax.lax.scan(step, jnp.zeros(len(means)), stream)
    return jnp.log(mass.sum()), sizes


for peer, run, convert in [("Numba", with_numba, np.array), ("JAX", with_jax, jnp.array)]:
    arguments = [convert(values) for values in (stream, means, slopes, heights)]
    best, result = np.inf, float(run(*arguments)[0])
    for _ in range(8):
        started = time.perf_counter()
        float(run(*arguments)[0])
        best = min(best, time.perf_counter() - started)
    print(peer, best, result, sep="\t", flush=True)
