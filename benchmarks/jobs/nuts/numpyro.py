"""Two chains on two devices, in one compiled function that the timed call reuses."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import MCMC, NUTS, init_to_median

from . import PRIORS

PACKAGES = ["numpyro", "jax"]
numpyro.set_host_device_count(2)
numpyro.enable_x64()


def sampler(X, y):
    squares = jnp.asarray((X.T[:, :, None] - X.T[:, None, :]) ** 2)

    def model():
        lengthscale, variance, noise = (
            numpyro.sample(name, distributions.LogNormal(*PRIORS[name]).expand(shape))
            for name, shape in zip(PRIORS, [X.shape[1:], (1,), (1,)], strict=True)
        )
        s = jnp.sqrt(5 * jnp.tensordot(lengthscale**-2, squares, 1) + 1e-30)
        C = variance * (1 + s + s * s / 3) * jnp.exp(-s) + noise * jnp.eye(len(y))
        numpyro.sample("y", distributions.MultivariateNormal(0.0, C), obs=y)

    def chain(key):
        kernel = NUTS(model, dense_mass=True, init_strategy=init_to_median)
        mcmc = MCMC(kernel, num_warmup=300, num_samples=1000, progress_bar=False)
        mcmc.run(key)
        return jnp.log(jnp.hstack([mcmc.get_samples()[name] for name in PRIORS]))

    def keys(seed):
        return jax.random.split(jax.random.PRNGKey(seed), 2)

    compiled = jax.pmap(chain).lower(keys(0)).compile()
    return lambda seed, brief: None if brief else np.asarray(compiled(keys(seed)))
