// For kidiq and ar5. A prior_sd of 0 stands for flat priors.
data {
  int n, k;
  matrix[n, k] x;
  vector[n] y;
  real prior_sd;
}
parameters {
  real alpha;
  vector[k] beta;
  real<lower=0> sigma;
}
model {
  if (prior_sd > 0) {
    alpha ~ normal(0, prior_sd);
    beta ~ normal(0, prior_sd);
  }
  sigma ~ cauchy(0, 2.5);
  y ~ normal_id_glm(x, alpha, beta, sigma);
}
