// Durbin's recursion for T y = -r, where T is the Toeplitz matrix of (1, r[0], ..., r[N - 2]).
#define N 40

void durbin(double r[N], double y[N]) {
  double z[N], error = 1, reflection = -r[0];
  y[0] = reflection;
  for (int k = 1; k < N; k++) {
    error = (1 - reflection * reflection) * error;
    double sum = 0;
    for (int i = 0; i < k; i++)
      sum += r[k - i - 1] * y[i];
    reflection = -(r[k] + sum) / error;
    for (int i = 0; i < k; i++)
      z[i] = y[i] + reflection * y[k - i - 1];
    for (int i = 0; i < k; i++)
      y[i] = z[i];
    y[k] = reflection;
  }
}
