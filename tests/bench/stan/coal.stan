// The switch is summed out with running totals, so that a gradient takes linear time.
data {
  int n;
  vector[n] disasters;
}
transformed data {
  vector[n + 1] total = append_row(cumulative_sum(disasters), sum(disasters));
  vector[n + 1] years = append_row(linspaced_vector(n, 1, n), n);
}
parameters {
  real<lower=0> early, late;
}
model {
  early ~ exponential(1);
  late ~ exponential(1);
  target += log_sum_exp(total * log(early / late) - years * (early - late)) + total[n] * log(late) - n * late;
}
